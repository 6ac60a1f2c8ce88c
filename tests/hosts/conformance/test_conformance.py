"""MCP's own conformance suite, against the real server. Other scenarios need its fixture tools."""

import json
import os
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts

PROJECT = Path(__file__).resolve().parents[3]
INSTALLED = PROJECT / ".hosts" / "conformance"
SUITE = INSTALLED / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
NODE = shutil.which("node", path=PROJECT / ".hosts/openclaw/node/bin") or shutil.which("node")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    assert SUITE.exists(), "Run `make test-conformance`, which installs the suite."
    served = runpy.run_path(str(PROJECT / "benchmarks" / "served.py"))["served"]
    settings = {"PALACE_EMBEDDING_MODEL": "none"}
    # The suite sends no token, so this is a store that has none.
    with served(tmp_path_factory.mktemp("home"), settings, "--tools", "all") as (_, port):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.mark.parametrize(
    "scenario",
    [
        "server-initialize",
        "ping",
        "tools-list",
        "resources-list",
        "prompts-list",
        "server-sse-multiple-streams",
        "dns-rebinding-protection",
    ],
)
def test_a_scenario_passes(url, scenario, tmp_path):
    options = ["--url", url, "--scenario", scenario, "--output-dir", tmp_path]
    done = subprocess.run(
        [NODE, SUITE, "server", *options],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(tmp_path), "DO_NOT_TRACK": "1", "NO_UPDATE_NOTIFIER": "1"},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    (report,) = tmp_path.rglob("checks.json")
    statuses = {check["status"] for check in json.loads(report.read_text(encoding="utf-8"))}
    assert statuses - {"INFO"} == {"SUCCESS"}, done.stdout
