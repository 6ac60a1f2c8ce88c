"""The real model, and its one download. Every hub here is a server on this machine."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from palace_core.embedding.passages import passages
from palace_providers.models.checksums import PINS
from palace_providers.models.onnx import MINILM, OnnxEmbedder


def test_a_vector_is_the_same_alone_or_among_others(real_model):
    model = OnnxEmbedder(MINILM)
    assert model.is_installed()
    alone = model.embed(["A short note"], as_queries=False)
    among = model.embed(["many words " * 400, "A short note", "\u200b"], as_queries=False)
    assert np.array_equal(alone[0], among[1])
    assert np.isfinite(among).all()


@pytest.mark.parametrize(
    "text", ["word " * 1000, "漢字" * 1000, "x" * 20_000], ids=["words", "Chinese", "unbroken"]
)
def test_passages_cover_a_long_text(text):
    parts = passages(text)
    assert "".join(parts) == text
    assert len(parts) > 4
    assert max(map(len, parts)) < 2 * min(map(len, parts))


def test_the_end_of_a_long_text_is_found_by_meaning(open_palace, real_model):
    minutes = "The committee reviewed the quarterly budget and approved the invoices. " * 90
    fact = (
        "Our puppy was ill on Sunday. The veterinarian examined him and prescribed antibiotics. "
        "He has stopped coughing and wags his tail again. "
    ) * 7
    palace = open_palace(**real_model)
    long = palace.remember(minutes + fact).memory
    palace.remember(minutes)
    palace.catch_up()
    query = "sick dog medicine"
    assert open_palace().recall(query) == []
    assert [hit.memory.id for hit in palace.recall(query)] == [long.id]


class Hub(BaseHTTPRequestHandler):
    """Serves `server.files`, or hangs until `server.done` if there are none."""

    def do_HEAD(self):
        if "/resolve/" not in self.path:
            return self.send_error(404)
        self.server.requests.append(self.command)
        if not self.server.files:
            self.server.done.wait()
            return None
        content = self.server.files[self.path.rpartition("/")[2]]
        self.send_response(200)
        self.send_header("X-Repo-Commit", self.path.partition("/resolve/")[2][:40])
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content if self.command == "GET" else b"")

    def do_GET(self):
        self.do_HEAD()

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.requests, server.done = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


@pytest.fixture
def stocked_hub(hub, real_model):
    model = OnnxEmbedder(MINILM)
    assert model.is_installed()
    paths = (model.files.weights(), model.files.find("tokenizer.json"))
    hub.files = {path.name: path.read_bytes() for path in paths}
    return hub


PROGRAM = """
import json, sys
connections = []
watched = ("socket.connect", "socket.getaddrinfo")
sys.addaudithook(lambda event, _: event in watched and connections.append(event))
from palace_core import Palace
palace = Palace.open(background=False, model_wait=120)
palace.remember("The boiler was serviced")
if "reindex" in sys.argv:
    palace.reindex()
palace.recall("boiler")
at_first = len(connections)
for _ in range(3):
    caught_up, hits = palace.catch_up(), palace.recall("boiler")
print(json.dumps({
    "found": len(hits), "notes": " ".join(hits.notes), "caught_up": caught_up,
    "failures": [failure.name for failure in palace.status().failures],
    "attempts": connections.count("socket.connect"), "later": len(connections) - at_first,
    "offline": not connections,
}))
"""


@pytest.fixture
def run(tmp_path):
    """Uses a palace in a new process, with a model cache of its own and a hub on that port."""

    def run(port, *arguments, **variables):
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("HF_", "HUGGING", "TQDM")) and "proxy" not in name.lower()
        }
        environment |= {
            "HF_HOME": str(tmp_path / "cache"),
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        }
        command = [sys.executable, "-c", PROGRAM, *arguments]
        done = subprocess.run(command, env=environment | variables, capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"stderr": done.stderr.decode(errors="replace")}

    return run


def assert_keywords_only(result, cause):
    assert (result["found"], result["caught_up"], result["later"]) == (1, False, 0)
    assert "keywords only" in result["notes"]
    assert cause in result["notes"]
    assert f"model:{MINILM}" in result["failures"]
    assert "Traceback" not in result["stderr"]


def test_one_download_with_progress_and_then_no_network(run, stocked_hub):
    first = run(stocked_hub.server_port, TQDM_POSITION="-1")  # shows bars without a terminal
    assert (first["notes"], first["caught_up"], first["failures"]) == ("", True, [])
    assert "100%" in first["stderr"]
    assert stocked_hub.requests.count("GET") == 2

    second = run(stocked_hub.server_port)
    assert (second["notes"], second["offline"], second["stderr"]) == ("", True, "")


def test_offline_mode_and_then_reindex(run, stocked_hub):
    offline = run(stocked_hub.server_port, HF_HUB_OFFLINE="1")
    assert_keywords_only(offline, "palace reindex")
    assert offline["offline"]

    online = run(stocked_hub.server_port, "reindex")
    assert (online["notes"], online["caught_up"], online["failures"]) == ("", True, [])


def test_downloads_switched_off(run, hub):
    result = run(hub.server_port, "reindex", PALACE_DOWNLOAD_MODELS="false")
    assert_keywords_only(result, "download_models")
    assert result["offline"]


def test_a_hub_that_refuses_is_not_asked_again(run):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        first, second = (run(unlistening.getsockname()[1]) for _ in range(2))
    assert_keywords_only(first, "could not be downloaded")
    assert_keywords_only(second, "could not be downloaded")
    assert first["attempts"] <= 2
    assert second["offline"]


def test_a_hub_that_hangs_is_asked_once(run, hub):
    assert_keywords_only(run(hub.server_port, HF_HUB_ETAG_TIMEOUT="1"), "could not be downloaded")
    assert hub.requests == ["HEAD"]


@pytest.mark.parametrize("file", ["model_quantized.onnx", "tokenizer.json"])
def test_a_damaged_model_file_names_the_folder_to_delete(run, stocked_hub, tmp_path, file):
    stocked_hub.files[file] = stocked_hub.files[file][:10_000]
    folder = tmp_path / "cache" / "hub" / f"models--{MINILM.replace('/', '--')}"
    assert_keywords_only(run(stocked_hub.server_port), f"Delete {folder},")


def spoil(path):
    """So that the model still loads."""
    content = bytearray(path.read_bytes())
    content[len(content) // 10] ^= 1
    path.write_bytes(content)


@pytest.fixture
def cache(tmp_path, real_model, monkeypatch):
    """A copy of the default model's folder in the hub's cache."""
    own = OnnxEmbedder(MINILM).files.weights().parents[3]
    copy = shutil.copytree(own, tmp_path / "cache" / "hub" / own.name, symlinks=True)
    monkeypatch.setenv("HF_HUB_CACHE", str(copy.parent))
    return copy


def test_a_damaged_model_makes_no_vector_and_is_fetched_again(
    run, stocked_hub, cache, open_palace, real_model
):
    spoil(next(cache.glob("snapshots/*/onnx/model_quantized.onnx")))
    palace = open_palace(**real_model, download_models=False)
    palace.remember("I walked the dog")
    assert not palace.catch_up()
    assert "is damaged" in palace.recall("dog").notes[0]
    assert palace.view.backend.store.embedded() == {}
    assert [each.name for each in palace.repairs.symptoms() if each.is_problem] == ["damaged model"]

    mended = run(stocked_hub.server_port)
    assert (mended["notes"], mended["caught_up"]) == ("", True)
    assert stocked_hub.requests.count("GET") == 1


def test_the_default_model_is_fetched_at_its_revision(run, stocked_hub, tmp_path):
    run(stocked_hub.server_port)
    snapshots = (tmp_path / "cache" / "hub").glob("*/snapshots/*")
    assert [each.name for each in snapshots] == [PINS[MINILM].revision]


def test_the_same_files_from_another_revision_are_not_fetched_again(run, hub, cache):
    next(cache.glob("snapshots/*")).rename(cache / "snapshots" / ("b" * 40))
    (cache / "refs").mkdir(exist_ok=True)
    (cache / "refs" / "main").write_text("b" * 40, encoding="ascii")
    result = run(hub.server_port)
    assert (result["notes"], result["offline"]) == ("", True)


@pytest.mark.skipif(os.name == "nt", reason="The hub's cache may have no links there.")
def test_another_model_is_checked_against_the_name_of_its_blob(cache):
    other = cache.rename(cache.with_name("models--acme--mini"))
    (other / "refs").mkdir(exist_ok=True)
    (other / "refs" / "main").write_text(next(other.glob("snapshots/*")).name, encoding="ascii")
    model = OnnxEmbedder("acme/mini")
    assert model.damage() is None
    spoil(model.files.weights())
    assert model.damage() == "The file onnx/model_quantized.onnx of acme/mini is damaged."
