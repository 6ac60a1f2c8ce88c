"""Which memories are mirrored, under what names, and as what text."""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from palace_core import Memory, Palace
from palace_core.plugin import code_block
from palace_providers.systems.provenance import is_current

KINDS = {
    "soul": "souls",
    "summary": "summaries",
    "component": "components",
    "decision": "decisions",
    "preference": "preferences",
    "fact": "facts",
    "block": "blocks",
    "profile": "profiles",
    "skill": "skills",
}
"""With the plural, which names the folder."""

_FIELDS = ("id", "kind", "scope", "key", "revision", "at", "actor", "standing", "state", "tags")
_DEVICES = {"con", "prn", "aux", "nul", *(f"{p}{n}" for p in ("com", "lpt") for n in range(10))}
_PLAIN = re.compile(r"[^\W_][\w ./:+@-]*")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_MARKUP = re.compile(r"[<\[`*&~$|\u202a-\u202e\u2066-\u2069]")
_LONGEST_NAME = 40
_LONGEST_SCOPE = 80
"""With a store's own folder, a path stays within the 260 characters that Windows allows."""


def path_of(memory: Memory) -> str:
    """Every revision of a key has the same one."""
    folder = "/".join(_safe(segment) for segment in memory.scope.split("/") if segment)
    if len(folder) > _LONGEST_SCOPE:
        folder = _safe(memory.scope)
    name = _safe(memory.key) if memory.key else f"{memory.at.date()}.{_safe(memory.id)}"
    return "/".join(filter(None, [KINDS[memory.kind], folder, f"{name}.md"]))


def _safe(name: str) -> str:
    """Lower-case ASCII with no dot. A name that had to change gets a hash, to stay distinct."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:_LONGEST_NAME].strip("-")
    if plain == name and plain not in _DEVICES:
        return plain
    return f"{plain}+{hashlib.sha256(name.encode('utf-8', 'surrogatepass')).hexdigest()[:16]}"


def is_shown(memory: Memory) -> bool:
    is_from_a_file = memory.lines is not None
    awaits_review = bool(memory.key) and memory.revision is None
    return is_current(memory) and not (is_from_a_file or awaits_review)


def shown_in_place_of(palace: Palace, memory: Memory) -> Memory | None:
    """What belongs at its path now."""
    key, scope = memory.key, memory.scope
    current = palace.latest(memory.kind, key, scope=scope) if key else palace.get(memory.id)
    return current if current and is_shown(current) else None


def all_shown(palace: Palace) -> Iterator[Memory]:
    for kind in KINDS:
        yield from filter(is_shown, palace.list(kind=kind, order="written"))


def render(memory: Memory) -> bytes:
    """Many viewers read front matter as Markdown, so what could be markup there is escaped."""
    import yaml

    fields = memory.to_dict()
    head = {name: fields[name] for name in (*_FIELDS, "derived_from", "data") if fields[name]}
    front = yaml.dump(head, None, _dumper(), allow_unicode=True, sort_keys=False, width=sys.maxsize)
    front = _QUOTED.sub(lambda quoted: _MARKUP.sub(_escaped, quoted[0]), front)
    return f"---\n{front}---\n\n{code_block(memory.text)}\n".encode("utf-8", "backslashreplace")


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


@cache
def _dumper() -> Any:
    """It puts all but plain words in double quotes, the only style of YAML that has escapes."""
    import yaml

    class Dumper(yaml.SafeDumper):
        """A class of its own, so that PyYAML's is left as it is."""

    def represent(dumper: Dumper, text: str) -> yaml.ScalarNode:
        style = None if _PLAIN.fullmatch(text) else '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(str, represent)
    return Dumper
