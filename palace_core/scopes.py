"""Scopes are paths such as "projects/billing", matched by whole segments. The root is ""."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from palace_core import checks, limits
from palace_core.errors import InvalidInputError

ROOT = ""
PROJECTS, USERS, CHATS = "projects", "users", "chats"

_NEEDS_ESCAPE = re.compile(r"[%/\x00-\x1f\x7f\ud800-\udfff]|\A[\s.]+\Z")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def scope_of(*segments: str) -> str:
    """Make a scope of any strings: `scope_of("users", name)` is safe whatever `name` holds."""
    if not all(isinstance(segment, str) and segment for segment in segments):
        raise InvalidInputError("Each segment of a scope must be a string that is not empty.")
    return "/".join(_NEEDS_ESCAPE.sub(_escape, segment) for segment in segments)


def segments_of(scope: str) -> tuple[str, ...]:
    """Undo `scope_of`."""
    if scope == ROOT:
        return ()
    return tuple(map(_unescape, scope.split("/")))


def _unescape(segment: str) -> str:
    try:
        return unquote(segment, errors="surrogatepass")
    except UnicodeDecodeError:  # a name such as "100%face", which `scope_of` did not make
        return segment


def _escape(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode("utf-8", "surrogatepass"))


def join(base: str, relative: object) -> str:
    """The scope `relative` inside `base`. None and "" mean `base` itself."""
    if relative is None or relative == ROOT:
        return base
    path = checks.name("scope", relative)
    if _CONTROL.search(path) or any(part.strip() in ("", ".", "..") for part in path.split("/")):
        raise InvalidInputError(
            f"{path!r:.80} is not a scope: a segment is empty, is '.' or '..', or holds a control "
            "character. Write it like projects/billing; scope_of() escapes any name."
        )
    scope = checks.name("scope", f"{base}/{path}" if base else path)
    if scope.count("/") >= limits.NESTING:
        raise InvalidInputError(f"A scope has at most {limits.NESTING} segments. Use fewer.")
    return scope


def below(base: str, relative: object) -> str:
    """Like `join`, where a name left empty by mistake must not mean "everything"."""
    if relative is None or relative == ROOT:
        raise InvalidInputError("The scope is empty. Name one, such as users/ada.")
    return join(base, relative)


def contains(outer: str, inner: str) -> bool:
    return outer in (ROOT, inner) or inner.startswith(outer + "/")


def lineage(scope: str) -> Iterator[str]:
    """The scope, then each one above it, up to the root."""
    while scope != ROOT:
        yield scope
        scope = scope.rpartition("/")[0]
    yield ROOT


@dataclass(frozen=True)
class Area:
    """A scope and everything under it, except what is under the scopes in `without`."""

    scope: str = ROOT
    without: tuple[str, ...] = ()

    def __contains__(self, scope: str) -> bool:
        return contains(self.scope, scope) and not any(contains(s, scope) for s in self.without)


EVERYWHERE = (Area(),)


def overlap(areas: tuple[Area, ...], others: tuple[Area, ...]) -> tuple[Area, ...]:
    """What lies in both."""
    shared = (_common(area, other) for area in areas for other in others)
    return tuple(dict.fromkeys(area for area in shared if area is not None))


def _common(one: Area, other: Area) -> Area | None:
    outer, inner = sorted((one.scope, other.scope), key=len)
    if not contains(outer, inner):
        return None
    return Area(inner, tuple(dict.fromkeys(one.without + other.without)))


def owner_of(scope: str) -> str:
    """The scope of the user or chat that it lies in, or else the root."""
    for outer in lineage(scope):
        if outer.split("/")[-2:-1] in ([USERS], [CHATS]):
            return outer
    return ROOT


def speaks_for(outer: str, inner: str) -> bool:
    """Whether a name given in one scope means the same in another."""
    return contains(outer, inner) and owner_of(outer) == owner_of(inner)
