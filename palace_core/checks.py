"""Checks on arguments. Each returns the value as Palace keeps it, or says what is wrong."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, tzinfo
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar

from palace_core import limits
from palace_core.errors import InvalidInputError, NotFoundError

Choice = TypeVar("Choice", bound=str)
When = datetime | date | str
"""A moment. A date is its midnight, a string is ISO 8601, and no zone means the user's."""

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
"""NUL and lone surrogates, which databases and UTF-8 cannot carry."""


def text(label: str, value: object, limit: int) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"The {label} must be a string, not {type(value).__name__}.")
    if len(value) > limit:
        raise InvalidInputError(
            f"The {label} has {len(value):,} characters, and the limit is {limit:,}. "
            "Shorten it, or give it in parts."
        )
    if not value or value.isspace():
        raise InvalidInputError(f"The {label} is empty. Give some text.")
    return value


def repaired(value: str) -> str:
    """Prose is worth more than one bad character, so that is replaced rather than refused."""
    if not UNSTORABLE.search(value):
        return value
    rejoined = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return rejoined.replace("\0", "\ufffd")


def name(label: str, value: object) -> str:
    checked = text(label, value, limits.NAME_CHARACTERS)
    if UNSTORABLE.search(checked):
        raise InvalidInputError(f"The {label} holds a NUL or a lone surrogate. Remove it.")
    return checked


def optional_name(label: str, value: object) -> str | None:
    return None if value is None else name(label, value)


def names(label: str, values: object) -> tuple[str, ...]:
    """One name or several."""
    if values is None:
        return ()
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return (name(label, values),)
    checked = tuple(name(label, value) for value in islice(values, limits.LIST_ITEMS + 1))
    if len(checked) > limits.LIST_ITEMS:
        raise InvalidInputError(f"Give at most {limits.LIST_ITEMS:,} values for {label}.")
    return checked


def choice(label: str, value: object, options: Collection[Choice]) -> Choice:
    for option in options:
        if option == value:
            return option
    raise InvalidInputError(f"{_shown(value)} is not a {label}. Use one of: {', '.join(options)}.")


def choices(label: str, values: object, options: Collection[Choice]) -> tuple[Choice, ...]:
    return tuple(choice(label, value, options) for value in names(label, values))


def known_names(label: str, given: Iterable[object], known: Collection[str]) -> None:
    """Refuse a misspelt name, which would otherwise be ignored in silence."""
    for each in given:
        if each not in known:
            nearest = get_close_matches(str(each), known, n=1)
            advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Use: {', '.join(known)}."
            raise InvalidInputError(f"There is no {label} {each!r:.80}. {advice}")


def flag(label: str, value: object) -> bool:
    """A string such as "false" would otherwise count as true."""
    if value not in (True, False):
        raise InvalidInputError(f"{label} must be True or False, not {_shown(value)}.")
    return bool(value)


def unknown_name(label: str, given: str, known: Iterable[str]) -> NotFoundError:
    """The error for a name that is not there, with the nearest that are."""
    by_folded = {each.casefold(): each for each in known}
    nearest = [
        by_folded[each] for each in get_close_matches(given[:200].casefold(), by_folded, 3, 0)
    ]
    advice = f"The nearest: {', '.join(map(repr, nearest))}." if nearest else "There are none yet."
    return NotFoundError(f"There is no {label} {given!r:.80}. {advice}")


def count(label: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InvalidInputError(
            f"{label} must be a whole number of {least} or more, not {_shown(value)}."
        )
    return min(value, 2**40)  # as good as no limit, and every database can take it


def number(label: str, value: object, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most:
        raise InvalidInputError(
            f"{label} must be a number from {least:g} to {most:g}, not {_shown(value)}."
        )
    return float(value)


def moment(label: str, value: object, zone: tzinfo) -> datetime:
    """A `When` as a time in UTC."""
    parsed = value
    with suppress(ValueError):
        parsed = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    if not isinstance(parsed, date):
        raise InvalidInputError(
            f"{label} is not a date: {_shown(value)}. Write it like 2025-03-14 or 2025-03-14T09:30."
        )
    if not 1 < parsed.year < 9999:  # these two overflow when they are shown in another zone
        raise InvalidInputError(f"{label} is not a date of the years 2 to 9998: {_shown(value)}.")
    if not isinstance(parsed, datetime):
        parsed = datetime.combine(parsed, time.min)
    aware = parsed if parsed.utcoffset() is not None else parsed.replace(tzinfo=zone)
    return aware.astimezone(UTC)


def json_object(label: str, value: object) -> dict[str, Any]:
    """A private copy of `value`, which must come back from JSON as it went in."""
    if not isinstance(value, Mapping):
        raise InvalidInputError(f"{label} must be a dict, not {type(value).__name__}.")
    room = limits.DATA_CHARACTERS

    def spend(characters: int) -> None:
        nonlocal room
        room -= characters
        if room < 0:
            raise InvalidInputError(
                f"{label} is over {limits.DATA_CHARACTERS:,} characters as JSON. Store it in parts."
            )

    # A low estimate first, so that a huge value is refused before it has all been copied.
    copy: dict[str, Any] = _json_value(label, value, 1, spend)
    room = limits.DATA_CHARACTERS
    spend(len(json.dumps(copy, ensure_ascii=False)))
    return copy


def _json_value(label: str, value: object, depth: int, spend: Callable[[int], None]) -> Any:
    spend(3 + len(value) if isinstance(value, str) else 3)
    if isinstance(value, Mapping | list | tuple):
        if depth > limits.NESTING:
            raise InvalidInputError(
                f"{label} is nested over {limits.NESTING} levels deep. Flatten it."
            )
        if not isinstance(value, Mapping):
            return [_json_value(label, item, depth + 1, spend) for item in value]
        if not all(isinstance(key, str) for key in value):
            raise InvalidInputError(f"Every key in {label} must be a string.")
        return {key: _json_value(label, item, depth + 1, spend) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInputError(f"{label} holds {value}, which JSON cannot. Use None or a string.")
    if isinstance(value, int) and value.bit_length() > 10_000:
        raise InvalidInputError(f"{label} holds a number too long for JSON. Use a string.")
    if value is None or isinstance(value, str | int | float):
        return value
    raise InvalidInputError(
        f"{label} holds a {type(value).__name__}, which JSON cannot. Convert it to a string."
    )


def _shown(value: object) -> str:
    try:
        return f"{value!r:.80}"
    except ValueError:  # Python refuses to print an integer of thousands of digits
        return "a value that long"
