"""MemPalace's tools for drawers, rooms, the graph and diaries."""

from contextlib import suppress
from datetime import date, timedelta
from typing import Annotated, Literal

from palace_core import (
    Context,
    Conversation,
    Hits,
    InvalidInputError,
    Memory,
    Palace,
    Receipt,
    Reply,
)
from palace_core.plugin import ToolRegistrar
from palace_providers.features import aaak, graph, identity, wings
from palace_providers.features.arguments import Date
from palace_providers.statements import hiding

SET = "mempalace"


def status(personal: Palace) -> dict[str, object]:
    """Count the drawers: in all, by wing and by room."""
    by_wing = list_wings(personal)
    return {
        "total_drawers": sum(by_wing.values()),
        "wings": by_wing,
        "rooms": wings.rooms(personal),
    }


def list_wings(personal: Palace) -> dict[str, int]:
    """Count the drawers in each wing."""
    return {wing: sum(rooms.values()) for wing, rooms in wings.taxonomy(personal).items()}


def list_rooms(personal: Palace, wing: str | None = None) -> dict[str, int]:
    """Count the drawers in each room of one wing, or of all."""
    return wings.rooms(personal, wing or None)


def search(
    personal: Palace,
    query: str,
    limit: int = 5,
    wing: str | None = None,
    room: str | None = None,
    source_file: str | None = None,
    since: Date = None,
    before: Date = None,
    context: Annotated[str | None, "Accepted, and has no effect"] = None,
) -> Hits:
    """Search the drawers: all, or those of a wing or a room."""
    return wings.search_drawers(
        personal, query, wing or None, room or None, limit, since, before, source_file or None
    )


def recall(
    personal: Palace, wing: str | None = None, room: str | None = None, limit: int = 10
) -> list[Memory]:
    """Open the newest drawers of a wing or a room."""
    return wings.drawers(personal, wing or None, room or None, limit=limit)


def wake_up(conversation: Conversation, wing: str | None = None) -> Context:
    """Load the identity and the most important drawers, of one wing or of all."""
    return wings.story(conversation.personal, wing or None, conversation.caller.agent or "main")


def check_duplicate(personal: Palace, content: str, threshold: float = 0.9) -> dict[str, object]:
    """Say whether a text is already filed, and where."""
    matches = wings.lookalikes(personal, content, threshold)
    return {"is_duplicate": bool(matches), "matches": matches}


def add_drawer(
    personal: Palace,
    wing: str,
    room: str,
    content: str,
    source_file: str | None = None,
    added_by: Annotated[str | None, "Accepted, and not kept"] = None,
) -> Receipt:
    """File a text, word for word, in a room of a wing."""
    return wings.add_drawer(personal, wing, room, content, source_file or None)


def delete_drawer(
    conversation: Conversation,
    id: str | None = None,
    drawer_id: Annotated[str | None, "The same as id"] = None,
) -> str:
    """Hide a drawer. The user can restore it."""
    return hiding.forget(conversation, _either(id=id, drawer_id=drawer_id))


def get_aaak_spec() -> str:
    """Explain AAAK, the one-line shorthand for a memory."""
    return aaak.LEGEND


def traverse_graph(personal: Palace, start_room: str, max_hops: int = 2) -> object:
    """List the rooms that can be reached from one, through the wings that they share."""
    return wings.walk(personal, start_room, max_hops)


def find_tunnels(personal: Palace, wing_a: str | None = None, wing_b: str | None = None) -> object:
    """Find the rooms that wings share."""
    return wings.tunnels(personal, [wing for wing in (wing_a, wing_b) if wing])


def graph_stats(personal: Palace) -> dict[str, object]:
    """Count the rooms, and the tunnels between wings."""
    layout = wings.taxonomy(personal)
    return {
        "total_rooms": len(wings.rooms(personal)),
        "tunnel_rooms": len(wings.tunnels(personal)),
        "rooms_per_wing": {wing: len(rooms) for wing, rooms in layout.items()},
    }


def kg_add(
    palace: Palace,
    subject: str,
    predicate: str,
    object: str,
    valid_from: Date = None,
    valid_to: Annotated[str | None, "ISO date: its last day"] = None,
) -> Reply:
    """Record a relation between two entities."""
    # Palace's intervals leave their end out.
    with suppress(ValueError, OverflowError):
        valid_to = (date.fromisoformat(valid_to or "") + timedelta(days=1)).isoformat()
    return graph.link(palace, subject, predicate, object, valid_from or None, valid_to or None)


def kg_invalidate(
    palace: Palace, personal: Palace, subject: str, predicate: str, object: str, ended: Date = None
) -> Reply:
    """End a relation that is no longer true."""
    return graph.invalidate(palace, personal, subject, predicate, object, ended or None)


def kg_query(
    palace: Palace,
    entity: str,
    direction: Literal["outgoing", "incoming", "both"] = "both",
    as_of: Date = None,
) -> list[Memory]:
    """List an entity's relations, now or on a date."""
    return graph.links(palace, entity, direction, as_of=as_of or None)


def kg_timeline(palace: Palace, entity: str | None = None, limit: int = 100) -> list[Memory]:
    """When the relations of one entity, or of all, began and ended."""
    return graph.timeline(palace, entity, limit=limit)


def diary_write(
    personal: Palace,
    agent_name: str,
    entry: str | None = None,
    topic: str | None = None,
    content: Annotated[str | None, "The same as entry"] = None,
) -> Receipt:
    """Write in an agent's diary."""
    text = _either(entry=entry, content=content)
    return identity.write_diary(personal, text, agent_name, [topic] if topic else None)


def diary_read(
    personal: Palace,
    agent_name: str,
    limit: int = 10,
    last_n: Annotated[int | None, "The same as limit"] = None,
) -> list[Memory]:
    """Read an agent's latest diary entries."""
    return identity.read_diary(personal, agent_name, limit if last_n is None else last_n)


def _either(**spellings: str | None) -> str:
    """The JavaScript port and the Python release name some arguments differently."""
    given = {value for value in spellings.values() if value}
    if len(given) != 1:
        raise InvalidInputError(f"Give one of {' and '.join(spellings)}.")
    return given.pop()


def register_set(register: ToolRegistrar) -> None:
    for reader in (
        status,
        list_wings,
        list_rooms,
        search,
        recall,
        wake_up,
        check_duplicate,
        get_aaak_spec,
        traverse_graph,
        find_tunnels,
        graph_stats,
        kg_query,
        kg_timeline,
        diary_read,
    ):
        register(reader, name=f"{SET}_{reader.__name__}", toolset=SET, effect="reads")
    register(wings.taxonomy, name=f"{SET}_get_taxonomy", toolset=SET, effect="reads")
    register(graph.graph_counts, name=f"{SET}_kg_stats", toolset=SET, effect="reads")
    register(traverse_graph, name=f"{SET}_traverse", toolset=SET, effect="reads")
    for writer in (add_drawer, kg_add, kg_invalidate, diary_write):
        register(writer, name=f"{SET}_{writer.__name__}", toolset=SET)
    register(delete_drawer, name=f"{SET}_delete_drawer", toolset=SET, effect="hides")
