"""Everything that is printed: styled in a terminal, plain in a pipe, and only ever as text."""

import io
import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TextIO

import click

# What a terminal would obey rather than show, and what reorders or breaks a line.
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Span(NamedTuple):
    """A piece of a line, in one style."""

    text: str
    style: str = ""
    """As rich names it."""


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def use_utf8_in_pipes() -> None:
    """Windows would give a pipe or a file its old code page, which lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def can_ask() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stderr)


def confirm(question: str) -> bool:
    return click.confirm(_printable(question, sys.stderr), err=True)


def say(
    *parts: str | Span,
    indent: int = 0,
    overflow: Literal["run on", "wrap", "crop"] = "run on",
    err: bool = False,
) -> None:
    """Print one line. `overflow` is what a terminal does with a long one; a pipe gets it whole."""
    stream = sys.stderr if err else sys.stdout
    spans = [Span(part) if isinstance(part, str) else part for part in parts]
    spans = [Span(_printable(text, stream), style) for text, style in spans]
    if not is_terminal(stream):
        plain = "".join(span.text for span in spans)
        click.echo(plain and " " * indent + plain, stream)
        return

    from rich.console import Console
    from rich.text import Text

    console, text = Console(file=stream), Text.assemble(*spans)
    width = max(console.width - indent, 1)
    if overflow == "crop":
        text.truncate(width, overflow="ellipsis" if console.encoding == "utf-8" else "crop")
    for line in text.wrap(console, width) if overflow == "wrap" else [text]:
        console.print(Text(" " * indent) + line, soft_wrap=True)


def say_text(text: str, *, indent: int = 0, err: bool = False) -> None:
    for line in re.split(r"\r?\n", text.rstrip("\r\n")):
        say(line, indent=indent, overflow="wrap", err=err)


def say_fields(fields: Sequence[tuple[str, str]]) -> None:
    width = max(len(name) for name, _ in fields) + 2
    for name, value in fields:
        say(Span(name.ljust(width), "dim"), value)


def say_json(value: object) -> None:
    """Escaped to ASCII, which is the same JSON in every locale."""
    click.echo(json.dumps(value, indent=2), sys.stdout)


def say_json_list(items: Iterable[object]) -> int:
    """As `say_json` prints a list, without holding it. Returns its length."""
    count = 0
    for count, item in enumerate(items, start=1):
        indented = json.dumps(item, indent=2).replace("\n", "\n  ")
        click.echo(f"{'[' if count == 1 else ','}\n  {indented}", sys.stdout, nl=False)
    click.echo("\n]" if count else "[]", sys.stdout)
    return count


def note(message: str) -> None:
    """A remark to the reader, kept out of the data."""
    already_told().append(message)
    say(Span(" ".join(message.splitlines()), "yellow"), overflow="wrap", err=True)


def already_told() -> list[str]:
    """What this command has remarked on, so that a log warning need not repeat it."""
    told: list[str] = click.get_current_context().meta.setdefault(__name__, [])
    return told


def counted(number: int, one: str = "memory", many: str = "memories") -> str:
    return f"{number:,} {one if number == 1 else many}"


def _printable(text: str, stream: TextIO | None) -> str:
    """Controls, and what the stream cannot encode, are spelt as escapes."""
    text = _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
