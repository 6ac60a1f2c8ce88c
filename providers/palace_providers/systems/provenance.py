"""Where a memory came from, and what has happened to it, as systems ask before quoting it."""

from datetime import datetime

from palace_core import Event, Memory, Palace

MACHINES = ("assistant", "agent", "ai", "bot", "model", "system", "tool", "claude", "chatgpt")
"""The speakers that are no person."""


def age(memory: Memory) -> tuple[datetime, int]:
    """For sorting, oldest first. Turns that are captured together share one time."""
    return memory.at, memory.serial


def is_current(memory: Memory | None) -> bool:
    return memory is not None and memory.state in ("active", "archived")


def last_change_of_state(palace: Palace, memory: Memory) -> Event:
    return [event for event in palace.events(memory.id) if "state" in event.changes][-1]
