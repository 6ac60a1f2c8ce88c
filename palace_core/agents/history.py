"""A session's chat history and its end. Both rest on the session's turns, not on a copy."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from palace_core.agents.capture import Message
from palace_core.errors import StoreError
from palace_core.model import CURRENT
from palace_core.state import State
from palace_core.view import View
from palace_core.write import duplicates, spool
from palace_core.write.draft import Draft


def read(view: View, session: str, key: str) -> list[Message]:
    """The turns that `restart` kept, and all since, but for those forgotten or in quarantine."""
    store = view.store
    with suppress(StoreError), spool.lock_timeout(view.backend):
        spool.drain(view.backend)
    kept, last = State(store, "history").get(key, [[], 0])
    query = view.query(scope=view.scope, session=session, kinds=["turn"], states=CURRENT)
    turns = store.memories(replace(query, order="written"))
    earlier = {turn.serial: turn for turn in turns}
    since = [turn for turn in turns if turn.serial > last]
    since.sort(key=lambda turn: turn.position or 0)  # a correction stands in its turn's place
    return [
        Message("assistant", turn.text, turn.at)
        if turn.speaker == "assistant"
        else Message("user", turn.text, turn.at, turn.speaker)
        for turn in (*(earlier[serial] for serial in kept if serial in earlier), *since)
    ]


def restart(view: View, session: str, key: str, keeping: Iterable[Draft]) -> None:
    """It keeps serials and no words, so erasing a turn has nothing more to reach."""
    store = view.store
    with spool.lock_timeout(view.backend):
        spool.drain(view.backend)  # or turns from before would land after
    kept = [turn.serial for draft in keeping if (turn := duplicates.find(view, draft))]
    if last := store.first(view.query(scope=view.scope, session=session, order="position")):
        State(store, "history")[key] = [kept, last.serial]


def note_end(view: View, session: str) -> None:
    """Give the last turn an "ended" event, once. A store that is locked goes without."""
    store = view.store
    turns = view.query(
        scope=view.scope, session=session, kinds=["turn"], states=["active"], order="newest"
    )
    with suppress(StoreError), spool.lock_timeout(view.backend):
        last = store.first(turns)
        if last and all(event.type != "ended" for event in store.events_of(last.serial)):
            with view.transaction():
                view.change("ended", last)
