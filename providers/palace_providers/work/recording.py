"""Folds an exchange's actions into the record. A session's memory says how far that has got."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from typing import Any

from palace_core import Action, Caller, Memory, Message, Palace
from palace_providers.work import commits, errors, shell
from palace_providers.work.entries import (
    CHANGE,
    COMMAND,
    ON_REQUEST,
    SESSION,
    USUAL_RUNS,
    cut,
    key_of,
    listed,
    names,
    put,
    redacted,
)
from palace_providers.work.errors import OpenError

_MOST_FILES = 60
_MOST_OPEN = 5
_MOST_TIES = 100
_LONGEST_COMMAND = 20_000


@dataclass
class _State:
    session: str | None = None
    branch: str = ""
    files: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    """Their keys."""
    todo: dict[str, str] = field(default_factory=dict)
    errors: list[OpenError] = field(default_factory=list)
    failing: dict[str, Any] = field(default_factory=dict)
    """The last failure, until a command of its kind passes, and how many actions came after."""
    last: list[str] = field(default_factory=list)
    """Digests of the actions at the memory's own time. All earlier ones are recorded too."""


def record(palace: Palace, caller: Caller, messages: Sequence[Message]) -> None:
    is_live = any(each.at is None and each.action and not each.action.branch for each in messages)
    branch = commits.branch_of(caller.folder) if is_live else ""
    with palace.transaction():  # hooks of parallel tool calls count in the same memories
        _Recorder(palace, caller, branch).take(messages)


class _Recorder:
    def __init__(self, palace: Palace, caller: Caller, branch: str) -> None:
        self._palace, self._key = palace, key_of(caller.session or "")
        self._folder = str(caller.folder or "").replace("\\", "/").rstrip("/")
        self._saved = palace.latest(SESSION, self._key)
        saved: dict[str, Any] = {
            "session": caller.session,
            **(self._saved.data if self._saved else {}),
        }
        saved["errors"] = [OpenError(**each) for each in saved.get("errors", ())]
        self._state = _State(**saved)
        self._state.branch = branch or self._state.branch
        self._changed: list[str] = []
        self._purposes: list[str] = []

    def take(self, messages: Sequence[Message]) -> None:
        state, saved, now = self._state, self._saved, self._palace.now()
        done, latest, is_new = set(state.last), saved.at if saved else None, False
        for message in messages:
            if not (action := message.action):
                continue
            at = message.at if isinstance(message.at, datetime) else now
            command = redacted(self._palace, action.command)[:_LONGEST_COMMAND]
            digest = key_of(repr((command, action.failed, action.files, len(action.todo))))[:8]
            if message.at and saved and (at < saved.at or (at == saved.at and digest in done)):
                continue
            if latest is None or at > latest:
                latest, state.last = at, []
            state.last, is_new = [*state.last, digest][-_MOST_TIES:], True
            state.branch = self._harmless(action.branch, 100) or state.branch
            self._edited(action)
            state.todo |= {id: self._harmless(text, 300) for id, text in action.todo.items()}
            if command:
                self._ran(action, command, at)
        if is_new and latest:
            self._save(latest)

    def _edited(self, action: Action) -> None:
        paths = (path.replace("\\", "/") for path in action.files)
        inside = (path.removeprefix(f"{self._folder}/") if self._folder else path for path in paths)
        if not (files := [path for path in inside if path.strip()]):
            return
        self._went_on()
        purpose = [words] if (words := self._harmless(action.purpose, 120)) else []
        self._changed = _merged(self._changed, files)
        self._purposes = _merged(self._purposes, purpose)
        for error in self._state.errors:
            error.files = _merged(error.files, files)
            error.purposes = _merged(error.purposes, purpose)[:2]

    def _ran(self, action: Action, whole: str, at: datetime) -> None:
        palace, state = self._palace, self._state
        command = cut(shell.essence(whole), 300)
        printed = errors.both_ends(redacted(palace, action.output)) if "commit" in whole else ""
        if made := shell.commit_made(whole, printed):
            key = commits.note_commit(palace, *made, at, state.session, state.branch)
            state.commits = _merged(state.commits, [key])
        if not shell.steps(command):
            return
        lines = errors.lines_of(palace, action)
        self._went_on(command if lines is None else "")
        self._settle(action, command, lines is not None, at)
        if made and lines is None:  # the commit is its record
            return
        is_in_use = self._count(action, command, lines is not None, at)
        if lines:
            key = errors.key_for(lines[0], action)
            errors.note(palace, key, command, lines, at, state.session)
            if is_in_use:
                state.failing = {"key": key, "command": command, "at": at.isoformat(), "actions": 0}
            if is_in_use and all(error.key != key for error in state.errors):
                state.errors = [*state.errors, OpenError.of(key, command, lines)][-_MOST_OPEN:]
        elif lines is None and is_in_use:
            for error in state.errors:
                error.commands = _merged(error.commands, [command])[-2:]

    def _went_on(self, passed: str = "") -> None:
        if failing := self._state.failing:
            failing["actions"] += 1
            if shell.kinds(passed) & shell.kinds(failing["command"]):
                failing.clear()

    def _count(self, action: Action, command: str, failed: bool, at: datetime) -> bool:
        """False if a guard holds it back."""
        known = self._palace.latest(COMMAND, key := key_of(command))
        data = {"command": command, "runs": 0, "failures": 0, **(known.data if known else {})}
        data["runs"] += 1
        data["failures"] += failed
        data["purpose"] = data.get("purpose") or self._harmless(action.purpose, 100)
        if known is None or at >= known.at:  # logs are read in any order
            code = f" with exit code {action.exit_code}" if action.exit_code else ""
            data["ended"] = f"failed{code}" if failed else "succeeded"
            data["session"] = self._state.session
        else:
            at = known.at
        purpose = f"{data['purpose'].rstrip('.')}: " if data["purpose"] else ""
        counts = f"ran {data['runs']} times, failed {data['failures']}, last " if known else ""
        text = f"{purpose}command `{command}` ({counts}{data['ended']})"
        importance = ON_REQUEST if data["runs"] < USUAL_RUNS else None
        memory = put(self._palace, COMMAND, key, text, data=data, at=at, importance=importance)
        return memory is not None and memory.state == "active"

    def _settle(self, action: Action, command: str, failed: bool, at: datetime) -> None:
        """Close the errors that this command would have shown again, and did not."""
        state = self._state
        for error in [each for each in state.errors if each.is_retried_by(command)]:
            if not errors.is_gone(self._palace, error, action, command, failed):
                continue
            state.errors.remove(error)
            if fix := error.fix(command):
                errors.note_fix(self._palace, error.key, fix, at, state.session)

    def _save(self, at: datetime) -> None:
        state = self._state
        state.files = _merged(state.files, self._changed)
        state.todo = {id: text for id, text in state.todo.items() if text}
        branch = f" on branch {state.branch}" if state.branch else ""
        if self._changed:
            why = f", to {'; to '.join(self._purposes[:3])}" if self._purposes else ""
            prompts = self._prompts(at)
            occasion = repr((self._key, [prompt.id for prompt in prompts], self._changed))
            self._palace.remember(
                f"Files changed{branch}: {listed(self._changed, 12)}{why}",
                kind=CHANGE,
                session=state.session,
                at=at,
                derived_from=[prompt.id for prompt in prompts],
                external_id=f"change:{key_of(occasion)}",
                validate=False,
            )
        files = f", which changed {listed(names(state.files), 5)}" if state.files else ""
        text = f"A session{branch}{files}"
        put(self._palace, SESSION, self._key, text, data=asdict(state), at=at, searchable=False)

    def _prompts(self, at: datetime) -> list[Memory]:
        if not (session := self._state.session):
            return []
        return self._palace.list(
            kind="turn",
            session=session,
            speaker="user",
            until=at + timedelta(microseconds=1),
            limit=1,
        )

    def _harmless(self, text: str, length: int) -> str:
        """Nothing, if a guard would hold back the whole memory for it."""
        text = redacted(self._palace, text)[:2000]
        findings = self._palace.check(text, validate=False) if text.strip() else ()
        if any(finding.action in ("quarantine", "reject") for finding in findings):
            return ""
        return cut(text, length)


def _merged(known: list[str], more: list[str]) -> list[str]:
    return list(dict.fromkeys([*known, *more]))[-_MOST_FILES:]
