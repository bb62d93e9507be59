import os

import pytest

from halluguard import InputError
from halluguard.storage import write_whole


def test_two_writers_of_one_file_do_not_disturb_each_other(tmp_path, monkeypatch):
    path = tmp_path / "states"

    def write_meanwhile(_):
        monkeypatch.undo()
        write_whole(path, b"the other writer's")

    monkeypatch.setattr(os, "fsync", write_meanwhile)
    write_whole(path, b"ours")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"ours", [path])


def test_a_file_in_place_of_the_folder_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match=r"Cannot write .*taken"):
        write_whole(tmp_path / "taken/states", b"")
