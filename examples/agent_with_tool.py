"""Check an agent's answer against its tool results. Set MODEL and OPENAI_API_KEY."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from halluguard import Guard
from langchain_halluguard import HalluGuardMiddleware


def bridge_facts() -> str:
    """Look up the facts about the Orla bridge."""
    return "The Orla bridge opened in 1962. It is 410 m long."


agent = create_agent(
    ChatOpenAI(model=os.environ["MODEL"]),
    [bridge_facts],
    middleware=[HalluGuardMiddleware(guard=Guard(on_flag="block"))],
)

message = agent.invoke({"messages": "How long is the Orla bridge?"})["messages"][-1]
print("Answer:", message.text)
print("Verdict:", message.response_metadata["halluguard"]["verdict"])
