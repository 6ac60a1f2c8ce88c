"""Joins the record of the work to Palace."""

from collections.abc import Callable, Iterator, Sequence

from palace_core import Caller, Message, Palace
from palace_core.plugin import ContextRequest, Priority, PromptRequest, Section, System, hookimpl
from palace_providers.work import hand_over
from palace_providers.work.commits import CommitHistory, NewCommits
from palace_providers.work.entries import NAME, Options, options_of


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register(NAME, Options)


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(CommitHistory())
    register(NewCommits())


@hookimpl
def record_actions(palace: Palace, caller: Caller, messages: Sequence[Message]) -> None:
    from palace_providers.work.recording import record

    if messages and options_of(palace).enabled:
        record(palace, caller, messages)


@hookimpl
def context_sections(palace: Palace, request: ContextRequest) -> Iterator[Section]:
    if not (hand_over.is_project(palace) and options_of(palace).enabled):
        return
    if own := hand_over.of_session(palace, request.session):
        yield Section("This session so far", [own], Priority.HIGH, hand_over.LONGEST, place=10)
    elif last := hand_over.of_project(palace, request.folder):
        yield Section(hand_over.TITLE, last, Priority.HIGH, hand_over.LONGEST, place=10)
    yield Section("Usual commands", hand_over.usual_commands(palace), Priority.NORMAL, place=10)


@hookimpl
def prompt_sections(palace: Palace, request: PromptRequest) -> Iterator[Section]:
    if hand_over.is_project(palace) and (sessions := hand_over.asked_for(palace, request.prompt)):
        yield Section(hand_over.TITLE, sessions[:2], Priority.HIGH, 2 * hand_over.LONGEST)
