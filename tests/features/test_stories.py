"""Each feature, as a user's story."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from palace_cli import main
from palace_core import Caller, ConflictError, InvalidInputError, Message, NotFoundError
from palace_core.context.tokens import count_tokens
from palace_providers.features import (
    aaak,
    blocks,
    briefings,
    components,
    decisions,
    identity,
    people,
    wings,
    working,
)
from palace_providers.features.decisions import Rejected


def texts(memories):
    return [memory.text for memory in memories]


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


def test_three_levels(palace, clock):
    components.create_component(palace, "project", "billing", "Invoices and tax.")
    components.create_component(palace, "knowledge", "gdpr")
    components.update_component(palace, "billing", focus="VAT rounding", blockers=["the audit"])
    components.update_component(palace, "projects/billing", status="blocked")
    palace.remember("VAT is rounded per line.", scope="projects/billing")

    first, second = components.index(palace).text.splitlines()[3:5]
    assert all(word in first for word in ("projects/billing", "blocked", "VAT rounding", "audit"))
    assert "knowledge/gdpr" in second
    assert "gdpr" not in components.index(palace, "vat").text
    assert [m.key for m in components.list_components(palace, status="active")] == [
        "knowledge/gdpr"
    ]

    assert components.read_summary(palace, "billing").verified is None
    components.verify_summary(palace.acting_as("agent"), "billing")
    assert components.read_summary(palace, "billing").verified == clock()
    components.write_summary(palace, "billing", "Invoices, tax, refunds.", expected_revision=1)
    summary = components.read_summary(palace, "billing")
    assert (summary.memory.revision, summary.verified) == (2, None)

    assert "refunds" not in palace.wake_up().text
    loaded = components.load_component(palace, "billing").text
    assert "refunds" in loaded
    assert "per line" in loaded
    assert "refunds" in palace.wake_up().text
    assert "refunds" not in palace.wake_up(agent="scout").text
    components.unload_component(palace, "billing")
    assert "refunds" not in palace.wake_up().text
    assert "refunds" in palace.conversation(Caller(project="billing")).start()


def test_components_refuse_bad_input_and_change_nothing(palace):
    components.create_component(palace, "project", "billing", "The first.")
    before = palace.log()
    with pytest.raises(ConflictError, match="already exists"):
        components.create_component(palace, "project", "billing", "Another.")
    with pytest.raises(NotFoundError, match="nearest: 'projects/billing'"):
        components.load_component(palace, "biling")
    with pytest.raises(ConflictError, match="revision 1"):
        components.write_summary(palace, "billing", "Stale.", expected_revision=7)
    with pytest.raises(InvalidInputError):
        components.update_component(palace, "billing", status="dormant")
    assert palace.log() == before


def test_the_index_stays_small_and_keeps_what_is_blocked(palace, clock):
    with palace.transaction():
        for number in range(150):
            clock.advance(minutes=1)
            components.create_component(palace, "project", f"项目{number}")
            status = "blocked" if number == 0 else None
            components.update_component(palace, f"项目{number}", status, focus="缓存" * 200)
    index = components.index(palace)
    assert count_tokens(index.text) < 500
    assert "项目0 " in index.text.splitlines()[3]
    assert "Left out" in index.text


def test_wings_rooms_and_tunnels(palace, clock):
    components.create_component(palace, "project", "billing")
    wings.add_drawer(palace, "billing", "auth", "We decided on OAuth with Mirela; I am glad.")
    wings.add_drawer(palace, "billing", "tax", "VAT is per line.")
    clock.advance(days=1)
    wings.add_drawer(palace, "Web/App", "auth", "Sessions last a week.")
    wings.add_drawer(palace, "Web/App", "css", "Use grid.")
    wings.add_drawer(palace, "billing", "tax", "Refunds carry VAT too.")
    palace.remember("A loose note.")

    assert wings.taxonomy(palace) == {
        "Web%2FApp": {"auth": 1, "css": 1},
        "home": {"hall": 1},
        "projects/billing": {"auth": 1, "tax": 2},
    }
    assert texts(wings.drawers(palace, "billing", "tax")) == [
        "Refunds carry VAT too.",
        "VAT is per line.",
    ]
    assert texts(wings.drawers(palace, "billing", day="2025-06-19")) == ["Refunds carry VAT too."]
    assert len(wings.drawers(palace, "Web/App")) == len(wings.drawers(palace, "Web%2FApp")) == 2
    assert wings.days(palace, "billing") == {"2025-06-19": 1, "2025-06-18": 2}
    assert wings.tunnels(palace) == {"auth": ["Web%2FApp", "projects/billing"]}
    walked = [(step["room"], step["hops"]) for step in wings.walk(palace, "tax", hops=99)]
    assert walked == [("tax", 0), ("auth", 1), ("css", 2)]
    with pytest.raises(NotFoundError, match="nearest: 'tax'"):
        wings.drawers(palace, "billing", "taxx")

    scan = aaak.scan(palace).text
    assert "## projects/billing|auth" in scan
    assert (
        ':OAU+MIR|decided_oauth_mirela|"We decided on OAuth with Mirela; I am glad."|joy|DECISION'
        in scan
    )
    assert "key sentence" in scan
    small = aaak.scan(palace, budget=260)
    assert 0 < small.tokens <= 260
    assert "Left out" in small.text


def test_a_soul_evolves_and_briefs_its_successor(palace):
    identity.create_agent(palace, "reviewer", "Be thorough.\nBe kind.")
    identity.update_soul(palace, "Be thorough.\nBe blunt.", "too gentle", "reviewer")
    assert identity.diff_soul(palace, "reviewer")[-2:] == ["-Be kind.", "+Be blunt."]
    identity.rollback_soul(palace, 1, "reviewer")
    reasons = [step["reason"] for step in identity.evolution(palace, "reviewer")]
    assert reasons == ["created", "too gentle", "rolled back to revision 1"]
    with pytest.raises(ConflictError):
        identity.create_agent(palace, "reviewer", "Someone else.")
    with pytest.raises(NotFoundError, match="nearest: 'reviewer'"):
        identity.spawn_context(palace, "reveiwer", "anything")

    earlier = palace.conversation(Caller(agent="reviewer", project="billing"))
    earlier.call("palace_write_diary", {"entry": "Migrations hide the bugs."}, sets="identity")
    held = earlier.call("palace_update_soul", {"soul": "Be lax.", "reason": "x"}, sets="identity")
    assert "awaits review" in held.text
    identity.write_diary(palace, "The scout's own lesson.", "scout")
    palace.remember_many([{"text": "The importer is slow on CSV."}, {"text": "Lunch is at noon."}])

    brief = identity.spawn_context(palace, "reviewer", "review the CSV importer").text
    assert all(word in brief for word in ("Be kind", "slow on CSV", "Migrations"))
    assert not any(word in brief for word in ("Lunch", "scout's", "Be lax"))
    assert identity.list_agents(palace) == ["reviewer"]
    assert "Be kind" in earlier.start()


def test_a_snapshot_is_for_one_agent_and_project_and_keeps_what_is_omitted(palace):
    billing = palace.within("projects/billing")
    working.save_snapshot(billing, focus="VAT", blockers=["audit"], tasks=["round"])
    working.save_snapshot(billing, focus="Scouting", agent="scout")
    chat = palace.conversation(Caller(project="billing"))
    assert not chat.call("palace_save_snapshot", {"focus": "Refunds", "blockers": []}).is_error
    assert working.read_snapshot(billing).text == "Focus: Refunds\nTasks: round"
    assert working.read_snapshot(billing, "scout").text == "Focus: Scouting"
    assert "Refunds" in chat.start()
    assert "Refunds" not in palace.conversation(Caller(project="web")).start()


def test_scratch_notes_are_promoted_once(palace):
    components.create_component(palace, "project", "billing")
    note = working.write_scratch(palace, "Rounding is per line", ["tax"]).memory
    working.write_scratch(palace, "Buy milk", ["home"])
    working.write_scratch(palace, "Untagged")
    assert len(working.read_scratch(palace, ["tax", "home"])) == 2
    fact = working.promote_scratch(palace, note.id, "fact", "billing").memory
    assert (fact.kind, fact.scope, fact.standing) == ("fact", "projects/billing", "authoritative")
    assert working.read_scratch(palace, ["tax"]) == []
    assert len(working.read_scratch(palace, include_promoted=True)) == 3
    with pytest.raises(InvalidInputError, match="promoted already"):
        working.promote_scratch(palace, note.id)


def test_blocks_have_limits_and_history(palace):
    blocks.write_block(palace, "user", "Likes tea.", limit=25)
    blocks.append_block(palace, "user", "Has a cat.")
    with pytest.raises(InvalidInputError, match="limit is 25"):
        blocks.append_block(palace, "user", "And a dog.")
    assert texts(blocks.block_history(palace, "user")) == ["Likes tea.", "Likes tea.\nHas a cat."]
    assert "block user" in palace.wake_up().text
    blocks.delete_block(palace, "user")
    assert blocks.list_blocks(palace) == []


def test_completing_a_todo_starts_the_next(palace):
    working.add_todos(palace, ["draft", "send"])
    working.advance_todo(palace, 1)
    working.advance_todo(palace, 1)
    assert [todo["status"] for todo in working.read_todos(palace)] == ["completed", "in_progress"]
    assert "[>] 2. send" in palace.wake_up().text
    working.advance_todo(palace, 2)
    assert palace.wake_up().text == ""
    with pytest.raises(InvalidInputError, match="The list has 2"):
        working.advance_todo(palace, 3)


def test_decisions_keep_what_was_rejected_beside_the_log(palace, clock):
    billing = palace.within("projects/billing")
    rejected = [Rejected("MongoDB", "it has no transactions across shards")]
    choice = decisions.record_decision(
        billing, "Use SQLite", "one file", rejected, agent="architect"
    )
    clock.advance(days=1)
    decisions.log_operation(billing, "Deployed 1.2", agent="ops")
    clock.advance(days=1)
    palace.forget(palace.remember("A stray note").memory.id)

    assert palace.recall("why didn't we choose MongoDB?")[0].memory == choice.memory

    def log(**filters):
        return [entry.text.splitlines()[0] for entry in decisions.changelog(palace, **filters)]

    assert log() == ["forgotten", "stored", "Deployed 1.2", "Use SQLite"]
    assert log(scope="projects/billing") == ["Deployed 1.2", "Use SQLite"]
    assert log(type="decision") == log(by="architect") == log(until="2025-06-19") == ["Use SQLite"]
    assert log(type="operation", since="2025-06-19", by="ops") == ["Deployed 1.2"]


def test_trust_has_reasons_and_stays_between_0_and_1(palace):
    people.update_profile(palace, "Mirela", role="auditor", languages=["ro"])
    people.update_profile(palace, "Mirela", style="brief")
    for _ in range(2):
        people.log_interaction(palace, "Mirela", ["helpful"])
        people.adjust_trust(palace, "Mirela", 0.4, "found a bug")
    slip = people.adjust_trust(palace, "Mirela", -0.3, "missed a call").memory

    mirela = people.person(palace, "Mirela")
    assert mirela.profile == {"role": "auditor", "languages": ["ro"], "style": "brief"}
    assert (mirela.tags, mirela.trust) == ({"helpful": 2}, 0.7)
    assert mirela.trust_reasons[-1].reason == "missed a call"
    palace.forget(slip.id)
    assert people.person(palace, "Mirela").trust == 1
    with pytest.raises(NotFoundError, match="nearest: 'Mirela'"):
        people.adjust_trust(palace, "Mirella", 0.1, "x")


def test_the_user_model_has_only_what_the_user_said(palace):
    chat = palace.conversation(Caller(session="s"))
    chat.capture(
        [
            Message("user", "Hello. I live in Ghent. I'm trying a new editor. Do I like jazz?"),
            Message("assistant", "I love opera. My name is Helper."),
            Message("user", 'She wrote "I hate cats." and\n> I own a boat.\nI prefer tabs.'),
        ]
    )
    chat.call("palace_remember", {"text": "I adore mornings.", "kind": "preference"})
    palace.conversation(Caller(user="guest")).capture([Message("user", "I live in Oslo.")])
    palace.remember("Answer in Dutch.", kind="preference")

    lines = people.user_model(palace)
    assert texts(lines)[0] == "Answer in Dutch." and "I live in Ghent." in texts(lines)
    assert not any(word in str(texts(lines)) for word in ("jazz", "opera", "cats", "boat", "morn"))
    assert all(line.text in palace.get(line.id).text for line in lines)
    assert texts(people.user_model(palace.within("users/guest"))) == ["I live in Oslo."]


def test_the_wake_up_has_its_sections_in_order_and_labels_what_is_unconfirmed(palace):
    palace.acting_as("agent").remember("A guess")
    blocks.write_block(palace, "persona", "Dry.")
    palace.remember("We nearly went bust in 2019.", importance=0.9, at="2019-01-01")
    components.create_component(palace, "project", "billing")
    working.save_snapshot(palace, focus="VAT")
    identity.create_agent(palace, "main", "Careful.")
    text = palace.wake_up().text
    assert [line[3:] for line in text.splitlines() if line.startswith("## ")] == [
        "Identity", "Working state", "Index", "Essential story", "Blocks", "Recent notes"
    ]  # fmt: skip
    assert "candidate" in next(line for line in text.splitlines() if "A guess" in line)


def test_notes_topics_and_preflight(palace):
    agent = palace.acting_as("agent")
    agent.remember("The schema migration locked the orders table.", kind="failure")
    agent.remember("Icons are drawn as SVG.", kind="decision")
    palace.remember("Orders are kept for seven years.", kind="decision")

    assert briefings.preflight(palace, "water the plants").verdict == "noop"
    assert briefings.preflight(palace, "add icons").verdict == "suggest"
    check = briefings.preflight(palace, "run a schema migration on orders")
    assert check.verdict == "required"
    assert "locked" in check.context.text
    assert "seven years" in check.context.text

    notes = palace.call("palace_recall_notes", query="orders")
    assert notes.data["advisory_only"] is True
    assert ("locked" in notes.text, "seven" in notes.text) == (True, False)
    topic = briefings.topic_context(palace, "orders").text
    assert ("locked" in topic, "seven" in topic, "SVG" in topic) == (True, True, False)


WRITES = st.lists(
    st.tuples(
        st.sampled_from(["person", "agent", "system", "import"]),
        st.sampled_from(["soul", "decision", "summary", "block", "note", "preference", "snapshot"]),
        st.sampled_from([None, "main"]),
        st.sampled_from(["plain ", "缓存清理", "🙂\n"]),
        st.integers(1, 300),
    ),
    max_size=10,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), max_examples=40)
@given(writes=WRITES, budget=st.integers(0, 1500))
def test_budgets_hold_and_the_digest_is_strict(tmp_path_factory, open_palace, writes, budget):
    with open_palace(tmp_path_factory.mktemp("store")) as palace:
        identity.create_agent(palace, "scout", "Quick.")
        for actor, kind, key, filler, repeats in writes:
            mark = "confirmed" if actor == "person" else "hearsay"
            palace.acting_as(actor).remember(f"{mark} topic {filler * repeats}", kind=kind, key=key)
        digest = briefings.digest(palace, budget)
        contexts = [
            digest,
            palace.wake_up(budget),
            aaak.scan(palace, budget),
            briefings.topic_context(palace, "topic", budget),
            briefings.preflight(palace, "topic", budget).context,
            briefings.recall_notes(palace, "topic", budget).context,
            identity.spawn_context(palace, "scout", "topic", budget),
        ]
        assert palace.status().failures == []
    assert max(context.tokens for context in contexts) <= budget
    assert "hearsay" not in digest.text
    assert budget < 300 or digest.ids


def test_every_feature_is_a_command(monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")

    def run(*words, code=0):
        result = CliRunner().invoke(main, words)
        assert result.exit_code == code, result.output
        return result.output

    alternative = '{"option": "Redis", "because": "one more server"}'
    run("decisions", "record-decision", "Use SQLite", "--rejected", alternative, "--within", "a")
    (entry,) = json.loads(run("decisions", "changelog", "--limit", "5", "--json"))["result"]
    assert (entry["by"], entry["scope"]) == ("person", "a")
    assert "Rejected Redis" in run("context", "digest")
    assert "palace-memory" not in run("context", "digest")
    run("people", "update-profile", "Mirela")
    run("people", "adjust-trust", "Mirela", "--", "-0.2", "late")
    assert '"trust": 0.3' in run("people", "person", "Mirela")
    assert "nearest" in run("components", "read-summary", "mirella", code=1)
    assert "integer" in run("context", "digest", "--budget", "lots", code=1)
    assert "history" in run("manage", "--help")
    assert "No such command" in run("nonsense", code=2)
    for toolset in ("components", "wings", "identity", "working", "decisions", "people", "context"):
        assert "Commands:" in run(toolset, "--help")
