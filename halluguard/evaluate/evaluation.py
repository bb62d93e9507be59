"""`evaluate`: check the settings, run the arms, and write the three files."""

import json
import logging
import platform
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

from halluguard.chat import ChatModel
from halluguard.errors import InputError
from halluguard.evaluate.attempt import Arm
from halluguard.evaluate.builtin_arms import BASELINE, DEFAULT_ARMS, DISTRIBUTION, BuiltinArms
from halluguard.evaluate.folder import FORMAT_VERSION, REPORT, ROWS, SUMMARY, open_folder
from halluguard.evaluate.judges import DEFAULT_JUDGE, choose_judge
from halluguard.evaluate.models import Model
from halluguard.evaluate.own_arms import own_arm
from halluguard.evaluate.questions import RECORDED, Question, Source, read_questions, sample
from halluguard.evaluate.report import render
from halluguard.evaluate.run import Run
from halluguard.evaluate.scoring import Scorer
from halluguard.evaluate.summary import summarise_arms
from halluguard.guard import Guard
from halluguard.guard.stages import DetectorLike
from halluguard.refine.sabotage import STAGES
from halluguard.verify.method import require_counts

logger = logging.getLogger("halluguard")
Arms = Mapping[str, Any] | Sequence[str] | None
Progress = Callable[[int], AbstractContextManager[Callable[[int], object]]]

_FINISHED_RUNS = "finished runs"


def evaluate(
    rows: Source,
    arms: Arms = None,
    *,
    out: str | Path,
    model: str | ChatModel | None = None,
    judge: str | ChatModel | None = DEFAULT_JUDGE,
    sabotage: Collection[int] = (0,),
    limit: int | None = None,
    seed: int = 0,
    system: str | None = None,
    max_tokens: int | None = None,
    risk: bool = True,
    concurrency: int = 8,
    version: str | None = None,
    detector: DetectorLike | None = None,
    glossary: Any = None,
    adapters: str | Path | None = None,
    device: str | None = None,
    progress: Progress | None = None,
    on_plan: Callable[[list[str]], object] | None = None,
) -> dict[str, Any]:
    """Answer and score every row with every arm. Write the rows, summary and report, and return the summary.

    Args:
        rows: A file, or dicts with a `question` and optionally a `reference`, a `context` and an `answer`.
        arms: Built-in arms' names, or a dict from your names to functions, Runnables, Guards or such names.
            The others are compared with `baseline`, or else with the first.
        out: The run's folder. Steps that it already holds are not repeated.
        model: What built-in arms and Guards ask: a LiteLLM name or a chat model. By default a local one.
        judge: A LiteLLM name, a chat model, "local", or "none".
        sabotage: The stages to run, from 0 (the question as it is) to 3.
        limit: Take a seeded sample of this many questions.
        system: An instruction for `model`, placed after the row's context.
        risk: Whether the detector reads every answer.
        version: A label for the code of your own arms and model objects. Their answers are reused under the
            same label. Without one they are reused only to finish an interrupted run.
        progress: Given the number of rows, returns a context manager that yields a function to count them.
        on_plan: Called with the arms' names before any work, and may raise to refuse them.
    """
    stages = _stages(sabotage)
    counts = {"concurrency": concurrency, "limit": limit, "max_tokens": max_tokens}
    require_counts({name: count for name, count in counts.items() if count is not None})
    out, file = Path(out).expanduser(), Path(rows) if isinstance(rows, str | Path) else None
    if file and file.resolve() == (out / ROWS).resolve():
        raise InputError(f"The run would overwrite {rows}: use another folder for its output.")
    questions, left_out = read_questions(rows)
    questions = sample(questions, limit, seed)
    wanted = _wanted_arms(arms, questions.values(), stages, has_model=model is not None)
    if on_plan:
        on_plan(list(wanted))
    if detector is None:
        from halluguard.detect import Detector

        detector = Detector(device=device)

    with open_folder(out) as folder:
        finished = earlier.value if (earlier := folder.recall(_FINISHED_RUNS)) else 0
        label = finished if version is None else str(version)
        chat = Model(model, label, max_tokens=max_tokens, device=device)
        chosen_judge = choose_judge(judge, label, device)
        refiner_options = {"glossary": glossary, "adapters": adapters, "device": device}
        builtin = BuiltinArms(chat.settings, detector, refiner_options)
        built = {name: _build(name, arm, builtin, label) for name, arm in wanted.items()}
        scorer = Scorer(folder, chosen_judge, detector if risk else None)
        run = Run(folder, chat, scorer, built, stages, system, seed)
        with progress(run.size(questions)) if progress else nullcontext(int) as advance:
            results = run.rows(questions, concurrency, advance)

        control = next(iter(built))
        asks_model = any(isinstance(arm, str | Guard) for arm in wanted.values())
        summary = {
            "format": FORMAT_VERSION,
            "source": file and file.name,
            "questions": len(questions),
            "left_out": left_out,
            "stages": stages,
            "seed": seed,
            "system": system,
            "max_tokens": max_tokens,
            "models": {
                "chat": chat.name if asks_model else None,
                "judge": chosen_judge and chosen_judge.name,
                "refiners": builtin.refiner_settings,
                "detector": detector.settings if any(row["verdict"] for row in results) else None,
            },
            "versions": _versions(),
            "judge_usage": asdict(scorer.judge_usage),
            "control": control,
            "arms": summarise_arms(results, control, seed),
        }
        folder.write(ROWS, "".join(json.dumps(row) + "\n" for row in results))
        folder.write(REPORT, render(summary, results))
        folder.write(SUMMARY, json.dumps(summary, indent=2) + "\n")
        folder.keep(_FINISHED_RUNS, finished + 1)
    if left_out:
        logger.warning("%d of the input's rows were left out. The first is %s", len(left_out), left_out[0])
    if failed := [row for row in results if row["error"]]:
        first = "{arm}, question {id}, {error}".format(**failed[0])
        logger.warning(
            "%d of %d rows failed, and are not scored. The first: %s", len(failed), len(results), first
        )
    return summary


def _stages(sabotage: Collection[int]) -> list[int]:
    if not isinstance(sabotage, Collection) or not sabotage or not set(sabotage) <= set(STAGES):
        raise InputError(f"Sabotage takes a list of the stages 0, 1, 2 and 3, not {sabotage!r}.")
    return sorted(set(sabotage))


def _wanted_arms(
    arms: Arms, questions: Collection[Question], stages: Sequence[int], *, has_model: bool
) -> dict[str, Any]:
    """Return the control first. Recorded answers are always arms, marked by None."""
    recorded = dict.fromkeys(name for question in questions for name in question.recorded)
    if arms is None:
        arms = DEFAULT_ARMS if has_model or not recorded else ()
        arms = [name for name in arms if name not in recorded]
    if isinstance(arms, str) or not isinstance(arms, Mapping | Sequence):
        raise InputError("Give the arms as a list of built-in names, or as a dict from names to your chains.")
    live = dict(arms.items()) if isinstance(arms, Mapping) else {name: name for name in arms}
    if not (live or recorded) or not all(isinstance(name, str) and live[name] is not None for name in live):
        raise InputError("Give at least one arm, each with a name and a chain.")
    if clashes := live.keys() & recorded.keys():
        raise InputError(f"The rows already record answers of {min(clashes)!r}: rename one of the two.")
    if recorded and (0 not in stages or (len(stages) > 1 and not live)):
        raise InputError("Recorded answers belong to stage 0: list it, and name arms for any other stage.")
    if RECORDED in recorded and not any(question.references for question in questions):
        logger.warning(
            "The answer column is scored as an arm. If it holds the right ones, name it reference."
        )
    wanted = live | recorded
    return {name: wanted[name] for name in sorted(wanted, key=lambda name: name != BASELINE)}


def _build(name: str, arm: Any, builtin: BuiltinArms, label: object) -> Arm | None:
    if arm is None:
        return None
    return builtin.arm(arm) if isinstance(arm, str) else own_arm(name, arm, label, builtin.model_settings)


def _versions() -> dict[str, str]:
    packages = {name: installed(name) for name in ("litellm", "torch", "transformers")}
    return {"halluguard": installed(DISTRIBUTION), "python": platform.python_version()} | packages
