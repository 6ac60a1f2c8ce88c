"""Fixtures that every suite shares."""

import json
import os
import runpy
from pathlib import Path

import pytest

from palace_core import Palace
from palace_core.testing import FakeClock, FakeEmbedder

SHARED = Path(__file__).resolve().parents[2] / "shared"
os.environ["PALACE_MULTILINGUAL_MODEL"] = "none"  # also for fixtures that outlive one test


def unavailable(reason):
    """Skip on a developer's machine. In CI, nothing may be skipped for want of a resource."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def _private_environment(tmp_path, monkeypatch):
    """No test may see, or write to, the developer's own store and settings."""
    for name in [name for name in os.environ if name.startswith("PALACE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PALACE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PALACE_MULTILINGUAL_MODEL", "none")  # see `multilingual_model`


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def open_palace(home):
    """Opens palaces that are closed after the test: by default with no model and no thread."""
    opened = []

    def open_palace(folder=home, **options):
        defaults = {"embedding_model": "none", "background": False, "timezone": "UTC"}
        opened.append(Palace.open(folder, **defaults | options))
        return opened[-1]

    yield open_palace
    for palace in opened:
        palace.close()


@pytest.fixture
def palace(open_palace):
    return open_palace()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a plugin as a package manager would."""

    def install(name, code):
        module, site = f"{tmp_path.name}_{name}", tmp_path / f"site-{name}"
        info = site / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        for path, text in {
            site / f"{module}.py": f"from palace_core import *\n{code}\n",
            info / "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
            info / "entry_points.txt": f"[palace]\n{name} = {module}\n",
        }.items():
            path.write_text(text, encoding="utf-8")
        monkeypatch.syspath_prepend(site)

    return install


@pytest.fixture
def fake_model():
    """Options for `open_palace`, for tests in which vectors matter and meaning does not."""
    return {"plugins": [FakeEmbedder()], "embedding_model": "fake"}


@pytest.fixture(scope="session")
def real_model():
    """Options for `open_palace`, with the default model downloaded."""
    from palace_core import UnavailableError
    from palace_providers.models.onnx import MINILM, OnnxEmbedder

    model = OnnxEmbedder(MINILM)
    try:
        if not model.is_installed():
            model.install()
    except UnavailableError as error:
        unavailable(f"This needs the embedding model: {error}")
    return {"embedding_model": MINILM, "model_wait": 120}


@pytest.fixture
def multilingual_model(real_model, monkeypatch):
    """Lets a store move to the real multilingual model, of 480 MB. Mark the test `quality`."""
    from palace_core import UnavailableError
    from palace_providers.models.onnx import OnnxEmbedder
    from palace_providers.models.profiles import MULTILINGUAL

    monkeypatch.delenv("PALACE_MULTILINGUAL_MODEL")
    try:
        if not (model := OnnxEmbedder(MULTILINGUAL)).is_installed():
            model.install()
    except UnavailableError as error:
        unavailable(f"This needs the multilingual model: {error}")
    return MULTILINGUAL


@pytest.fixture(scope="session")
def postgres_server():
    """A real server, which a test may `stop` and `start`. Mark such a test `postgres`."""
    servers = runpy.run_path(str(Path(__file__).with_name("postgres_server.py")))
    if (programs := servers["find_programs"]()) is None:
        unavailable("This needs PostgreSQL's server, which `make test-postgres` installs.")
    with servers["PostgresServer"](programs) as server:
        server.sql("CREATE DATABASE palace OWNER ada")
        yield server


@pytest.fixture
def database_url(postgres_server):
    """An empty database. Emptying one is quicker than making one."""
    postgres_server.start()
    postgres_server.sql("DROP SCHEMA IF EXISTS palace CASCADE", "palace")
    return postgres_server.url("palace")


@pytest.fixture(scope="session")
def shared():
    """The reference material that stands beside a checkout, and is not part of it."""
    if not SHARED.is_dir():
        pytest.skip("This needs the reference material in ../shared.")
    return SHARED.resolve()


@pytest.fixture(scope="session")
def labelled_texts(shared):
    """Every text of each labelled set, by the set's name."""
    return {
        path.stem: [
            memory["text"]
            for line in path.read_text(encoding="utf-8").split("\n")
            if line
            for memory in json.loads(line)["memories"]
        ]
        for path in sorted((shared / "datasets").glob("*.jsonl"))
    }
