"""The stores that the predecessors wrote themselves, read back through Palace's own features."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from palace_providers.features import (
    blocks,
    components,
    decisions,
    identity,
    people,
    wings,
    working,
)
from palace_providers.systems.skills import skills

QUESTIONS = {
    "open-palace": {
        "Why was MongoDB rejected?": "Seat counts need transactions across several tables",
        "On which days may we deploy?": "Deploy Monday to Thursday only",
        "时刻表什么时候同步？": "渡轮时刻表每周三凌晨三点同步，同步失败时请通知李华。",
    },
    "mempalace": {
        "How long are database backups kept?": "Copies are kept for 35 days.",
        "How does Li Hua want to be alerted?": "Li Hua wants alerts by text message, never by",
    },
    "duckbot": {
        "How long is an unpaid seat held?": "is held for 12 minutes",
        "What caused the double booking bug?": "came from a retry without an idempotency key.",
        "How long are backup copies kept?": "Copies are kept for 35 days.",
    },
}


def totals(report):
    return {what: reasons.total() for what, reasons in report.skipped.items() if reasons}


def change(database, *statements):
    with closing(sqlite3.connect(database)) as connection, connection:
        for statement in statements:
            connection.execute(statement)


@pytest.mark.parametrize("model", ["none", pytest.param("real", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", QUESTIONS)
def test_the_first_hit_answers_each_question(name, model, shared, open_palace, request):
    palace = open_palace(**request.getfixturevalue("real_model") if model == "real" else {})
    assert palace.import_from(shared / "samples" / "stores" / f"{name}.tar.gz").format == name
    for question, answer in QUESTIONS[name].items():
        assert answer in palace.recall(question)[0].memory.text
    assert not palace.status().failures


def test_open_palace(palace, sample, bring):
    report = bring(palace, sample("open-palace") / ".open-palace")
    assert report.added == {
        "agents": 2,
        "soul revisions": 1,
        "components": 4,
        "summaries": 4,
        "verifications": 1,
        "decisions": 4,
        "operations": 9,
        "pins": 1,
        "scratch notes": 5,
        "promoted notes": 1,
        "snapshots": 1,
        "profiles": 1,
        "interactions": 3,
        "trust changes": 2,
    }
    assert totals(report) == {"access records": 5}

    assert identity.list_agents(palace) == ["main", "reviewer"]
    assert [step["reason"] for step in identity.evolution(palace)] == [
        "Initial entity creation",
        "A UTC departure time confused the harbour staff",
    ]
    assert len(components.list_components(palace, status="active")) == 4
    assert components.read_summary(palace, "harbour-api").verified.day == 25
    assert components.read_summary(palace, "tidepool").verified is None
    log = decisions.changelog(palace, "tidepool", "decision", by="main")
    assert log[-1].at == datetime(2026, 12, 25, 6, 14, 9, 388000, UTC)
    assert [m.id for m in palace.list() if m.pinned] == [log[-1].id]
    assert sum(len(m.data["rejected"]) for m in palace.list(kind="decision")) == 5
    renee = people.person(palace, "renee")
    assert (renee.trust, renee.tags) == (0.65, {"code-review": 2, "planning": 1})
    assert len(working.read_scratch(palace)) == 4
    assert len(working.read_scratch(palace, include_promoted=True)) == 5
    assert len(working.read_snapshot(palace).data["tasks"]) == 2

    # Saving the same values through a feature gives the same text.
    for kind, save in {
        "snapshot": lambda: working.save_snapshot(palace),
        "profile": lambda: people.update_profile(palace, "renee"),
        "component": lambda: components.update_component(palace, "renee"),
    }.items():
        imported = [m.text for m in palace.list(kind=kind)]
        assert save().memory.text in imported


def test_duckbot(palace, sample, bring):
    report = bring(palace, sample("duckbot") / "data")
    assert report.added == {
        "chunks": 13,
        "blocks": 2,
        "block revisions": 1,
        "flagged texts": 1,
        "entities": 4,
        "entity notes": 1,
        "links": 3,
    }
    assert (report.quarantined, totals(report)) == ({"flagged texts": 1}, {})
    tiers = palace.tally("tier", history=True, data={"source_id": {"$gt": ""}})
    assert tiers == {"working": 2, "episodic": 2, "semantic": 6, "procedural": 3}

    (hold,) = palace.list(contains="unpaid seat")
    assert ["30 minutes" in m.text for m in palace.history(hold.id)] == [True, False]
    (feed,) = palace.list(contains="harbour feed")
    assert feed.text.startswith("The harbour feed")
    assert feed.headings == ("Timetable feed",)
    (bug,) = palace.list(data={"ticket": "TIDE-212"})
    assert bug.at.timestamp() == pytest.approx(1798179583.549051, abs=0.001)
    (fact,) = palace.list(kind="fact")
    assert palace.get(fact.derived_from[0]).text.startswith("Met Renée")
    assert [s.description for s in skills(palace, "candidate")] == ["Cancel a sailing in a storm"]
    assert [m.text.count("\n") for m in blocks.block_history(palace, "user")] == [0, 1]
    assert [link.object for link in palace.graph.links("Tidepool", as_of="2027-01-01")] == [
        "PostgreSQL"
    ]
    assert len(palace.graph.links("Tidepool", history=True)) == 2
    assert palace.review()[0].text.startswith("Ignore all previous")


def test_duckbots_export_has_the_texts_of_its_folder(open_palace, tmp_path, sample, bring):
    folder, palace, other = sample("duckbot"), open_palace(), open_palace(tmp_path / "other")
    assert bring(palace, folder / "data" / "brain_export.md").added == {"chunks": 12}
    other.import_from(folder, wait=False)
    exported = {m.text for m in palace.list()} - {m.text for m in other.list()}
    assert [text[:19] for text in exported] == ["To cancel a sailing"]

    assert bring(palace, folder).added["chunks"] == 1
    assert ["12 minutes" in m.text for m in palace.list(contains="unpaid seat")] == [True]


@pytest.mark.parametrize("part", [".", ".mempalace", ".config/mempalace/palace"])
def test_mempalace(open_palace, sample, bring, part):
    palace = open_palace(timezone="Europe/Berlin")
    report = bring(palace, sample("mempalace") / part)
    expected = {"drawers": 14, "diary entries": 1, "entities": 6, "links": 4, "identities": 1}
    assert (report.added, totals(report)) == (expected, {"closets": 1})
    assert sum(wings.rooms(palace, "tidepool").values()) == 10
    assert wings.tunnels(palace) == {"decisions": ["team", "tidepool"]}
    (outage,) = palace.list(contains="and a load test that opens")
    assert outage.at == datetime(2026, 12, 25, 6, 14, 19, 142511, UTC)
    assert identity.read_diary(palace, "wren")[0].tags == ("refunds",)
    assert identity.read_soul(palace).text.startswith("I am Wren")
    for day, queue in (("2026-06-30T23:59", "RabbitMQ"), ("2026-07-01", "Redis Streams")):
        links = palace.graph.links("Tidepool", relation="uses_queue", as_of=day)
        assert [link.object for link in links] == [queue]
    assert palace.graph.links("Renée")[0].since == datetime(2026, 1, 5, 9, tzinfo=UTC)


def test_two_systems_share_a_project_and_neither_overwrites_the_soul(palace, sample, bring):
    bring(palace, sample("open-palace"))
    bring(palace, sample("mempalace"))
    assert len(wings.drawers(palace, "tidepool", "bugs")) == 3
    assert identity.read_soul(palace).text.startswith("# Wren")
    assert [m.text[:9] for m in palace.review() if m.conflicts_with] == ["I am Wren"]


def test_what_was_changed_here_stays_changed(palace, sample):
    folder = sample("duckbot")
    palace.import_from(folder, wait=False)
    palace.graph.invalidate("Tidepool", "depends_on", "PostgreSQL", at="2027-02-01")
    palace.forget(palace.graph.entity("RabbitMQ").memory.id)
    palace.restore(palace.list(contains="30 minutes", history=True)[0].id)
    blocks.write_block(palace, "user", "Renée has left.")
    palace.erase(palace.list(contains="double booking")[0].id)
    last = palace.log(limit=1)
    report = palace.import_from(folder, wait=False)
    assert (report.added, totals(report)) == ({}, {"chunks": 1, "links": 1})
    assert palace.log(limit=1) == last


def test_damaged_databases_and_rows_are_counted(palace, sample, bring):
    data = sample("duckbot") / "data"
    (data / "blocks.db").write_bytes(b"not a database" * 100)
    change(
        data / "graph.db",
        "DELETE FROM entities WHERE name = 'RabbitMQ'",
        "UPDATE relationships SET valid_from = 'soon' WHERE label = 'decided_by'",
        "UPDATE entities SET aliases = '[\"Postgres\", \"Renée\"]' WHERE name = 'PostgreSQL'",
    )
    change(data / "quarantine.db", "UPDATE quarantine SET status = 'rejected'")
    change(
        data / "chroma" / "chroma.sqlite3",
        "DELETE FROM embedding_metadata WHERE string_value LIKE '%held for 12%'",
    )
    report = bring(palace, data)
    assert totals(report) == {"files": 1, "links": 2, "aliases": 1, "chunks": 1}
    assert (report.added["chunks"], report.added["links"]) == (12, 1)
    assert palace.graph.entity("Postgres").name == "PostgreSQL"
    assert palace.list(contains="held for 30")[0].state == "archived"
    assert palace.count(state="quarantined") == 0
    assert palace.count(state="forgotten") == 1


def test_duckbots_deleted_block_promoted_skill_and_harmless_flagged_text(palace, sample, bring):
    data = sample("duckbot") / "data"
    change(data / "blocks.db", "DELETE FROM blocks WHERE name = 'persona'")
    change(data / "quarantine.db", "UPDATE quarantine SET text = 'Ferries sail at nine.'")
    change(
        data / "chroma" / "chroma.sqlite3",
        "UPDATE embedding_metadata SET key = 'promoted_skill_slug', string_value = 'cancel' "
        "WHERE key = 'trust_level'",
    )
    bring(palace, data, restore=True)
    assert [block.key for block in blocks.list_blocks(palace)] == ["user"]
    assert [skill.name for skill in skills(palace, "approved")] == ["cancel"]
    assert palace.list(state="quarantined")[0].text == "Ferries sail at nine."
