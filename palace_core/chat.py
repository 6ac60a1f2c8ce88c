"""The optional chat model. Nothing needs one: every caller has a way to do without."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

from palace_core.clock import Clock, time_left
from palace_core.errors import InvalidInputError, UnavailableError
from palace_core.failures import Failure, Failures
from palace_core.plugin_loader import boundary

_FAILURE = "chat"
_PAUSE = timedelta(minutes=5)

CHAT_PROMPT_TOKENS = 2000
REPLY_TOKENS = 2000
"""Together they fit a model of 4,096 tokens. Reasoning counts towards the reply."""

ChatFunction = Callable[[str, str], str]
"""Takes the instructions and the prompt, and returns the reply."""


class BadReplyError(UnavailableError):
    """The model works, but this reply was cut off, refused or empty. The next may be sound."""


class ChatModel(ABC):
    """A language model that systems may ask."""

    name: str

    @abstractmethod
    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        """The whole reply. Raise `UnavailableError` for a failure, or `BadReplyError`."""

    def usage(self) -> str | None:
        """For `palace status`: how much of its allowance is used, if it has one."""
        return None


class _Callback(ChatModel):
    name = "callback"

    def __init__(self, function: ChatFunction) -> None:
        self._function = function

    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        return self._function(instructions, prompt)


class Broken(ChatModel):
    """Stands for a model that was chosen and could not be made."""

    def __init__(self, name: str, reason: str) -> None:
        self.name = name
        self._reason = reason

    def complete(self, instructions: str, prompt: str, max_tokens: int) -> str:
        raise UnavailableError(self._reason)


def as_model(chat: ChatModel | ChatFunction) -> ChatModel:
    if isinstance(chat, ChatModel) and isinstance(getattr(chat, "name", None), str):
        return chat
    if not callable(chat):
        raise InvalidInputError(
            "chat must be a function of (instructions, prompt), or a ChatModel with a name. "
            'To name a model, use chat_model="PROVIDER:NAME".'
        )
    return _Callback(chat)


_LENT: ContextVar[ChatModel | None] = ContextVar("palace_lent_chat_model", default=None)


@contextmanager
def lending(model: ChatModel | None) -> Iterator[None]:
    """Inside, a palace with no chat model of its own asks this one, such as its host's."""
    token = _LENT.set(model)
    try:
        yield
    finally:
        _LENT.reset(token)


class Chat:
    """Asks a model, and after a failure leaves it alone, so that callers do without it at once."""

    def __init__(self, model: ChatModel | None, failures: Failures, clock: Clock) -> None:
        self.model = model
        self._failures = failures
        self._clock = clock
        # Not in the store: another process may have another model, or a corrected key.
        self._failed: dict[str, tuple[datetime, str]] = {}

    def ask(self, instructions: str, prompt: str, max_tokens: int) -> str | None:
        model = self.model or _LENT.get()
        if model is None:
            return None
        if (failed := self._failed.get(model.name)) and abs(self._clock() - failed[0]) < _PAUSE:
            raise UnavailableError(f"{failed[1]} It is left alone for a few minutes.")
        if not time_left(math.inf):
            raise UnavailableError(f"There was no time to ask the chat model {model.name}.")
        with boundary() as fault:
            reply = _text(model.complete(instructions, prompt, max_tokens))
        if not fault:
            self._failures.clear(_FAILURE)
            return reply
        message = f"The chat model {model.name} failed: {str(fault).rstrip('.')}."
        if isinstance(fault.error, BadReplyError):
            self._failures.record(_FAILURE, message)
            raise BadReplyError(message) from fault.error
        if time_left(math.inf):  # or else the caller's hurry is to blame
            self._failed[model.name] = self._clock(), message
            self._failures.record(_FAILURE, message)
        raise UnavailableError(message) from fault.error

    def is_outdated(self, failure: Failure) -> bool:
        """With no model here, no success would ever clear the failure of one that was."""
        return failure.name == _FAILURE and not self.model and self._clock() - failure.at >= _PAUSE


def _text(reply: object) -> str:
    if not isinstance(reply, str):
        raise UnavailableError(f"Its reply was {type(reply).__name__}, not text.")
    if not reply.strip():
        raise BadReplyError("Its reply was empty.")
    return reply.encode("utf-8", "replace").decode()  # JSON can carry half a surrogate pair
