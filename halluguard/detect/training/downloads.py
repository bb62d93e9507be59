"""Download the public sets, once, into the layout that their loaders read."""

import csv
import gzip
import io
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pooch

from halluguard.errors import InputError
from halluguard.rows import read_records
from halluguard.storage import write_whole

HOST = "https://raw.githubusercontent.com"
REGISTRY = Path(__file__).with_name("public_files.jsonl")


class PublicFile(NamedTuple):
    file: str
    """Its place in a data folder."""
    source: str
    """`owner/repository/commit/path` on GitHub."""
    sha256: str | None
    """Of the source's bytes. None where they are not known, and the commit alone pins them."""


def public_files(folder: str) -> list[PublicFile]:
    files = (PublicFile(**row) for row in read_records(REGISTRY, PublicFile._fields))
    return [file for file in files if file.file.startswith(f"{folder}/")]


def download(folder: str, data: Path) -> None:
    """Fetch the files of one set that `data` lacks. A file appears whole or not at all."""
    for file in public_files(folder):
        target = data / file.file
        if target.exists():
            continue
        url = f"{HOST}/{file.source}"
        try:
            with tempfile.TemporaryDirectory(prefix="halluguard-") as scratch:
                fetched = Path(pooch.retrieve(url, file.sha256, Path(file.source).name, scratch))
                content = _CONVERSIONS.get(folder, Path.read_bytes)(fetched)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"Cannot download {url} ({cause}): try again, or name a folder of the sets with --data."
            ) from error
        write_whole(target, gzip.compress(content, 1) if target.suffix == ".gz" else content)


def _true_false(fetched: Path) -> bytes:
    rows = read_records(fetched, ["statement", "label"])
    table = io.StringIO()
    csv.writer(table).writerows([("statement", "label"), *((row["statement"], row["label"]) for row in rows)])
    return table.getvalue().encode()


def _wiki_bio(fetched: Path) -> bytes:
    names = {
        "wiki_bio_test_idx": "wiki_bio_test_idx",
        "main_sentences": "gpt3_sentences",
        "annotation": "annotation",
        "sample_passages": "gpt3_text_samples",
    }
    rows = (
        {ours: row[theirs] for theirs, ours in names.items()} for row in read_records(fetched, list(names))
    )
    return "\n".join(map(json.dumps, rows)).encode()


def _ragtruth(fetched: Path) -> bytes:
    # With no checksum, an error page would be kept.
    read_records(fetched, ["source_id", "source", "responses"])
    return fetched.read_bytes()


_CONVERSIONS: dict[str, Callable[[Path], bytes]] = {
    "statements/true_false": _true_false,
    "answers/wiki_bio_gpt3": _wiki_bio,
    "grounded/ragtruth": _ragtruth,
}
