from pathlib import Path

import pytest

from halluguard import InputError, ModelError
from halluguard.chat import Reply


@pytest.fixture
def chat(monkeypatch):
    class FakeChat:
        failure, truncated = None, False

        def __init__(self):
            self.names, self.prompts, self.conversations = [], [], []

        def named(self, name, **_):
            self.names.append(name)
            return self

        def complete(self, messages, *, temperature=None):
            if self.failure:
                raise self.failure
            if len(messages[-1]["content"]) > 100:
                raise InputError("Shorten the input.")
            self.conversations.append(messages)
            self.prompts.append(messages[-1]["content"])
            return Reply("It is Madrid.", 1, 1, self.truncated)

    fake = FakeChat()
    monkeypatch.setattr("halluguard.chat.chat_model", fake.named)
    return fake


def test_the_diff_the_answer_and_the_verdict_are_shown(halluguard, detector, chat):
    outcome = halluguard("ask", "Which city is it", "--model", "some/model")
    assert (chat.names, chat.prompts) == (["some/model"], ["Which city is it?"])
    assert outcome.out.startswith("- Which city is it\n+ Which city is it?\n\nIt is Madrid.\n")
    assert outcome.out.endswith("Verdict: flagged, risk 0.90\n")


def test_json_is_the_report_with_the_answer(halluguard, detector, chat):
    Path("rows.csv").write_text("prompt,context\nWhich city is it?,It is Lyon.\nAnd now?,\n")
    first, second = halluguard("ask", "--input", "rows.csv", "--json").objects
    assert (first["answer"], first["verdict"], first["calls"]) == ("It is Madrid.", "flagged", 1)
    assert second["refinement"]["text"] == "And now?"
    assert [row.get("context") for row in detector.rows] == [["It is Lyon."], None]


def test_an_answer_that_could_not_be_checked_is_shown_and_fails_the_run(halluguard, detector, chat):
    detector.failure = ModelError("No network: connect once.")
    outcome = halluguard("ask", "Which city is it?", "--json")
    assert outcome.objects[0]["verdict"] == "unchecked"
    assert "No network: connect once." in outcome.complaint


def test_a_chat_model_that_fails_gives_one_line_even_after_a_warning(halluguard, detector, chat):
    chat.failure = ModelError("Set SOME_API_KEY.")
    assert (
        halluguard("ask", "whcih city is it", "--device", "abacus").complaint
        == "halluguard: Set SOME_API_KEY."
    )


def test_a_refiner_that_fails_is_mentioned(halluguard, detector, chat):
    outcome = halluguard("ask", "whcih city is it", "--device", "abacus")
    assert chat.prompts == ["whcih city is it"]
    assert "The refiner failed" in outcome.err


def test_the_model_reads_the_context_that_its_answer_is_checked_against(halluguard, detector, chat):
    Path("rows.json").write_text(
        '[{"prompt": "Where?", "context": "It is Lyon."}, {"prompt": "Where?", "context": {"city": "Nîmes"}},'
        '{"prompt": "Where?", "context": [""]}]',
        encoding="utf-8",
    )
    assert halluguard("ask", "--input", "rows.json").status == 0
    text, data, blank = chat.conversations
    assert "It is Lyon." in text[0]["content"] and '"city": "Nîmes"' in data[0]["content"]
    assert blank == text[1:] == [{"role": "user", "content": "Where?"}]


def test_a_row_that_is_too_long_for_the_model_costs_no_other_row(halluguard, detector, chat):
    Path("rows.csv").write_text(f"prompt\n{'Why? ' * 30}\nWhere?\n")
    outcome = halluguard("ask", "--input", "rows.csv", "--json")
    assert [result.get("error") for result in outcome.objects] == ["line 2: Shorten the input.", None]
    assert "1 of 2 rows" in outcome.complaint


def test_context_that_the_detector_would_refuse_costs_no_answer(halluguard, detector, chat):
    Path("rows.jsonl").write_text(
        f'{{"prompt": "Why?", "context": {"[" * 99}{"]" * 99}}}\n{{"prompt": "Where?"}}'
    )
    deep, good = halluguard("ask", "--input", "rows.jsonl", "--json").objects
    assert "nested more than 64" in deep["error"] and good["answer"] and chat.prompts == ["Where?"]


def test_the_device_reaches_the_local_chat_model(halluguard, detector):
    assert "abacus" in halluguard("ask", "Where?", "--device", "abacus").complaint


def test_an_answer_that_was_cut_off_says_so(halluguard, detector, chat):
    chat.truncated = True
    outcome = halluguard("ask", "Where?", "--json")
    assert outcome.objects[0]["truncated"] and "cut off" in outcome.err


def test_revise_reports_a_step_that_was_lost(halluguard, detector, chat):
    (result,) = halluguard("ask", "Where?", "--revise", "--json").objects
    assert (result["action"], result["calls"], result["problems"]) == ("revise", 2, ["plan: InputError."])


def test_a_person_is_told_that_the_first_answer_went_for_revision(halluguard, detector, chat):
    assert halluguard("ask", "Where?", "--revise").out.endswith(
        "calls: 2, to revise a flagged first answer\n"
    )


def test_an_empty_prompt_costs_no_answer(halluguard, detector, chat):
    assert "The prompt is empty" in halluguard("ask", " ").complaint
    assert not chat.prompts
