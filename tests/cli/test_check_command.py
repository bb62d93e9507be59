import csv
import io
from pathlib import Path

import pytest

from halluguard import ModelError


def test_options_reach_the_detector(halluguard, detector):
    Path("a.txt").write_text("First source.")
    Path("b.txt").write_text("Second source.")
    options = "--context a.txt --context b.txt --samples Lyon --samples Nice --probe mine --device cpu --json"
    outcome = halluguard("check", "Madrid", "--question", "Where?", *options.split())
    assert (outcome.status, outcome.objects[0]["verdict"]) == (0, "flagged")
    assert detector.options == {"probe": "mine", "device": "cpu"}
    context, samples = ["First source.", "Second source."], ["Lyon", "Nice"]
    assert detector.rows == [
        {"answer": "Madrid", "question": "Where?", "context": context, "samples": samples}
    ]


def test_table_cells_hold_lists_and_options_fill_the_empty_ones(halluguard, detector):
    cells = ['["a", "b"]', "['a', \"b's\"]", "[1] A footnoted passage.", "[1, 2]", ""]
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["Answer", "Context"], *(["Lyon", cell] for cell in cells)])
    Path("default.txt").write_text("The default.")
    assert halluguard("check", "--input", "rows.csv", "--context", "default.txt").status == 0
    expected = [["a", "b"], ["a", "b's"], ["[1] A footnoted passage."], ["[1, 2]"], ["The default."]]
    assert [row["context"] for row in detector.rows] == expected


def test_every_row_gets_a_result_in_order(halluguard, detector):
    Path("rows.csv").write_text("answer,question\n" + "Lyon,q\nMadrid,q\n,q\na,b,c\n" * 20)
    outcome = halluguard("check", "--input", "rows.csv", "--json")
    assert [result.get("verdict") for result in outcome.objects] == [
        "passed",
        "flagged",
        "unchecked",
        None,
    ] * 20
    assert "20 of 80 rows" in outcome.complaint


def test_claims_are_coloured_by_verdict(halluguard, detector, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;31mMadrid\x1b[0m" in halluguard("check", "Madrid").out
    assert "\x1b[32mLyon\x1b[0m" in halluguard("check", "Lyon").out


def test_text_is_never_markup_or_an_escape_sequence(halluguard, detector):
    answer = "[bold]a[/red] :smile: \x1b[2J\x9b\r\u202e\udc80"
    shown = halluguard("check", answer).out
    assert r"[bold]a[/red] :smile: \x1b[2J\x9b\r\u202e\udc80" in shown
    assert shown.replace("\n", "").isprintable()
    assert halluguard("check", answer, "--json").objects[0]["claims"][0]["text"] == answer


def test_an_empty_context_file_is_not_silently_ignored(halluguard, detector):
    Path("empty.txt").write_text("\n")
    assert "empty.txt is empty" in halluguard("check", "Lyon", "--context", "empty.txt").complaint


def test_a_model_that_cannot_load_gives_one_line(halluguard, detector):
    detector.failure = ModelError("No network:\nconnect once.")
    assert halluguard("check", "Lyon").complaint == "halluguard: No network: connect once."


def test_other_columns_never_reach_the_detector(halluguard, detector):
    Path("rows.csv").write_text("answer,sources\nLyon,wikipedia\n")
    halluguard("check", "--input", "rows.csv")
    assert detector.rows == [{"answer": "Lyon", "question": None, "context": None, "samples": None}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_standard_input_is_read_as_a_file_is(halluguard, detector, monkeypatch, encoding):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("Nîmes\r\n".encode(encoding))))
    assert halluguard("check", "-").status == 0 and detector.rows[0]["answer"] == "Nîmes\n"


def test_too_much_context_is_refused_before_any_row(halluguard, detector, monkeypatch):
    monkeypatch.setattr("halluguard.detect.plan.MAX_EVIDENCE_CHARACTERS", 10)
    Path("a.txt").write_text("Six ch")
    assert "over 10 characters" in halluguard("check", "Lyon", *["--context", "a.txt"] * 2).complaint
    assert not detector.rows


@pytest.mark.parametrize("probe", ["someone/probes@v2", "./someone/probes"])
def test_a_probe_is_passed_on_as_it_was_typed(halluguard, detector, probe):
    halluguard("check", "Lyon", "--probe", probe)
    assert detector.options["probe"] == probe


def test_the_name_of_a_file_is_not_checked_in_its_place(halluguard, detector):
    Path("rows.csv").write_text("answer\nLyon\n")
    assert "--input" in halluguard("check", "rows.csv").complaint
    assert not detector.rows
    assert halluguard("check", "Too long for a name " * 50 + "1.5 km").status == 0
