"""Run Chain-of-Verification between the refiner and the detector. Set MODEL and OPENAI_API_KEY."""

import os

from langchain_openai import ChatOpenAI

from langchain_halluguard import CoVeRunnable, GuardedChain

LIBRARY = ["The Orla bridge opened in 1962. It is 410 m long."]

cove = CoVeRunnable(ChatOpenAI(model=os.environ["MODEL"]), retriever=lambda question: LIBRARY)
result = GuardedChain(cove).invoke("how long is the Orla brigde", halluguard={"context": LIBRARY})

print("Draft:", result["baseline_response"])
for question, answer in zip(result["verification_questions"], result["verification_answers"], strict=True):
    print(" ", question, answer)
print("Answer:", result["final_answer"])
print("Verdict:", result["halluguard"]["verdict"])
