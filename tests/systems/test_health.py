"""Each fault is made for real, found, and repaired."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_core import NotAllowedError, StoreError
from palace_providers.systems.health import check_health, repair, usage_report


def names(palace):
    return [symptom.name for symptom in check_health(palace)]


def sql(home, script):
    with closing(sqlite3.connect(home / "palace.db")) as connection:
        connection.executescript(script)


def fill(palace):
    texts = ["Staging runs on port 6543", "Invoices go out on Friday", "The cat is called Miso"]
    ids = [palace.remember(text).memory.id for text in texts]
    assert palace.catch_up()
    return ids


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.chdir(tmp_path)

    def doctor(*arguments, code=0):
        result = CliRunner().invoke(main, ["doctor", *arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return " ".join(result.output.split())

    return doctor


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("UPDATE memories SET state = 'archived' WHERE serial = 1", "log drift"),
        ("DELETE FROM vectors WHERE serial = 1", "missing vectors"),
        ("INSERT INTO vectors SELECT model, 99, passages FROM vectors LIMIT 1", "orphan vectors"),
        ("INSERT INTO vectors VALUES ('old', 1, x'00')", "unused vectors"),
        ("""INSERT INTO marks VALUES ('lease:a', '["t", "n", "2001-01-01T00:00+00:00"]')""",
         "dead leases"),
        ("""INSERT INTO marks VALUES ('purge:a', '{"ids": ["a"], "done": []}')""", "owed erasure"),
        ("CREATE TABLE t AS SELECT zeroblob(2000000); DROP TABLE t", "unused space"),
    ],
)  # fmt: skip
def test_a_fault_in_the_store_is_found_and_repaired(open_palace, fake_model, home, script, name):
    palace = open_palace(**fake_model)
    port, *_ = fill(palace)
    sql(home, script)
    assert names(palace) == [name]
    assert repair(palace).exists()
    assert names(palace) == []
    assert palace.get(port).state == "active"
    assert palace.recall("staging port")[0].memory.id == port


@pytest.mark.parametrize("index", ["bm25", "vectors"])
def test_an_index_with_a_current_cursor_and_old_contents(open_palace, fake_model, home, index):
    palace = open_palace(**fake_model)
    port, *_ = fill(palace)
    palace.forget(port)
    palace.remember("Lunch is at noon")
    assert names(palace) == []  # being a little behind is not drift
    (manifest,) = (home / "indexes" / index).rglob("manifest.json")
    cursor = palace.log(limit=1)[0].cursor
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"cursor": cursor}))
    palace.catch_up()

    (symptom,) = check_health(palace)
    assert symptom.message == f"The index {index} disagrees with the store. Memories: 2."
    repair(palace)
    assert names(palace) == []


def test_what_a_crash_leaves_beside_the_store(palace, home):
    spool = home / "spool"
    spool.mkdir()
    (spool / "1.json").write_text(json.dumps([{"text": "We ship on Monday", "kind": "turn"}]))
    old, fresh = spool / ".2.json.abcdefgh", spool / ".3.json.abcdefgh"
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    assert names(palace) == ["spooled turns", "temporary files"]
    repair(palace)
    assert list(spool.iterdir()) == [fresh]
    assert palace.count(contains="Monday") == 1


def test_untidy_memories_are_named_until_they_are_settled(open_palace, clock):
    palace = open_palace(clock=clock)
    palace.systems.configure("mirror", enabled=False)
    palace.call(
        "palace_create_component", type="project", name="billing", summary="It sends bills."
    )
    source = palace.remember("Port 1").memory
    derived = palace.remember("About port 1", derived_from=source.id).memory
    palace.remember("Tabs", kind="block", key="style")
    palace.remember("Hello", kind="turn", session="s1")
    palace.remember("Lunch is at noon", session="a")
    assert names(palace) == []

    clock.advance(days=2)
    palace.forget(source.id)
    palace.remember("It also refunds.", scope="projects/billing")
    copy = palace.remember("lunch is at noon.", session="b").memory
    rival = palace.acting_as("agent").remember("Spaces", kind="block", key="style").memory
    found = {symptom.name: symptom for symptom in check_health(palace)}
    assert list(found) == [
        "orphans",
        "stale summaries",
        "duplicates",
        "open conflicts",
        "unfinished conversations",
    ]
    assert (found["orphans"].ids, found["duplicates"].ids) == ((derived.id,), (copy.id,))
    assert names(palace.within("projects")) == ["stale summaries"]
    assert len(palace.systems.run("health").report) == len(found)

    for memory in (derived, copy, rival):
        palace.forget(memory.id)
    palace.call("palace_verify_summary", component="billing")
    palace.remember("Said hello", kind="outcome", data={"session": "s1"})
    assert names(palace) == []
    clock.advance(days=61)
    assert names(palace) == ["stale summaries"]


def test_an_edited_or_damaged_mirror_is_put_right(palace, home):
    palace.remember("Tabs", kind="block", key="style")
    palace.systems.run("mirror")
    assert names(palace) == []
    for path, is_problem in (("blocks/style.md", False), (".git/index", True)):
        (home / "mirror" / path).write_text("Spaces")
        assert [(s.name, s.is_problem) for s in check_health(palace)] == [("mirror", is_problem)]
        repair(palace)
        assert names(palace) == []
        assert "\nTabs\n" in (home / "mirror/blocks/style.md").read_text()


def test_backups_are_whole_few_and_erased(palace, open_palace, home, tmp_path):
    *_, cat = fill(palace)
    made = [repair(palace) for _ in range(4)]
    assert sorted((home / "backups").iterdir()) == made[1:]
    (tmp_path / "restored").mkdir()
    shutil.copy(made[-1], tmp_path / "restored/palace.db")
    assert open_palace(tmp_path / "restored").get(cat).text == "The cat is called Miso"

    assert palace.erase(cat).unreached == ()
    assert not [p for p in home.rglob("*") if p.is_file() and b"Miso" in p.read_bytes()]
    with pytest.raises(NotAllowedError):
        repair(palace.acting_as("agent"))


def test_a_log_with_a_hole_is_never_replayed(palace, home):
    fill(palace)
    sql(home, "DELETE FROM events WHERE serial = 1")
    assert names(palace) == ["damage"]
    with pytest.raises(StoreError, match="damaged"):
        repair(palace)
    assert palace.count() == 3


@pytest.mark.parametrize("offset", [0, 4096 * 5])
def test_doctor_never_writes_over_a_damaged_database(palace, home, doctor, offset):
    fill(palace)
    palace.close()
    with (home / "palace.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    before = (home / "palace.db").read_bytes()
    assert "damaged" in doctor(code=1)
    assert "damaged" in doctor("--fix", "--yes", code=1)
    assert (home / "palace.db").read_bytes() == before
    assert not (home / "backups").exists()


def test_doctor_previews_and_needs_consent(palace, home, doctor):
    fill(palace)
    palace.remember("the cat is called Miso.", session="b")
    assert "repeat an earlier one" in doctor()
    sql(home, "UPDATE memories SET state = 'archived' WHERE serial = 1")
    assert "disagrees with the log" in doctor(code=1)

    refused = doctor("--fix", code=1)
    assert "replays the log" in refused
    assert "--yes" in refused
    assert not (home / "backups").exists()

    assert "The backup is" in doctor("--fix", "--yes")
    assert "disagrees" not in doctor()


def test_the_usage_report_counts_notes_and_not_recalls(open_palace, clock):
    palace = open_palace(clock=clock)
    palace.remember("Long ago")
    clock.advance(days=100)
    port, friday, cat = fill(palace)
    palace.remember("Hello", kind="turn")
    palace.record_use([port])
    palace.record_use([port], "useful")
    palace.record_use([friday], "wrong")

    usage = usage_report(palace)
    assert (usage.saved, usage.recalled, usage.useful, usage.wrong) == (3, 2, 1, 1)
    assert usage.never_recalled == [cat]
    assert palace.call("palace_usage_report", days=365).data["saved"] == 4
    assert usage_report(palace.within("users/ada")).saved == 0


def test_a_text_given_to_reflection_is_not_a_saved_note(palace):
    before = palace.call("palace_usage_report").data["saved"]
    palace.call("palace_reflect", text="Decision: use uv", facts=["The office is in Ghent."])
    assert palace.call("palace_usage_report").data["saved"] == before + 1
