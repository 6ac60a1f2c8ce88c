"""With a chat model."""

import re

import pytest

from palace_core import UnavailableError
from palace_core.plugin import CHAT_PROMPT_TOKENS, count_tokens

CAT, GONE = "I have a cat called Miso.", "The basket by the stove looks odd today."


def review(life):
    life.palace.catch_up()
    run = life.palace.systems.run("statement-review")
    assert run.outcome == "done"
    return run.report


def line_of(prompt, words):
    found = re.search(rf"(?m)^([KS]\d+).*{re.escape(words)}", prompt)
    return found and found[1]


def test_it_adds_replaces_and_retires_in_the_users_own_words(live):
    def chat(instructions, prompt):
        if not (new := line_of(prompt, GONE)):
            return "NONE"
        old, joke = line_of(prompt, CAT), line_of(prompt, "I live in Narnia.")
        return f"KEEP {new} people user\nREPLACE {old} {new}\nDROP {joke}\nKEEP S99 home: I am rich"

    life = live(chat=chat)
    life.says(CAT)
    review(life)
    life.says(GONE, "Oh?", "I live in Narnia.")
    assert life.statements() == [CAT, "I live in Narnia."]
    review(life)
    assert [line.text for line in life.palace.profile()] == [GONE]


def test_it_takes_away_nothing_on_health(live):
    life = live(chat=lambda *_: "DROP S1\nDROP K1\nKEEP S1 taste\nREPLACE K1 S1")
    for text in ("I'm allergic to peanuts.", "I'm allergic to wasps."):
        life.says(text)
        review(life)
    assert [line.data["topic"] for line in life.palace.profile()] == ["health"] * 2


def test_prompts_are_small_and_hold_one_users_words(live):
    prompts = []
    life = live(chat=lambda *parts: prompts.append("".join(parts)) or "NONE")
    life.says(" ".join(f"My cousin number {n} lives in {'faraway ' * 60}." for n in range(30)))
    life.says("I keep otters.", user="ada")
    review(life)
    assert len(prompts) > 2
    assert max(map(count_tokens, prompts)) <= CHAT_PROMPT_TOKENS
    assert not any("otters" in each and "cousin" in each for each in prompts)


@pytest.mark.parametrize("bad", ["", "As an AI, I cannot."])
def test_a_bad_reply_holds_up_no_other_user(live, bad):
    life = live(chat=lambda _, prompt: bad if "Oslo" in prompt else "KEEP S1 taste")
    life.says("I live in Oslo.", user="ada")
    life.says(GONE, user="bob")
    assert "without the chat model" in review(life)[0]
    assert life.statements() == ["I live in Oslo.", GONE]


def test_a_model_that_is_down_is_asked_once(live):
    asked = []

    def chat(*_):
        asked.append(1)
        raise UnavailableError("It is down.")

    life = live(chat=chat)
    life.says("I live in Oslo.", user="ada")
    life.says("I live in Lima.", user="bob")
    assert "It is down" in review(life)[0]
    assert (len(asked), len(life.statements())) == (1, 2)
