"""What the chat sources share: choosing the messages that were said, and counting the rest."""

from collections import Counter
from collections.abc import Mapping

from palace_core.plugin import LoggedMessage, Visit
from palace_providers.agent_logs.transcript import Turn


def ancestry(parents: Mapping[str, str], leaf: str) -> list[str]:
    """The branch from the root to `leaf`. It ends at a parent that is missing, or was met."""
    line: dict[str, None] = {}
    while leaf in parents and leaf not in line:
        line[leaf] = None
        leaf = parents[leaf]
    return list(reversed(line))


def is_left_out(visit: Visit, reasons: Mapping[str, object]) -> bool:
    """Whether any reason holds for a message. The first that does is counted."""
    reason = next((reason for reason, holds in reasons.items() if holds), None)
    visit.left_out.update([reason] if reason else [])
    return bool(reason)


def count_skipped(visit: Visit, skipped: Counter[str]) -> None:
    visit.damaged += skipped.pop("bad line", 0)
    visit.left_out += skipped


def message_of(turn: Turn) -> LoggedMessage:
    return LoggedMessage(turn.role, turn.text, turn.at, parts=turn.parts, action=turn.action)
