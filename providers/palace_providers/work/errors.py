"""Errors that commands ended with, and what made each go away."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import takewhile
from typing import Self

from palace_core import Action, Memory, Palace
from palace_core.plugin import Section, query_terms, shorten
from palace_providers.work import shell
from palace_providers.work.entries import (
    ERROR,
    ON_REQUEST,
    cut,
    key_of,
    listed,
    names,
    options_of,
    put,
    redacted,
)

_READ_CHARACTERS = 20_000
"""Of each end of an output."""
_HINT_TOKENS = 400
_SAID_TOKENS = 90
_PATH = re.compile(r"\S*/\S*|\S+\.[a-z]{1,4}\b|fixed by (?:changing|running)")
_SENTENCE_END = re.compile(r"\n+|(?<=[a-z`)][.!]) ")
_SAYS_LITTLE = re.compile(
    r"(?i)assert|\bexpect\(|\bnot equal|\bshould be (?:true|false)"
    r"|^(?:\W|\b(?:e|error|expected|received|actual|got|want|but|to|be|equal|true|false"
    r"|tests?|failed|passed|in|s)\b)*$"
)
_TEST_FILE = re.compile(r"\b(?:test_\w+|[\w-]{1,80}(?:[._](?:test|spec)|Tests?))\.[a-z]{1,4}\b")
_TEST_NAME = re.compile(r"\b(?:test_|[Tt]est[A-Z])\w+\b(?![./])")
_LEAVES_OUT = re.compile(
    r"--?(?:skip|ignore|deselect|exclude|short|collect-only|no-run|help|list)|['\"]not$"
)
_LINTED = re.compile(r"(?m):\d+: .* \([a-z]+\)(?:$| \|)")
_TESTED = re.compile(r"--- FAIL|\b\d+ (?:passed|passing)\b")
_CUT_SHORT = re.compile(
    r"(?m)\[(?:build|setup) failed\]|\(typecheck\)|^panic:|during collection|failed to run"
    r"| -x\b|-(?:fail-?fast|bail|maxfail)|\| *head"
)
_MISTYPED = re.compile(r"(?i)no such file|(?:command|directory) not found|unknown (?:flag|option)")


@dataclass
class OpenError:
    """One that a session has met and not yet fixed. It holds nothing that a tool printed."""

    key: str
    command: str
    is_mistyped: bool = False
    """The fault lies in the command itself, whatever has been edited since."""
    files: list[str] = field(default_factory=list)
    purposes: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """These three are what has been done since."""

    @classmethod
    def of(cls, key: str, command: str, lines: list[str]) -> Self:
        return cls(key, command, is_mistyped=bool(_MISTYPED.search(lines[0])))

    def is_retried_by(self, command: str) -> bool:
        """The same again. After an edit, or at once, also the same program with other options."""
        before, now = shell.steps(self.command), shell.steps(command)
        if set(before[-1:]) <= set(now):
            return True
        is_alike = {*map(shell.program, before[-1:])} <= {*map(shell.program, now)}
        is_close = SequenceMatcher(None, self.command, command).ratio() > 0.5
        return is_alike and is_close and bool(self.files or not self.commands)

    def fix(self, command: str) -> str | None:
        """What to tell whoever meets it again, now that `command` ran without it."""
        # Tests and builds that passed meanwhile fixed nothing.
        run = [each for each in self.commands if not (self.files and shell.CHECKS.search(each))]
        done = [f"running `{cut(each, 120)}`" for each in run]
        is_same = command.startswith(self.command + " &&")
        if command != self.command and (self.is_mistyped or not (is_same or done or self.files)):
            done.append(f"running `{cut(command, 200)}` instead")
        elif self.files:
            why = f" (to {'; to '.join(self.purposes)})" if self.purposes else ""
            done.insert(0, f"changing {listed(names(self.files), 4)}{why}")
        return " and ".join(done) or None


def both_ends(output: str) -> str:
    if len(output) <= 2 * _READ_CHARACTERS:
        return output
    start, end = output[:_READ_CHARACTERS], output[-_READ_CHARACTERS:]
    return start.rpartition("\n")[0] + "\n" + end.partition("\n")[2]


def lines_of(palace: Palace, action: Action) -> list[str] | None:
    """The telling lines of its error, of which there may be none. None if it did not fail."""
    if not (action.failed or shell.hides_failure(action.command, both_ends(action.output))):
        return None
    output = both_ends(redacted(palace, action.output))
    return [cut(line, 200) for line in shell.telling_lines(output)]


def key_for(line: str, action: Action) -> str:
    """An assertion, or a line that says as little, is one error only in one test."""
    signature = shell.signature(cut(line, 200))
    if not _SAYS_LITTLE.search(signature):
        return key_of(signature)
    test = _test_in(action.command, both_ends(action.output))
    return key_of(f"{signature} {test or (shell.program(action.command), line.strip())}")


@lru_cache(maxsize=1)  # it is asked for each line of one output
def _test_in(command: str, output: str) -> str:
    file = _TEST_FILE.search(output) or _TEST_FILE.search(command)
    return " ".join(found[0] for found in (file, _TEST_NAME.search(output)) if found)


def is_gone(palace: Palace, error: OpenError, action: Action, command: str, failed: bool) -> bool:
    """Whether a retry ran what had failed, got at least as far, and did not print the error."""
    known, output = palace.latest(ERROR, error.key), shell.plain(both_ends(action.output))
    failure = known.data.get("again", known.data["failure"]) if known else ""
    if failed and not (error.files and _got_as_far(failure, action.command, output)):
        return False
    lines = set(output.splitlines()) if failed or "|" in action.command else ()
    if any(key_for(line, action) == error.key for line in lines if any(map(str.isalpha, line))):
        return False
    if error.is_mistyped or not shell.CHECKS.search(error.command):
        return True
    added = shell.added_arguments(error.command, command)
    if any(map(_LEAVES_OUT.match, added)):
        return False
    # Tests picked by name, or else by path, must be ones that the error tells of.
    picked = [word.rpartition("=")[2] for word in added if word[0] != "-" or "=" in word]
    picked = [word for word in picked if any(map(str.isalpha, word))]
    picked = [word for word in picked if "/" not in word] or picked
    wanted = (re.split(r"/|::", word.rstrip("/."))[-1].strip("'\"^$") for word in picked)
    return not picked or any(name in failure for each in wanted for name in each.split("|"))


def _got_as_far(failure: str, command: str, output: str) -> bool:
    """A run that fails tells of an earlier error only if its linters or tests all ran."""
    same_stage = _LINTED if _LINTED.search(failure) else _TESTED
    return bool(same_stage.search(output)) and not _CUT_SHORT.search(f"{command}\n{output}")


def note(
    palace: Palace, key: str, command: str, lines: list[str], at: datetime, session: str | None
) -> None:
    """Count one more meeting with this error."""
    known = palace.latest(ERROR, key)
    data = dict(known.data) if known else {}
    failure = f"`{cut(command, 160)}` failed: {' | '.join(lines)}"
    if known and data.get("fix"):  # a fix stays with the occasion that it tells of
        data, at = data | {"again": failure}, known.at
    else:
        data |= {"failure": failure, "session": session}
    _write(palace, key, data | {"times": data.get("times", 0) + 1}, at)


def note_fix(palace: Palace, key: str, fix: str, at: datetime, session: str | None) -> None:
    if known := palace.latest(ERROR, key):
        data = {**known.data, "fix": fix, "session": session}
        data["failure"] = data.pop("again", data["failure"])
        _write(palace, key, data, at)


def _write(palace: Palace, key: str, data: dict[str, object], at: datetime) -> None:
    times = f" (met {data['times']} times)" if data.get("times", 1) != 1 else ""
    fix = f"; fixed by {data['fix']}" if data.get("fix") else ""
    put(
        palace,
        ERROR,
        key,
        f"{data['failure']}{times}{fix}",
        data=data,
        at=at,
        importance=None if fix else ON_REQUEST,
    )


def fixed_before(palace: Palace, action: Action) -> Memory | None:
    """The record of this action's error, if this project has met it and fixed it."""
    lines = lines_of(palace, action) if action.command and options_of(palace).enabled else None
    known = (palace.latest(ERROR, key_for(line, action)) for line in (lines or ())[:2])
    return next((error for error in known if error and error.data.get("fix")), None)


def explained(palace: Palace, error: Memory) -> Memory:
    """With what the agent said next of its fix, quoted afresh so that it can be forgotten."""
    if not (error.data.get("fix") and (session := error.data.get("session"))):
        return error
    turns = palace.list(kind="turn", session=session, since=error.at, order="oldest", limit=12)
    replies = list(takewhile(lambda turn: turn.speaker == "assistant", turns))
    lines = [line for reply in replies for line in _SENTENCE_END.split(reply.text[:6000])]
    terms = set(query_terms(_PATH.sub("", error.text.partition("` failed: ")[2])))
    shared = [len(terms.intersection(query_terms(line))) for line in lines]
    if len(replies) != 1 and max(shared, default=0) < 3:  # it went on to other things
        return error
    said = shorten(" ".join(" ".join(lines[shared.index(max(shared)) :]).split()), _SAID_TOKENS)
    return replace(error, text=f"{error.text}. The agent then said: {said}", revision=None)


def hint(palace: Palace, error: Memory) -> str:
    section = Section(
        "This error was met before", [explained(palace, error)], item_tokens=_HINT_TOKENS
    )
    return palace.assemble([section], 2 * _HINT_TOKENS).text
