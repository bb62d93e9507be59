from pathlib import Path
from types import SimpleNamespace

import pytest

RATE = {"value": 0.08, "low": 0.04, "high": 0.15}
ACHIEVED = {
    "basis": "context",
    "right": 60,
    "wrong": 40,
    "false_alarms": RATE,
    "misses": RATE,
    "decided": RATE,
}


@pytest.fixture
def calls(monkeypatch, detector):
    made = []

    def calibrate(rows, out, *, detector, progress, **rates):
        made.append((rows, out, rates))
        progress(len(rows))
        return (SimpleNamespace(to_dict=lambda: ACHIEVED),)

    monkeypatch.setattr("halluguard.detect.calibrate", calibrate, raising=False)
    return made


def test_rows_and_rates_are_passed_on(halluguard, calls):
    Path("labels.csv").write_text('answer,wrong,samples\nLyon,No,"[""a"", ""b""]"\n')
    outcome = halluguard("calibrate", "labels.csv", "--out", "mine", "--misses", "0.05", "--json")
    assert outcome.objects == [ACHIEVED]
    rows = [{"answer": "Lyon", "wrong": "No", "samples": ["a", "b"]}]
    assert calls == [(rows, Path("mine"), {"false_alarms": 0.1, "misses": 0.05})]


def test_the_rates_are_shown_with_their_intervals(halluguard, calls):
    Path("labels.csv").write_text("answer,wrong\nLyon,0\n")
    shown = halluguard("calibrate", "labels.csv", "--out", "mine").out
    assert shown.count("8% (4% to 15%)") == 3
    assert "--probe mine" in shown


def test_bad_rows_are_named_by_their_lines_and_the_others_are_used(halluguard, calls):
    Path("labels.csv").write_text(
        "Labels\n\nanswer,wrong,sources\nLyon,0,web\nNice,n/a,\nMetz,1.00,\na,b,c,d\n"
    )
    outcome = halluguard("calibrate", "labels.csv", "--out", "mine")
    assert calls[0][0] == [{"answer": "Lyon", "wrong": "0"}, {"answer": "Metz", "wrong": "1.00"}]
    label, cells, count = outcome.err.splitlines()
    assert "line 5 is left out: 'wrong' is 'n/a'" in label and "line 7" in cells and "2 of 4 rows" in count
    assert outcome.status == 1 and "Saved" in outcome.out
