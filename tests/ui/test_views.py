"""What each view shows, and acting on many memories at once."""

import re
import runpy
from itertools import combinations
from pathlib import Path

import pytest

from palace_core import Action, Caller, Message
from palace_providers.features.decisions import record_decision

pytestmark = pytest.mark.ui

DEMO = runpy.run_path(str(Path(__file__).with_name("demo.py")))


def say(palace, *texts, **caller):
    chat = palace.conversation(Caller(**{"session": "s"} | caller))
    chat.capture([Message("user", text) for text in texts])
    palace.catch_up()
    return chat


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_it_opens_on_the_profile(page, server, press, settle, expect, meanwhile, palace):
    say(palace, "I'm allergic to peanuts. Could you suggest a snack?", "I live in Leeds.")
    say(palace, "I'm allergic to shellfish.", user="ada")
    page.goto(server.url)
    line = page.locator(".item", has_text="peanuts")
    line.get_by_role("link", name="Said in a conversation").click()
    expect(page.locator("#detail .turn[aria-current=true]")).to_contain_text("suggest a snack")
    press("Escape")
    with meanwhile():
        click(line, "Pin")
        click(page.locator(".item", has_text="Leeds"), "Remove")
        click(line, "Correct")
        page.get_by_role("dialog").get_by_role("textbox").fill("I'm allergic to walnuts.")
        press("Control+Enter")
    expect(page.locator(".item .text")).to_have_text(["I'm allergic to walnuts."])
    assert [(m.text, m.pinned) for m in palace.profile()] == [("I'm allergic to walnuts.", True)]
    page.get_by_role("link", name="User: ada").click()
    expect(page.locator(".item .text")).to_have_text(["I'm allergic to shellfish."])


def test_activity_shows_what_was_told_and_takes_feedback(
    page, visit, press, settle, expect, meanwhile, palace
):
    palace.remember("Billing's database is SQLite", validate=False)
    wrong = palace.remember("The billing database is in Oslo", validate=False).memory
    chat, question = palace.conversation(Caller(session="s")), "Which database does billing use?"
    for prompt in (question, "thanks"):
        chat.recall(prompt)
        chat.capture([Message("user", prompt)])
    visit("activity")
    silent, told = page.locator(".contexts > li").all()
    expect(silent).to_contain_text(re.compile("thanks.*silent"))
    expect(told).to_contain_text(
        re.compile(r"billing use\?\d+ tokens.*Shares “database”, “billing”")
    )
    with meanwhile():
        click(page.locator(".item", has_text="SQLite"), "Unhelpful")
        click(page.locator(".item", has_text="Oslo"), "Wrong")
    settle()
    assert chat.recall(question) == ""
    assert [hit.memory.text for hit in palace.recall("SQLite Oslo", kind="note")] == [
        "Billing's database is SQLite"
    ]
    assert "wrong" in [event.type for event in palace.events(wrong.id)]
    press("u")
    settle()
    assert "Oslo" in chat.recall(question)


def test_a_hit_opens_its_conversation_which_goes_in_two_clicks(
    page, visit, press, settle, expect, meanwhile, palace
):
    chat = palace.conversation(Caller(session="long", project="shop"))
    said = [Message(("user", "assistant")[n % 2], f"Rework the till, step {n}") for n in range(120)]
    said[77] = Message("assistant", "The walrus did it")
    chat.capture([*said, Message("tool", "", action=Action(files=("till.py",), branch="tills"))])
    palace.remember("Unrelated")
    visit("conversations")
    expect(page.locator(".item")).to_contain_text(re.compile("step 0.*step 119.*120 turns"))
    press("/")
    page.keyboard.type("walrus")
    page.locator(".item:has(mark)").click()
    page.get_by_role("link", name="Read the whole conversation").click()
    expect(page.locator(".item:focus")).to_contain_text("The walrus did it")
    expect(page.locator(".item:focus")).to_be_in_viewport()
    expect(page.locator(".panel")).to_contain_text(re.compile("Hand-over.*tills.*till.py"))
    click(page, "Select the whole conversation")
    forget = page.locator(".selection").get_by_role("button", name="Forget")
    forget.wait_for()
    with meanwhile():
        forget.dblclick()
    expect(page.locator("main")).to_contain_text("Nothing is left of it")
    assert [memory.text for memory in palace.list()] == ["Unrelated"]
    click(page.locator(".toast"), "Undo")
    expect(page.locator(".list-head")).to_contain_text("120 turns")


def test_a_source_lists_its_memories(page, visit, expect, palace):
    palace.remember_many({"text": f"Part {n}", "source": f"/notes/{n % 2}.md"} for n in range(5))
    visit("sources")
    expect(page.locator(".item .kind")).to_have_count(2)
    page.locator(".item", has_text="3 memories").click()
    expect(page.locator(".item .text")).to_have_text(["Part 4", "Part 2", "Part 0"])


def test_some_a_page_or_all_are_acted_on(page, visit, press, settle, expect, meanwhile, palace):
    palace.remember_many({"text": f"Note {n}", "scope": "old"} for n in range(60))
    palace.remember("Kept")
    visit("browse?scope=old&order=written")
    bar, ticks = page.locator(".selection"), page.locator(".row .tick")
    ticks.nth(1).click()
    ticks.nth(3).click(modifiers=["Shift"])
    click(bar, "Move")
    with meanwhile():
        page.keyboard.type("projects / new")
        press("Enter")
    expect(page.locator(".toast span")).to_have_text("Moved 3 memories to projects / new")
    expect(page.locator(".list-head .caption")).to_have_text("57 memories")
    assert {m.text for m in palace.list(scope="projects/new")} == {"Note 1", "Note 2", "Note 3"}

    page.get_by_label("Select this page").click()
    with meanwhile():
        press("Shift+F")
    expect(page.locator(".item")).to_have_count(7)
    expect(page.locator(".plan [aria-current=true] .figure")).to_have_text("7")
    press("u", "u")
    expect(page.locator(".list-head .caption")).to_have_text("60 memories")
    settle()

    palace.remember("A digest", derived_from=palace.list(scope="old")[0].id, standing="advisory")
    click(page, "Select all 60")
    expect(bar).to_contain_text("60 selected")
    with meanwhile():
        click(bar, "Erase")
    expect(page.locator(".doomed li")).to_have_count(64)  # with the three copies that were undone
    expect(page.locator(".doomed")).to_contain_text("A digest")
    click(page.get_by_role("dialog"), "Erase")
    expect(page.locator(".toast")).to_have_text("Erased 64 memories.")
    assert [memory.text for memory in palace.list()] == ["Kept"]


def test_an_erasure_cannot_be_confirmed_before_its_list(
    page, visit, press, expect, stalled, palace
):
    palace.remember("A walrus")
    visit("browse")
    with stalled():
        press("j", "e", "Control+Enter")
        expect(page.get_by_role("dialog").get_by_role("button", name="Erase")).to_be_disabled()
    expect(page.locator(".doomed li")).to_have_count(1)
    assert palace.count() == 1


def test_all_hits_of_a_search_are_forgotten(page, visit, press, expect, palace):
    palace.remember_many({"text": f"Walrus number {n}"} for n in range(30))
    palace.remember("A fern")
    visit("search")
    page.keyboard.type("walrus")
    expect(page.locator(".list-head")).to_contain_text("The first 20 hits")
    click(page, "Select all that match")
    click(page.locator(".selection"), "Forget")
    expect(page.locator(".toast span")).to_have_text("Forgot 30 memories")
    assert [memory.text for memory in palace.list()] == ["A fern"]


def test_a_filtered_queue_is_decided_at_once(page, visit, press, expect, meanwhile, palace, agent):
    agent.remember_many({"text": f"Guess {n}", "scope": "ab"[n % 4 > 0]} for n in range(128))
    visit("review")
    page.get_by_label("Place").select_option(label="b")
    expect(page.locator(".tabs .count:not(:empty)")).to_have_text("96")
    for verdict, standing in (("Approve", "authoritative"), ("Reject", "candidate")):
        click(page, "Select all 96")
        expect(page.locator(".selection")).to_contain_text("96 selected")
        with meanwhile():
            click(page.locator(".selection"), verdict)
        expect(page.locator("#side .count")).to_have_text("32")
        state = "active" if verdict == "Approve" else "forgotten"
        assert palace.count(scope="b", standing=standing, state=state) == 96
        press("u")
        expect(page.locator("#side .count")).to_have_text("99+")


def test_filters_mean_the_same_in_search_and_browse(page, visit, press, expect, meanwhile, palace):
    wanted = {"kind": "fact", "source": "a.md", "at": "2025-03-10T23:30", "validate": False}
    others = [{"scope": "zoo"}, {"kind": "note"}, {"source": "b.md"}]
    others += [{"at": "2025-03-01"}, {"at": "2025-03-11"}]
    for number, differences in enumerate([{}, *others]):
        palace.remember(f"Walrus {number}", **wanted | differences)
    found = page.locator(".item .text")
    visit("search")
    page.get_by_label("As of").fill("2025-03-05")
    expect(found).to_have_text(["Walrus 4"])  # with no query
    page.get_by_role("link", name="Clear filters").click()
    expect(found).to_have_count(6)
    with meanwhile():
        page.get_by_label("Place").select_option(label="home")
        page.get_by_label("Kind").select_option("fact")
        page.get_by_role("combobox", name="Source").select_option("a.md")
        page.get_by_label("From").fill("2025-03-02")
        page.get_by_label("To", exact=True).fill("2025-03-10")
    expect(found).to_have_text(["Walrus 0"])
    page.get_by_role("searchbox").fill("walrus")
    expect(page.locator(".item:has(mark) .text")).to_have_text(["Walrus 0"])
    page.get_by_role("link", name="Browse").click()
    expect(page.locator(".plan .figure")).to_have_text(["2", "1", "1"])
    expect(found).to_have_text(["Walrus 0"])


def test_the_graph_is_drawn_from_chat(page, visit, expect, palace):
    say(palace, "My sister Anna lives in Leeds.", "I work at Northwind as a nurse.")
    palace.systems.run("reflection")
    visit("graph")
    expect(page.locator(".relation")).to_have_count(3)
    expect(page.locator("figcaption")).to_have_text("3 links between 4 names3 not approved")
    page.locator(".entities .item", has_text="person").click()
    expect(page.locator(".focus")).to_contain_text("Anna")
    expect(page.locator(".cards .kind")).to_have_text(["statement", "turn"])

    for number in range(20):
        palace.graph.link("Northwind", f"has long relied on {number % 3}", f"Supplier {number % 9}")
        palace.graph.link(f"Supplier {number % 4}", "ships to", f"A distant warehouse {number}")
    palace.acting_as("agent").graph.link("Supplier 0", "owes", "Northwind")
    for width in (1400, 360):
        page.set_viewport_size({"width": width, "height": 800})
        visit("status")
        visit("graph")
        expect(page.locator("figcaption")).to_contain_text(re.compile("^16 links.*2 not approved"))
        dashes = page.locator(".edge").evaluate_all(
            "all => all.map(edge => getComputedStyle(edge).strokeDasharray)"
        )
        assert (len(dashes), dashes.count("none")) == (16, 14)
        boxes = page.locator(".graph text").evaluate_all(
            "all => all.map(text => text.getBoundingClientRect().toJSON())"
        )
        for a, b in combinations(boxes, 2):
            is_beside = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert is_beside or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_a_reversed_decision_says_by_what_when_and_why(page, visit, expect, palace):
    old = palace.remember("Use tabs", kind="decision", at="2024-01-01").memory
    new = record_decision(palace, "Use spaces", "Diffs line up.", supersedes=old.id).memory
    visit("decisions")
    when = f"{new.at:%b} {new.at.day}, {new.at.year}"
    told = f"Reversed on {when} by “Use spaces”Why: Diffs line up."
    expect(page.locator(".reversed .reversal")).to_have_text(told)


def test_a_run_shows_its_whole_report_with_links(page, visit, expect, palace):
    names = [f"Ann{first}{second}" for first in "abcdefgh" for second in "abcdefg"]
    palace.remember_many(
        {"text": f"My colleague {name} is on leave.", "kind": "turn", "speaker": "user"}
        for name in names
    )
    visit("status")
    click(page.locator(".systems > li", has=page.locator("h3", has_text="Reflection")), "Run now")
    expect(page.locator(".report .cited")).to_have_text([f"“{name}”" for name in names])
    page.locator(".report .cited").first.click()
    expect(page.locator("#detail .whole")).to_have_text(names[0])


def test_every_view_is_accessible_and_fits_a_phone(page, visit, press, expect, palace, clock):
    from axe_playwright_python.sync_playwright import Axe

    DEMO["fill"](palace, clock, chores=12)
    DEMO["talk"](palace, clock)
    views = (
        "profile activity search browse conversations sources review decisions graph wake charts"
    )
    views += " conversation?scope=projects/billing&session=s1 review?queue=quarantine"
    views += " graph?entity=Anna status?run=reflection"
    faults = []

    def check(name, **options):
        found = page.evaluate("options => axe.run(options)", options)["violations"]
        serious = (each for each in found if each["impact"] in ("serious", "critical"))
        faults.extend((name, each["id"], each["nodes"][0]["html"]) for each in serious)

    def check_everywhere(name):
        check(name, resultTypes=["violations"])
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size({"width": 360, "height": 800})
        narrow = ["color-contrast", "link-name", "button-name", "scrollable-region-focusable"]
        check(f"{name}, dark and narrow", runOnly=narrow, resultTypes=["violations"])
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append((name, "wider than a phone"))
        page.emulate_media(color_scheme="light")
        page.set_viewport_size({"width": 1400, "height": 800})

    visit("status")
    page.evaluate(Axe().axe_script)
    for address in views.split():
        visit(address)
        expect(page.locator(".empty")).to_have_count(0)
        check_everywhere(address)
    press("/")
    page.keyboard.type("billing database")
    press("ArrowDown")
    expect(page.locator(".item:focus")).to_have_count(1)
    press("f", "j", "s", "Enter")
    expect(page.locator("#detail")).to_contain_text("History")
    expect(page.locator(".toast")).to_contain_text("Forgot")
    check_everywhere("hits, a selection, a notice and an open memory")
    press("e")
    expect(page.locator(".doomed")).to_be_visible()
    check_everywhere("a dialog")
    assert faults == []
