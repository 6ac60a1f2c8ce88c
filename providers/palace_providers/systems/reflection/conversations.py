"""Reads conversations for what they decided, and reports how each ended, citing its turns."""

from collections.abc import Iterable
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import OutOfTime, System, Work, is_small_talk, shorten
from palace_providers.systems.reflection import cues, extracts

_READ_TURNS = 200
_CLOSING_TURNS = 6
_REPORTED = 6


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
        turns = list(filter(extracts.is_turn, work.stored))
        found = {turn: extracts.by_rules(turn) for turn in turns}
        with work.commit():
            for turn, its in found.items():
                if palace.get(turn.id):  # it may have been forgotten meanwhile
                    for memory in extracts.keep(palace, turn, its):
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
        sessions = {(m.scope, m.session) for m in memories if m.session and extracts.is_turn(m)}
        for scope, session in sorted(sessions):
            if conclude(palace, scope, session, self._quiet):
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
                if conclude(palace, scope, session, quiet=None):
                    work.report("Recorded the outcomes of conversations that ended.")


def conclude(palace: Palace, scope: str, session: str, quiet: timedelta | None) -> bool:
    """Update its outcome if it has been `quiet` that long, or with None at once. True if it did."""
    known = palace.latest("outcome", session, scope=scope)
    if known and (known.actor != "system" or known.standing != "advisory"):
        return False
    newest = palace.list(scope=scope, exact_scope=True, session=session, limit=_READ_TURNS)
    turns = sorted(filter(extracts.is_turn, newest), key=lambda m: (m.at, m.position or 0))
    if not turns or (quiet and palace.now() - turns[-1].at < quiet):
        return False
    outcome, cited = _report(turns)
    if outcome is None:
        return False
    lines = (f"{label}: {' '.join(text.split())} [{turn.id[:8]}]" for label, text, turn in cited)
    receipt = palace.remember(
        "\n".join([f"Outcome: {outcome}", *lines]),
        kind="outcome",
        key=session,
        keep_revisions=1,
        scope=scope,
        at=turns[-1].at,
        data={"outcome": outcome, "session": session},
        derived_from=[turn.id for _, _, turn in cited],
        searchable=False,
    )
    same = receipt.memory
    if same and same.state == "forgotten" and palace.events(same.id)[-1].actor == "system":
        palace.restore(same.id)
    return receipt.outcome == "stored"


def _report(turns: list[Memory]) -> tuple[str | None, list[tuple[str, str, Memory]]]:
    """Most conversations never say how they went, and those have no outcome."""
    opening = next((turn for turn in turns if not is_small_talk(turn.text)), None)
    if opening is None:
        return None, []
    found = [(each, turn) for turn in turns for each in extracts.by_rules(turn)]
    cited = [("Began", shorten(opening.text, 40), opening)]
    cited += [(each.kind.capitalize(), each.text, turn) for each, turn in found[-_REPORTED:]]
    for turn in reversed(turns[-_CLOSING_TURNS:]):
        if outcome := cues.ending(turn.text):
            if turn not in (each for _, _, each in cited):
                cited.append(("Ended", shorten(turn.text, 40), turn))
            return outcome, cited
    return None, []
