"""The adapters against `transformers serve`, which refuses any field that it does not know."""

import openai
import pytest
from langchain_openai import ChatOpenAI

import halluguard_litellm
from halluguard import Basis, Check, Claim, Guard, Verdict
from halluguard.guard.policy import BLOCK_MESSAGE
from halluguard_openai import wrap
from langchain_halluguard import GuardedChatModel
from tests.guard.fakes import FakeRefiner
from tests.integrations.processes import serving

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MESSAGES = [{"role": "user", "content": "What is the capital of France?"}]
SHORT = {"max_tokens": 8, "temperature": 0}


class Doubter:
    """Unsure of everything until it has samples."""

    def check(self, answer, question=None, context=None, samples=None):
        verdict = Verdict.PASSED if samples else Verdict.UNSURE
        return Check(verdict, 0.5, claims=(Claim(answer, 0, len(answer), 0.5, verdict, Basis.KNOWLEDGE),))


ANNOTATE = Guard(FakeRefiner(), Doubter())
SAMPLE = Guard(FakeRefiner(), Doubter(), samples=1)
BLOCK = Guard(FakeRefiner(), Doubter(), "block", strict=True)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    arguments = ["serve", MODEL, "--device", "cpu", "--dtype", "float32"]
    with serving("transformers", arguments, tmp_path_factory.mktemp("serve") / "log") as url:
        yield url


def test_the_openai_client(url):
    with openai.OpenAI(base_url=url, api_key="none") as client:
        options = SHORT | {"extra_body": {"halluguard": {"context": ""}}}
        response = wrap(client, guard=SAMPLE).chat.completions.create(
            model=MODEL, messages=MESSAGES, **options
        )
        assert "Paris" in response.choices[0].message.content
        assert (response.halluguard["verdict"], response.halluguard["calls"]) == ("passed", 2)

        request = {
            "model": MODEL,
            "input": MESSAGES,
            "max_output_tokens": 8,
            "temperature": 0,
            "stream": True,
        }
        final = list(wrap(client, guard=ANNOTATE).responses.create(**request))[-1].response
        assert "Paris" in final.output_text == final.halluguard["claims"][0]["text"]
        events = list(wrap(client, guard=BLOCK).responses.create(**request))
        assert events[-1].response.output_text == BLOCK_MESSAGE and "Paris" not in repr(events)


async def test_langchain(url):
    model = ChatOpenAI(model=MODEL, base_url=url, api_key="none", temperature=0, extra_body={"max_tokens": 8})
    chunks = [chunk async for chunk in GuardedChatModel(model, SAMPLE).astream(MESSAGES)]
    report = chunks[-1].response_metadata["halluguard"]
    assert "Paris" in "".join(chunk.text for chunk in chunks) == report["claims"][0]["text"]
    assert (report["verdict"], report["calls"]) == ("passed", 2)


def test_litellm(url):
    options = SHORT | {"api_base": url, "api_key": "none", "stream": True}
    chunks = list(halluguard_litellm.completion(f"openai/{MODEL}", MESSAGES, guard=BLOCK, **options))
    assert chunks[0].choices[0].delta.content == BLOCK_MESSAGE and "Paris" not in repr(chunks)
    assert chunks[-1].halluguard["claims"][0]["end"] > 0
