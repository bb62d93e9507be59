"""Guard an OpenAI client: `wrap(OpenAI()).chat.completions.create(...).halluguard`."""

from halluguard_openai.client import wrap

__all__ = ["wrap"]
