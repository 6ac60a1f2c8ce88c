"""Chroma, embedded and as a real server on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from palace_core import InvalidInputError
from palace_core.plugin import START
from palace_core.testing.contracts import IndexContract
from palace_core.testing.contracts.index import NOTES, Bench

pytestmark = pytest.mark.slow


class ChromaServer:
    def __init__(self, folder):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.choice = f"chroma:{self.url}"
        self._collections = f"{self.url}/api/v2/tenants/default_tenant/databases/default_database"
        self._collections += "/collections"
        self._http = httpx.Client()
        self._process = None

    def start(self):
        if self._process:
            return
        program = shutil.which("chroma", path=sysconfig.get_path("scripts"))
        place = ["--path", self.folder / "data", "--host", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen(
            [program, "run", *place],
            env=os.environ | {"ANONYMIZED_TELEMETRY": "False", "HOME": str(self.folder)},
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
        )
        for _ in range(1200):
            assert self._process.poll() is None
            try:
                self.collections()
                return
            except httpx.TransportError:
                time.sleep(0.05)
        pytest.fail("Chroma did not start.")

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def collections(self):
        return [each["name"] for each in self._http.get(self._collections).json()]

    def empty(self):
        for name in self.collections():
            self._http.delete(f"{self._collections}/{name}").raise_for_status()


@pytest.fixture(autouse=True)
def _no_telemetry(monkeypatch):
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "False")


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    server = ChromaServer(tmp_path_factory.mktemp("chroma"))
    yield server
    server.stop()


@pytest.fixture
def server(running_server):
    running_server.start()
    running_server.empty()
    return running_server


@pytest.fixture
def open_with(open_palace, fake_model, home):
    return lambda choice, folder=home, **more: open_palace(
        folder, vector_index=choice, **fake_model | more
    )


BY_VECTOR_ALONE = {"disabled_plugins": ["bm25", "scan"]}
BY_CHROMA_ALONE = {"disabled_plugins": ["bm25", "scan", "vectors"]}


def fill(palace, texts=NOTES):
    memories = [palace.remember(text).memory for text in texts]
    assert palace.catch_up(), palace.status().failures
    return memories


def best(palace, query):
    return palace.recall(query)[0].memory.text


def complaint(palace):
    return " ".join(note for note in palace.recall("herons").notes if "index chroma" in note)


class TestEmbedded(IndexContract):
    name = "chroma"

    @pytest.fixture
    def index_options(self):
        return {"vector_index": "chroma"}


class TestServer(IndexContract):
    name = "chroma"

    @pytest.fixture
    def index_options(self, server):
        return {"vector_index": server.choice}


def test_switching_loses_nothing_and_embeds_nothing_again(open_with, server, fake_model):
    texts = []
    for number, choice in enumerate(["vectors", "chroma", server.choice, "chroma", "vectors"]):
        with open_with(choice, **BY_VECTOR_ALONE) as palace:
            assert [best(palace, text) for text in texts] == texts  # before it has caught up
            fake_model["plugins"][0].calls.clear()
            texts.append(f"beast{number} burrow{number}")
            fill(palace, texts[-1:])
            assert fake_model["plugins"][0].calls == [texts[-1:]]
            assert len(Bench(palace, choice.partition(":")[0]).index.serials()) == len(texts)
            assert palace.status().failures == []


def test_the_built_in_index_is_asked_only_while_chroma_is_far_behind(open_with, monkeypatch):
    monkeypatch.setattr("palace_core.recall.nomination._TAIL", 0)
    monkeypatch.setattr("palace_core.upkeep.runner.Upkeep.catch_up_briefly", lambda *_, **__: None)
    fill(open_with("vectors"))
    palace = open_with("chroma", **BY_VECTOR_ALONE)
    assert best(palace, "herons") == NOTES[2]
    assert palace.catch_up()
    monkeypatch.setattr(Bench(palace, "vectors").index, "search", None)
    assert best(palace, "herons") == NOTES[2]
    assert palace.status().failures == []


def test_another_process_falls_back_visibly_and_takes_over_after_a_crash(open_with):
    code = (
        "import sys, palace_core, palace_core.testing as t\n"
        "palace = palace_core.Palace.open(plugins=[t.FakeEmbedder()], embedding_model='fake',"
        " vector_index='chroma', background=False)\n"
        "palace.remember('herons wade slowly'); print(palace.catch_up(), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as owner:
        try:
            assert owner.stdout.readline().strip() == b"True"
            palace = open_with("chroma", **BY_VECTOR_ALONE)
            fill(palace, ["voles hide"])
            assert best(palace, "voles") == "voles hide"
            assert "Another process owns" in complaint(palace)
            assert [failure.name for failure in palace.status().failures] == ["search:chroma"]
        finally:
            owner.kill()
    assert palace.catch_up()
    assert (complaint(palace), palace.status().failures) == ("", [])
    assert [Bench(palace, "chroma").search(q, 1) for q in ("herons", "voles")] == [[1], [2]]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete an open file.")
@pytest.mark.parametrize("eraser", ["owner", "chroma", "vectors", "server"])
def test_erasure_leaves_no_vector_in_the_embedded_files(open_with, home, eraser, server):
    owner = open_with("chroma")
    heron = fill(owner)[2]
    vector = Bench(owner, "chroma").palace._engine.vectors.of([heron.serial])[1][0].tobytes()[:64]

    def holders():
        return [p for p in home.glob("indexes/**/*") if p.is_file() and vector in p.read_bytes()]

    assert holders()
    palace = owner if eraser == "owner" else open_with(eraser.replace("server", server.choice))
    erasure = palace.erase(heron.id)
    assert (erasure.unreached, erasure.beyond_reach, holders()) == ((), (), [])
    assert owner.catch_up()
    assert Bench(owner, "chroma").index.serials() == {1, 2, 4}
    owner.close()
    assert holders() == []
    assert not any(next(home.glob("indexes/chroma/**/data_level0.bin")).read_bytes())


@pytest.mark.parametrize("content", [None, b"rubbish" * 1000], ids=["deleted", "garbage"])
def test_damaged_embedded_files_heal(open_with, home, content):
    with open_with("chroma") as palace:
        fill(palace)
    (path,) = home.glob("indexes/chroma/*/*/chroma.sqlite3")
    path.write_bytes(content) if content else path.unlink()
    palace = open_with("chroma", **BY_VECTOR_ALONE)
    assert best(palace, "herons") == NOTES[2]
    assert palace.catch_up()
    assert (complaint(palace), Bench(palace, "chroma").search("herons", 1)) == ("", [3])


def test_a_whole_graph_is_kept_and_a_torn_one_is_never_opened(open_with, home):
    # The last has enough passages for Chroma to write its graph to disk.
    for texts in (NOTES, [], [], [f"w{n}x " * 16_000 for n in range(10)]):
        with open_with("chroma") as palace:
            fill(palace, texts)
            assert complaint(palace) == ""
    (graph,) = home.glob("indexes/chroma/**/data_level0.bin")
    assert (graph.parent / "index_metadata.pickle").exists()
    for _ in range(2):
        with open_with("chroma") as palace:
            assert (complaint(palace), Bench(palace, "chroma").search("herons", 1)) == ("", [3])
    graph.write_bytes(graph.read_bytes()[:100_000])
    palace = open_with("chroma")
    assert "will be rebuilt" in complaint(palace)
    assert palace.catch_up()
    assert complaint(palace) == ""


def test_palace_switches_telemetry_off_whatever_the_environment_says(monkeypatch, tmp_path):
    from palace_providers.indexes.chroma.collection import Client

    monkeypatch.setattr("chromadb.config.System.start", lambda _: None)
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "True")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("CHROMA_OTEL_GRANULARITY=all", encoding="utf-8")
    settings = Client().settings
    assert (settings.anonymized_telemetry, settings.chroma_otel_granularity) == (False, None)


def test_stores_and_their_copies_do_not_mix_on_a_server(open_with, server, tmp_path):
    with open_with(server.choice, tmp_path / "a") as original:
        fill(original, ["otters swim"])
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    texts = {"a": "herons wade", "copy": "voles hide", "b": "newts bask"}
    palaces = {name: open_with(server.choice, tmp_path / name, **BY_CHROMA_ALONE) for name in texts}
    written = {name: fill(palaces[name], [text])[0] for name, text in texts.items()}
    assert len(server.collections()) == 3
    palaces["b"].erase(written["b"].id)
    for name in ("a", "copy"):
        assert palaces[name].status().backlogs["index:chroma"] == 0
        assert best(palaces[name], texts[name]) == texts[name]


@pytest.mark.postgres
def test_nodes_share_one_collection(open_with, server, database_url, tmp_path):
    nodes = [
        open_with(server.choice, tmp_path / name, database_url=database_url, **BY_CHROMA_ALONE)
        for name in "abc"
    ]
    reached = []

    def write(node, name):
        for number in range(8):
            node.remember(f"{name}{number} burrow")
            reached.append(node.catch_up())

    threads = [threading.Thread(target=write, args=each) for each in zip(nodes, "ab", strict=False)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert reached == [True] * 16
    assert len(server.collections()) == 1
    reader = Bench(nodes[2], "chroma")
    assert len(reader.index.serials()) == 16
    doomed = nodes[2].recall("a3")[0].memory
    assert doomed.text == "a3 burrow"
    assert nodes[0].erase(doomed.id).unreached == ()
    assert doomed.serial not in reader.index.serials()
    assert all(node.catch_up() for node in nodes)
    assert (len(reader.index.serials()), nodes[1].status().failures) == (15, [])


@pytest.mark.parametrize("then", [{}, {"vector_index": "vectors"}, {"embedding_model": "none"}])
def test_erasure_clears_a_server_and_says_what_it_cannot(open_palace, fake_model, server, then):
    options = fake_model | {"vector_index": server.choice}
    heron = fill(open_palace(**options))[2]
    assert not any(b"herons" in p.read_bytes() for p in server.folder.rglob("*") if p.is_file())
    palace = open_palace(**options | then)
    erasure = palace.erase(heron.id)
    assert (server.collections(), erasure.unreached, palace.status().failures) == ([], (), [])
    assert [server.url in place for place in erasure.beyond_reach] == [True]


def test_a_server_that_is_down_loses_nothing_and_is_owed_the_erasure(open_with, server):
    palace = open_with(server.choice, **BY_VECTOR_ALONE)
    notes = fill(palace)
    server.stop()
    palace.remember("voles hide")
    assert not palace.catch_up()
    assert best(palace, "voles") == "voles hide"
    assert server.url in complaint(palace)
    assert server.url in " ".join(palace.erase(notes[0].id).unreached)
    server.start()
    assert palace.catch_up()
    assert Bench(palace, "chroma").index.serials() == {2, 3, 4, 5}
    assert (complaint(palace), palace.status().failures) == ("", [])


def test_a_collection_that_vanishes_is_rebuilt_whole(open_with, server, monkeypatch):
    palace = open_with(server.choice)
    fill(palace)
    index = Bench(palace, "chroma").index

    def apply_too_late(batch):
        monkeypatch.undo()
        server.empty()
        assert index.cursor() == START
        index.apply(batch)

    monkeypatch.setattr(index, "apply", apply_too_late)
    fill(palace, ["voles hide"])
    assert index.serials() == {1, 2, 3, 4, 5}


def test_a_silent_server_is_waited_for_once(open_with):
    fill(open_with("vectors"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        choice = f"chroma:http://127.0.0.1:{silent.getsockname()[1]}"
        palace = open_with(choice, chroma={"timeout": 0.1}, **BY_VECTOR_ALONE)
        assert "did not answer in time" in complaint(palace)
        assert best(palace, "herons") == NOTES[2]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_the_token_is_sent_and_a_refusal_is_reported(open_with):
    seen = set()

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.add(self.headers["Authorization"])
            self.send_error(401)

    fill(open_with("vectors"))
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        choice = f"chroma:http://127.0.0.1:{proxy.server_port}"
        said = complaint(open_with(choice, chroma={"token": "s3cret"}))
        proxy.shutdown()
    assert (seen, "401" in said, "s3cret" in said) == ({"Bearer s3cret"}, True, False)


@pytest.mark.parametrize(
    "url", ["localhost:8000", "http://", "http://a:pw@[::1]", "http://[::1]:x"]
)
def test_a_wrong_address_is_named_in_status(open_with, url):
    (failure,) = open_with(f"chroma:{url}").status().failures
    assert failure.name == "plugin:chroma"
    assert "vector_index" in failure.message and "pw" not in failure.message


def test_a_misspelt_index_is_an_error(open_with):
    with pytest.raises(InvalidInputError, match=r"vector_index.*'chroma'"):
        open_with("chrome")


def test_without_the_extra_the_remedy_is_named(open_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb.api", None)
    palace = open_with("chroma", **BY_VECTOR_ALONE)
    palace.remember(NOTES[2])
    assert not palace.catch_up()
    assert best(palace, "herons") == NOTES[2]
    assert ".[chroma]" in palace.status().failures[0].message
