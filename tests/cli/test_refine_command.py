import io
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from halluguard.cli.inputs import read_history


def test_changed_lines_are_shown_as_a_diff(halluguard):
    outcome = halluguard("refine", "How do i run it\n```\nmake run\n```")
    assert (outcome.status, outcome.out) == (0, "- How do i run it\n+ How do I run it?\n")


def test_a_good_prompt_is_said_to_be_unchanged(halluguard):
    assert halluguard("refine", "Why is the sky blue?").out == "The prompt is unchanged.\n"


def test_standard_input_and_a_glossary(halluguard, monkeypatch):
    Path("terms.csv").write_text("term,description\nViT,An image model.\n")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"What is a ViT?")))
    (result,) = halluguard("refine", "-", "--glossary", "terms.csv", "--json").objects
    assert result["descriptions"] == ["ViT: An image model."]
    assert result["prompt"].startswith("What is a ViT?\n\n")


def test_a_history_and_the_switches(halluguard):
    Path("chat.csv").write_text("role,content\nuser,Who wrote Dracula?\nassistant,Bram Stoker.\n")
    command = ["refine", "When did he die?", "--history", "chat.csv"]
    assert halluguard(*command).out == "- When did he die?\n+ When did Bram Stoker die?\n"
    assert halluguard(*command, "--rewriting", "off").out == "The prompt is unchanged.\n"
    assert halluguard(*command, "--no-cleaning").out == "The prompt is unchanged.\n"


def test_a_history_may_capitalise_its_roles_and_hold_tool_calls(tmp_path):
    (tmp_path / "chat.json").write_text(
        '[{"Role": "User ", "content": "Hi"}, {"role": "assistant", "tool_calls": []}]'
    )
    assert [message["role"] for message in read_history(tmp_path / "chat.json")] == ["user", "assistant"]


def test_workers_get_the_options_and_give_the_same_results(halluguard, monkeypatch):
    cloudpickle, asked = pytest.importorskip("ray.cloudpickle"), []

    def map_in_order(start, batches, *, workers, share):
        asked.append(workers)
        return map(cloudpickle.loads(cloudpickle.dumps(start))(), batches)

    monkeypatch.setattr("halluguard.serve.cluster.connected", nullcontext)
    monkeypatch.setattr("halluguard.serve.cluster.share_of_each", lambda *_: None)
    monkeypatch.setitem(sys.modules, "halluguard.serve.ray_data", SimpleNamespace(map_in_order=map_in_order))
    Path("terms.csv").write_text("term,description\nViT,An image model.\n")
    Path("rows.jsonl").write_text('{"prompt": "What is a ViT?"}\n{"prompt": 7}\n' * 20)
    command = ("refine", "--input", "rows.jsonl", "--glossary", "terms.csv", "--json")
    spread = halluguard(*command, "--workers", "3")
    assert (spread, asked) == (halluguard(*command), [3])
    assert spread.objects[-2]["descriptions"] == ["ViT: An image model."]


def test_bad_rows_are_reported_in_their_places(halluguard):
    lines = ['{"prompt": "Why is it so"}', "{oops", '{"prompt": ["a"]}', '{"prompt": ""}']
    Path("rows.jsonl").write_text("\n".join(lines))
    outcome = halluguard("refine", "--input", "rows.jsonl", "--json")
    first, broken, wrong_type, empty = outcome.objects
    assert (first["text"], empty["text"]) == ("Why is it so?", "")
    assert broken["error"].startswith("line 2: not valid JSON")
    assert wrong_type["error"].startswith("line 3: A prompt must be text")
    assert "2 of 4 rows" in outcome.complaint
    assert "line 2: not valid JSON" in halluguard("refine", "--input", "rows.jsonl").out


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "--input FILE"),
        (["text", "--input", "rows.csv"], "either"),
        (["--input", "missing.csv"], "Cannot read missing.csv"),
        (["text", "--glossary", "missing.json"], "Cannot read missing.json"),
        (["text", "--adapters", "missing"], "no adapters in missing"),
        (["whcih one is it", "--device", "abacus"], "Unknown device"),
    ],
)
def test_mistakes_get_one_line(halluguard, arguments, advice):
    outcome = halluguard("refine", *arguments, "--json")
    assert advice in outcome.complaint
    assert outcome.out == ""
