"""Writers, indexers and systems are killed at random points, and nothing is lost or doubled."""

import json
import os
import runpy
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

from palace_core.store import Query

STORM = Path(__file__).with_name("storm.py")
storm = runpy.run_path(str(STORM))


@pytest.fixture
def rage(tmp_path, seed):
    def rage(url, kills, on_news=lambda news: None):
        """The homes, and everything that the workers reported."""
        homes = [str(tmp_path / name) for name in ("ab" if url else "a")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        reports = []
        with subprocess.Popen([sys.executable, STORM], env=environment, **pipes) as process:
            with process.stdin:
                json.dump({"homes": homes, "url": url, "seed": seed, "kills": kills}, process.stdin)
            for line in process.stdout:
                reports.append(json.loads(line))
                on_news(reports[-1])
        assert process.returncode == 0
        assert those(reports, "crashed") == []
        return homes, reports

    return rage


def those(reports, kind):
    return [report for report in reports if kind in report]


def assert_kept_once(palace, reports):
    memories = palace.view.backend.store.memories(Query())
    by_word = {report["word"]: [] for report in those(reports, "began")}
    for memory in memories:
        if memory.kind not in ("tally", "statement"):
            by_word[memory.text.split()[2]].append(memory)
    assert [each for each, n in Counter((m.kind, m.text) for m in memories).items() if n > 1] == []

    for report in those(reports, "acknowledged"):
        act, found = report["acknowledged"], by_word[report["word"]]
        assert len(found) == {"together": 3, "erase": 0}.get(act, 1), report
        assert all((memory.state == "forgotten") == (act == "forget") for memory in found), report
        if receipts := report["receipts"]:
            assert {outcome for outcome, *_ in receipts} in ({"stored"}, {"duplicate"}), report
            assert [[m.id, m.text] for m in sorted(found, key=lambda m: m.serial)] == [
                receipt[1:] for receipt in receipts
            ]
    for report in those(reports, "began"):
        assert report["began"] != "together" or len(by_word[report["word"]]) in (0, 3), report

    revisions = [memory for memory in memories if memory.key == "latest"]
    assert sorted(memory.revision for memory in revisions) == [*range(1, len(revisions) + 1)]
    assert [memory.revision for memory in revisions if memory.state == "active"] == [len(revisions)]

    tallied = Counter(id for m in memories if m.kind == "tally" for id in m.data["ids"])
    assert set(tallied.values()) == {1}
    assert {memory.id for memory in memories if memory.kind == "note"} <= tallied.keys()


def assert_converged(palace):
    engine = palace.view.backend
    wanted = {m.serial for m in engine.store.memories(Query()) if m.belongs_in_indexes}
    indexes = {each.index.name: each.index for each in palace._engine.upkeep.indexes}
    for name in ("bm25", "vectors"):
        assert indexes[name].serials() == wanted, name
    assert [symptom for symptom in palace.repairs.symptoms() if symptom.is_problem] == []
    assert set(palace.status().backlogs.values()) == {0}
    for memory in palace.list(kind="turn", limit=5):
        hits = palace.recall(memory.text.split()[2])
        assert (hits[0].memory.id, hits.notes) == (memory.id, ())


def assert_all_is_well(homes, url, reports):
    # Late enough that the leases of the dead have run out.
    nodes = [storm["open_palace"](home, url, timedelta(hours=1)) for home in homes]
    try:
        for node in nodes * 2:  # one node's spool is news to the other
            assert node.catch_up(), node.status().failures
        assert_kept_once(nodes[0], reports)
        for node in nodes:
            assert_converged(node)
    finally:
        for node in nodes:
            node.close()


def test_over_200_kills_with_8_writers(rage, url, seed, scale):
    homes, reports = rage(url, 201 * scale)
    kills, acknowledged = those(reports, "killed"), those(reports, "acknowledged")
    of_writers = [kill for kill in kills if kill["worker"].startswith("w")]
    unanswered = [r for r in acknowledged if r["receipts"] and r["receipts"][0][0] == "duplicate"]
    print(
        f"\nSeed {seed}: {len(of_writers)} kills of writers and {len(kills) - len(of_writers)} of "
        f"followers, {len(acknowledged)} acknowledged writes, {len(unanswered)} of them retries of "
        f"a commit that had no answer. Killed in: {dict(Counter(k['killed'] for k in kills))}"
    )
    assert those(reports, "refused") == []
    assert_all_is_well(homes, url, reports)
    # The kills reached the followers too, and the moment between a commit and its receipt.
    assert len(of_writers) > 200
    assert len(kills) - len(of_writers) >= 25
    assert unanswered


@pytest.mark.postgres
def test_the_server_crashes_under_8_writers(rage, database_url, postgres_server, chance, scale):
    moments = {15 * n + chance.randint(5, 12) for n in range(2 * scale)}
    kills = 0

    def crash(news):
        nonlocal kills
        if "killed" in news and news["worker"].startswith("w") and (kills := kills + 1) in moments:
            postgres_server.stop(chance.choice(["immediate", "fast"]))
            postgres_server.start()

    homes, reports = rage(database_url, 40 * scale, crash)
    refusals = [report["refused"] for report in those(reports, "refused")]
    assert refusals
    remedies = ("Try again", "Check that the server is running")
    assert [each for each in refusals if not any(remedy in each for remedy in remedies)] == []
    assert_all_is_well(homes, database_url, reports)
