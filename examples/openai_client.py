"""Guard an OpenAI client. Set MODEL and OPENAI_API_KEY, and OPENAI_BASE_URL for another server."""

import os

from openai import OpenAI

from halluguard_openai import wrap

client = wrap(OpenAI())

response = client.chat.completions.create(
    model=os.environ["MODEL"],
    messages=[
        {"role": "system", "content": "Context: The Orla bridge opened in 1962. It is 410 m long."},
        {"role": "user", "content": "how long is the brigde"},
    ],
)

print("Sent:", response.halluguard["refinement"]["prompt"])
print("Answer:", response.choices[0].message.content)
print("Verdict:", response.halluguard["verdict"])
