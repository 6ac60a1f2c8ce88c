"""The hourly pass over new turns, and the prompt one over a conversation that has ended."""

from collections.abc import Iterable
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import OutOfTime, System, Work
from palace_providers.systems.reflection import extraction, outcomes


class Reflection(System):
    """Picks decisions, failures and the like out of conversations, and records outcomes."""

    name = "reflection"
    every = timedelta(hours=1)
    order = 20
    batch_size = 50

    def __init__(self, quiet: timedelta) -> None:
        self._quiet = quiet

    def run(self, palace: Palace, work: Work) -> None:
        if work.deadline.passed:
            raise OutOfTime
        turns = list(filter(extraction.is_turn, work.stored))
        found = {turn: extraction.by_rules(turn) for turn in turns}
        with work.commit():
            for turn, extracts in found.items():
                if palace.get(turn.id):  # it may have been forgotten meanwhile
                    for memory in extraction.keep(palace, turn, extracts):
                        work.report(f"Extracted {memory.kind} {memory.id[:8]}.")
            self._conclude(palace, work, work.memories)

    def finish(self, palace: Palace, work: Work) -> None:
        """Conversations that were still going on at the last run may be quiet by now."""
        last_run = next(each.last_run for each in palace.systems.all() if each.name == self.name)
        now = palace.now()
        since = min(last_run or now, now) - self._quiet
        recent = palace.list(kind=("turn", "note"), since=since)
        with work.commit():
            self._conclude(palace, work, recent)

    def _conclude(self, palace: Palace, work: Work, memories: Iterable[Memory]) -> None:
        sessions = {(m.scope, m.session) for m in memories if m.session and extraction.is_turn(m)}
        for scope, session in sorted(sessions):
            if outcomes.conclude(palace, scope, session, self._quiet):
                work.report("Recorded the outcomes of quiet conversations.")


class Outcomes(System):
    """Records the outcome of a conversation as soon as its host ends it."""

    name = "outcomes"
    order = 20
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        last_turns = {event.subject for event in work.events if event.type == "ended"}
        ended = {(m.scope, m.session) for m in work.memories if m.id in last_turns and m.session}
        with work.commit():
            for scope, session in sorted(ended):
                if outcomes.conclude(palace, scope, session, quiet=None):
                    work.report("Recorded the outcomes of conversations that ended.")
