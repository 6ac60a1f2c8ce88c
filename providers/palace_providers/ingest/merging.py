"""Merges a correction of a passage with a later edit of its file, sentence by sentence."""

import re
from difflib import SequenceMatcher

from palace_core.text import unadorned


def merge(original: str, corrected: str, edited: str) -> str | None:
    """`edited` with the correction's changes too. None if it has changed the same sentences."""
    base, ours, theirs = (
        re.findall(r"(?s).+?(?:[.!?]\s+|[。！？\n]\s*|\Z)", each)
        for each in (original, corrected, edited)
    )

    def compared(other: list[str]) -> SequenceMatcher[str]:
        return SequenceMatcher(None, [*map(unadorned, base)], [*map(unadorned, other)], False)

    places = {
        a + n: b + n for a, b, size in compared(theirs).get_matching_blocks() for n in range(size)
    }
    is_applied = False
    for change, start, end, first, last in reversed(compared(ours).get_opcodes()):
        if change == "insert" and start:  # it stays with the sentence before it
            start, first = start - 1, first - 1
        elif change == "insert":
            end, last = end + 1, last + 1
        if change == "equal" or not all(n in places for n in range(start, end)):
            continue
        ending = theirs[places[end - 1]].removeprefix(theirs[places[end - 1]].rstrip())
        for n in range(start, end):
            theirs[places[n]] = ""
        if replacement := "".join(ours[first:last]).rstrip():
            theirs[places[start]] = replacement + ending
        is_applied = True
    return "".join(theirs).strip() if is_applied else None
