"""Memories and pages of them, as the routes send them."""

import re
from typing import Annotated, Any

from pydantic import Field

from palace_core import Memory, NotFoundError, Palace
from palace_web.catalogue import Order, Rows, queue_of

Json = dict[str, Any]
Page = Annotated[int, Field(ge=1, le=10**9)]

GLIMPSE = 600


def require(palace: Palace, id: str) -> Memory:
    if found := palace.get(id, include_forgotten=True):
        return found
    raise NotFoundError("There is no such memory. It may have been erased.")


def stamp(memory: Memory) -> str:
    """How it stands. An action sends back the one that was shown, and so applies only once."""
    return f"{memory.state} {memory.standing} {memory.conflicts_with}"


def whole(memory: Memory) -> Json:
    more = {"linked": memory.linked, "stamp": stamp(memory), "queue": queue_of(memory)}
    return memory.to_dict() | more | {"is_whole": True}


def card(memory: Memory, text: str | None = None, length: int = GLIMPSE) -> Json:
    """A memory for a list: without its data, and with `text` or else the start of its own."""
    if text is None:
        text = memory.text[:length] + "…" * (len(memory.text) > length)
    text = re.sub(r"\n\s*\n", "\n", text)  # a card has few lines
    return whole(memory) | {"text": text, "data": {}, "is_whole": text == memory.text}


def paging(total: int, page: int, size: int) -> tuple[Json, int]:
    """What the pager shows, and the offset. A page past the end, after a removal, is the last."""
    pages = max(-(-total // size), 1)
    page = min(page, pages)
    return {"total": total, "page": page, "pages": pages}, (page - 1) * size


def page_of(rows: Rows, order: Order, page: int, size: int) -> tuple[Json, list[Memory]]:
    pager, offset = paging(len(rows), page, size)
    return pager, rows.memories(order, offset, size)
