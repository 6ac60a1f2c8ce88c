"""The "manage" tool set: history, review and erasure. Some of it needs `trust_agents`."""

from palace_core import Conversation, Erasure, Memory, Palace
from palace_core.plugin import ToolRegistrar, hookimpl
from palace_providers.features.arguments import Id


def history(palace: Palace, id: Id) -> list[Memory]:
    """List every version of a memory, oldest first."""
    return palace.history(palace.resolve(id))


def restore(conversation: Conversation, id: Id) -> Memory:
    """Bring back a memory that was forgotten, archived or superseded."""
    personal = conversation.personal
    return personal.restore(personal.resolve(id))


def review(palace: Palace) -> list[Memory]:
    """List the first memories that wait for the user's approval."""
    return palace.review()[:20]


def approve(conversation: Conversation, id: Id, keep_both: bool = False) -> Memory:
    """Make a memory authoritative, or release it from quarantine, when the user says to."""
    personal = conversation.personal
    return personal.approve(personal.resolve(id), keep_both=keep_both)


def erase(conversation: Conversation, id: Id) -> Erasure:
    """Destroy a memory for good, when the user says to. This cannot be undone."""
    personal = conversation.personal
    return personal.erase(personal.resolve(id))


def status(palace: Palace) -> dict[str, object]:
    """Count the memories, and name what is not working."""
    now = palace.status()
    failing = [failure.name for failure in now.failures]
    return {"memories": now.memories, "to_review": now.to_review, "failing": failing}


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (history, review, status):
        register(reader, toolset="manage", effect="reads")
    for writer in (restore, approve):
        register(writer, toolset="manage")
    register(erase, toolset="manage", effect="destroys")
