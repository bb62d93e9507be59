import json
from dataclasses import replace

import pytest

from halluguard import ModelError, Refiner
from halluguard.refine.adapters import DESCRIPTION, SHIPPED, shipped
from halluguard.refine.training.lessons import UNKNOWN, Lesson


@pytest.fixture
def folder(tmp_path):
    replace(shipped(), rewriter=b"one", classifier=b"two").save(tmp_path)
    return tmp_path


def test_the_shipped_adapters_are_small_and_name_their_sources():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 14_000_000
    assert all(shipped().training_sets.values())


def test_other_adapters_change_the_settings(folder):
    assert Refiner(adapters=folder).settings != Refiner().settings


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        (DESCRIPTION, json.dumps({"format_version": 2}), "upgrade halluguard-middleware"),
        (DESCRIPTION, "{", "damaged"),
        (DESCRIPTION, "[]", "damaged"),
        ("rewriter.safetensors", "other", "checksum"),
    ],
)
def test_newer_or_damaged_adapters_are_refused(folder, name, content, advice):
    (folder / name).write_text(content)
    with pytest.raises(ModelError, match=advice):
        Refiner(adapters=folder)


@pytest.mark.parametrize(
    ("typed", "stage"),
    [("Where is the mill?", 0), ("where is the Mill", 1), ("Were is mill?", 2), ("The mill, its place", 3)],
)
def test_a_pair_is_labelled_with_the_lowest_stage_that_repairs_it(typed, stage):
    assert Lesson.of(typed, "Where is the mill?").stage == stage


def test_each_word_is_labelled_with_its_fault_its_case_and_its_mark():
    tags = Lesson.of("if so wher is oslo", "If so, where is Oslo?").tags()
    assert tags == [(0, 1, 0), (0, 0, 1), (1, 0, 0), (0, 0, 0), (0, 1, 3), (UNKNOWN,) * 3]


def test_an_interrupted_save_leaves_no_adapters_and_no_half_file(tmp_path, monkeypatch):
    def stop_at_the_second_file(_):
        if (tmp_path / "rewriter.safetensors").exists():
            raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", stop_at_the_second_file)
    with pytest.raises(KeyboardInterrupt):
        shipped().save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["rewriter.safetensors"]
    with pytest.raises(ModelError, match="no adapters"):
        Refiner(adapters=tmp_path)
