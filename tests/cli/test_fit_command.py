import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from halluguard import Detector, InputError
from halluguard.cli.fit import fit
from halluguard.detect import Method
from tests.lm.tiny import save_tiny


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(fit)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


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
    shown = run("rows.csv --model model --head linear -k 0 --precision fp32")
    assert "AUROC by layer: 2:" in shown and "--probe probes" in shown
    result = json.loads(
        run("rows.csv --model model --head linear -k 0 --layers last --precision fp32 --json")
    )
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
        ('{"statement": "Up.", "label": 1}\n{"statement": "Down."}', "", "line 2: no 'label' key"),
        ('{"answer": "Up.", "wrong": 1}\n{"answer": "Down."}', "", "line 2: no 'wrong' key"),
        ('{"text": "Up."}', "", "no 'answer' key"),
        ('{"answer": "Up.", "wrong": 1}', "--layers deep", "Unknown layers 'deep'"),
    ],
)
def test_bad_input_is_named(run, calls, content, more, message):
    Path("rows.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        run(f"rows.jsonl {more}")
    assert not calls
