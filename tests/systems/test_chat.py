"""Any chat model: how it is chosen, and what happens when it fails."""

import sys

import pytest

from palace_core import InvalidInputError, UnavailableError
from palace_core.plugin import ChatModel, hookimpl, hurried, lending


class Echo(ChatModel):
    def __init__(self, name="echo"):
        self.name = name

    def complete(self, instructions, prompt, max_tokens):
        return f"{self.name} {instructions} {prompt} {max_tokens}"


def failures(palace):
    return {failure.name: failure.message for failure in palace.status().failures}


def test_a_key_in_the_environment_chooses_no_model(open_palace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    assert open_palace().status().chat_model is None
    assert open_palace(chat_model="none").status().chat_model is None


def test_a_plugin_provides_a_model_and_an_argument_wins_over_it(open_palace):
    class Plugin:
        @hookimpl
        def register_chat_models(self, register):
            register("mine", Echo)

    options = {"plugins": [Plugin()], "chat_model": "mine:big:7b"}
    assert open_palace(**options).ask("a", "b", 5) == "big:7b a b 5"
    assert open_palace(**options).status().chat_model == "big:7b"
    assert open_palace(**options, chat=lambda i, p: i + p).ask("a", "b") == "ab"


@pytest.mark.parametrize("options", [{"chat": "ollama:x"}, {"chat_model": "llama"}])
def test_a_wrong_choice_says_how_to_write_it(open_palace, options):
    with pytest.raises(InvalidInputError, match="PROVIDER:NAME"):
        open_palace(**options)


def test_a_misspelt_provider_is_named_and_nothing_takes_its_place(open_palace):
    palace = open_palace(chat_model="olama:x")
    assert "'ollama'" in failures(palace)["plugin:chat_model"]
    with lending(Echo()), pytest.raises(UnavailableError, match="olama"):
        palace.ask("a", "b")


@pytest.mark.parametrize(
    ("chat", "cause"),
    [
        (lambda *_: 1 / 0, "ZeroDivisionError"),
        (lambda *_: sys.exit(3), "SystemExit"),
        (lambda *_: None, "not text"),
        (lambda *_: " \n", "empty"),
    ],
)
def test_whatever_goes_wrong_is_unavailable(open_palace, chat, cause):
    palace = open_palace(chat=chat)
    with pytest.raises(UnavailableError, match=cause):
        palace.ask("a", "b")
    assert cause in failures(palace)["chat"]


def test_a_failure_pauses_the_model_and_a_success_clears_it(open_palace, clock):
    replies = [None, "fine"]
    palace = open_palace(chat=lambda *_: replies.pop(0), clock=clock)
    for _ in range(2):
        with pytest.raises(UnavailableError, match="not text"):
            palace.ask("a", "b")
        assert replies == ["fine"]
        assert "chat" in failures(open_palace(clock=clock))
        clock.advance(minutes=3)
    assert "chat" in failures(palace)
    assert failures(open_palace(clock=clock)) == {}  # with no model, nothing could clear it
    assert palace.ask("a", "b") == "fine"
    assert failures(palace) == {}


def test_a_bad_reply_does_not_pause_the_model(open_palace):
    replies = ["", "fine"]
    palace = open_palace(chat=lambda *_: replies.pop(0))
    with pytest.raises(UnavailableError, match="empty"):
        palace.ask("a", "b")
    assert (palace.ask("a", "b"), failures(palace)) == ("fine", {})


def test_a_caller_with_no_time_does_not_ask(open_palace):
    palace = open_palace(chat=Echo())
    with hurried(0), pytest.raises(UnavailableError, match="no time"):
        palace.ask("a", "b")
    assert palace.ask("a", "b") == "echo a b 2000"
