"""How a conversation ended, with a short report whose every line cites a turn."""

from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import is_small_talk, shorten
from palace_providers.systems.reflection import extraction, rules

_READ_TURNS = 200
_CLOSING_TURNS = 6
_REPORTED = 6


def conclude(palace: Palace, scope: str, session: str, quiet: timedelta | None) -> bool:
    """Update its outcome if it has been `quiet` that long, or with None at once. True if it did."""
    known = palace.latest("outcome", session, scope=scope)
    if known and (known.actor != "system" or known.standing != "advisory"):
        return False
    newest = palace.list(scope=scope, exact_scope=True, session=session, limit=_READ_TURNS)
    turns = sorted(filter(extraction.is_turn, newest), key=lambda m: (m.at, m.position or 0))
    is_stale = known is not None and not all(map(palace.get, known.derived_from))
    if not is_stale and (not turns or (quiet and palace.now() - turns[-1].at < quiet)):
        return False
    outcome, cited = _report(turns)
    if outcome is None:
        return bool(known and is_stale and palace.forget(known.id))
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
    found = [(each, turn) for turn in turns for each in extraction.by_rules(turn)]
    cited = [("Began", shorten(opening.text, 40), opening)]
    cited += [(each.kind.capitalize(), each.text, turn) for each, turn in found[-_REPORTED:]]
    for turn in reversed(turns[-_CLOSING_TURNS:]):
        if outcome := rules.ending(turn.text):
            if turn not in (each for _, _, each in cited):
                cited.append(("Ended", shorten(turn.text, 40), turn))
            return outcome, cited
    return None, []
