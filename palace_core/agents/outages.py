"""Turns that are said while the store cannot even be read, as when its server is down.

Only the store knows their project, whether capture was paused, and which of them are new. So they
pass the guards, wait in the spool with who said them, and are sorted out when it is back.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from palace_core.agents import capture, pausing, repeats
from palace_core.agents.callers import Caller, views_of
from palace_core.view import View
from palace_core.write import commit, spool
from palace_core.write.draft import Draft

if TYPE_CHECKING:
    from palace_core.backend import Backend


def put_off(
    base: View, caller: Caller, messages: Iterable[capture.Message], just_said: bool | None
) -> None:
    view = views_of(base, replace(caller, folder=None)).automatic
    turns = capture.turns(view, caller.session, messages)
    if drafts := [turn for turn in turns if isinstance(turn, Draft)]:
        folder = str(Path(caller.folder).expanduser().resolve()) if caller.folder else None
        circumstances = {
            "scope": base.scope,
            "caller": asdict(replace(caller, folder=folder)),
            "just_said": just_said,
            "heard_at": base.now().isoformat(),
        }
        spool.keep_unsorted(base.backend, drafts, circumstances)


def sorted_out(
    backend: Backend, items: list[dict[str, Any]], circumstances: Mapping[str, Any]
) -> list[dict[str, Any]] | dict[str, str]:
    """What would have been spooled had the store been only locked: turns, or a pause's marks."""
    caller = Caller(**circumstances["caller"])
    view = views_of(View(backend, scope=circumstances["scope"]), caller).automatic
    turns = (commit.prepare_item(view, item | {"scope": None}) for item in items)
    drafts = [turn for turn in turns if isinstance(turn, Draft)]
    heard_at = datetime.fromisoformat(circumstances["heard_at"])
    drafts = repeats.numbered(view, drafts, circumstances["just_said"])
    drafts = [replace(draft, at=draft.at or heard_at) for draft in drafts]
    was_paused = pausing.pauses(view, caller.folder)
    if was_paused(heard_at):
        return capture.passed_over(view, drafts)
    return spool.as_items(
        backend, capture.unstored(view, [d for d in drafts if not was_paused(d.at)])
    )
