"""Users' text in a Markdown file, where neither a viewer nor a terminal may act on it."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""All but tabs and line feeds, and those that reorder what is shown."""


def without_controls(text: str) -> str:
    """Control characters are spelt out, as Python writes them."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def code_block(text: str) -> str:
    fence = _backticks(text, least=3)
    return f"{fence}text\n{without_controls(text)}\n{fence}"


def code_span(text: str) -> str:
    ticks, gap = _backticks(text, least=1), " " * ("`" in text)
    return f"{ticks}{gap}{without_controls(' '.join(text.splitlines()))}{gap}{ticks}"


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
