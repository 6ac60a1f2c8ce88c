"""Turns that are said while the PostgreSQL server is down are stored when it is back."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from palace_core import Caller, Message, StoreError, hookimpl
from palace_core.write import spool

pytestmark = pytest.mark.postgres


@pytest.fixture
def palace(open_palace, database_url, clock):
    return open_palace(database_url=database_url, clock=clock)


@pytest.fixture
def outage(postgres_server, clock):
    @contextmanager
    def outage():
        postgres_server.stop()
        try:
            yield
        finally:
            clock.advance(seconds=1)
            postgres_server.start()

    return outage


def say(palace, text, *, just_said=False, **caller):
    """A new conversation each time, as the bridge makes."""
    conversation = palace.conversation(Caller(session="s", **caller))
    conversation.capture([Message("user", text)], just_said=just_said)
    return conversation


def turns(palace):
    return [(m.scope, m.text) for m in palace.list(kind="turn", order="written")]


def test_turns_reach_their_scopes_once_and_in_order(palace, outage, tmp_path, home):
    (shop := tmp_path / "shop").mkdir()
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    say(palace, "Yes.", folder=shop, just_said=True)
    with outage():
        assert "server is running" in say(palace, "Yes.", folder=shop).failed["capture"]
        say(palace, "Yes.", folder=shop, just_said=True)
        say(palace, f"It is {secret}", user="ada")
        for _ in range(2):
            say(palace.within("acme"), "We do not ship on Fridays.")
        assert [secret.encode() in path.read_bytes() for path in home.glob("spool/*")] == [
            False
        ] * 5
    say(palace, "Yes.", folder=shop, just_said=True)
    assert turns(palace) == [
        *[("projects/shop", "Yes.")] * 2,
        ("users/ada", "It is [REDACTED:github_token]"),
        ("acme", "We do not ship on Fridays."),
        ("projects/shop", "Yes."),
    ]
    assert (list(home.glob("spool/*")), palace.status().failures) == ([], [])


def test_a_pause_holds_though_it_could_not_be_read(palace, outage, home):
    palace.pause()
    with outage():
        say(palace, "I am interviewing at Zorg")
    palace.resume()
    say(palace, "I am interviewing at Zorg")
    assert palace.catch_up()
    assert (turns(palace), list(home.glob("spool/*"))) == ([], [])


def test_repeats_are_numbered_once_whoever_drains_them(palace, open_palace, database_url, outage):
    with outage():
        for _ in range(4):
            say(palace, "Yes.", just_said=True)
    first = spool.waiting(engine := palace.view.backend)[0]
    content = first.read_bytes()
    spool.sort_out(engine)
    first.write_bytes(content)  # as if it had been killed before it removed this
    others = [open_palace(database_url=database_url) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(lambda other: other.catch_up(), others))
    assert turns(palace) == [("", "Yes.")] * 4


def test_a_guard_that_cannot_read_the_store_drops_no_turn(open_palace, database_url, outage):
    class Reader:
        is_cut_off = False

        @hookimpl
        def check_write(self, draft):
            if self.is_cut_off:
                raise StoreError("The connection was lost.")

    palace = open_palace(database_url=database_url, plugins=[guard := Reader()])
    with outage():
        say(palace, "Hello")
    guard.is_cut_off = True
    palace.catch_up()
    guard.is_cut_off = False
    palace.catch_up()
    assert turns(palace) == [("", "Hello")]
