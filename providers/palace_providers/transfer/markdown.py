"""What is current in a palace, as one page for people to read."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from palace_core import Memory
from palace_core.markup import code_span
from palace_core.model import CURRENT
from palace_core.plugin import code_block
from palace_providers.transfer import records

OPENING = "<!-- palace-export -->\n"


def is_shown(memory: Memory) -> bool:
    return memory.state in CURRENT


def page(memories: Iterable[Memory], zone: tzinfo) -> Iterator[str]:
    """Takes them by scope and kind. Users' text is fenced, so that none of it is markup."""
    yield f"{OPENING}\n# Palace\n"
    scope = kind = None
    for memory in memories:
        if memory.scope != scope:
            scope, kind = memory.scope, None
            yield f"\n## {code_span(scope) if scope else 'No scope'}\n"
        if memory.kind != kind:
            kind = memory.kind
            yield f"\n### {code_span(kind)}\n"
        yield f"\n{' · '.join(_facts(memory, zone))}\n\n{code_block(memory.text)}\n"
        if memory.data:
            yield f"\n{code_span(records.to_line(memory.data))}\n"


def _facts(memory: Memory, zone: tzinfo) -> Iterator[str]:
    yield f"**{memory.at.astimezone(zone):%Y-%m-%d %H:%M}**"
    for name in ("key", "speaker", "session", "source"):
        if value := getattr(memory, name):
            yield f"{name} {code_span(value)}"
    if memory.tags:
        yield f"tags {', '.join(map(code_span, memory.tags))}"
    yield memory.standing
    labels = {
        "archived": memory.state == "archived",
        "pinned": memory.pinned,
        "awaits review": memory.conflicts_with,
    }
    yield from (label for label, holds in labels.items() if holds)
    yield f"id {memory.id}"
