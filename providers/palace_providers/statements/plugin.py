"""Statements: the sentences worth keeping, the profile made of them, and what each prompt gets."""

from collections.abc import Callable, Iterable, Sequence

from palace_core import Memory, Palace
from palace_core.plugin import PromptRequest, Section, System, ToolRegistrar, hookimpl
from palace_providers.statements import forgetting, profile, updates
from palace_providers.statements.review import Review
from palace_providers.statements.system import Fitting, Statements


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(Statements())
    register(Fitting())
    register(Review())


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(forgetting.forget, toolset="default", effect="hides")


@hookimpl
def after_capture(palace: Palace, turns: Sequence[Memory]) -> None:
    forgetting.obey(palace, turns)


@hookimpl
def profile_lines(palace: Palace) -> Iterable[Memory]:
    return profile.lines(palace)


@hookimpl
def context_sections(palace: Palace) -> Iterable[Section]:
    return profile.sections(palace)


@hookimpl
def prompt_sections(palace: Palace, request: PromptRequest) -> Iterable[Section]:
    from palace_providers.statements import briefing  # which needs numpy

    return briefing.sections(palace, request)


@hookimpl
def later_versions(palace: Palace, memory: Memory, query: str) -> Iterable[Memory]:
    return updates.said_since(palace, memory, query)
