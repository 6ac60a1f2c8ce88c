"""LangGraph's filters and namespace conditions.

Its filters are looser than Palace's `data=`: true equals 1, and "5" is greater than 3.
"""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from langgraph.store.base import MatchCondition

from palace_core import InvalidInputError
from palace_providers.json_fields import lookup

Test = Callable[[Any], bool]


def to_test(filter: Mapping[str, Any]) -> Test:
    """Whether a value passes. A bad filter is refused even if there is nothing to try it on."""
    tests = {name: _test_for(wanted) for name, wanted in filter.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(_field(value, name)) for name, test in tests.items())
    )


def narrowing(filter: Mapping[str, Any]) -> dict[str, str]:
    """The part of a filter that means the same to `data=`, so that fewer items are read."""
    return {
        name: wanted
        for name, wanted in filter.items()
        if isinstance(wanted, str) and "." not in name and not name.startswith("$")
    }


def meets(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInputError(
            f"There is no match type {condition.match_type!r}. Use prefix or suffix."
        )
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(namespace[::step], condition.path[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(
        wanted in ("*", label) for label, wanted in pairs
    )


def _field(value: Any, name: str) -> Any:
    return value[name] if name in value else lookup(value, *name.split("."))


def _test_for(wanted: Any) -> Test:
    if not isinstance(wanted, Mapping):
        return partial(operator.eq, list(wanted) if isinstance(wanted, tuple) else wanted)
    if not any(name.startswith("$") for name in wanted):
        return to_test(wanted)
    if unknown := sorted(wanted.keys() - _OPERATORS):
        raise InvalidInputError(
            f"There is no operator {unknown[0]!r}. Use one of: {', '.join(_OPERATORS)}."
        )
    return lambda found: all(_OPERATORS[name](found, other) for name, other in wanted.items())


def _in_order(compare: Callable[[Any, Any], bool], found: Any, wanted: Any) -> bool:
    """As numbers if both can be, else as strings if both are. Nothing else has an order."""
    with suppress(TypeError, ValueError):
        return compare(*(n if isinstance(n, int) else float(n) for n in (found, wanted)))
    return isinstance(found, str) and isinstance(wanted, str) and compare(found, wanted)


_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": partial(_in_order, operator.gt),
    "$gte": partial(_in_order, operator.ge),
    "$lt": partial(_in_order, operator.lt),
    "$lte": partial(_in_order, operator.le),
}
