"""Keeps a system's slow loop within its deadline, and its lease alive."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from palace_core.plugin import OutOfTime, Work

Item = TypeVar("Item")


def paced(work: Work, items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if work.deadline.passed:
            raise OutOfTime
        work.keep_alive()
        yield item
