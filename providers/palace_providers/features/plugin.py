"""One plugin for the features that build on components. Their modules register no hook."""

from collections.abc import Iterator

from palace_core import Palace
from palace_core.plugin import ContextRequest, Section, ToolRegistrar, hookimpl
from palace_providers.features import aaak, components, decisions, identity, people, wings, working

_IN_THE_DEFAULT_SET = (decisions.record_decision, working.save_snapshot)


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    """A module's name is that of its tool set."""
    register(aaak.scan, toolset="wings", effect="reads")
    for module in (components, decisions, identity, people, wings, working):
        toolset = module.__name__.rpartition(".")[2]
        for reader in module.READERS:
            register(reader, toolset=toolset, effect="reads")
        for writer in module.WRITERS:
            register(writer, toolset=toolset, default=writer in _IN_THE_DEFAULT_SET)


@hookimpl
def context_sections(
    palace: Palace, personal: Palace, request: ContextRequest
) -> Iterator[Section]:
    yield from components.wake_up_sections(palace, personal, request)
    yield from decisions.wake_up_sections(palace)
    yield from identity.wake_up_sections(personal, request)
    yield from working.wake_up_sections(palace, request)
