"""Call the proxy of config.yaml with a plain client. Set LITELLM_MASTER_KEY, and PROXY_URL if it differs."""

import os

from openai import OpenAI

client = OpenAI(
    base_url=os.environ.get("PROXY_URL", "http://127.0.0.1:4000/v1"), api_key=os.environ["LITELLM_MASTER_KEY"]
)

response = client.chat.completions.create(
    model="guarded",
    messages=[{"role": "user", "content": "How long is the Orla bridge?"}],
    extra_body={"halluguard": {"context": "The Orla bridge opened in 1962. It is 410 m long."}},
)

print("Answer:", response.choices[0].message.content)
print("Verdict:", response.halluguard["verdict"])
