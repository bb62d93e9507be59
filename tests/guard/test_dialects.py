import pytest

from halluguard.guard.dialects import ChatCompletions
from halluguard.guard.dialects.dialect import has_side_effects, resampled, total_usage


@pytest.mark.parametrize(
    "options",
    [
        {"tools": [{"type": "function"}, {"type": "code_interpreter"}]},
        {"tools": [{"google_search": {}}]},
        {"web_search_options": {}},
        {"conversation": "conv_1"},
        {"extra_body": {"mcp_servers": [{"name": "shop"}]}},
    ],
)
def test_work_that_the_provider_does_is_a_side_effect(options):
    assert has_side_effects(options)


def test_tools_that_the_caller_runs_are_no_side_effect():
    tools = [{"type": "function"}, {"name": "measure", "input_schema": {}}]
    assert not has_side_effects({"tools": tools, "background": False, "previous_response_id": "resp_1"})


def test_a_redraw_drops_all_that_would_repeat_the_answer():
    options = {
        "seed": 1,
        "n": 2,
        "max_tokens": 9,
        "extra_body": {"top_k": 1},
        "extra_headers": {"Idempotency-Key": "k"},
    }
    assert resampled(options, 1.0) == {
        "max_tokens": 9,
        "extra_body": {},
        "extra_headers": {},
        "temperature": 1.0,
    }


def test_usage_adds_up_with_its_details():
    usages = [
        {"total": 1, "details": None},
        None,
        {"total": 2, "details": {"cached": 3}},
        {"details": {"cached": 1}},
    ]
    assert total_usage(usages) == {"total": 3, "details": {"cached": 4}}


def test_a_spoken_answer_is_checked_by_its_transcript_and_blocked_with_its_audio():
    dialect, response = (
        ChatCompletions(),
        {"choices": [{"message": {"audio": {"transcript": "Hi.", "data": "AA"}}}]},
    )
    assert dialect.texts(response) == ["Hi."]
    assert dialect.withhold({}, response, 0, "No.")["choices"][0]["message"] == {
        "role": "assistant",
        "content": "No.",
    }
