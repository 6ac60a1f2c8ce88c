"""Maps a coding agent's hook events onto the lifecycle of a `Conversation`."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from palace_core import Caller, InvalidInputError, Message, Palace
from palace_core.plugin import hurried
from palace_hosts.hooks_adapters import ADAPTERS
from palace_hosts.hooks_bookmarks import Bookmark, bookmark_path
from palace_hosts.hooks_events import HookEvent
from palace_providers.agent_logs.tool_calls import ToolCall
from palace_providers.agent_logs.transcript import Transcript, Turn
from palace_providers.agent_logs.unattended import is_automated_folder
from palace_providers.work import errors

MOST_TOKENS = 2_400
"""Codex takes 2,500 tokens and Claude Code 10,000 characters. No token has over four of those."""
WOKEN = "PALACE_RUN_HOST"
"""Names the host to which `palace run` has already given the wake-up context."""

_OPENING_SECONDS = 2.0
_CHARACTERS_AT_ONCE = 200_000
"""What a hook captures while the host waits. The rest is left for the next one."""
_CHARACTERS_AN_ACTION = 1_000
"""Recording one takes about as long as storing these."""


def open_store(home: str | None) -> Palace:
    with hurried(_OPENING_SECONDS):
        return Palace.open(home, background=False, download_models=False)


@dataclass(frozen=True)
class Delivery:
    """An event that a warm process has taken, and that its hook may have to take over."""

    began: float
    tell: Callable[[str], None] = lambda _: None
    """Hands the hook a context, as that now counts as shown. It raises if the hook has left."""
    told: Sequence[str] = ()
    """For the hook that takes over: all that it was handed."""

    def identified(self, message: Message) -> Message:
        at = datetime.fromtimestamp(self.began, UTC)
        # An action is known again by its time.
        when = at if self.told and message.action else None
        return replace(message, id=at.isoformat(), at=when)


class Hook:
    """Handles one event of one host."""

    def __init__(
        self, palace: Palace, host: str, event: HookEvent, delivery: Delivery | None = None
    ) -> None:
        self._delivery = delivery
        self._palace, self._event, self._reader = palace, event, ADAPTERS[host].reader
        self._transcript = Path(event.transcript_path) if event.transcript_path else None
        self._conversation = palace.conversation(
            Caller(
                host=host,
                session=event.session_id or None,
                folder=event.cwd or None,
                is_scheduled=is_automated_folder(event.cwd),
                # A sub-agent shares its parent's session, but not its history.
                keeps_context=not event.agent_id,
            )
        )

    @property
    def failures(self) -> list[str]:
        return [f"Palace's {step} failed: {why}" for step, why in self._conversation.failed.items()]

    def answer(self) -> str:
        """Do what the event calls for, and return any context for the model. It never raises."""
        with self._conversation.attempt("hook"):
            match self._event.hook_event_name:
                case "SessionStart":
                    return self._start()
                case "UserPromptSubmit":
                    return self._prompt()
                case "PostToolUse" | "PostToolUseFailure":
                    return self._used_tool()
                case "Stop":
                    self._capture(reply=self._event.last_assistant_message.strip())
                case "PreCompact" if not self._event.agent_id:
                    self._capture()
                    self._conversation.before_compaction()
                case "SubagentStop":
                    self._delegated()
                case "SessionEnd":
                    # Not `end`: if the session is resumed, it still holds what it was shown.
                    self._capture(at_most=math.inf)
                case "":
                    raise InvalidInputError(
                        "A hook needs the host's event on standard input: a JSON object with a "
                        "hook_event_name. `palace setup` writes hooks that send it."
                    )
        return ""

    def _start(self) -> str:
        source = self._event.source
        if source in ("compact", "clear"):
            self._conversation.before_compaction()
        elif source == "fork":
            bookmark = self._bookmark()
            bookmark.forked_at = self._palace.now().timestamp()
            self._save(bookmark)
        budget = min(self._palace.settings.wake_up_budget, MOST_TOKENS)
        context = self._conversation.start(budget, resumed=source == "resume")
        is_awake = source == "startup" and os.environ.get(WOKEN) == self._conversation.caller.host
        return self._told("" if is_awake else context)

    def _prompt(self) -> str:
        prompt = (self._reader.typed if self._reader else str.strip)(self._event.prompt)
        budget = min(self._palace.settings.recall_budget, MOST_TOKENS)
        context = self._told(self._conversation.recall(prompt, budget=budget))
        # Captured now, as an interrupted turn has no Stop.
        if prompt and self._event.source in ("", "user") and not self._event.agent_id:
            with self._conversation.attempt("prompt"):
                bookmark, message = self._bookmark(), self._new(Message("user", prompt))
                if self._stored([message], just_said=True):
                    bookmark.note(message)
                    self._save(bookmark)
        return context

    def _used_tool(self) -> str:
        """With a transcript, the action is left to be read from there, in its place."""
        event = self._event
        failed = event.hook_event_name == "PostToolUseFailure"
        result = event.error or event.tool_response
        action = ToolCall(event.tool_name, event.tool_input, result, failed).action()
        if action is None:
            return ""
        known = errors.fixed_before(self._conversation.palace, action)
        if not self._transcript:
            self._stored([self._new(Message("tool", "", action=action))])
        bookmark, told = self._bookmark(), f"{event.agent_id}:{known and known.key}"
        if known is None or told in bookmark.told:
            return ""
        hint = self._told(errors.hint(self._conversation.palace, known))
        bookmark.told.append(told)
        self._save(bookmark)
        return hint

    def _capture(self, reply: str = "", at_most: float = _CHARACTERS_AT_ONCE) -> None:
        """What the transcript has gained, and the `reply` that it may not have yet."""
        bookmark = self._bookmark()
        new = self._new_turns(bookmark)
        # A log can lag behind its host, and a result means nothing without its call.
        running = None if math.isinf(at_most) else new.running
        end = new.end if running is None else running
        turns = [turn for turn in new.in_order() if running is None or turn.offset < running]
        if not self._palace.settings.capture_scheduled:
            turns = [turn for turn in turns if not turn.is_scheduled]
            reply = "" if new.is_scheduled else reply
        latest = [self._new(Message("assistant", reply))] if reply else []
        count = min(
            sum(size < at_most for size in accumulate(map(_size, turns), initial=0)), len(turns)
        )
        if reply and turns and turns[-1].role == "assistant":
            count = min(count, len(turns) - 1)  # it may be half written, so it waits
        if reply:
            bookmark.note(latest[0])
        messages = [
            Message(turn.role, bookmark.uncaptured(turn), turn.at, action=turn.action)
            for turn in turns[:count]
            if not bookmark.is_parents(turn)
        ]
        succeeded = self._stored([*messages, *latest])
        if reply and not succeeded:
            bookmark.ahead.pop()
        bookmark.advance(turns[count].offset if count < len(turns) else end, succeeded)
        self._save(bookmark)

    def _new_turns(self, bookmark: Bookmark) -> Transcript:
        with self._conversation.attempt("transcript"):
            # The file is made with the first turn.
            if self._reader and self._transcript and self._transcript.exists():
                if self._transcript.stat().st_size < bookmark.offset:  # it was replaced
                    bookmark.offset = 0
                return self._reader.read(self._transcript, bookmark.offset)
        return Transcript(end=bookmark.offset)

    def _delegated(self) -> None:
        event, path = self._event, Path(self._event.agent_transcript_path)
        # Without a type it is one of the host's own, such as the one that suggests prompts.
        if self._reader and event.agent_type and path.is_file():
            turns = self._reader.read(path, subagents=True).turns
            said = {turn.role: turn.text for turn in turns}  # the last of each
            result = event.last_assistant_message or said.get("assistant")
            if result and "user" in said:
                self._conversation.delegated(said["user"], result, agent=event.agent_type)

    def _told(self, context: str) -> str:
        if self._delivery:
            self._delivery.tell(context)
        return context

    def _new(self, message: Message) -> Message:
        """One that only the event carries, and so has no time to be known by."""
        self._told("")
        return self._delivery.identified(message) if self._delivery else message

    def _stored(self, messages: list[Message], *, just_said: bool | None = None) -> bool:
        self._conversation.capture(messages, just_said=just_said)
        return "capture" not in self._conversation.failed

    def _bookmark(self) -> Bookmark:
        return Bookmark.load(self._bookmark_path) if self._bookmark_path else Bookmark()

    def _save(self, bookmark: Bookmark) -> None:
        with self._conversation.attempt("bookmark"):
            if self._bookmark_path and (self._transcript or bookmark.told):
                bookmark.save(self._bookmark_path)

    @property
    def _bookmark_path(self) -> Path | None:
        subject = self._transcript or self._event.session_id
        return bookmark_path(self._palace.home, subject) if subject else None


def _size(turn: Turn) -> int:
    return _CHARACTERS_AN_ACTION if turn.action else len(turn.text)
