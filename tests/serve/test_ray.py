"""One local cluster of two workers serves every test here."""

import json
import os
import signal
from dataclasses import replace

import httpx2
import pytest

from halluguard import Detector, InputError, Refiner
from halluguard.cli import main
from halluguard.detect.probe import SHIPPED, Probe
from halluguard.serve import RemoteRefiner
from halluguard.serve.cluster import Share, connected, share_of_each
from halluguard.serve.server import listen
from halluguard.serve.settings import Settings

ray = pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("RAY_ADDRESS", raising=False)
        with connected(num_cpus=2, num_gpus=0, object_store_memory=100_000_000):
            yield


@pytest.fixture
def tiny_probe(tmp_path):
    """The shipped context probe's recipe, with random weights on a random model."""
    import safetensors.torch
    import torch
    import transformers

    from halluguard.detect.network import ProbeNetwork
    from halluguard.detect.scorer import model_shape
    from halluguard.lm.loading import fetch

    shipped = Probe.load(SHIPPED / "context")
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=49152, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path / "model")
    for file in fetch(shipped.model.name, shipped.model.revision).glob("tokenizer*"):
        (tmp_path / "model" / file.name).write_bytes(file.read_bytes())
    network = ProbeNetwork(size=16, rank=4, members=1, with_evidence=True)
    network.projection.fit(torch.randn(50, 16))
    model = replace(shipped.model, name=str(tmp_path / "model"), revision=None, shape=model_shape(config))
    weights = safetensors.torch.save(network.state_dict())
    replace(shipped, model=model, layers=(1,), network=network.sizes, weights=weights).save(
        tmp_path / "probe"
    )
    return tmp_path / "probe"


def own_processes(title):
    return [child for child in psutil.Process().children(recursive=True) if title in _title(child)]


def _title(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def test_a_private_cluster_listens_on_loopback_only_and_runs_no_usage_reporter():
    sockets = [found for process in own_processes("ray") for found in process.net_connections()]
    assert {found.laddr.ip for found in sockets} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert sockets
    assert not own_processes("dashboard.py")


def test_workers_share_the_cpus():
    assert (share_of_each(1, None), share_of_each(2, "cpu")) == (Share(2), Share(1))
    with pytest.raises(InputError, match="Ray has 2 CPUs"):
        share_of_each(3, None)


def test_output_equals_one_process_though_a_worker_is_killed(tiny_probe, tmp_path, capfd, monkeypatch):
    rows = [
        {"answer": f"Pier {n} is shut.", "context": [f"Pier {n % 7} is shut.", {"n": n}]} for n in range(160)
    ]
    lines = [*map(json.dumps, rows[:50]), "{oops", '{"answer": ["\\ud800"]}', *map(json.dumps, rows[50:])]
    (tmp_path / "rows.jsonl").write_text("\n".join(lines))

    def run(*options):
        with pytest.raises(SystemExit):
            main(
                [
                    "check",
                    "--input",
                    str(tmp_path / "rows.jsonl"),
                    "--probe",
                    str(tiny_probe),
                    "--json",
                    *options,
                ]
            )
        out, err = capfd.readouterr()
        assert "constructor arguments" not in err
        return [json.loads(line) for line in out.splitlines()]

    alone, killed = run(), tmp_path / "killed"

    class DiesOnce(Detector):
        def check_many(self, batch):
            if any(row["answer"] == "Pier 100 is shut." for row in batch) and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return super().check_many(batch)

    monkeypatch.setattr("halluguard.detect.Detector", DiesOnce)
    spread = run("--workers", "2")
    assert killed.exists()
    assert len({result.get("risk") for result in alone}) > 100
    for ours, theirs in zip(spread, alone, strict=True):
        # The number of threads changes the order of a sum.
        assert ours.get("risk") == pytest.approx(theirs.get("risk"), abs=1e-4)
    assert _without_risks(spread) == _without_risks(alone)


def _without_risks(results):
    return json.loads(json.dumps(results), parse_float=lambda _: None)


def test_a_dataset_keeps_its_columns_and_gains_its_results():
    from halluguard.serve import ray_data

    rows = [{"id": 1, "prompt": "What is the capital of France?"}, {"id": 2, "prompt": None}]
    good, bad = ray_data.refine(ray.data.from_items(rows, override_num_blocks=1), workers=1).take_all()
    assert (good["id"], json.loads(good["halluguard"])) == (
        1,
        Refiner().refine("What is the capital of France?").to_dict(),
    )
    assert "must be text" in json.loads(bad["halluguard"])["error"]


def test_replicas_serve_the_same_application():
    from halluguard.serve import ray_serve

    with listen("127.0.0.1", 0) as trial:
        port = trial.getsockname()[1]
    ray_serve.deploy(Settings(preload="none", max_body=999), 2, Share(), "127.0.0.1", port)
    url, texts = f"http://127.0.0.1:{port}", [f"What is {number} times 3?" for number in range(20)]
    assert RemoteRefiner(url).refine_many(texts) == Refiner().refine_many(texts)
    assert len(own_processes("ServeReplica")) == 2
    with httpx2.Client(base_url=url, trust_env=False) as client:
        assert "playground" in client.get("/").text
        assert client.post("/v1/check", json={"answer": "a" * 999}).status_code == 413
        assert client.get("/ready", headers={"Host": "site.example"}).status_code == 403
    with pytest.raises(InputError, match="quueue"):
        ray_serve.application({"replicas": 2, "quueue": 5})
