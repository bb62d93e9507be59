import json
from dataclasses import replace
from pathlib import Path

import pytest

from halluguard import Detector, ProbeError
from halluguard.detect.probe import SHIPPED, Probe, load_probes, require_writable
from tests.lm.tiny import save_tiny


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


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"format_version": 2}, "format 2.*upgrade halluguard-middleware"),
        ({"format_version": "1"}, "damaged"),
        ({"layers": ["top"]}, r"damaged \(layers\.0"),
        ({"calibration": {"slope": 1, "per_log_claims": 0, "intercept": 0, "bands": []}}, "thresholds"),
    ],
)
def test_a_newer_or_garbled_description_is_refused_at_once(saved, change, advice):
    fields = json.loads((saved / "probe.json").read_text())
    (saved / "probe.json").write_text(json.dumps(fields | change))
    with pytest.raises(ProbeError, match=advice):
        Detector(saved)


@pytest.mark.parametrize("name", ["probe.json", "weights.safetensors"])
def test_a_half_copied_probe_is_not_replaced_by_the_shipped_one(probe, tmp_path, name):
    probe.save(tmp_path / "context")
    replace(probe, basis="samples").save(tmp_path / "samples")
    (tmp_path / "context" / name).unlink()
    with pytest.raises(ProbeError, match=f"damaged.*{name}"):
        Detector(tmp_path)


def test_bytes_that_are_no_text_give_a_short_message(probe, saved):
    (saved / "probe.json").write_bytes(b"\xc3(" * 5000)
    with pytest.raises(ProbeError, match=r"^.{,400}$"):
        Detector(saved)


def test_a_folder_that_cannot_be_written_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)
    with pytest.raises(ProbeError, match="Cannot write in"):
        require_writable(tmp_path / "probes" / "context")


@pytest.mark.parametrize("name", ["probe.json", "weights.safetensors"])
def test_a_cut_off_file_is_refused(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:200])
    with pytest.raises(ProbeError, match="damaged"):
        Detector(saved)


def test_a_folder_without_a_probe_is_refused(tmp_path):
    with pytest.raises(ProbeError, match="no probe"):
        Detector(tmp_path)


def test_a_probe_for_another_model_is_refused(probe, tmp_path):
    other = replace(probe.model, name=save_tiny(tmp_path / "model"), revision=None)
    replace(probe, model=other).save(tmp_path / "probe")
    with pytest.raises(ProbeError, match="was made for"):
        Detector(tmp_path / "probe").check("It is long.", context="It is long.")


def test_saving_spares_other_files(probe, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ProbeError, match="other files"):
        probe.save(tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("step", ["replace", "rename"])
def test_an_interrupted_save_leaves_the_old_probe(probe, saved, monkeypatch, step):
    original = getattr(Path, step)

    def interrupt(path, *arguments):
        if path.name in ("probe", "probe.json.partial") and path != saved:
            raise KeyboardInterrupt
        return original(path, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, interrupt)
        replace(probe, layers=(1,)).save(saved)
    assert Probe.load(saved) == probe
