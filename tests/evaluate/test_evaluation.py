import asyncio
import errno
import itertools
import json
import sqlite3
import threading
from contextlib import closing

import pytest

from halluguard import Basis, Check, Claim, Guard, InputError, Verdict
from halluguard.detect.probe import SHIPPED, load_probes
from halluguard.errors import SetupError
from halluguard.evaluate import BUILTIN_ARMS, RunStopped, evaluate
from halluguard.evaluate.builtin_arms import REFINERS, BuiltinArms
from halluguard.evaluate.folder import open_folder
from halluguard.evaluate.intervals import mean, ratio
from tests.evaluate import fakes
from tests.evaluate.fakes import ROWS, Chat, answer, read_rows, verdict

WITH_CONTEXT = [row | {"context": f"The capital is {row['reference']}."} for row in ROWS]


class Detector:
    @property
    def settings(self):
        return {}

    def check(self, answer, question=None, context=None, samples=None, **_):
        risk, found = (0.9, Verdict.FLAGGED) if "Madrid" in answer else (0.1, Verdict.PASSED)
        return Check(found, risk, claims=(Claim(answer, 0, len(answer), risk, found, Basis.CONTEXT),))


def test_the_default_arms_show_what_sabotage_costs_and_mpr_wins_back(run, tmp_path):
    summary = run(model=Chat(), judge=Chat(verdict), sabotage=[0, 1], risk=True, detector=Detector())
    baseline, mpr = summary["arms"].values()
    assert [baseline[name] for name in ("n", "failed", "accuracy", "hi", "wr", "calls")] == [
        8,
        0,
        0.5,
        0.5,
        None,
        1,
    ]
    assert [mpr[name] for name in ("accuracy", "hi", "wr", "input_tokens", "cost")] == [1, 0, 0.75, 10, None]
    assert baseline["against_clean"]["accuracy"] == {"value": -1, "low": -1, "high": -1, "n": 4}
    assert (mpr["won_back"]["value"], mpr["stages"]["0"]["differences"]["accuracy"]["value"]) == (1, 0)
    assert mpr["stages"]["1"]["differences"]["risk"]["value"] == pytest.approx(-0.8)
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert len(read_rows(tmp_path)) == 16


def test_every_builtin_arm_runs_and_is_charged_as_if_alone(run):
    model = Chat()
    arms = run(BUILTIN_ARMS, WITH_CONTEXT, model=model, sabotage=[1], detector=Detector())["arms"]
    assert {name: arm["failed"] for name, arm in arms.items()} == dict.fromkeys(BUILTIN_ARMS, 0)
    for name in ("mpr", "guard", "selfcheck+mpr", "cove+mpr", "critique+mpr"):
        assert arms[name]["accuracy"] == 1
    assert (
        arms["baseline"]["accuracy"] == arms["mpr-no-cleaning"]["accuracy"] == arms["cove"]["accuracy"] == 0
    )
    assert (arms["mpr"]["calls"], arms["selfcheck"]["calls"]) == (1, 4)
    greedy = [json.dumps(messages) for messages, temperature in model.requests if not temperature]
    assert len(greedy) == len(set(greedy))
    assert len(model.requests) - len(greedy) == 2 * 3 * len(ROWS)


def test_an_arm_whose_part_is_missing_fails_its_rows_and_no_others(run, monkeypatch, caplog):
    def refine(*_, **__):
        raise SetupError("Cannot get the model.")

    monkeypatch.setattr(fakes.Refiner, "refine", refine)
    monkeypatch.setattr(Detector, "check", refine)
    names = ["baseline", "mpr", "guard", "selfcheck", "clarify"]
    arms = run(names, model=Chat(), detector=Detector(), risk=True)["arms"]
    assert [(arm["failed"], arm["accuracy"]) for arm in arms.values()] == [(0, 1), *[(4, None)] * 4]
    assert arms["baseline"]["risk"] is None and "16 of 20 rows failed" in caplog.text


def test_a_run_is_extended_without_paying_again(run):
    model, judge = Chat(), Chat(verdict)
    options = {"model": model, "judge": judge, "sabotage": [0, 1], "version": "1"}
    first = run(["baseline"], **options)
    paid = len(model.requests), len(judge.requests)
    assert run(["baseline"], **options) == first and (len(model.requests), len(judge.requests)) == paid
    assert run(["baseline", "mpr"], **options)["arms"]["mpr"]["accuracy"] == 1
    assert len(model.requests) == paid[0] == 8
    run(["baseline"], **options, system="Be brief.")
    assert len(model.requests) == 16


def test_the_guard_arm_holds_a_second_look_to_the_margin_of_the_real_guard(run, tmp_path):
    class Narrow(Detector):
        """Unsure at first, and with samples only just below the threshold."""

        probes = load_probes(SHIPPED)

        def check(self, answer, question=None, context=None, samples=None, **_):
            calibration = self.probes["samples"].calibration
            risk = calibration.risk([calibration.band(1).pass_below - 0.01])
            found, basis = (Verdict.PASSED, Basis.SAMPLES) if samples else (Verdict.UNSURE, Basis.KNOWLEDGE)
            return Check(found, risk, claims=(Claim(answer, 0, len(answer), risk, found, basis),))

    numbers = itertools.count()
    run(["guard"], ROWS[:1], model=Chat(lambda _: f"It is number {next(numbers)}."), detector=Narrow())
    assert [(row["calls"], row["verdict"]) for row in read_rows(tmp_path)] == [(4, "unsure")]


def test_a_changed_chain_is_not_given_its_old_answers(run):
    assert run({"mine": answer})["arms"]["mine"]["accuracy"] == 1
    assert run({"mine": lambda _: "Rome"})["arms"]["mine"]["accuracy"] == 0


def test_an_interrupted_chain_resumes(run):
    asked = []

    def chain(question):
        asked.append(question)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return answer(question)

    with pytest.raises(KeyboardInterrupt):
        run({"mine": chain}, concurrency=1)
    assert run({"mine": chain})["arms"]["mine"]["accuracy"] == 1 and len(asked) == 5


def test_rows_run_at_once(run):
    together = threading.Barrier(4, timeout=30)
    assert run({"mine": lambda _: str(together.wait())}, WITH_CONTEXT)["arms"]["mine"]["failed"] == 0


def test_chains_of_every_shape_are_arms(run):
    from langchain_core.language_models import ParrotFakeChatModel
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.runnables import RunnableLambda

    async def later(question):
        await asyncio.sleep(0)
        return {"result": answer(question)}

    arms = {
        "function": answer,
        "async": later,
        "context": lambda question, context: context,
        "string": RunnableLambda(answer),
        "template": ChatPromptTemplate.from_template("{context} {topic}") | ParrotFakeChatModel(),
        "model": ParrotFakeChatModel() | (lambda message: answer(message.text)),
        "guard": Guard(None, Detector()),
        "builtin": "baseline",
    }
    found = run(arms | {"nothing": lambda _: None}, WITH_CONTEXT, model=Chat())["arms"]
    assert {name: found[name]["accuracy"] for name in arms} == dict.fromkeys(arms, 1)
    assert (found["template"]["calls"], found["function"]["calls"], found["nothing"]["failed"]) == (
        1,
        None,
        4,
    )
    assert found["guard"]["risk"] == pytest.approx(0.1)


def test_the_rows_of_a_run_can_be_scored_again(run, tmp_path):
    run({"old": lambda _: "Lima", "new": answer})
    arms = run(rows=tmp_path / "rows.jsonl", out=tmp_path / "again", judge=Chat(verdict))["arms"]
    assert [(arm["n"], arm["hi"]) for arm in arms.values()] == [(4, 0.75), (4, 0)]
    with pytest.raises(InputError, match="would overwrite"):
        run(rows=tmp_path / "rows.jsonl")


def test_a_folder_that_cannot_be_trusted_is_left_alone(run, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        run({"mine": answer})
    (tmp_path / "steps.sqlite").write_text("not a database" * 20)
    with pytest.raises(InputError, match="damaged"):
        run({"mine": answer})
    (tmp_path / "steps.sqlite").unlink()
    with open_folder(tmp_path / "busy"), pytest.raises(InputError, match="Another run"):
        run({"mine": answer}, out=tmp_path / "busy")
    with closing(sqlite3.connect(tmp_path / "steps.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer"):
        run({"mine": answer})
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_garbled_step_stops_the_run_and_spares_the_results(run, tmp_path):
    run({"mine": answer}, version="1")
    before = read_rows(tmp_path)
    with closing(sqlite3.connect(tmp_path / "steps.sqlite")) as database, database:
        database.execute("UPDATE steps SET value = '{' WHERE value LIKE '%Lima%'")
    with pytest.raises(RunStopped, match="damaged"):
        run({"mine": answer}, version="1")
    assert read_rows(tmp_path) == before


def test_a_tilde_in_the_folders_name_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    evaluate(ROWS, {"mine": answer}, out="~/run", judge="none", risk=False)
    assert len(read_rows(tmp_path / "home/run")) == len(ROWS)


def test_a_full_disk_leaves_the_earlier_results(run, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run({"mine": answer})
    before = read_rows(tmp_path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space left"):
        run({"other": answer})
    assert read_rows(tmp_path) == before and not list(tmp_path.glob("*.partial"))


def test_an_interval_resamples_questions_and_has_the_textbook_width():
    once = [(question, question % 2) for question in range(400)]
    estimate = mean(once, seed=0)
    assert (estimate["low"], estimate["high"]) == pytest.approx((0.451, 0.549), abs=0.006)
    assert mean(once * 3, seed=0) == estimate | {"n": 1200}
    assert mean([], 0) is None and mean([(1, 1.0)], 0)["low"] is None


def test_a_share_of_a_loss_that_may_be_none_has_no_interval():
    assert ratio([(1, 1, 1), (2, 0, 1), (3, 0, -1)], seed=0) == {
        "value": 1,
        "low": None,
        "high": None,
        "n": 3,
    }


def test_each_ablation_gives_the_real_refiner_settings_of_its_own():
    arms = BuiltinArms({}, Detector())
    for name in REFINERS:
        arms.arm(name)
    assert len({json.dumps(settings) for settings in arms.refiner_settings.values()}) == len(REFINERS)
