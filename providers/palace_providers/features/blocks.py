"""Named blocks: short texts with a size limit and a history, shown in every wake-up."""

from collections.abc import Iterator
from typing import Annotated

from palace_core import InvalidInputError, Memory, Palace, Receipt
from palace_core.plugin import Priority, Section, ToolRegistrar, hookimpl
from palace_providers.features import lookups

_USUAL_LIMIT = 2000


def write_block(
    personal: Palace,
    name: str,
    text: str,
    limit: Annotated[int | None, "Its most characters. 2,000 unless set"] = None,
    expected_revision: int | None = None,
) -> Receipt:
    """Create or replace a named block."""
    with personal.transaction():
        old = personal.latest("block", name)
        if limit is None:
            limit = old.data.get("limit", _USUAL_LIMIT) if old else _USUAL_LIMIT
        if len(text) > limit:
            raise InvalidInputError(
                f"The block {name!r} would have {len(text):,} characters, and its limit is "
                f"{limit:,}. It was not changed. Rewrite it more briefly."
            )
        return personal.remember(
            text, kind="block", key=name, data={"limit": limit}, expected_revision=expected_revision
        )


def append_block(personal: Palace, name: str, text: str) -> Receipt:
    """Add a line to a block."""
    with personal.transaction():
        return write_block(personal, name, f"{read_block(personal, name).text}\n{text}")


def read_block(personal: Palace, name: str) -> Memory:
    """Read a block."""
    return lookups.require(personal, "block", name)


def list_blocks(personal: Palace) -> list[Memory]:
    """List the blocks."""
    return lookups.current(personal, "block")


def block_history(personal: Palace, name: str) -> list[Memory]:
    """List every revision of a block, oldest first."""
    return personal.history(read_block(personal, name).id)


def delete_block(personal: Palace, name: str) -> str:
    """Forget a block. The user can restore it."""
    return f"Forgot {personal.forget(read_block(personal, name).id).id}."


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (read_block, list_blocks, block_history):
        register(reader, toolset="working", effect="reads")
    for writer in (write_block, append_block):
        register(writer, toolset="working")
    register(delete_block, toolset="working", effect="hides")


@hookimpl
def context_sections(personal: Palace) -> Iterator[Section]:
    blocks, more = lookups.newest(personal, 20, kind="block", exact_scope=True)
    current = [block for block in blocks if block.revision]
    yield Section("Blocks", current, Priority.HIGH, item_tokens=150, more=more, place=60)
