"""What each prompt is given."""

import re

import pytest

from palace_core import hookimpl
from palace_core.plugin import Section


@pytest.fixture
def known(life):
    life.says(
        "I can't stand horror films.", "Noted.", "can we add a test for the parser?", "Added."
    )
    life.says("I spent $12 on lunch today.", "Logged.", "I have to send the tax form by Friday.")
    life.says("yes, let's try 2", "Now let me run the tests again:")
    return life


@pytest.mark.parametrize(
    "prompt",
    ["yes", "let's try 2", "can we add a test?", "What is the capital of Peru?", "make it shorter"],
)
def test_a_follow_up_or_a_general_question_gets_nothing(known, prompt):
    assert known.talk().recall(prompt) == ""


@pytest.mark.parametrize(
    ("prompt", "wanted", "unwanted"),
    [
        ("pick a movie for tonight", "horror", "$12"),
        ("what's on my to-do list?", "tax form", "horror"),
        ("how much have I spent this week?", "$12", "horror"),
    ],
)
def test_an_ordinary_request_gets_what_bears_on_it(known, prompt, wanted, unwanted):
    block = known.talk().recall(prompt)
    assert (wanted in block, unwanted in block, "parser" in block) == (True, False, False)


def test_it_gives_the_answer_and_not_the_old_question(life):
    life.says("Which wine goes with a green curry?", "An off-dry Riesling suits a green curry.")
    block = life.talk().recall("what was that wine you suggested for the curry?")
    assert ("Riesling" in block, "Which wine" in block) == (True, False)


def test_a_task_gets_a_conversations_conclusion_and_its_amendment(life):
    life.says(
        "Invoices round the wrong way, so the totals are a cent off. Can you look at round_total?",
        "Let me look at round_total:",
        "Finance wants banker's rounding on every invoice line.",
        "Settled: round_total rounds each invoice line half to even, then sums.",
        project="billing",
    )
    life.says(
        "The auditors complained about round_total on invoices.",
        "What do they want?",
        "We decided to round only the invoice total, never the lines.",
        "Amended: round_total sums the exact lines, and rounds only the total half to even.",
        project="billing",
    )
    task = "Invoice totals are off by a cent for some customers. Fix round_total to follow policy."
    block = life.talk(project="billing").recall(task)
    assert 0 < block.find("Amended") < block.find("Settled")
    assert not any(text in block for text in ("Let me look", "Can you look"))
    assert life.talk(project="garden").recall(task) == ""


def test_the_block_is_lean(known, tmp_path):
    known.says("I'm allergic to sesame, so I have to be careful with takeaway food and bakeries.")
    known.palace.remember("I live in Ghent, a short walk from the station.")
    block = known.context("recommend a film and a takeaway near where I live")
    lines = [line for line in block.splitlines() if line.startswith("- ")]
    assert all(re.fullmatch(r'- \[\d{4}-\d\d-\d\d\] ".+"', line) for line in lines)
    assert len(lines) == len(set(lines)) >= 4
    assert len("[2025-06-18]") * len(lines) <= len(block) / 7
    assert not re.search(r"(?m)^## .*\n(?!- )", block)


def test_a_plugin_adds_to_a_prompt_and_one_that_fails_stops_nothing(open_palace):
    class Weather:
        @hookimpl
        def prompt_sections(self, request):
            yield Section("Weather", [f"{len(request.prompt)} degrees"])

    class Broken:
        @hookimpl
        def prompt_sections(self):
            raise RuntimeError("not today")

    palace = open_palace(plugins=[Weather(), Broken()])
    assert "- 5 degrees" in palace.conversation().recall("rain?")
    assert [failure.name for failure in palace.status().failures] == ["prompt:Broken"]
