"""The arguments that tools of several sets take, and their checks for callers in Python."""

from typing import Annotated, get_args

from palace_core import InvalidInputError
from palace_core.plugin import unknown_name

Id = Annotated[str, "A memory's id, as shown"]
Kind = Annotated[str | None, "Such as decision, turn, command, error or commit"]
Date = Annotated[str | None, "ISO date"]


def check_choice(label: str, value: object, literal: object) -> None:
    if value not in get_args(literal):
        raise unknown_name(label, str(value), get_args(literal))


def checked_limit(limit: int) -> int:
    if limit < 0:
        raise InvalidInputError(f"The limit is {limit}. Give 0 or more.")
    return limit


def given(**fields: object) -> dict[str, object]:
    """The arguments that were not left out."""
    return {name: value for name, value in fields.items() if value is not None}
