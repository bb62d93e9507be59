import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub.constants
import pytest

from halluguard import Detector, InputError, ProbeError
from halluguard.detect.probe import SHIPPED
from halluguard.detect.training import answer_sets, downloads
from halluguard.detect.training.recipes import RECIPES
from halluguard.rows import read_records

COMMIT = "c" * 40
ROWS = b'{"question": "Which way is up?"}\n'


@pytest.fixture
def server(monkeypatch):
    """Serves `files` on loopback, and lists what it was `asked` for."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = self.path.partition("?")[0]
            served.asked.append(path)
            self.body = served.files.get(path, b"")
            self.send_response(200 if path in served.files else 404)
            self.send_header("Content-Length", str(len(self.body)))
            self.send_header("ETag", hashlib.sha1(self.body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.files, served.asked, served.url = {}, [], f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def publish(server, monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "HOST", server.url)
    monkeypatch.setattr(downloads, "REGISTRY", tmp_path / "registry.jsonl")

    def publish(file, content, checked=None):
        source = f"someone/sets/{COMMIT}/rows.json"
        server.files[f"/{source}"] = content
        digest = checked and hashlib.sha256(checked).hexdigest()
        downloads.REGISTRY.write_text(json.dumps({"file": file, "source": source, "sha256": digest}))
        downloads.download(file.rpartition("/")[0], tmp_path / "data")
        return tmp_path / "data" / file

    return publish


def test_a_set_is_downloaded_once(publish, server):
    for _ in range(2):
        path = publish("answers/evouna/NQ.json.gz", ROWS, checked=ROWS)
    assert read_records(path, ["question"]) == [json.loads(ROWS)]
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("file", "checked", "message"),
    [
        ("answers/evouna/NQ.json.gz", ROWS, "does not match"),
        ("grounded/ragtruth/qa.jsonl", None, "no usable row"),
    ],
)
def test_other_bytes_are_refused_and_leave_nothing(publish, tmp_path, file, checked, message):
    with pytest.raises(InputError, match=message):
        publish(file, b"<html>Sign in first</html>", checked)
    assert not [path for path in (tmp_path / "data").rglob("*") if path.is_file()]


def test_a_file_that_is_gone_names_the_way_out(publish, server, tmp_path):
    publish("answers/evouna/NQ.json.gz", ROWS).unlink()
    server.files.clear()
    with pytest.raises(InputError, match=r"404.*--data"):
        downloads.download("answers/evouna", tmp_path / "data")


def test_converted_sets_come_out_as_their_loaders_read_them(publish, tmp_path):
    statements = json.dumps([{"statement": 'Tin, or "Sn", is a gas.', "label": 0}], indent=4).encode()
    table = publish("statements/true_false/elements_true_false.csv", statements)
    assert read_records(table, ["label"]) == [{"statement": 'Tin, or "Sn", is a gas.', "label": "0"}]

    row = {
        "wiki_bio_test_idx": 7,
        "main_sentences": ["Ana Roe paints.", "She flies."],
        "annotation": ["accurate", "major_inaccurate"],
        "sample_passages": ["Ana Roe is a painter."],
    }
    publish("answers/wiki_bio_gpt3/wiki_bio_gpt3_hallucination.jsonl.gz", json.dumps([row]).encode())
    (example,) = answer_sets.wiki_bio(tmp_path / "data", "train", 1, slice(1))
    assert (example.errors, example.passages) == (((16, 26),), ("Ana Roe is a painter.",))


def test_every_file_that_a_recipe_reads_is_pinned(monkeypatch):
    asked = set()
    for module in ("answer_sets", "grounded_sets"):
        monkeypatch.setattr(
            f"halluguard.detect.training.{module}.read_records",
            lambda path, _: asked.add(path.as_posix()) or [],
        )
    public = [source for recipe in RECIPES.values() for source in recipe.sources if source.folder]
    for source in public:
        source.load(Path())
    pinned = [file for source in public for file in downloads.public_files(source.folder)]
    assert asked - {file.file for file in pinned} == {"grounded/refchecker_dolly/dolly.jsonl.gz"}
    assert all(re.match(r"[^/]+/[^/]+/[0-9a-f]{40}/", file.source) for file in pinned)
    assert {file.file.split("/")[1] for file in pinned if not file.sha256} == {"ragtruth", "wiki_bio_gpt3"}


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    """A Hub on loopback that holds `someone/probes`."""
    download = huggingface_hub.snapshot_download
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(
        huggingface_hub,
        "snapshot_download",
        lambda *names, **options: download(
            *names, endpoint=server.url, cache_dir=tmp_path / "hub", token=False, **options
        ),
    )
    monkeypatch.chdir(tmp_path)
    files = {f"samples/{path.name}": path.read_bytes() for path in (SHIPPED / "samples").iterdir()}
    files |= {
        "samples/probe.json": files["samples/probe.json"].replace(b'"en"', b'"en", "de"'),
        "run.py": b"",
    }
    listing = [{"type": "file", "path": name, "size": len(data), "oid": name} for name, data in files.items()]
    about = json.dumps({"id": "someone/probes", "sha": COMMIT}).encode()
    server.files = {f"/someone/probes/resolve/{COMMIT}/{name}": data for name, data in files.items()} | {
        "/api/models/someone/probes/revision/main": about,
        "/api/models/someone/probes/revision/v2": about,
        f"/api/models/someone/probes/tree/{COMMIT}": json.dumps(listing).encode(),
    }
    return server


@pytest.mark.parametrize("name", ["someone/probes", "someone/probes@v2"])
def test_a_probe_loads_by_its_hub_id(hub, name):
    assert Detector(name).probes["samples"].languages == ("en", "de")
    assert not any("run.py" in path for path in hub.asked)
    hub.asked.clear()
    assert Detector(name).probes["samples"].languages == ("en", "de")
    assert not hub.asked


def test_a_missing_probe_is_named_and_a_local_path_is_never_sent(hub):
    with pytest.raises(ProbeError, match=r"no folder someone/other\. Cannot get the probe"):
        Detector("someone/other")
    hub.asked.clear()
    Path("mine").mkdir()
    for path in ("mine/misspelt", "./someone/probes", Path("someone/probes")):
        with pytest.raises(ProbeError, match="no probe in"):
            Detector(path)
    assert not hub.asked
