"""The relations that the graph reads from statements."""

from datetime import UTC, datetime

import pytest

from palace_core import Memory
from palace_web.relations import said_in

CASES = {
    "My sister Anna lives in Leeds.": "You sister Anna; Anna lives in Leeds",
    "Tom is my manager.": "You manager Tom",
    "Our dog is called Biscuit": "You dog Biscuit",
    "I've just moved to New York and work at Acme.": "You lives in New York; You works at Acme",
    "Yesterday I joined Initech": "You works at Initech",
    "Priya, who works as a nurse at Mercy Hospital, called": "Priya works at Mercy Hospital",
    "Till uses SQLite and depends on Node.js.": "Till uses SQLite; Till depends on Node.js",
    "My friend Éva is married to Zoltán": "You friend Éva; Éva is married to Zoltán",
    "I don't live in Leeds": "",
    "I used to work at Acme": "",
    "Anna no longer works at Acme": "",
    "If I moved to Paris I would walk more": "",
    "Does Anna live in Leeds?": "",
    "Everyone uses Slack": "",
    "She lives in Rome": "",
    "Anna's brother lives in Rome": "",
    "Tom is my manager's friend": "",
    "I live in Leeds but my brother swims and works at Acme": "You lives in Leeds",
}


@pytest.mark.parametrize("text", CASES)
def test_only_what_is_said_outright_is_drawn(text):
    now = datetime.now(UTC)
    found = said_in(Memory(id="a", text=text, kind="statement", at=now, recorded_at=now))
    assert "; ".join(f"{r.subject} {r.relation} {r.object}" for r in found) == CASES[text]


def test_each_user_has_their_own_and_forgetting_takes_one_away(api, palace):
    for scope, town in (("", "Leeds"), ("users/ada", "Rome")):
        last = palace.remember(f"I live in {town}", kind="statement", scope=scope).memory

    def drawn(**who):
        return [(link["subject"], link["object"]) for link in api("graph", **who)["links"]]

    assert (drawn(), drawn(who="users/ada")) == ([("You", "Leeds")], [("ada", "Rome")])
    palace.forget(last.id)
    assert drawn(who="users/ada") == []
