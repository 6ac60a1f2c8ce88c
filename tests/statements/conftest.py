import pytest

from palace_core import Caller, Message


class Life:
    """One person's conversations, a day apart, with no upkeep between them."""

    def __init__(self, palace, clock):
        self.palace, self.clock, self._sessions = palace, clock, 0

    def talk(self, **caller):
        self._sessions += 1
        return self.palace.conversation(Caller(session=f"s{self._sessions}", **caller))

    def says(self, *texts, **caller):
        """The texts are the user's and the assistant's in turn."""
        self.clock.advance(days=1)
        conversation = self.talk(**caller)
        roles = ("user", "assistant")
        conversation.capture([Message(roles[n % 2], text) for n, text in enumerate(texts)])
        assert conversation.failed == {}
        return conversation

    def context(self, prompt, **caller):
        return self.talk(**caller).context(prompt)

    def statements(self, **filters):
        self.palace.catch_up()
        found = self.palace.list(kind="statement", order="written", **filters)
        return [each.text for each in found]


@pytest.fixture
def live(open_palace, clock, real_model):
    lives = []

    def live(**options):
        lives.append(Life(open_palace(clock=clock, **real_model | options), clock))
        return lives[-1]

    yield live
    for each in lives:
        assert [f for f in each.palace.status().failures if f.name != "chat"] == []


@pytest.fixture
def life(live):
    return live()
