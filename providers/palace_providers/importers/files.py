"""Reads another program's text files. Where one record is damaged, `Damage` takes its place."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from palace_core import InvalidInputError
from palace_core.plugin import open_text, read_text
from palace_providers.json_fields import redecoded

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"""^(\w+):[ \t]*["']?(.*?)["']?[ \t]*$""", re.MULTILINE)
_LARGEST_WITH_NULS = 2**26
_NULL = "tag:yaml.org,2002:null"


@dataclass(frozen=True)
class Damage:
    """A record that cannot be read. `why` never quotes it, as no guard has seen it."""

    why: str


class _Verbatim(yaml.SafeLoader):
    """Leaves "no", "1.10" and "02:00" as the text that they are."""


_Verbatim.yaml_implicit_resolvers = {
    first: [each for each in resolvers if each[0] == _NULL]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def text_of(path: Path) -> str:
    try:
        text = read_text(path)
    except InvalidInputError:
        if (text := _with_stray_nuls(path)) == "":
            raise
    return re.sub(r"\r\n?", "\n", text)


def _with_stray_nuls(path: Path) -> str:
    """A NUL in one memory must not make its whole file count as binary."""
    if path.stat().st_size <= _LARGEST_WITH_NULS:
        with suppress(UnicodeDecodeError):
            text = path.read_bytes().decode("utf-8-sig")
            if text.count("\0") * 20 < len(text):
                return text.replace("\0", "\ufffd")
    return ""


def page(path: Path) -> Iterator[dict[str, object]]:
    """The fields of its front matter, the rest as "text", and when it was "modified"."""
    text = text_of(path)
    matter = _FRONT_MATTER.match(text)
    fields = dict(_FIELD.findall(matter[1])) if matter else {}
    body = text[matter.end() :] if fields and matter else text
    yield fields | {"text": body.strip(), "modified": modified(path)}


def yaml_value(path: Path) -> Iterator[object]:
    if (value := _yaml(text_of(path), path)) is not None:
        yield value


def yaml_items(path: Path) -> Iterator[object]:
    text = text_of(path)
    whole = _yaml(text, path)
    if isinstance(whole, Damage):
        parts = [_yaml(part, path) for part in re.split(r"(?m)^(?=- )", text)]
    else:
        parts = [whole]
    for part in parts:
        if part is not None:
            yield from part if isinstance(part, list) else [part]


def _yaml(text: str, path: Path) -> Any:
    try:
        return yaml.load(text, _Verbatim)
    # PyYAML lets out the last two for a value that does not suit its tag, such as "!!bool a".
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError):
        return Damage(f"It is not valid YAML, in {path.parent.name}/{path.name}.")


def json_value(path: Path) -> Iterator[object]:
    text = text_of(path)
    try:
        yield json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"It is not valid JSON, at line {error.lineno}.") from None
    except RecursionError:
        raise InvalidInputError("It is nested too deeply.") from None
    except ValueError:
        raise InvalidInputError("It holds a number that is too long.") from None


def json_lines(path: Path) -> Iterator[object]:
    """A log may be of any size, and a crash may have left any bytes in it."""
    with open_text(path) as file:
        lines = (redecoded(line).strip("\ufeff \t\r\n") for line in file)
        yield from (_json_line(line, path) for line in lines if line)


def _json_line(line: str, path: Path) -> object:
    try:
        return json.loads(line.strip("\0"), strict=False)
    except (ValueError, RecursionError):
        return Damage(f"It is not valid JSON, in {path.name}.")
