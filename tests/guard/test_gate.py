"""However an answer is cut into chunks, a stream agrees with a plain call."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from halluguard.guard.dialects import ChatCompletions, Responses
from halluguard.guard.options import CallOptions
from halluguard.guard.policy import BLOCK_MESSAGE
from tests.guard.fakes import RIGHT, UNSURE, WRONG, fake_guard

REQUEST = {"messages": [{"role": "user", "content": "How long?"}]}
USAGE = {"total_tokens": 15}
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@st.composite
def chunkings(draw):
    sentences = st.sampled_from([RIGHT, WRONG, UNSURE, "Lyon is 3.5 km away.", "富士山 😀."])
    text = draw(st.sampled_from([" ", "\n\n"])).join(draw(st.lists(sentences, min_size=1, max_size=4)))
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=30)))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def chunks_of(pieces, ending="apart"):
    choices = [{"index": 0, "delta": {"content": piece}} for piece in pieces]
    if ending == "with the last token":
        choices[-1]["finish_reason"] = "stop"
    if ending == "apart":
        choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    usage = [] if ending == "missing" else [{"choices": [], "usage": USAGE}]
    return [{"choices": [choice]} for choice in choices] + usage


def completion(text):
    return {"choices": [{"index": 0, "message": {"content": text}, "finish_reason": "stop"}], "usage": USAGE}


def begin(guard):
    return guard.begin(ChatCompletions(), REQUEST, CallOptions())


def text_in(chunks):
    return "".join(choice["delta"].get("content", "") for chunk in chunks for choice in chunk["choices"])


@seeded
@pytest.mark.parametrize("action", ["annotate", "retry", "block"])
@given(pieces=chunkings(), ending=st.sampled_from(["apart", "with the last token", "missing"]))
def test_a_stream_and_a_plain_call_agree(action, pieces, ending):
    guard, chunks = fake_guard(action), chunks_of(pieces, ending)
    before = json.dumps(chunks)
    plain = begin(guard).finish(completion("".join(pieces)), lambda _: completion(RIGHT))
    streamed = list(begin(guard).stream(chunks, lambda _: completion(RIGHT)))
    assert text_in(streamed) == plain["choices"][0]["message"]["content"]
    assert [chunk for chunk in streamed if "halluguard" in chunk] == streamed[-1:]
    assert streamed[-1]["halluguard"] | {"seconds": 0} == plain["halluguard"] | {"seconds": 0}
    assert [c["usage"] for c in streamed if "usage" in c] == ([] if ending == "missing" else [plain["usage"]])
    assert json.dumps(chunks) == before


@seeded
@given(pieces=chunkings(), ending=st.sampled_from(["apart", "with the last token"]))
def test_annotate_forwards_each_token_before_it_reads_the_next(pieces, ending):
    delivered = []

    def upstream():
        for count, chunk in enumerate(chunks_of(pieces, ending), 1):
            yield chunk
            assert text_in(delivered) == "".join(pieces[:count])

    for chunk in begin(fake_guard()).stream(upstream(), None):
        delivered.append(chunk)


@seeded
@given(pieces=chunkings())
def test_release_by_sentence_never_lets_out_any_part_of_a_flagged_one(pieces):
    text = "".join(pieces)
    delivered = text_in(begin(fake_guard("block", release="sentence")).stream(chunks_of(pieces), None))
    if WRONG in text:
        assert delivered.endswith(BLOCK_MESSAGE)
        assert text[: text.index(WRONG)].startswith(delivered.removesuffix(BLOCK_MESSAGE).rstrip())
    else:
        assert delivered == text


def test_a_cleared_sentence_goes_out_while_the_model_still_writes():
    upstream = iter(chunks_of(["It is 3", ".", "5 km.", " It", " is old."]))
    stream = begin(fake_guard("block", release="sentence")).stream(upstream, None)
    assert text_in([next(stream) for _ in range(3)]) == "It is 3.5 km."
    assert text_in(upstream) == " is old."


def test_the_number_of_a_list_item_waits_for_its_item():
    pieces = ["1.", f" {RIGHT}", "\n2.", f" {WRONG}", "\n"]
    stream = begin(fake_guard("block", release="sentence")).stream(chunks_of(pieces), None)
    assert text_in(stream) == f"1. {RIGHT}\n\n{BLOCK_MESSAGE}"


def test_a_sentence_that_samples_could_flag_is_not_released_early():
    guard = fake_guard("block", release="sentence", samples=1)
    stream = begin(guard).stream(chunks_of([UNSURE, " It is old."]), lambda _: completion(RIGHT))
    assert text_in(stream) == BLOCK_MESSAGE


def test_an_empty_stream_is_unchecked():
    (chunk,) = begin(fake_guard("block", strict=True)).stream([], None)
    assert chunk["halluguard"]["verdict"] == "unchecked"


def test_a_responses_stream_without_its_last_event_is_still_checked():
    events = [
        {"type": "response.created", "response": {"id": "resp_1", "status": "in_progress", "output": []}},
        {"type": "response.output_text.delta", "item_id": "msg_1", "delta": WRONG},
    ]
    delivered = list(
        fake_guard("block").begin(Responses(), {"input": "?"}, CallOptions()).stream(events, None)
    )
    assert "940 m" not in json.dumps(delivered)
    assert (delivered[-1]["type"], delivered[-1]["halluguard"]["action"]) == ("response.incomplete", "block")


def test_a_choice_that_ends_before_the_others_still_gets_its_report():
    choices = [
        {"index": 0, "delta": {"content": WRONG}},
        {"index": 0, "delta": {}, "finish_reason": "stop"},
        {"index": 1, "delta": {"content": RIGHT}},
        {"index": 1, "delta": {}, "finish_reason": "stop"},
    ]
    delivered = begin(fake_guard()).stream([{"choices": [choice]} for choice in choices], None)
    reported = [choice for chunk in delivered for choice in chunk["choices"] if "halluguard" in choice]
    assert [(c["index"], c["halluguard"]["verdict"]) for c in reported] == [(0, "flagged"), (1, "passed")]


def test_a_stream_may_mix_lists_of_parts_with_strings():
    pieces = ["", [{"type": "thinking", "thinking": "Hm."}], [{"type": "text", "text": "It is 9"}], "40 m."]
    *_, last = begin(fake_guard()).stream(chunks_of(pieces), None)
    assert [claim["text"] for claim in last["halluguard"]["claims"]] == ["It is 940 m."]


@pytest.mark.parametrize(
    ("action", "citations"), [("annotate", [WRONG]), ("retry", [RIGHT]), ("block", None)]
)
def test_a_servers_own_fields_go_with_their_answer(action, citations):
    def cited(text):
        return completion(text) | {"id": "1", "citations": [text]}

    response = begin(fake_guard(action)).finish(cited(WRONG), lambda _: cited(RIGHT))
    assert (response["id"], response.get("citations")) == ("1", citations)


def test_a_long_stream_is_checked_a_few_times_and_still_holds_back_a_flagged_sentence():
    guard, pieces = fake_guard("block", release="sentence"), [f"{RIGHT} "] * 1000
    delivered = text_in(begin(guard).stream(chunks_of([*pieces, f"{WRONG} ", *pieces]), None))
    assert 660 <= delivered.count(RIGHT) <= 1000
    assert delivered.endswith(BLOCK_MESSAGE) and WRONG not in delivered
    assert len(guard.stages.detector.timeouts) < 80


def test_offsets_in_a_responses_answer_of_several_parts_are_those_of_output_text():
    def message(*texts):
        return {"type": "message", "content": [{"type": "output_text", "text": text} for text in texts]}

    call = fake_guard().begin(Responses(), {"input": "?"}, CallOptions())
    claims = call.finish({"output": [message(RIGHT), message("", UNSURE, WRONG)]}, None)["halluguard"][
        "claims"
    ]
    output_text = RIGHT + UNSURE + WRONG
    assert [output_text[claim["start"] : claim["end"]] for claim in claims] == [RIGHT, UNSURE, WRONG]
