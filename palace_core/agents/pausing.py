"""Turning capture off: everywhere, or in one folder and those under it."""

import json
import math
import os
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from palace_core.errors import NotAllowedError
from palace_core.git import repository_of
from palace_core.scopes import EVERYWHERE
from palace_core.store import Store
from palace_core.view import View

Folder = str | os.PathLike[str] | None

_MARK = "paused"
_SPANS = "pauses"
"""Each pause's place, start and end, for a transcript that is first read after it."""
_EVERYWHERE = ""
_DRIFT, _UNMEASURED = 30, 3600
"""Seconds."""


def paused_places(store: Store) -> list[str]:
    """Folders, and "" for everywhere."""
    return list(json.loads(store.mark(_MARK) or "[]"))


def set_paused(view: View, folder: Folder, paused: bool) -> None:
    view.require_trust("pause or resume capture")
    if view.scope and folder is None:
        view.user.paused = paused
        return
    if view.areas != EVERYWHERE:
        raise NotAllowedError("Capture is paused for the whole store, which this view cannot do.")
    place = _EVERYWHERE if folder is None else str(_resolved(folder))
    store = view.store
    with store.transaction():
        places = set(paused_places(store)) - {place} | ({place} if paused else set())
        now, spans = view.now().timestamp(), json.loads(store.mark(_SPANS) or "[]")
        current = next((span for span in spans if span[0] == place and span[2] is None), None)
        if paused and not current:
            spans.append([place, now, None, time.monotonic()])
        elif current and not paused:
            spans.remove(current)
            spans += ([place, *span] for span in _spans_of(current, now))
        store.put_marks({_MARK: json.dumps(sorted(places)), _SPANS: json.dumps(spans)})


def is_paused(store: Store, folder: Folder) -> bool:
    return _covers(paused_places(store), folder)


def pauses(view: View, folder: Folder) -> Callable[[datetime | None], bool]:
    """Tells whether a moment fell in a pause, be that over or not."""
    now = view.now().timestamp()
    spans: list[Sequence[float]] = [*view.user.pauses()]
    for pause in json.loads(view.store.mark(_SPANS) or "[]"):
        if not _covers(pause[:1], folder):
            continue
        if pause[2] is None:
            spans.append((_spans_of(pause, now)[0][0], math.inf))
        else:  # a time that has yet to come was stamped before the clock went back
            spans.append((pause[1], math.inf if now < pause[1] else pause[2]))
    return lambda at: at is not None and any(start <= at.timestamp() < end for start, end in spans)


def _spans_of(pause: Sequence[Any], now: float) -> list[tuple[float, float]]:
    """What the clock has shown since it began: two stretches, if the clock went back meanwhile."""
    _, start, _, *ticks = pause
    lasted = max(time.monotonic() - ticks[0], 0) if ticks else 0  # 0 after a restart
    if now - start > lasted - _DRIFT:
        return [(min(start, now), now)]
    # What was not measured, as the machine slept or restarted, may have been any time.
    before = max(lasted, _UNMEASURED) if now < start else lasted
    return [(now - before, now), (start, start + max(lasted, _DRIFT))]


def _covers(places: list[str], folder: Folder) -> bool:
    if _EVERYWHERE in places or not places or folder is None:
        return _EVERYWHERE in places
    # A worktree is excluded with its main checkout.
    here = (_resolved(folder), repository_of(_resolved(folder)))
    return any(path and path.is_relative_to(place) for path in here for place in places)


def _resolved(folder: str | os.PathLike[str]) -> Path:
    return Path(folder).expanduser().resolve()
