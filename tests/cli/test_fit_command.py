from pathlib import Path

import pytest

from halluguard import Detector
from halluguard.detect import Method
from tests.lm.tiny import save_tiny


@pytest.fixture
def run(halluguard):
    return lambda line: halluguard("fit", *line.split())


@pytest.fixture
def calls(monkeypatch):
    made = []
    monkeypatch.setattr(
        "halluguard.detect.fit", lambda *given, **options: made.append((*given, options)) or ()
    )
    return made


def test_statements_give_a_probe_that_loads_from_any_folder(run, tmp_path, monkeypatch):
    save_tiny("model")
    lines = [
        f"The room {number} is {colour}.,{int(colour == 'green')}"
        for number in range(20)
        for colour in ("red", "green")
    ]
    Path("rows.csv").write_text("\n".join(["statement,label", *lines]))
    shown = run("rows.csv --model model --head linear -k 0 --precision fp32").out
    assert "AUROC by layer: 2:" in shown and "--probe probes" in shown
    (result,) = run("rows.csv --model model --head linear -k 0 --layers last --precision fp32 --json").objects
    assert (result["basis"], result["layers"], result["sets"][0]["rates"]["wrong"]) == ("knowledge", [-1], 20)
    monkeypatch.chdir("model")
    assert Detector(tmp_path / "probes", precision="fp32").check("The room 7 is red.").verdict == "flagged"


def test_options_reach_the_python_twin(run, calls):
    Path("rows.csv").write_text('answer,wrong,samples\nLyon,No,"[""a"", ""b""]"\n')
    run(
        "rows.csv --model a/b --out my --literal --layers 3,last -k 6 --correction-ratio 0.25 --pool rows.csv"
    )
    run("--data sets --basis context")
    rows = [{"answer": "Lyon", "wrong": "No", "samples": ["a", "b"]}]
    (own, out, options), (public, _, defaults) = calls
    assert (own, out, options["model"]) == (rows, Path("my"), "a/b")
    assert options["method"] == Method(literal=True, layers=[3, -1], k=6, correction_ratio=0.25, pool=rows)
    assert (public, defaults["method"], defaults["data"], defaults["bases"]) == (
        None,
        Method(),
        Path("sets"),
        ["context"],
    )


@pytest.mark.parametrize(
    ("content", "more", "message"),
    [
        ('{"statement": "Down."}', "", "row 1: no 'label' key"),
        ('{"text": "Up."}', "", "no 'answer' key"),
        ('{"answer": "Up.", "wrong": 1}', "--layers deep", "Unknown layers 'deep'"),
    ],
)
def test_bad_input_is_named(run, calls, content, more, message):
    Path("rows.jsonl").write_text(content)
    assert message in run(f"rows.jsonl {more}").complaint
    assert not calls


def test_a_bad_row_is_named_and_the_others_are_used(run, calls):
    Path("rows.jsonl").write_text('{"statement": "Up.", "label": 1}\n{"statement": "Down.", "label": 2}')
    outcome = run("rows.jsonl")
    assert outcome.status == 1 and "line 2 is left out: 'label' is 2" in outcome.err
    assert calls[0][0] == [{"statement": "Up.", "label": 1}]
