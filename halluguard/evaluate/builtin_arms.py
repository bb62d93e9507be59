"""The arms that come with the package: the paper's comparisons and ablations, and the full guard."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import Any

from halluguard.errors import InputError
from halluguard.evaluate.attempt import Arm, Attempt, Prompt
from halluguard.evaluate.meter import Meter, MeteredDetector, MeteredRefiner
from halluguard.evaluate.own_arms import ask_guard
from halluguard.guard import Guard
from halluguard.guard.stages import DetectorLike, RefinerLike
from halluguard.verify import Clarify, CoVe, Critique, Method, ReflScorer, SelfCheck

DISTRIBUTION = "halluguard-middleware"
BASELINE = "baseline"
DEFAULT_ARMS = (BASELINE, "mpr")
REFINERS: dict[str, dict[str, Any]] = {
    "mpr": {},
    # The paper generates descriptions, which the refiner does only on request. Its ablations start there.
    "mpr-full": {"generate": True},
    "mpr-no-cleaning": {"generate": True, "cleaning": False},
    "mpr-no-descriptions": {"descriptions": False},
    "mpr-no-ranking": {"generate": True, "ranking": False},
}
CHAINS = ("selfcheck", "cove", "critique", "clarify")
BUILTIN_ARMS = (BASELINE, *REFINERS, "guard", *(name + suffix for name in CHAINS for suffix in ("", "+mpr")))


@dataclass(frozen=True)
class BuiltinArms:
    model_settings: dict[str, Any]
    detector: DetectorLike
    refiner_options: dict[str, Any] = field(default_factory=dict)
    _refiners: dict[str, RefinerLike] = field(default_factory=dict)

    @property
    def refiner_settings(self) -> dict[str, Any]:
        return {name: refiner.settings for name, refiner in self._refiners.items()}

    def arm(self, name: str) -> Arm:
        if name not in BUILTIN_ARMS:
            raise InputError(f"There is no built-in arm {name!r}: use {', '.join(BUILTIN_ARMS)}.")
        chain, _, with_mpr = name.partition("+")
        refiner = None
        if name in REFINERS or with_mpr or name == "guard":
            refiner = self._refiner(name if name in REFINERS else "mpr")
        settings = [version(DISTRIBUTION), name, self.model_settings, refiner and refiner.settings]
        if chain in ("guard", "selfcheck"):
            settings.append(self.detector.settings)
        if name == "guard":
            assert refiner is not None
            return Arm(partial(self._guard, refiner), settings)
        answer = partial(self._chain, chain) if chain in CHAINS else _plain
        return Arm(partial(_refined, refiner, answer) if refiner else answer, settings)

    def _refiner(self, name: str) -> RefinerLike:
        from halluguard.refine import Refiner

        if name not in self._refiners:
            vetter: dict[str, Any] = {"detector": self.detector} if "generate" in REFINERS[name] else {}
            options = REFINERS[name] | vetter
            self._refiners[name] = Refiner(**self.refiner_options, **options)
        return self._refiners[name]

    def _guard(self, refiner: RefinerLike, prompt: Prompt, meter: Meter) -> Attempt:
        parts = MeteredRefiner(meter, refiner), MeteredDetector(meter, self.detector)
        reviser = CoVe(retriever=_retriever(prompt))
        return ask_guard(Guard(*parts, on_flag="revise", samples=3, reviser=reviser), prompt, meter)

    def _chain(self, name: str, prompt: Prompt, meter: Meter) -> Attempt:
        if name == "clarify" and not prompt.context:
            raise InputError("clarify matches a question to records: give the row a context.")
        detector: Any = MeteredDetector(meter, self.detector)
        methods: dict[str, Callable[[], Method[Any]]] = {
            "selfcheck": lambda: SelfCheck(ReflScorer(detector)),
            "cove": lambda: CoVe(retriever=_retriever(prompt)),
            "critique": Critique,
            "clarify": lambda: Clarify(_retriever(prompt)),
        }
        outcome = methods[name]().run(meter, prompt.messages())
        return Attempt(outcome.answer, meter.usage, notes=list(outcome.problems))


def _plain(prompt: Prompt, meter: Meter) -> Attempt:
    reply = meter.complete(prompt.messages())
    return Attempt(reply.text, meter.usage, notes=["The answer stops at the token limit."] * reply.truncated)


def _refined(
    refiner: RefinerLike, answer: Callable[[Prompt, Meter], Attempt], prompt: Prompt, meter: Meter
) -> Attempt:
    refinement = MeteredRefiner(meter, refiner).refine(prompt.text, prompt.history)
    return replace(answer(replace(prompt, text=refinement.prompt), meter), refinement=refinement.to_dict())


def _retriever(prompt: Prompt) -> Callable[[str], tuple[str, ...]] | None:
    """A row's context stands in for what a chain would retrieve."""
    return (lambda _: prompt.context) if prompt.context else None
