"""Check a RAG chain's answer against its documents. Set MODEL and OPENAI_API_KEY."""

import os

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

from langchain_halluguard import DetectorRunnable, RefinerRunnable

LIBRARY = {
    "bridge": Document("The Orla bridge opened in 1962. It is 410 m long."),
    "tunnel": Document("The Vesk tunnel opened in 1988. It has two lanes."),
}


def retrieve(row):
    return [document for word, document in LIBRARY.items() if word in row["question"]]


def paste_documents(row):
    return row | {"context": "\n".join(document.page_content for document in row["context"])}


prompt = ChatPromptTemplate([("system", "Answer from this context:\n{context}"), ("user", "{question}")])
answer = paste_documents | prompt | ChatOpenAI(model=os.environ["MODEL"]) | StrOutputParser()

# Refining first also repairs the words that the retriever searches for.
chain = (
    RefinerRunnable()
    | RunnablePassthrough.assign(context=retrieve).assign(answer=answer)
    | DetectorRunnable()
)

result = chain.invoke({"question": "how long is the brigde"})
print("Answer:", result["answer"])
print("Verdict:", result["halluguard"]["verdict"])
