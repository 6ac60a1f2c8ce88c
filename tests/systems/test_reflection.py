import subprocess
from datetime import UTC

import pytest

from palace_core import Caller, InvalidInputError, Message, NotAllowedError
from palace_core.context.quoting import describe
from palace_providers.systems.reflection import end_conversation, reflect

DECIDED = "We decided to keep invoices in Postgres."


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


def talk(palace, *texts, session="one", **caller):
    conversation = palace.conversation(Caller(session=session, **caller))
    roles = ("user", "assistant")
    conversation.capture([Message(roles[n % 2], text) for n, text in enumerate(texts)])
    return conversation


def run(palace, name="reflection"):
    done = palace.systems.run(name)
    assert done.outcome == "done", done.report
    return done


def texts(palace, kind):
    return [memory.text for memory in palace.list(kind=kind)]


def test_an_extraction_reaches_wake_up_and_preflight_and_takes_no_place_in_recall(palace, clock):
    failed = "The invoices migration failed on a lock."
    talk(palace, f"Morning. {DECIDED} Carry on.", f"Bad news. {failed}", project="billing")
    clock.advance(hours=1)
    run(palace)
    (decision,) = palace.list(kind="decision")
    source = palace.get(decision.derived_from[0])
    assert (decision.text, decision.at, decision.speaker) == (DECIDED, source.at, "user")

    later = palace.conversation(Caller(session="two", project="billing"))
    assert later.start().count(DECIDED) == 1
    assert failed in later.call("palace_preflight", {"task": "invoices migration"}).text
    for exact in (False, True):
        assert [h.memory.kind for h in palace.recall("invoices", exact=exact)] == ["turn"] * 2

    count = palace.count()
    run(palace)
    assert palace.count() == count


REDIS = "We decided to use Redis for the cache."


def decide(palace, clock, *sentences):
    for number, sentence in enumerate(sentences):
        clock.advance(days=1)
        talk(palace, sentence, session=f"day{number}")
    run(palace)
    return texts(palace, "decision")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (REDIS, "We decided to use Memcached instead of Redis for the cache."),
        (REDIS, "We'll use Memcached for the cache instead of Redis, because it is simpler."),
        (REDIS, "Actually, let's go with Memcached instead of Redis."),
        (REDIS, "Let's switch from Redis to Memcached for caching."),
        ("Decided to use Redis.", "The decision is Memcached instead of Redis."),
        ("We chose Jest instead of Mocha.", "We chose Mocha rather than Jest."),
    ],
)
def test_a_spoken_decision_that_is_taken_back_becomes_history(palace, clock, earlier, later):
    assert decide(palace, clock, earlier, later) == [later]
    assert (palace.review(), palace.count(kind="decision", history=True)) == ([], 2)
    shown = palace.wake_up().text
    assert earlier not in shown or 0 < shown.find(later) < shown.find(earlier)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (REDIS, "We decided to use Kafka instead of Redis for the queue."),
        (REDIS, "We decided to use Memcached instead of Redis for the cache in tests."),
        (REDIS, "We decided not to use Memcached instead of Redis."),
        (REDIS, "We decided to copy from Redis to S3."),
        ("We ruled out Redis.", "We chose Memcached instead of Redis."),
        ("We chose Kafka instead of Redis.", "We chose Memcached instead of Redis."),
    ],
)
def test_a_decision_about_something_else_replaces_nothing(palace, clock, earlier, later):
    assert decide(palace, clock, earlier, later) == [later, earlier]


def test_unrelated_decisions_raise_no_doubt(palace, clock):
    said = (
        REDIS,
        DECIDED,
        "Let's go with tabs.",
        "Let's go with Fridays.",
        "We'll go with Stripe.",
    )
    said += ("We'll go with blue.", "We agreed to ship weekly.", "We agreed to hire Ada.")
    assert (len(decide(palace, clock, *said)), palace.review()) == (8, [])


def test_every_repeat_of_a_decision_is_taken_back(palace, clock):
    later = "We chose Memcached instead of Redis."
    assert decide(palace, clock, *[REDIS] * 5, later) == [later]


def test_it_is_left_to_review_which_of_two_decisions_was_taken_back(palace, clock):
    later = "We chose Memcached instead of Redis."
    assert len(decide(palace, clock, REDIS, "We chose Redis for the queue.", later)) == 3
    assert later in [memory.text for memory in palace.review()]


def test_a_spoken_decision_disputes_a_record_and_gives_way_to_one(palace, clock):
    record, later = (
        palace.remember(REDIS, kind="decision").memory,
        "We chose Valkey instead of Redis.",
    )
    assert decide(palace, clock, later) == [later, REDIS]
    assert [memory.conflicts_with for memory in palace.review()] == [record.id]
    palace.remember("Use Memcached instead of Valkey.", kind="decision")
    assert later not in texts(palace, "decision")


def test_a_model_sees_no_key_that_is_only_bookkeeping(palace, clock):
    for session in ("first-chat", "second-chat", "third-chat"):
        talk(palace, "My boat is a ketch.", "It works.", session=session).end()
    run(palace, "dream"), run(palace, "outcomes")
    palace.remember("The ketch was bought.", kind="fact", key="commit-0123456789ab")
    memories = palace.list(kind=("fact", "outcome"))
    shown = "\n".join(describe(memory, "", UTC) for memory in memories)
    assert len(memories) == 5
    assert [memory.key for memory in memories if memory.key in shown] == ["commit-0123456789ab"]


def test_extractions_are_forgotten_restored_and_erased_with_their_source(palace, clock):
    talk(palace, f"{DECIDED} The upgrade failed. My colleague Priya knows why.")
    clock.advance(hours=7)
    run(palace)
    (turn,) = palace.list(kind="turn")
    assert palace.graph.entity("Priya").kind == "person"
    palace.forget(palace.list(kind="failure")[0].id)

    palace.forget(turn.id)
    assert not palace.recall("Postgres") and "Postgres" not in palace.wake_up().text
    run(palace)
    assert palace.list() == []

    palace.restore(turn.id)
    run(palace)
    assert {m.kind for m in palace.list()} == {"turn", "decision", "entity", "outcome"}
    palace.erase(turn.id)
    assert palace.list(state=("active", "forgotten", "superseded")) == []


def test_correcting_a_source_retires_what_was_taken_from_it(palace):
    talk(palace, DECIDED)
    run(palace)
    (turn,) = palace.list(kind="turn")
    palace.remember("Invoices are kept in SQLite.", supersedes=turn.id)
    assert [hit.memory.kind for hit in palace.recall("invoices")] == ["note"]
    palace.restore(turn.id)
    assert texts(palace, "decision") == [DECIDED]


def test_a_quiet_conversation_gets_one_outcome_which_changes_if_it_resumes(palace, clock):
    said = ["Please mend the login page.", "The patch didn't work."]
    talk(palace, *said)
    run(palace)
    assert palace.latest("outcome", "one") is None
    for _ in range(2):
        clock.advance(hours=7)
        run(palace)
    outcome = palace.latest("outcome", "one")
    assert (outcome.revision, outcome.data) == (1, {"outcome": "failure", "session": "one"})
    assert all(f"[{id[:8]}]" in outcome.text for id in outcome.derived_from)

    talk(palace, *said, "I cleared the cache and it works.")
    clock.advance(hours=7)
    run(palace)
    assert [m.data["outcome"] for m in palace.list(kind="outcome")] == ["success"]


def test_ending_a_conversation_records_its_outcome_behind_the_host(palace):
    talk(palace, "Look into the slow search page.", session="still going")
    conversation = talk(palace, "Move the invoices to Postgres.", project="billing")
    conversation.end()
    conversation.end()
    assert (conversation.failed, texts(palace, "outcome")) == ({}, [])
    assert [event.type for event in palace.log()].count("ended") == 1
    palace.catch_up()
    assert texts(palace, "outcome") == []  # nothing says how it went

    conversation.end([Message("assistant", "Done. All the tests pass now.")])
    palace.catch_up()
    assert [memory.data["outcome"] for memory in palace.list(kind="outcome")] == ["success"]


def test_an_outcome_that_the_agent_recorded_stands(palace, clock):
    conversation = talk(palace, "Please mend the login page.")
    end_conversation(conversation, "success", "Mended the login page.")
    clock.advance(hours=7)
    run(palace)
    assert texts(palace, "outcome") == ["Mended the login page."]


def test_the_dream_makes_one_fact_of_what_one_user_repeats(palace, clock):
    fact = "Our staging database is in Frankfurt."
    wordings = ["Remember, our staging database is in Frankfurt!", fact.lower(), fact, fact]
    for n, wording in enumerate(wordings):
        clock.advance(days=1)
        talk(palace, wording, "The cache is in Dublin.", session=f"s{n}")
        talk(palace, "I live in Leeds.", session=f"s{n}", user=f"guest{n}")
        run(palace, "dream")
        sources = [len(m.derived_from) for m in palace.list(kind="fact")]
        assert sources == ([n + 1] if n >= 2 else [])
    assert texts(palace, "fact") == [fact]

    palace.forget(palace.list(kind="fact")[0].id)
    talk(palace, fact, session="last")
    run(palace, "dream")
    assert texts(palace, "fact") == []


def test_reflecting_on_supplied_text_and_facts(palace):
    text = "User: hello\nPreference: tabs\nAssistant: hi\nPreference: spaces\nDecision: use ruff"
    palace.call("palace_reflect", text=text, facts=["CI runs on ARM."])
    assert {(m.kind, m.text) for m in palace.list() if m.derived_from} == {
        ("preference", "tabs"),
        ("decision", "use ruff"),
        ("fact", "CI runs on ARM."),
    }
    agent = palace.conversation(Caller(project="web"))
    (kept,) = reflect(agent, "I prefer Perl. The deploy failed twice.")
    assert (kept.kind, kept.scope) == ("failure", "projects/web")
    with pytest.raises(InvalidInputError, match="nothing to reflect on"):
        reflect(agent)


def test_reflecting_on_a_working_diff(palace, tmp_path):
    folder = tmp_path / "a repo; really"
    folder.mkdir()
    (folder / "db.py").write_text("x = 1\n", encoding="utf-8")
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], [*who, "commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    (folder / "db.py").write_text("x = 2  # Decision: two replicas\n", encoding="utf-8")

    agent = palace.conversation(Caller(folder=folder))
    assert [m.text for m in reflect(agent, repository=".")] == ["two replicas"]
    assert "two replicas" in palace.call("palace_reflect", repository=str(folder)).text
    guest = palace.conversation(Caller(folder=folder, user="7"))
    for conversation, named in ((agent, str(tmp_path)), (guest, ".")):
        with pytest.raises(NotAllowedError):
            reflect(conversation, repository=named)
    with pytest.raises(InvalidInputError, match="git made no diff"):
        palace.call("palace_reflect", repository=str(tmp_path / "missing"))


@pytest.mark.parametrize("opening", ["1. ", "12) ", "- ", "3. **"])
def test_a_marker_is_read_in_any_list(palace, opening):
    palace.call("palace_reflect", text=f"{opening}Decision: use uv")
    assert texts(palace, "decision") == ["use uv"]


def test_a_palace_in_place_of_a_conversation_gets_advice(palace):
    with pytest.raises(InvalidInputError, match=r"palace\.conversation\(\)"):
        reflect(palace, DECIDED)
    with pytest.raises(InvalidInputError, match=r"palace\.conversation\(\)"):
        end_conversation(palace, "success", "It is done.")
