"""Recall before the model answers, and capture afterwards, for `create_agent`."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.callbacks import dispatch_custom_event
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.runtime import Runtime

from palace_core import Caller, Conversation, Message, Palace, PalaceError
from palace_langchain.binding import Binding, Identity

_log = logging.getLogger(__name__)

_OPEN_TURNS = 1024
"""A run that fails or is interrupted never ends its turn, so the oldest are let go."""
_ID_FROM_GRAPH = re.compile(r"(lc_)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

_Turn = tuple[Caller, str | None, str]
"""Who spoke, and the id and the words of their message."""


class PalaceMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Gives an agent long-term memory: `create_agent(model, middleware=[PalaceMiddleware()])`.

    With no palace it uses that of the agent's `PalaceStore`, or else `Palace.open()`.
    """

    def __init__(self, palace: Palace | None = None, **identity: Unpack[Identity]) -> None:
        self._binding = Binding(palace, identity)
        # Not in the agent's state, which is saved with the thread and streamed to clients.
        self._backgrounds: dict[_Turn, str] = {}
        self._lock = threading.Lock()

    def wrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], ModelResponse[Any]],
    ) -> ModelResponse[Any]:
        return handler(self._with_memory(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._with_memory, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        if conversation := self._conversation():
            _capture(conversation, state["messages"], newest="assistant")
            with self._lock:
                self._backgrounds.pop(_turn(conversation, state["messages"]), None)

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _with_memory(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        conversation = self._conversation()
        if conversation and (background := self._background(conversation, request)):
            return request.override(system_message=_extended(request.system_message, background))
        return request

    def _background(self, conversation: Conversation, request: ModelRequest[Any]) -> str:
        """Worked out once a turn, however often tools send the agent back to the model."""
        thread = request.state["messages"]
        turn = _, _, prompt = _turn(conversation, thread)
        if (background := self._backgrounds.get(turn)) is not None:
            return background
        visible = [message.text for message in request.messages]
        began, briefing = time.perf_counter(), conversation.briefing(prompt, visible=visible)
        background = briefing.text
        _report("recall", conversation, began, memories=len(briefing.ids), tokens=briefing.tokens)
        # Here, other middleware has redacted the user's words, and the model has yet to fail.
        _capture(conversation, thread, newest="user")
        with self._lock:
            self._backgrounds[turn] = background
            if len(self._backgrounds) > _OPEN_TURNS:
                del self._backgrounds[next(iter(self._backgrounds))]
        return background

    def _conversation(self) -> Conversation | None:
        try:
            return self._binding.conversation()
        except PalaceError as error:
            _log.warning("The agent runs without memory. %s", error)
            return None


def _extended(system: SystemMessage | None, text: str) -> SystemMessage:
    """Memory goes last, so that a provider's cache of the user's own prompt still holds."""
    if system is None:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})


def _turn(conversation: Conversation, thread: Sequence[BaseMessage]) -> _Turn:
    """A summary stands in for the user's message only once it has replaced it."""
    human = [message for message in thread if isinstance(message, HumanMessage)]
    last = ([each for each in human if not _is_injected(each)] or human or [HumanMessage("")])[-1]
    return conversation.caller, last.id, last.text


def _capture(conversation: Conversation, thread: Sequence[BaseMessage], newest: str) -> None:
    """A last message with that role is this run's own, even if another run had the same words."""
    said = list(_spoken(thread))
    own = [said.pop()] if said and said[-1].role == newest else []
    began, stored = time.perf_counter(), conversation.capture(said, just_said=False)
    if own:
        stored += conversation.capture(own, just_said=True)
    _report("capture", conversation, began, stored=stored)


def _report(step: str, conversation: Conversation, began: float, **counts: int) -> None:
    """For callbacks, `astream_events` and tracers. It holds no text."""
    outcome = {"seconds": time.perf_counter() - began, "failed": step in conversation.failed}
    with suppress(RuntimeError):  # outside a run
        dispatch_custom_event(f"palace.{step}", counts | outcome)


def _spoken(thread: Sequence[BaseMessage]) -> Iterator[Message]:
    asked = max((n for n, each in enumerate(thread) if isinstance(each, HumanMessage)), default=-1)
    has_answered = False
    for position, message in enumerate(thread):
        if _is_injected(message):
            continue
        if isinstance(message, HumanMessage):
            yield Message("user", message.text, speaker=message.name)
        elif isinstance(message, AIMessage):
            has_answered |= _is_generated(message)
            # An answer that no model gave is a history that the caller supplied, or else a
            # middleware's notice, such as that a call limit was reached.
            if _is_generated(message) or (position < asked and not has_answered):
                yield Message("assistant", message.text)


def _is_injected(message: BaseMessage) -> bool:
    return "lc_source" in message.additional_kwargs


def _is_generated(message: AIMessage) -> bool:
    """A model's answer comes with an id. Any other is given one by the graph."""
    has_metadata = bool(message.response_metadata or message.usage_metadata)
    return has_metadata or not _ID_FROM_GRAPH.fullmatch(message.id or "")
