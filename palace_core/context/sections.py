"""Sections, and the one assembler that fits them into a budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from itertools import groupby, zip_longest
from os import PathLike
from typing import Any

from palace_core import checks
from palace_core.context.quoting import Label, brief_label, describe, fence, full_label, one_line
from palace_core.context.tokens import count_tokens, shorten
from palace_core.model import APPLICATION_STATE, RECALLABLE, Memory
from palace_core.recall.hits import Hit, Hits
from palace_core.text import normalise
from palace_core.view import View

Item = Memory | Hit | str
"""A string is the plugin's own words. Put any user's text in it through `quote`."""

_SHORTEST_ITEM = 16
_NAMED_SECTIONS = 5


class Priority(IntEnum):
    """Each section gets its first item. Then higher ones are made whole, and equals share."""

    VITAL = -1
    """It is made whole before any other gets a line."""
    ESSENTIAL = 0
    HIGH = 1
    NORMAL = 2
    LOW = 3


@dataclass(frozen=True)
class Section:
    """A titled list, for the assembler to fit into a context."""

    title: str
    items: Sequence[Item]
    """Most wanted first."""
    priority: Priority = Priority.NORMAL
    item_tokens: int = 100
    """A longer item is cut."""
    more: int = 0
    """How many more there are than `items`, at the least."""
    place: int = 50
    """Among sections of one priority, a lower number is shown first."""

    def __post_init__(self) -> None:
        # Checked here, so that a mistake fails the plugin that made it and no other.
        if isinstance(self.items, str) or not isinstance(self.title, str):
            raise TypeError("A section has a title that is a string, and a list of items.")
        items = [item for item in self.items if item is not None]  # `get` of what is forgotten
        if wrong := [item for item in items if not isinstance(item, Item)]:
            raise TypeError(f"An item is a memory, a hit or a string, not {type(wrong[0])}.")
        object.__setattr__(self, "items", items)


@dataclass(frozen=True)
class ContextRequest:
    """Who is waking up."""

    budget: int
    agent: str | None = None
    session: str | None = None
    folder: str | PathLike[str] | None = None


@dataclass(frozen=True)
class PromptRequest:
    """A prompt that is about to go to the model."""

    prompt: str
    budget: int
    search: Callable[[bool], Hits]
    """The best matches for it. Pass True to have turns too, but for those that the model sees."""
    is_left_out: Callable[[Memory], bool]
    """The model can see it already, or it holds a statement that was taken away."""


@dataclass(frozen=True)
class Context:
    """A block of memories for a model."""

    text: str = ""
    """Fenced as background. Empty if there is nothing to say, or no room to say it."""
    ids: tuple[str, ...] = ()
    """The memories that it shows."""
    left_out: dict[str, int] = field(default_factory=dict)
    """By section, how many items it does not show."""
    lines: tuple[tuple[str, str | None, int], ...] = ()
    """Each item's section, its memory's id if it has one, and its tokens."""

    @property
    def tokens(self) -> int:
        return count_tokens(self.text)

    def to_dict(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "tokens": self.tokens,
            "ids": self.ids,
            "left_out": self.left_out,
        }


def wake_up(
    view: View,
    personal: View,
    request: ContextRequest,
    omit: Callable[[Memory], bool] | None = None,
) -> Context:
    checks.count("budget", request.budget)
    sections: list[Section] = view.backend.gather(
        "context_sections",
        "section",
        Section,
        palace=view.palace,
        personal=personal.palace,
        request=request,
    )
    if view.project:  # what the user has in their own words is not shown from a linked palace too
        own = {normalise(_text_of(i)) for each in sections for i in each.items if not _is_linked(i)}
        sections = _without(sections, lambda m: bool(m.linked) and normalise(m.text) in own)
    if omit:
        sections = _without(sections, omit)
    return assemble(
        view, _without(sections, partial(_is_held_back, view)), request.budget, brief_label
    )


def for_prompt(view: View, request: PromptRequest) -> Context:
    checks.count("budget", request.budget)
    sections = view.backend.gather(
        "prompt_sections", "prompt", Section, palace=view.palace, request=request
    )
    return assemble(
        view, _without(sections, partial(_is_held_back, view)), request.budget, brief_label
    )


def _without(sections: list[Section], omit: Callable[[Memory], bool]) -> list[Section]:
    def is_shown(item: Item) -> bool:
        return (memory := _memory_of(item)) is None or not omit(memory)

    return [replace(each, items=list(filter(is_shown, each.items))) for each in sections]


def _is_held_back(view: View, memory: Memory) -> bool:
    """A look-up by id also finds what is in quarantine, and one by key what is archived."""
    if memory.state not in RECALLABLE:
        return True
    return view.needs_approval(memory) or (memory.state == "archived" and memory.key is not None)


def _is_linked(item: Item) -> bool:
    return isinstance(item, Memory) and item.linked is not None


def assemble(
    view: View, sections: Iterable[Section], budget: int, label: Label = full_label
) -> Context:
    budget = checks.count("budget", budget)
    ordered = _ordered(sections)
    everything = _fill(view, ordered, budget, label, footer=0)
    if not everything.left_out:
        return everything
    # Saying what is left out takes room too. Name the sections if that leaves room for anything.
    totals = {section.title: len(section.items) + section.more for section in ordered}
    longest = sorted(totals, key=count_tokens, reverse=True)
    worst = _left_out({title: max(totals.values()) * len(totals) for title in longest})
    named = _fill(view, ordered, budget, label, footer=count_tokens(worst) + 1)
    return named if named.text else everything


def _ordered(sections: Iterable[Section]) -> list[Section]:
    """As they are shown, without the empty ones, and with no words twice."""
    seen: set[tuple[str, ...]] = set()
    kept: list[Section] = []
    for section in sorted(sections, key=lambda each: (each.priority, each.place)):
        items: list[Item] = []
        for item in section.items:
            if (memory := _memory_of(item)) is None:
                items.append(item)
            elif memory.kind != APPLICATION_STATE and (words := wording(memory)) not in seen:
                items.append(item)
                seen.add(words)
        if items or section.more:
            kept.append(replace(section, title=one_line(section.title), items=items))
    return kept


def wording(memory: Memory) -> tuple[str, ...]:
    """The same for two memories that would read the same. Two days' coffees are not one."""
    if memory.key:
        return memory.id, memory.text
    return str(memory.at.date()), memory.speaker or "user", *memory.text.casefold().split()


def _fill(view: View, sections: list[Section], budget: int, label: Label, footer: int) -> Context:
    room = budget - count_tokens(fence([])) - footer
    lines: list[list[str]] = [[] for _ in sections]
    items: list[tuple[str, str | None, int]] = []
    full: set[int] = set()
    for number, item in _in_turn(sections):
        if number in full:
            continue
        section = sections[number]
        heading = [] if lines[number] else [f"## {section.title}"]
        line = _line(view, item, section.item_tokens, label)
        cost = count_tokens("\n".join([*heading, line, ""]))
        if cost > room and heading:  # a section's first item is worth having in part
            shown = min(
                section.item_tokens, count_tokens(_text_of(item)[: 4 * section.item_tokens])
            )
            line = _line(view, item, max(shown - (cost - room) - 2, _SHORTEST_ITEM), label)
            cost = count_tokens("\n".join([*heading, line, ""]))
        if cost > room:
            full.add(number)
            continue
        room -= cost
        lines[number] += [*heading, line]
        items.append((section.title, memory.id if (memory := _memory_of(item)) else None, cost))

    left_out = {
        section.title: missing
        for section, shown in zip(sections, lines, strict=True)
        if (missing := len(section.items) + section.more - len(shown[1:]))
    }
    body = [line for section in lines for line in section]
    ending = [_left_out(left_out)] if footer and left_out else []
    ids = tuple(id for _, id, _ in items if id)
    return Context(fence([*body, *ending]) if body else "", ids, left_out, tuple(items))


def _in_turn(sections: list[Section]) -> Iterator[tuple[int, Item]]:
    for number, each in enumerate(sections):
        yield from ((number, item) for item in each.items[: _at_first(each)])
    for _, equals in groupby(enumerate(sections), key=lambda pair: pair[1].priority):
        queues = [
            [(number, item) for item in section.items[_at_first(section) :]]
            for number, section in equals
        ]
        yield from (pair for turn in zip_longest(*queues) for pair in turn if pair)


def _at_first(section: Section) -> int:
    return len(section.items) if section.priority == Priority.VITAL else 1


def _memory_of(item: Item) -> Memory | None:
    return item.memory if isinstance(item, Hit) else item if isinstance(item, Memory) else None


def _text_of(item: Item) -> str:
    return (
        item.excerpt if isinstance(item, Hit) else item.text if isinstance(item, Memory) else item
    )


def _line(view: View, item: Item, tokens: int, label: Label) -> str:
    text, memory = shorten(_text_of(item), tokens), _memory_of(item)
    if memory is None:
        return f"- {one_line(text)}"
    return describe(memory, text, view.user.zone, view.scope, label)


def _left_out(counts: dict[str, int]) -> str:
    parts = [f"{count} of {title}" for title, count in counts.items()]
    if others := list(counts.values())[_NAMED_SECTIONS:]:
        parts[_NAMED_SECTIONS:] = [f"{sum(others)} others"]
    return f"Left out, at the least: {', '.join(parts)}."
