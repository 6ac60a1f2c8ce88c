"""What an edit adds to a config and takes from it, without the rest, which may hold secrets."""

import re
from difflib import SequenceMatcher

_WORD = re.compile(r'"(?:\\.|[^"\\])*"|[^\s"{}\[\],:=]+')
_HIDDEN_RUN = re.compile(r"\0(?:[\s{}\[\],:=]*\0)*")
# A user may have put a variable or a credential into Palace's own entry.
_SECRET = re.compile(
    r"""((?:\b[A-Z][A-Z0-9_]+|(?i:key|token|secret|password|authorization|url))["']?\s*[:=]\s*)"""
    r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s,}]+)"""
)


def differences(before: str, after: str) -> list[str]:
    """Lines that begin with + or -. Words of a changed line that stay are shown as "..."."""
    old, new = before.splitlines(), after.splitlines()
    shown = []
    for kind, i, j, k, m in SequenceMatcher(None, _bare(old), _bare(new)).get_opcodes():
        if kind != "equal":
            staying = _words(old[i:j]) & _words(new[k:m])
            shown += [f"- {_redacted(line, staying)}" for line in old[i:j]]
            shown += [f"+ {_redacted(line, staying)}" for line in new[k:m]]
    return shown


def _bare(lines: list[str]) -> list[str]:
    """A line that only gains a comma is not worth showing."""
    return [line.replace(",", "") for line in lines]


def _words(lines: list[str]) -> set[str]:
    return {word for line in lines for word in _WORD.findall(line)}


def _redacted(line: str, staying: set[str]) -> str:
    line = _WORD.sub(lambda word: "\0" if word[0] in staying else word[0], line)
    return _SECRET.sub(r"\1...", _HIDDEN_RUN.sub("...", line))
