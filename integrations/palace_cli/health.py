"""The store's health, as `palace doctor` shows and repairs it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from palace_cli.errors import fail
from palace_cli.memories import short_id
from palace_cli.opening import opened
from palace_cli.output import can_ask, confirm, note

if TYPE_CHECKING:
    from palace_hosts.doctor import Check


def add_symptoms(store: Check, home: Path) -> None:
    from palace_core import PalaceError
    from palace_providers.systems.health import check_health

    try:
        if not home.exists():
            return
        with opened() as palace:
            symptoms = check_health(palace)
    except PalaceError as error:
        if not store.problems:  # or else it has been told
            store.problems.append(str(error))
        return
    for symptom in symptoms:
        ids = f" See {', '.join(short_id(id).text for id in symptom.ids)}." if symptom.ids else ""
        lines = store.problems if symptom.is_problem else store.notes
        lines.append(f"{symptom.message}{ids} {symptom.remedy}")


def fix_store(home: Path, yes: bool) -> None:
    """It speaks on stderr, leaving stdout to the check that follows."""
    from palace_providers.systems.health import check_health, repair

    if not home.exists():
        return
    with opened() as palace:
        for symptom in check_health(palace):
            if symptom.name == "damage":
                fail(f"{symptom.message} {symptom.remedy}")
            if symptom.is_repairable:
                note(f"{symptom.message} {symptom.remedy}")
        note(f"The store will be backed up in {home / 'backups'}, repaired and compacted.")
        if not yes and not (can_ask() and confirm("Go ahead?")):
            fail("Nothing was changed. To go ahead without being asked, add --yes.")
        backup = repair(palace)
        note(f"The backup is {backup}." if backup else "This kind of store cannot be backed up.")
