import json
from dataclasses import replace
from pathlib import Path

import pytest

from halluguard import Detector, ProbeError
from halluguard.detect.probe import SHIPPED, Probe, load_probes


@pytest.fixture
def probe():
    return load_probes(SHIPPED)["context"]


@pytest.fixture
def saved(probe, tmp_path):
    probe.save(tmp_path / "probe")
    return tmp_path / "probe"


def test_a_probe_comes_back_whole(probe, saved):
    assert Probe.load(saved) == probe
    assert Detector(saved).settings == Detector().settings


def test_shipped_probes_correct_half_their_demonstrations_and_stay_small():
    probes = load_probes(SHIPPED)
    assert set(probes) == {"context", "knowledge", "samples"}
    assert sum(len(probe.weights) for probe in probes.values()) < 12_000_000
    for probe in probes.values():
        assert 2 * sum(shown.predicted != shown.label for shown in probe.demonstrations) == len(
            probe.demonstrations
        )


def test_a_newer_format_is_refused(saved):
    fields = json.loads((saved / "probe.json").read_text())
    (saved / "probe.json").write_text(json.dumps(fields | {"format_version": 2}))
    with pytest.raises(ProbeError, match="upgrade halluguard-middleware"):
        Detector(saved)


@pytest.mark.parametrize("name", ["probe.json", "weights.safetensors"])
def test_a_cut_off_file_is_refused(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:200])
    with pytest.raises(ProbeError, match="damaged"):
        Detector(saved)


def test_a_folder_without_a_probe_is_refused(tmp_path):
    with pytest.raises(ProbeError, match="no probe"):
        Detector(tmp_path)


def test_a_probe_for_another_model_is_refused(probe, tmp_path):
    other = replace(probe.model, name="HuggingFaceTB/SmolLM2-135M-Instruct", revision=None)
    replace(probe, model=other).save(tmp_path / "probe")
    with pytest.raises(ProbeError, match="was made for"):
        Detector(tmp_path / "probe").check("It is long.", context="It is long.")


def test_saving_spares_other_files(probe, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ProbeError, match="other files"):
        probe.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("step", ["write_text", "rename"])
def test_an_interrupted_save_leaves_the_old_probe(probe, saved, monkeypatch, step):
    original = getattr(Path, step)

    def interrupt(path, *arguments):
        if path.name in ("probe", "probe.json") and path != saved:
            raise KeyboardInterrupt
        return original(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, interrupt)
        replace(probe, layers=(1,)).save(saved)
    assert Probe.load(saved) == probe
