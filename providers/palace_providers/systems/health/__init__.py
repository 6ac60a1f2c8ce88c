"""Health: a weekly check, its repairs, and the "health" tool set."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from palace_core import InvalidInputError, NotAllowedError, Palace, UnavailableError
from palace_core.plugin import Symptom, System, ToolRegistrar, Work, hookimpl
from palace_providers.systems.health.survey import Survey, is_saved_note
from palace_providers.systems.mirror import git
from palace_providers.systems.mirror.repository import Repository

_NAMED = 10


@dataclass(frozen=True)
class Usage:
    """Counts of notes. One that was recalled ten times counts once."""

    saved: int
    recalled: int
    """Those that were used, or judged useful or wrong."""
    useful: int
    wrong: int
    by_kind: dict[str, dict[str, int]]
    """How many of each kind were "saved" and "recalled"."""
    never_recalled: list[str]
    """The ids of the oldest."""


def check_health(palace: Palace) -> list[Symptom]:
    """List what is broken or untidy in memory, each with its remedy. An empty list is healthy."""
    try:
        found = palace.repairs.symptoms()
    except NotAllowedError:  # a view of part of the store
        return list(Survey(palace).symptoms())
    if any(symptom.name == "damage" for symptom in found):
        return found
    survey = Survey(palace)
    return [*found, *_mirror_symptoms(palace), *survey.orphans(), *survey.symptoms()]


def repair(palace: Palace) -> Path | None:
    """Back up the store, fix every repairable symptom, and compact. Returns the backup."""
    backup = palace.repairs.apply()
    if any(symptom.is_repairable for symptom in _mirror_symptoms(palace)):
        Repository(palace).commit(thorough=True)
    return backup


def usage_report(
    palace: Palace, days: Annotated[int, "Count the notes saved in this many days"] = 90
) -> Usage:
    """Show whether the notes that were saved have later been recalled."""
    if not isinstance(days, int) or days < 1:
        raise InvalidInputError(f"days must be a whole number, 1 or more, not {days!r:.40}.")
    now, never = palace.now(), []
    saved, recalled, uses = Counter[str](), Counter[str](), Counter[str]()
    for memory in filter(is_saved_note, palace.stream(order="written")):
        if (now - memory.recorded_at).days < days:
            types = {event.type for event in palace.events(memory.id)} & {"used", "useful", "wrong"}
            uses.update(types)
            saved[memory.kind] += 1
            recalled[memory.kind] += bool(types)
            if not types:
                never.append(memory.id)
    return Usage(
        saved=saved.total(),
        recalled=recalled.total(),
        useful=uses["useful"],
        wrong=uses["wrong"],
        by_kind={kind: {"saved": n, "recalled": recalled[kind]} for kind, n in saved.most_common()},
        never_recalled=never[:_NAMED],
    )


def _mirror_symptoms(palace: Palace) -> Iterator[Symptom]:
    schedule = next((s for s in palace.systems.all() if s.name == "mirror" and s.enabled), None)
    mirror = Repository(palace)
    if schedule is None or not mirror.is_wanted:
        return
    if not git.is_installed():
        yield Symptom("mirror", git.NOT_INSTALLED, "Install git, or switch the mirror system off.")
    elif not mirror.is_built:
        if schedule.last_run:
            yield Symptom.repairable("mirror", "The mirror awaits its next run.", "builds it now")
    else:
        try:
            if not mirror.is_sound():
                message, cure = "The mirror's repository is damaged.", "builds it without its past"
                yield Symptom.repairable("mirror", message, cure, is_problem=True)
            elif any(mirror.differences()) or mirror.has_uncommitted_changes():
                message = "The mirror is behind the store, or was edited."
                yield Symptom.repairable("mirror", message, "brings it in sync")
        except (UnavailableError, OSError) as error:
            yield Symptom("mirror", str(error), "Check git, and the folder's permissions.")


class Health(System):
    """Checks the store, and reports what needs attention. It changes nothing."""

    name = "health"
    every = timedelta(weeks=1)
    order = 90
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        lines = [f"{symptom.message} {symptom.remedy}" for symptom in check_health(palace)]
        for line in lines or ["Nothing needs attention."]:
            work.report(line)


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(Health())


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (check_health, usage_report):
        register(reader, toolset="health", effect="reads")
