"""One conversation between a host's agent and its user."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from palace_core import checks, limits
from palace_core.agents import capture, history, mirroring, outages, pausing, repeats
from palace_core.agents.callers import Caller, CallerViews, views_of, whole_store
from palace_core.agents.capture import Message
from palace_core.agents.prompts import prompt_request
from palace_core.agents.replies import Reply, to_reply
from palace_core.agents.shown import Visibility, session_key
from palace_core.agents.tools import Tool, choose
from palace_core.clock import hurried
from palace_core.context.quoting import brief_label, in_one_fence, without_fences
from palace_core.context.sections import (
    Context,
    ContextRequest,
    Section,
    assemble,
    for_prompt,
)
from palace_core.engine import Engine
from palace_core.errors import (
    InvalidInputError,
    NotAllowedError,
    PalaceError,
    StoreError,
    UnavailableError,
)
from palace_core.model import STATEMENT, Memory
from palace_core.plugin_loader import boundary
from palace_core.recall.retriever import Options
from palace_core.remote import CALLERS_FAULTS, UNAVAILABLE
from palace_core.services.tuning import Tuning
from palace_core.text import normalise
from palace_core.view import View
from palace_core.write import duplicates, spool
from palace_core.write.draft import Draft

if TYPE_CHECKING:
    from palace_core.palace import Palace
    from palace_core.upkeep.scheduler import Systems

_READING_SECONDS = 3.0
_WRITING_SECONDS = 0.8
"""How long a step waits for the model or for a locked store."""


class Conversation:
    """The lifecycle that every host maps onto. Making one is free, and it holds no state.

    No step raises or waits for long. One that fails returns nothing, and shows in `status`.
    """

    def __init__(
        self, engine: Engine, base: View, caller: Caller, views: CallerViews | None = None
    ) -> None:
        """Use `Palace.conversation`."""
        self.caller = caller
        self.failed: dict[str, str] = {}
        """Why each step failed, if it did when this object last ran it."""
        self._base = base
        self._engine = engine
        self._backend = base.backend
        if views:
            self._views = views

    @cached_property
    def _views(self) -> CallerViews:
        return views_of(self._base, self.caller)

    @cached_property
    def _visibility(self) -> Visibility:
        return Visibility(self._views.automatic, self.caller)

    @property
    def palace(self) -> Palace:
        """What this caller's tools see. It writes to the project, user or chat, as an agent."""
        return self._views.searching.palace

    @property
    def personal(self) -> Palace:
        """Sees the same, and writes what should follow the user into every project."""
        return self._views.personal.palace

    @property
    def tuning(self) -> Tuning:
        """The settings, as a tool may read and change them. Only for the whole store's owner."""
        return self._engine.service(whole_store(self._base, self.caller), Tuning)

    @property
    def systems(self) -> Systems:
        """The systems, with this caller's standing. Only for the whole store's owner."""
        whole = whole_store(self._base, self.caller)
        return replace(whole, actor=self._views.searching.actor).palace.systems

    # The lifecycle

    def start(
        self, budget: int | None = None, *, resumed: bool = False, visible: Iterable[str] = ()
    ) -> str:
        """What the agent should know on waking, and again after a compaction.

        A `resumed` history still holds what it was shown, and gets only what is new. A memory whose
        text is `visible`, as the host has it in its own prompt, is left out.
        """
        with self._step("start", _READING_SECONDS):
            budget = self._backend.settings.wake_up_budget if budget is None else budget
            seen = set(map(normalise, visible))
            context = self._waking(budget, lambda m: bool(seen) and normalise(m.text) in seen)
            if resumed and (shown := self._visibility.read()[0]):
                unseen = self._memories(id for id in context.ids if id not in shown)
                news = [memory for memory in unseen if memory.session != self.caller.session]
                sections = [Section("Meanwhile", news)]
                context = assemble(self._views.automatic, sections, budget, brief_label)
            self._visibility.note_shown(context.ids)
            self._after_context(context, None)
            self._engine.upkeep.wake()
            return context.text
        return ""

    def recall(
        self, prompt: str, *, budget: int | None = None, visible: Iterable[str] | None = None
    ) -> str:
        """Background for this turn.

        `visible` is the texts that the model can already see. By default those are taken to be
        this session's turns since its last compaction.
        """
        with self._step("recall", _READING_SECONDS):
            context = self._recalled(prompt, budget, visible)
            self._after_context(context, prompt)
            return context.text
        return ""

    def context(self, prompt: str, *, visible: Iterable[str] = ()) -> str:
        """`start` and `recall` in one block, for a host that builds each request afresh.

        It shows no memory twice, and no turn whose text is `visible`.
        """
        return self.briefing(prompt, visible=visible).text

    def briefing(self, prompt: str, *, visible: Iterable[str] = ()) -> Context:
        """`context`, with the ids of the memories that it shows."""
        visible, recalled, waking = [prompt, *visible], Context(), Context()
        with self._step("start", _READING_SECONDS):
            seen = "\n".join(map(without_fences, visible))
            waking = self._waking(None, lambda m: m.kind == STATEMENT and m.text in seen)
            self._engine.upkeep.wake()
        with self._step("recall", _READING_SECONDS):
            recalled = self._recalled(prompt, None, visible, beside=waking.text)
        text = in_one_fence(waking.text, recalled.text)
        both = Context(text, waking.ids + recalled.ids, lines=waking.lines + recalled.lines)
        self._after_context(both, prompt)
        return both

    def _after_context(self, context: Context, prompt: str | None) -> None:
        with boundary(), hurried(0):
            if not (self._base.is_read_only or self._is_paused()):
                told = {"caller": self.caller, "context": context, "prompt": prompt}
                self._backend.gather("after_context", "context", palace=self.palace, **told)

    def _recalled(
        self,
        prompt: str,
        budget: int | None,
        visible: Iterable[str] | None,
        beside: str = "",
    ) -> Context:
        query = without_fences(prompt).strip()[-limits.QUERY_CHARACTERS :]
        if not any(map(str.isalnum, query)):
            return Context()
        view = self._views.automatic
        budget = self._backend.settings.recall_budget if budget is None else budget
        request = prompt_request(
            view,
            self._visibility,
            query,
            budget,
            visible,
            beside,
            recall=lambda allowed, k: self._engine.search(view, query, k, allowed, Options()),
            has_links=lambda: self._engine.links.are_read_by(view),
        )
        self._engine.upkeep.prepare_context()
        context = for_prompt(view, request)
        view.palace.record_use(context.ids)
        self._visibility.note_shown(context.ids)
        return context

    def _memories(self, ids: Iterable[str]) -> list[Memory]:
        view = self._views.automatic
        return [memory for id in ids if (memory := view.find(id) or view.find_linked(id))]

    def capture(self, messages: Iterable[Message], *, just_said: bool | None = None) -> int:
        """Store what is new among these, be they one turn or the whole history.

        What is new is worked out from what the session holds. A host that knows may pass
        `just_said`: True if they are all new, False if they are the history from its start.
        """
        with self._step("capture", _WRITING_SECONDS):
            if not self._may_capture():
                return 0
            member = self.caller.user if self.caller.is_group else None
            messages = [replace(m, speaker=m.speaker or member) if member else m for m in messages]
            try:
                view = self._views.automatic
                turns = list(capture.turns(view, self.caller.session, messages))
                drafts = [turn for turn in turns if isinstance(turn, Draft)]
                with spool.lock_timeout(self._backend, afresh=True):
                    spool.sort_out(self._backend)  # earlier repeats get their numbers first
                    drafts = repeats.numbered(view, drafts, just_said)
                    if self._is_paused():
                        if marks := capture.passed_over(view, drafts):
                            spool.put_marks(self._backend, marks)
                        return 0
                    was_paused = pausing.pauses(view, self.caller.folder)
                    new = capture.unstored(view, [d for d in drafts if not was_paused(d.at)])
            except StoreError:
                outages.put_off(self._base, self.caller, messages, just_said)
                raise
            with spool.lock_timeout(self._backend, afresh=True):
                stored = capture.store(view, new)
                if stored:
                    self._after_capture([m for d in new if (m := duplicates.find(view, d))])
            with spool.lock_timeout(self._backend, afresh=True):
                capture.record(view, self.caller, messages)
            for turn in turns:
                for refusal in (each for each in turn.findings if each.action == "reject"):
                    raise InvalidInputError(f"A turn was left out. {refusal.message}")
            return stored
        return 0

    def _after_capture(self, turns: list[Memory]) -> None:
        system = replace(self._views.personal, actor="system", serves_a_model=False)
        self._backend.gather("after_capture", "capture", palace=system.palace, turns=turns)

    def before_compaction(self, messages: Iterable[Message] = ()) -> int:
        """Capture what is about to leave the model's view. From now on it can be recalled."""
        stored = self.capture(messages, just_said=False)
        with self._step("compaction", _WRITING_SECONDS / 4):
            self._visibility.note_compaction()
        return stored

    def delegated(self, task: str, result: str, *, agent: str | None = None) -> int:
        """Capture what a sub-agent was asked, and what it answered."""
        report = f"Asked {agent or 'a sub-agent'}: {task}\n\nIts answer: {result}"
        return self.capture([Message("assistant", report)], just_said=False)

    def mirror(
        self, text: str | None, *, replaces: str | None = None, about_user: bool = False
    ) -> int:
        """Follow a write to the host's own memory, and return how many entries that changed.

        `replaces` is part of an entry mirrored earlier. With no `text`, that entry is forgotten.
        """
        with self._step("mirror", _READING_SECONDS):
            if not self._may_capture() or self._is_paused():
                text = None  # what it replaces is still out of date
            kind = "preference" if about_user else "note"
            return mirroring.mirror(self.personal, self.caller.host, kind, text, replaces)
        return 0

    def end(self, messages: Iterable[Message] = ()) -> int:
        """Capture what is left, and tell the systems that the conversation is over."""
        stored = self.capture(messages, just_said=False)
        with self._step("end", _WRITING_SECONDS / 4):
            self._visibility.note_end()
            if session := self.caller.session:
                history.note_end(self._views.automatic, session)
        return stored

    def attempt(self, step: str) -> AbstractContextManager[None]:
        """A host's own step, such as reading a transcript, which then fails as the others do."""
        return self._step(step, _READING_SECONDS)

    def warm_up(self, *, upkeep: bool = True) -> None:
        """Have the model load in the background, for a host that stays running.

        With `upkeep`, indexes and systems catch up too.
        """
        if upkeep:
            self._engine.upkeep.wake()
        if self._engine.vectors:
            with suppress(UnavailableError):
                self._engine.vectors.ask("warm up")

    def _is_paused(self) -> bool:
        is_paused = pausing.is_paused(self._backend.store, self.caller.folder)
        return is_paused or self._views.automatic.user.paused

    def _may_capture(self) -> bool:
        settings = self._backend.settings
        return settings.capture and (settings.capture_scheduled or not self.caller.is_scheduled)

    # History, for a host that keeps none

    def history(self) -> list[Message]:
        """What was captured of this session, in order."""
        with self._step("history", _READING_SECONDS):
            if session := self.caller.session:
                return history.read(self._views.automatic, session, self._session_key)
        return []

    def set_history(self, messages: Iterable[Message]) -> None:
        """Capture these, and make them the whole history. Other turns can still be recalled."""
        self.capture(messages := list(messages), just_said=False)
        with self._step("history", _READING_SECONDS):
            if session := self.caller.session:
                view = self._views.automatic
                drafts = [t for t in capture.turns(view, session, messages) if isinstance(t, Draft)]
                history.restart(view, session, self._session_key, drafts)

    @property
    def _session_key(self) -> str:
        return session_key(self._views.automatic, self.caller)

    # Tools

    def wake_up(self, budget: int | None = None) -> Context:
        """For a tool: `start` as a `Context`, which raises and is not noted as shown."""
        return self._waking(budget)

    def _waking(self, budget: int | None, omit: Callable[[Memory], bool] | None = None) -> Context:
        budget = self._backend.settings.wake_up_budget if budget is None else budget
        request = ContextRequest(budget, self.caller.agent, self.caller.session, self.caller.folder)
        return self._engine.wake_up(self._views.automatic, self._views.personal, request, omit)

    def tools(self, sets: str | Iterable[str] = ()) -> list[Tool]:
        return choose(self._engine.tools, sets)

    def call(
        self, name: str, arguments: Mapping[str, object], *, sets: str | Iterable[str] = ()
    ) -> Reply:
        """Run a tool of the default set, or of `sets`. An error is a reply that says what to do."""
        with boundary() as fault:
            tools = {tool.name: tool for tool in self.tools(sets)}
            checks.known_names("tool", [name], tools)
            if not isinstance(arguments, Mapping):
                raise InvalidInputError("The arguments must be a JSON object. Call it again.")
            if tools[name].effect != "reads":
                self._base.require_writable()
            if tools[name].effect == "writes" and self._is_paused():
                raise NotAllowedError(
                    "Nothing was saved: the user has paused capture. Carry on without saving. "
                    "They can end the pause with `palace resume`."
                )
            with hurried(
                _READING_SECONDS if tools[name].effect == "reads" else 10 * _READING_SECONDS
            ):
                result = tools[name].run(arguments, self)
            if self._base.is_remote:
                with hurried(0):
                    self._backend.failures.clear(f"remote:{name}")
            return to_reply(self._views.searching, result)
        message = str(fault)
        if not isinstance(fault.error, PalaceError):
            with hurried(0):
                self._backend.failures.record(f"tool:{name}", fault)
            message = f"{name} failed inside Palace. Carry on without it; `palace status` says why."
        elif self._base.is_remote and not isinstance(fault.error, CALLERS_FAULTS):
            with hurried(0):
                self._backend.failures.record(f"remote:{name}", fault)
            message = UNAVAILABLE
        message = checks.repaired(message)
        return Reply(message, {"error": message}, is_error=True)

    @contextmanager
    def _step(self, step: str, seconds: float) -> Iterator[None]:
        name = f"host:{self.caller.host}:{step}"
        with hurried(seconds):
            with boundary() as fault, self._backend.timed(step):
                yield
            self.failed.pop(step, None)
            self.failed |= {step: str(fault)} if fault else {}
            with spool.lock_timeout(self._backend):
                self._backend.failures.note(name, fault)


def call_directly(engine: Engine, view: View, name: str, arguments: Mapping[str, object]) -> Reply:
    """Run any tool with the view's own actor and reach, and raise what it raises."""
    tools = {tool.name: tool for tool in engine.tools}
    checks.known_names("tool", [name], tools)
    project = view.project if view.project and view.can_write(view.project) else view.scope
    here = replace(view, scope=project)
    conversation = Conversation(engine, view, Caller(), CallerViews(here, here, view))
    return to_reply(view, tools[name].run(arguments, conversation))
