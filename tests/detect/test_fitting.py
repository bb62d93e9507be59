import json
import shutil
from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from sklearn.metrics import roc_auc_score

from halluguard import Basis, Detector, InputError, ModelError
from halluguard.detect import Method, fit
from halluguard.detect.features import extract, read_tasks
from halluguard.detect.layout import Demonstration
from halluguard.detect.network import Batch, ProbeNetwork
from halluguard.detect.plan import Planner
from halluguard.detect.probe import Probe
from halluguard.detect.reader import Reader
from halluguard.detect.training import own_sets, recipes
from halluguard.detect.training.cache import CachedModel
from halluguard.detect.training.examples import Example
from halluguard.detect.training.optimisation import Targets
from halluguard.detect.training.preparation import Prepared
from halluguard.lm.model import LocalModel
from halluguard.lm.packing import Tree
from tests.lm.tiny import save_tiny

RIGHT, WRONG = "The room {} is green and green.", "The room {} is red and red."
QUICK = Method(head="linear", layers=[2], k=0)


def labelled(count=24, **more):
    """A rule that even random weights can tell apart."""
    return [
        {"answer": text.format(number), "wrong": text == WRONG, "group": number, **more}
        for number in range(10, 10 + count)
        for text in (RIGHT, WRONG)
    ]


def verdicts(probe, **evidence):
    rows = [{"answer": text.format(17), **evidence} for text in (RIGHT, WRONG)]
    return [check.verdict for check in Detector(probe, precision="fp32").check_many(rows)]


@pytest.fixture(autouse=True)
def small_pools(monkeypatch, tmp_path):
    pool = [Demonstration(f"It is {number}.", number % 2 == 0) for number in range(14)]
    monkeypatch.setattr(own_sets, "demonstration_pool", lambda _: pool)
    monkeypatch.setattr("halluguard.detect.training.optimisation._MOST_EPOCHS", 15)
    monkeypatch.setattr(own_sets, "reserve_pool", lambda _: [])
    monkeypatch.setattr("halluguard.detect.training.fit.DEFAULT_CACHE", tmp_path / "home")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("llama"))


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "opt", "gemma", "gemma2", "phi", "phi3"])
def test_each_architecture_gets_a_probe_that_works(tmp_path, architecture):
    folder = save_tiny(tmp_path / "model", architecture)
    method = Method(head="linear", k=2, layers=[-1] if architecture == "opt" else None)
    (fitted,) = fit(labelled(), tmp_path / "probes", model=folder, method=method, precision="fp32")
    assert fitted.sets[0].auroc > 0.9
    assert fitted.layers == (int(max(fitted.sweep, key=fitted.sweep.get, default=-1)),)
    risks = [check.risk for check in Detector(tmp_path / "probes", precision="fp32").check_many(labelled(6))]
    assert roc_auc_score([False, True] * 6, risks) > 0.9
    assert not (tmp_path / "home").exists()


def test_the_literal_recipe_is_saved_and_loaded(model, tmp_path):
    fit(labelled(), tmp_path / "probes", model=model, method=Method(literal=True), precision="fp32")
    probe = Probe.load(tmp_path / "probes" / "knowledge")
    assert (probe.layers, probe.network["head"], len(probe.demonstrations)) == ((-1,), "mlp", 10)
    assert (probe.two_pass.confirmations, probe.two_pass.corrections) == (2, 2)
    detector, rows = Detector(tmp_path / "probes", precision="fp32"), labelled(6)
    risks = [check.risk for check in detector.check_many(rows)]
    assert sum(risks[1::2]) > sum(risks[::2])
    assert detector.check(rows[3]["answer"]).risk == pytest.approx(risks[3], abs=1e-4)


@pytest.mark.parametrize("head", ["pooled", "linear"])
def test_rows_with_a_context_give_the_context_probe(model, tmp_path, head):
    context = "Every room is green."
    method = replace(QUICK, head=head)
    (fitted,) = fit(labelled(context=context), tmp_path / "out", model=model, method=method, precision="fp32")
    assert fitted.basis == "context"
    assert verdicts(tmp_path / "out", context=context) == ["passed", "flagged"]
    assert (
        Detector(tmp_path / "out").check(WRONG.format(1), context=context).claims[0].evidence.text == context
    )


def test_without_rows_the_recipe_is_run_and_resumes(model, tmp_path, monkeypatch, caplog):
    examples = [Example(row["answer"], row["wrong"], "rooms", str(row["group"])) for row in labelled()]
    sources = (
        recipes.Source("rooms", "test data", lambda _: examples, calibrates=1),
        recipes.Source("private", "test data", None, folder="grounded/refchecker_dolly"),
    )
    monkeypatch.setitem(
        recipes.RECIPES, Basis.KNOWLEDGE, replace(recipes.RECIPES["knowledge"], sources=sources)
    )
    (first,) = fit(out=tmp_path / "first", model=model, bases=["knowledge"], precision="fp32")
    assert first.layers == (2, 3)
    assert "private cannot be downloaded" in caplog.text
    assert Probe.load(tmp_path / "first/knowledge").training_sets == {"rooms": "test data"}
    monkeypatch.setattr(LocalModel, "read", None)
    assert fit(out=tmp_path / "second", model=model, bases=["knowledge"], precision="fp32") == (first,)


def test_weights_that_were_written_again_miss_the_cache(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")

    def read():
        cached = CachedModel(LocalModel(str(folder), None, torch.device("cpu"), "fp32"), tmp_path / "cache")
        return cached.read([], [Tree([5], [])], [1])[0].trunk

    before = read()
    save_tiny(folder, seed=1)
    assert not torch.equal(read(), before)


def test_the_cache_reads_files_without_a_format_and_refuses_newer_or_damaged_ones(model, tmp_path):
    cached = CachedModel(LocalModel(str(model), None, torch.device("cpu"), "fp32"), tmp_path / "cache")

    def read():
        return cached.read([], [Tree([5], [])], [1])[0].trunk

    read()
    (path,) = (tmp_path / "cache").iterdir()
    ones = {"states": torch.ones_like(load_file(path)["states"])}
    save_file(ones, path)
    assert torch.equal(read(), ones["states"])
    save_file(ones, path, {"format_version": "2"})
    with pytest.raises(InputError, match="format 2"):
        read()
    path.write_bytes(b"cut off")
    with pytest.raises(InputError, match="empty it"):
        read()


def test_only_a_pool_puts_the_users_text_into_the_probe(model, tmp_path):
    method = replace(QUICK, k=2)
    fit(labelled(), tmp_path / "plain", model=model, method=method, precision="fp32")
    assert "room" not in (tmp_path / "plain/knowledge/probe.json").read_text()
    method = replace(method, pool=labelled())
    (fitted,) = fit(labelled(), tmp_path / "own", model=model, method=method, precision="fp32")
    shown = json.loads((tmp_path / "own/knowledge/probe.json").read_text())["demonstrations"]
    assert ["room" in item["statement"] for item in shown] == [True, True]
    assert fitted.sets[0].rates.right + fitted.sets[0].rates.wrong == 46


def test_labels_that_cannot_be_learnt_are_reported(model, tmp_path, caplog):
    rows = [row | {"answer": RIGHT.format(row["group"])} for row in labelled()]
    (fitted,) = fit(rows, tmp_path / "probes", model=model, method=QUICK, precision="fp32")
    assert fitted.sets[0].auroc == 0.5
    assert "no better than chance" in caplog.text


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (labelled(5), {}, "5 right answers"),
        (labelled(group="one"), {}, "too few questions"),
        ([*labelled(), {"statement": "It is.", "label": "maybe"}], {}, "Row 49: 'label' is 'maybe'"),
        ([*labelled(), {"answer": ["It is."], "wrong": 1}], {}, "Row 49: The answer is a list"),
        (["It is."], {}, "not a dict"),
        (labelled(), {"bases": ["samples"]}, "No row is on the basis samples"),
        (labelled(), {"bases": ["memory"]}, "Unknown basis"),
        (labelled(), {"data": "sets"}, "not both"),
        (labelled(), {"misses": 10}, "between 0 and 1"),
        (labelled(), {"method": replace(QUICK, layers=[9])}, "no layer 9"),
        (labelled(), {"method": replace(QUICK, k=4, pool=labelled(3))}, "pool of 8 rows"),
        (None, {"data": "missing", "bases": ["knowledge"]}, "Cannot read missing"),
    ],
)
def test_what_cannot_work_is_refused(model, tmp_path, rows, options, message):
    with pytest.raises(InputError, match=message):
        fit(rows, tmp_path / "probes", model=model, precision="fp32", **options)
    assert not (tmp_path / "probes").exists()


@pytest.mark.parametrize(
    "options", [{"head": "tree"}, {"k": -1}, {"correction_ratio": 50}, {"layers": [0]}, {"layers": 3}]
)
def test_a_method_that_makes_no_sense_is_refused(options):
    with pytest.raises(InputError):
        Method(**options)


def test_a_model_that_is_not_causal_is_refused(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "config.json").write_text('{"model_type": "distilbert"}')
    with pytest.raises(ModelError, match="causal language model"):
        fit(labelled(), tmp_path / "probes", model=folder)


def test_nothing_returns_to_the_host_between_reading_and_the_gradient(model, monkeypatch):
    """The meta device holds no values, so it refuses every copy back, and any tensor left on the CPU."""
    with torch.device("meta"):
        network = transformers.AutoModelForCausalLM.from_config(
            transformers.AutoConfig.from_pretrained(model)
        )
        probe = ProbeNetwork(size=32, rank=4, members=1, with_evidence=True)
    monkeypatch.setattr("halluguard.lm.model.load_network", lambda *_: network.eval())
    reader = Reader(LocalModel(model, None, torch.device("meta"), "fp32"), [], [2])
    example = Example("The room is red. The hall is red.", True, "", "", "", ("Every room is green.",))
    (step,) = read_tasks(reader, Planner().plan(example.row(Basis.CONTEXT)).tasks)
    answer = Prepared(example, extract(probe.projection, step), None)
    Targets.of([answer], torch.device("meta")).loss(probe(Batch.of(answer.claims))).backward()
    assert all(weight.grad.is_meta for weight in probe.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("precision", ["bf16", "4bit"])
@pytest.mark.parametrize("head", ["pooled", "mlp", "linear"])
def test_a_probe_is_fitted_on_cuda(model, tmp_path, head, precision):
    fit(
        labelled(),
        tmp_path / "out",
        model=model,
        method=Method(head=head),
        device="cuda",
        precision=precision,
    )
    assert (
        Detector(tmp_path / "out", "cuda", precision=precision).check(WRONG.format(17)).verdict == "flagged"
    )
