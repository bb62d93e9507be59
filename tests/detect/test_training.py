import random
from dataclasses import replace
from functools import partial

import pytest
import torch

from halluguard import Basis, Detector, InputError
from halluguard.detect import Method, calibrate
from halluguard.detect.training import own_sets
from halluguard.detect.training.build import build_probe
from halluguard.detect.training.examples import Example, take
from halluguard.detect.training.optimisation import Schedule
from halluguard.detect.training.preparation import plan_examples
from halluguard.detect.training.recipes import RECIPES, Source
from halluguard.detect.training.thresholds import Achieved, Labelled, Target, fit_calibration
from halluguard.lm.model import LocalModel


def simulated(draw, count, claims):
    return [
        Labelled([draw.gauss(2 * (wrong and not place), 1) for place in range(claims)], wrong)
        for wrong in [False, True] * (count // 2)
    ]


def test_error_rates_hold_on_new_answers_of_any_length():
    draw = random.Random(0)
    calibration = fit_calibration(simulated(draw, 3000, 1) + simulated(draw, 3000, 10), Target(0.1, 0.05))
    for claims in (1, 10):
        answers = simulated(draw, 4000, claims)
        verdicts = [calibration.verdict(answer.scores) for answer in answers]
        achieved = Achieved.of(Basis.CONTEXT, verdicts, [answer.wrong for answer in answers])
        assert achieved.false_alarms.value == pytest.approx(0.1, abs=0.025)
        assert achieved.misses.value == pytest.approx(0.05, abs=0.02)


def test_a_margin_widens_what_is_unsure():
    answers = simulated(random.Random(0), 400, 1)
    (plain,), (careful,) = (fit_calibration(answers, Target(0.1, 0.1, margin)).bands for margin in (0, 2))
    assert careful.pass_below < plain.pass_below <= plain.flag_above < careful.flag_above


def test_scores_that_say_nothing_give_every_answer_the_same_risk():
    answers = [answer._replace(wrong=not answer.wrong) for answer in simulated(random.Random(0), 100, 1)]
    calibration = fit_calibration(answers, Target(0.1, 0.1))
    assert calibration.risk([-3]) == calibration.risk([3, 1]) == 0.5


def test_splits_share_no_group():
    groups = [(f"document {number % 50}", number) for number in range(200)]
    train, test = ({key for key, _ in take(groups, split, 0.3)} for split in ("train", "test"))
    assert train and test and not train & test
    assert len(train | test) == 50


def test_own_pairs_keep_their_domains_apart():
    domains = [
        {pair.group for pair in own_sets.minimal_pairs(name)} for name in ("train", "validation", "test")
    ]
    assert sum(map(len, domains)) == len(set().union(*domains))


def labelled_rows(count):
    context = "Room 12 seats 30 people."
    return [
        {
            "answer": f"Room 12 seats {31 + number} people." if number % 2 else context,
            "context": context,
            "wrong": "Yes" if number % 2 else 0,
        }
        for number in range(count)
    ]


def test_calibrate_saves_a_probe_that_the_detector_uses(detector, tmp_path):
    done = []
    (achieved,) = calibrate(labelled_rows(20), tmp_path / "mine", detector=detector, progress=done.append)
    assert (achieved.basis, achieved.right, achieved.wrong, sum(done)) == ("context", 10, 10, 20)
    assert achieved.misses.value <= 0.1 < achieved.misses.high
    mine = Detector(tmp_path / "mine")
    assert mine.probes["context"].calibration != detector.probes["context"].calibration
    assert mine.probes["knowledge"] == detector.probes["knowledge"]
    assert mine.check("Room 12 seats 80 people.", context="Room 12 seats 30 people.").verdict == "flagged"


def test_calibrate_keeps_the_own_probes_of_the_other_bases(detector, tmp_path):
    own = replace(detector.probes["samples"], languages=("en", "de"))
    own.save(tmp_path / "fitted")
    calibrate(labelled_rows(20), tmp_path / "mine", detector=Detector(tmp_path / "fitted"))
    assert Detector(tmp_path / "mine").probes["samples"] == own
    assert sorted(path.name for path in (tmp_path / "mine").iterdir()) == ["context", "samples"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (labelled_rows(10), {}, "5 right answers"),
        ([*labelled_rows(20), {"answer": "Yes.", "wrong": "maybe"}], {}, "Row 21"),
        ([row | {"wrong": not row["wrong"]} for row in labelled_rows(20)], {}, "1 means wrong"),
        (labelled_rows(20), {"false_alarms": 10}, "between 0 and 1"),
    ],
)
def test_calibrate_refuses_what_cannot_work(tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        calibrate(rows, tmp_path / "mine", **options)
    assert not (tmp_path / "mine").exists()


def test_a_probe_is_built_and_rebuilt_from_its_cache(tmp_path, monkeypatch):
    examples = [
        Example(f"It costs {price + 7 * wrong}.", wrong, "prices", str(price), "", (f"It costs {price}.",))
        for price in range(20, 44)
        for wrong in (False, True)
    ]
    source = Source("prices", "test data", lambda _: examples, calibrates=1)
    recipe = replace(
        RECIPES[Basis.CONTEXT],
        demonstrations=2,
        rank=8,
        schedule=Schedule(8, 1e-2, 0),
        sources=(source,),
    )
    model = LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct", None, torch.device("cpu"), "fp32")
    planned = {source: plan_examples(examples, Basis.CONTEXT)}
    build = partial(
        build_probe, Basis.CONTEXT, recipe, planned, model, Method(layers=[2]), cache=tmp_path / "cache"
    )
    probe = build().probe
    probe.save(tmp_path / "probe")
    rows = [{"answer": f"It costs {price}.", "context": "It costs 85."} for price in (85, 61)]
    assert [check.verdict for check in Detector(tmp_path / "probe").check_many(rows)] == ["passed", "flagged"]

    monkeypatch.setattr(model, "read", None)
    assert build().probe == probe
