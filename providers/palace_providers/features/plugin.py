"""The plugins for the features that build on each other. Their modules register no hook."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from palace_core import Palace
from palace_core.plugin import ContextRequest, Section, ToolRegistrar, hookimpl
from palace_providers.features import aaak, components, decisions, identity, people, wings, working

_IN_THE_DEFAULT_SET = (decisions.record_decision, working.save_snapshot)


@dataclass(frozen=True, eq=False)
class Feature:
    """A plugin of tools, and perhaps of sections for the wake-up."""

    toolset: str
    readers: Sequence[Callable[..., object]]
    writers: Sequence[Callable[..., object]] = ()
    sections: Callable[[Palace, Palace, ContextRequest], Iterable[Section]] = lambda *_: ()

    @hookimpl
    def register_tools(self, register: ToolRegistrar) -> None:
        for reader in self.readers:
            register(reader, toolset=self.toolset, effect="reads")
        for writer in self.writers:
            register(writer, toolset=self.toolset, default=writer in _IN_THE_DEFAULT_SET)

    @hookimpl
    def context_sections(
        self, palace: Palace, personal: Palace, request: ContextRequest
    ) -> list[Section]:
        return list(self.sections(palace, personal, request))


AAAK = Feature("wings", [aaak.scan])
COMPONENTS = Feature(
    "components", components.READERS, components.WRITERS, components.wake_up_sections
)
DECISIONS = Feature(
    "decisions",
    decisions.READERS,
    decisions.WRITERS,
    lambda palace, personal, request: decisions.wake_up_sections(palace),
)
HANDOVER = Feature("working", [working.take_over], [working.hand_over])
IDENTITY = Feature(
    "identity",
    identity.READERS,
    identity.WRITERS,
    lambda palace, personal, request: identity.wake_up_sections(personal, request),
)
PEOPLE = Feature("people", people.READERS, people.WRITERS)
USER_MODEL = Feature("people", [people.user_model])
WINGS = Feature("wings", wings.READERS, wings.WRITERS)
WORKING = Feature(
    "working",
    working.READERS,
    working.WRITERS,
    lambda palace, personal, request: working.wake_up_sections(palace, request),
)
