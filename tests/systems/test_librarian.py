"""The Librarian, as its users meet it."""

import re

import pytest

from palace_core import Caller, Message, NotFoundError
from palace_core.plugin import hookimpl, time_left
from palace_core.write.receipts import Finding
from palace_providers.features import components, working
from palace_providers.systems.librarian.answers import ask_librarian
from palace_providers.systems.librarian.plugin import read_digest, read_report

BILLING = "projects/billing"
LEDGER = "We chose Postgres for the ledger because of transactions."
INVOICES = "Invoices go out on the first working day. Finance checks each one beforehand."
STAGING = "The staging cluster lives in Frankfurt"


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


def fill(palace):
    components.create_component(palace, "project", "billing", "Billing charges our customers.")
    texts = {LEDGER: "decision", INVOICES: "note", STAGING: "note"}
    return [palace.remember(t, kind=kind, scope=BILLING).memory for t, kind in texts.items()]


def run(palace, name="librarian"):
    done = palace.systems.run(name)
    assert done.outcome == "done", done.report
    return " ".join(done.report)


def digest(palace, scope=BILLING):
    found = read_digest(palace, palace, scope)
    return "" if isinstance(found, str) else found.text


def first_id(prompt):
    return re.search(r"\[(\w{8})", prompt)[1]


def test_a_digest_stands_beside_the_summary_and_cites_every_line(palace):
    ledger, *_ = fill(palace)
    palace.remember("Thanks, sounds good!", kind="turn", speaker="user", scope=BILLING)
    palace.remember("The staging cluster lives in Frankfurt now", scope=BILLING)
    run(palace)

    summary = components.read_summary(palace, "billing")
    assert (summary.memory.text, summary.memory.revision) == ("Billing charges our customers.", 1)
    lines = summary.digest.text.split("\n")
    assert len(lines) == 3
    assert lines[0] == f"{LEDGER} [{ledger.id[:8]}]"
    for line in lines:
        words, id = re.fullmatch(r"(.*) \[(\w{8})\]", line).groups()
        assert palace.get(palace.resolve(id)).text == words
    for context in (components.load_component(palace, "billing"), palace.wake_up()):
        assert lines[0] in context.text
        assert "Billing charges our customers." in context.text
    assert "digest" not in {hit.memory.kind for hit in palace.recall("Postgres ledger")}
    assert run(palace) == ""


def test_a_digest_is_bounded_and_keeps_an_old_decision(palace, clock):
    fill(palace)
    clock.advance(days=200)
    notes = [{"text": f"Ticket t{n} touched m{n} and f{n}", "scope": BILLING} for n in range(120)]
    palace.remember_many(notes)
    run(palace)
    assert len(digest(palace).split("\n")) == 12
    assert LEDGER in digest(palace)


def test_old_decisions_leave_room_for_what_is_new(palace, clock):
    for n in range(30):
        palace.remember(f"Service s{n} uses d{n} and q{n}", kind="decision", scope=BILLING)
    clock.advance(days=60)
    palace.remember_many({"text": f"Ticket t{n} touched m{n}", "scope": BILLING} for n in range(12))
    run(palace)
    assert digest(palace).count("Ticket") == 3


def test_every_scope_is_digested_and_users_are_never_mixed(palace):
    texts = {"": "The boiler is serviced in May", "users/ada": "Ada keeps bees in Kent"}
    texts["chats/c1"] = "The choir meets on Fridays"
    for scope, text in texts.items():
        palace.remember(text, scope=scope)
    for name in ("librarian", "synthesis", "review"):
        run(palace, name)
    for scope, text in texts.items():
        view = palace.within(scope) if scope else palace
        reports = [read_report(view, name).text for name in ("synthesis", "review")]
        for written in (digest(palace, scope), *reports):
            assert [each for each in texts.values() if each in written] == [text]
    assert "Kent" not in ask_librarian(palace, "Who keeps bees?").text
    ada = palace.conversation(Caller(user="ada"))
    assert "Kent" in ada.call("palace_read_digest", {}, sets="librarian").text
    assert "boiler" not in ada.call("palace_read_digest", {"scope": ""}, sets="librarian").text


def test_what_is_forgotten_or_superseded_is_hidden_at_once_and_gone_after_a_run(palace):
    ledger, invoices, _ = fill(palace)
    run(palace), run(palace, "synthesis")
    palace.forget(invoices.id)
    palace.remember("The ledger moves to SQLite.", scope=BILLING, supersedes=ledger.id)
    assert palace.list(contains="Finance", history=True) == []
    run(palace)
    assert STAGING in digest(palace)
    assert "Postgres" not in digest(palace)
    assert palace.list(contains="Finance", history=True) == []
    assert "SQLite" in digest(palace)
    palace.restore(invoices.id)
    run(palace)
    assert INVOICES in digest(palace)


def test_erasure_takes_the_digest_and_the_next_run_writes_what_is_left(palace):
    ledger, *_ = fill(palace)
    run(palace)
    assert palace.erase(ledger.id).also_in == ()
    assert palace.list(kind="digest", history=True) == []
    run(palace)
    assert INVOICES in digest(palace)
    assert STAGING in digest(palace)
    assert "Postgres" not in digest(palace)


def test_the_cursor_waits_for_a_digest_that_could_not_be_written(open_palace):
    class Guard:
        is_on = True

        @hookimpl
        def check_write(self, draft):
            if self.is_on and draft.kind == "digest":
                yield Finding("policy", "No digests.", "reject")

    palace = open_palace(plugins=[guard := Guard()])
    fill(palace)
    assert palace.systems.run("librarian").outcome == "failed"
    guard.is_on = False
    run(palace)
    assert LEDGER in digest(palace)


def test_synthesis_connects_the_components_of_this_week(palace, clock):
    palace.remember("The fax machine was retired", scope=BILLING)
    clock.advance(days=10)
    fill(palace)
    palace.remember("Search indexing broke the staging cluster", scope="projects/search")
    run(palace, "synthesis")
    text = read_report(palace, "synthesis").text
    assert "projects/billing and projects/search both mention: staging, cluster" in text
    assert "fax" not in text


def test_review_names_what_needs_attention(palace, clock):
    for name in ("attic", "search"):
        components.create_component(palace, "project", name, f"All about {name}.")
        components.verify_summary(palace, name)
    components.update_component(palace, "search", "blocked", blockers=["a licence"])
    clock.advance(days=40)
    fill(palace)
    run(palace, "review")
    assert {line[:-11] for line in read_report(palace, "review").text.split("\n")} == {
        "Blocked: projects/search, by a licence",
        "Quiet: projects/attic has had no entry for 30 days",
        "Unverified: the summary of projects/billing",
        f"Grew: projects/billing by 3, as: {LEDGER}",
    }
    with pytest.raises(NotFoundError, match="review"):
        read_report(palace, "reveiw")


def test_triage_suggests_and_changes_nothing(palace, clock):
    fill(palace)
    run(palace)
    note = working.write_scratch(palace, "Vacuum the Postgres ledger").memory
    working.write_scratch(palace, "Buy oat milk")
    clock.advance(days=4)
    working.write_scratch(palace, "A fresh thought on billing")
    before = working.read_scratch(palace)
    run(palace, "triage")
    assert {line[:-11] for line in read_report(palace, "triage").text.split("\n")} == {
        "File in projects/billing: Vacuum the Postgres ledger",
        "No component fits: Buy oat milk",
    }
    assert working.read_scratch(palace) == before
    working.promote_scratch(palace, note.id, component="billing")
    assert "Vacuum" not in read_report(palace, "triage").text


def test_an_answer_draws_on_all_three_levels(palace):
    ledger, *_ = fill(palace)
    answer = palace.call("palace_ask_librarian", question="What does the billing ledger use?").data
    for part in ("projects/billing: active", "Billing charges", f"{LEDGER} [{ledger.id[:8]}]"):
        assert part in answer["text"]
    assert answer["by"] == "extraction"
    assert ask_librarian(palace, "zebras").sources == []


def test_an_answer_says_when_its_source_is_disputed(palace):
    old = palace.remember("Logs are kept for 90 days.", kind="fact").memory
    new = palace.remember("Logs are kept for 30 days.", kind="fact").memory
    notes = ask_librarian(palace, "How long are logs kept?").notes
    assert any(old.id[:8] in note and new.id[:8] in note for note in notes)


def test_an_agents_question_leaves_the_model_time_to_answer(open_palace):
    allowed = []

    def chat(instructions, prompt):
        allowed.append(time_left(60))
        return f"It uses Postgres. [{first_id(prompt)}]"

    palace = open_palace(chat=chat)
    palace.remember(LEDGER)
    question = {"question": "What does the ledger use?"}
    reply = palace.conversation(Caller()).call("palace_ask_librarian", question, sets="librarian")
    assert reply.data["by"] == "model"
    assert 3 < allowed[0] <= 30


def test_a_model_writes_each_piece_and_only_real_citations_stay(open_palace, clock):
    asked = []

    def chat(instructions, prompt):
        asked.append(prompt)
        return f"Here you are:\n- A true claim [{first_id(prompt)}]\nAn invention [abcdefgh]"

    palace = open_palace(chat=chat, clock=clock)
    ledger, invoices, _ = fill(palace)
    working.write_scratch(palace, "Buy oat milk")
    clock.advance(days=4)
    run(palace)
    assert digest(palace) == f"A true claim [{ledger.id[:8]}]"
    for name in ("synthesis", "review", "triage"):
        run(palace, name)
        assert read_report(palace, name).text[:-11] == "A true claim"
    answers = [ask_librarian(palace.acting_as("agent"), "Which ledger?") for _ in range(2)]
    assert [(each.by, each.text[:-11]) for each in answers] == [("model", "A true claim")] * 2
    assert len(asked) == 5
    palace.erase(invoices.id)  # the model saw it, though it did not cite it
    assert digest(palace) == ""


@pytest.mark.parametrize("chat", [lambda *_: 1 / 0, lambda *_: "No citations."])
def test_when_the_model_fails_the_offline_path_runs_and_says_so(open_palace, chat):
    palace = open_palace(chat=chat)
    fill(palace)
    assert "offline path ran" in run(palace)
    assert LEDGER in digest(palace)
    answer = ask_librarian(palace, "Which ledger?")
    assert LEDGER in answer.text
    assert "offline path ran" in " ".join(answer.notes)


def test_a_missing_digest_or_report_says_how_to_get_one(palace):
    fill(palace)
    assert "`palace systems run librarian`" in palace.call("palace_read_digest", scope=BILLING).text
    assert "`palace systems run review`" in palace.call("palace_read_report", report="review").text
    run(palace)
    assert f'"{BILLING}"' in palace.call("palace_read_digest", scope="billing").text


def test_an_offline_answer_quotes_a_reply_and_not_the_turns_that_stand_near(palace):
    said = [
        ("user", "Priya owns the shipping service."),
        ("assistant", "Which engine should the cache use?"),
        ("user", "Memcached, as it is already installed."),
        ("assistant", "The cache is configured."),
        ("user", "Lunch arrives from the corner bakery."),
    ]
    palace.conversation(Caller(session="one")).capture([Message(*each) for each in said])
    assert any("Lunch" in hit.memory.text for hit in palace.recall("cache"))
    text = ask_librarian(palace, "cache").text
    assert "Memcached" in text
    assert "configured" in text
    assert "Lunch" not in text
    assert "Priya" not in text
