"""What a language provides: rules that turn phrases into intervals."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from palace_providers.queries.dates.intervals import Interval


@dataclass(frozen=True)
class Rule:
    """A pattern over folded text, and how to read its matches.

    `is_date` sees the match and the query in its original case. It tells a date from a
    look-alike, and is not asked about the ends of a range, which vouch for each other.
    """

    source: str
    read: Callable[[re.Match[str], datetime], Interval]
    is_date: Callable[[re.Match[str], str], bool] = lambda match, query: True

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.source.replace(" ", r"\s++"), re.ASCII)


_FOLDS = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ０１２３４５６７８９’–\u00a0\u202f\u3000",
    "abcdefghijklmnopqrstuvwxyz0123456789'-   ",
)


def fold(text: str) -> str:
    """Lower case and plain digits. Unlike `str.lower`, this never moves a character."""
    return text.lower() if text.isascii() else text.translate(_FOLDS)
