"""Serves the agent lifecycle to a host's plugin, which runs Palace as a child process.

Each line is one JSON object. `{"id", "method", "params"}` is answered by `{"id", "result"}` or
`{"id", "error"}`. Writes are applied in order, and reads are answered as soon as they are ready.
A plugin may be older or newer than Palace, so parameters that are not known here are ignored.
"""

import json
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from typing import Any, BinaryIO, Literal

from pydantic import TypeAdapter, ValidationError

from palace_core import Caller, InvalidInputError, Message, Palace, Tool, installed_tools
from palace_core.plugin import LazyPalace, boundary
from palace_providers.workspaces.lines import theirs
from palace_providers.workspaces.on_start import Starts, in_prompt

_READERS = 8
_READS = ("start", "recall", "tools")
_WRITES = ("capture", "before_compaction", "end", "delegated", "mirror", "call")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


@dataclass(frozen=True)
class _Params:
    given: dict[str, Any]

    def get(self, name: str, shape: Any) -> Any:
        """Null is the same as leaving a parameter or a field out."""
        value = self.given.get(name)
        if shape is Caller and isinstance(value, dict):
            value = {field: each for field, each in value.items() if each is not None}
        try:
            return _adapter(shape).validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, (name, *first["loc"])))
            raise InvalidInputError(f"params.{place}: {first['msg']}.") from None


@dataclass(frozen=True)
class _Said:
    """A `Message` as JSON has it."""

    role: str
    text: str
    at: str | None = None
    speaker: str | None = None


class Bridge:
    """Answers one host's requests. The store is opened by the first that needs it."""

    def __init__(self, home: str | None, tool_sets: Iterable[str] = ()) -> None:
        self._home = home
        self._tool_sets = tuple(tool_sets)
        self._palace = LazyPalace(lambda: Palace.open(home))
        self._replying = threading.Lock()
        self._starts = Starts()

    def serve(self, requests: Iterable[bytes], replies: BinaryIO) -> None:
        """Answer every line. When they end, finish what is queued and close the store."""

        def reply(id: object, **outcome: object) -> None:
            line = json.dumps({"id": id, **outcome}).encode("ascii") + b"\n"
            with self._replying, suppress(OSError):  # the host has gone, and its writes still count
                replies.write(line)
                replies.flush()

        def answer(id: object, method: str, params: _Params) -> None:
            with boundary() as fault:
                reply(id, result=self._run(method, params))
            if fault:
                reply(id, error=str(fault))

        with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(_READERS) as readers:
            for line in requests:
                id = None
                with boundary() as fault:
                    request = _parse(line)
                    id = request.get("id")
                    method, params = _method_and_params(request)
                    queue = readers if self._only_reads(method, params) else writer
                    queue.submit(answer, id, method, params)
                if fault:
                    reply(id, error=str(fault))
        self._starts.close()
        self._palace.close()

    @cached_property
    def _tools(self) -> list[Tool]:
        return installed_tools(self._tool_sets, self._home)

    def _only_reads(self, method: str, params: _Params) -> bool:
        if method == "call":
            name = params.get("name", str)
            return any(tool.name == name and tool.effect == "reads" for tool in self._tools)
        return method in _READS

    def _run(self, method: str, params: _Params) -> object:
        if method == "tools":
            return [
                {
                    "name": each.name,
                    "description": each.description,
                    "parameters": each.input_schema,
                }
                for each in self._tools
            ]
        caller = params.get("caller", Caller)
        conversation = self._palace().conversation(caller)
        get = params.get
        match method:
            case "start":
                if not (workspace := get("workspace", str | None)):
                    return conversation.start()
                self._starts.take_in(self._palace(), caller, workspace)
                return conversation.start(visible=in_prompt(self._palace(), caller, workspace))
            case "recall":
                visible = get("visible", list[str] | None)
                return conversation.recall(get("prompt", str), visible=visible)
            case "delegated":
                agent = get("agent", str | None)
                return conversation.delegated(get("task", str), get("result", str), agent=agent)
            case "mirror":
                action = get("action", Literal["add", "replace", "remove"])
                return conversation.mirror(
                    None if action == "remove" else theirs(get("text", str)),
                    replaces=None if action == "add" else get("old_text", str),
                    about_user=get("target", str | None) == "user",
                )
            case "call":
                name, arguments = get("name", str), get("arguments", Any)
                arguments = {} if arguments is None else arguments
                return asdict(conversation.call(name, arguments, sets=self._tool_sets))
            case _:  # capture, before_compaction and end
                said = get("messages", list[_Said] | None) or ()
                return getattr(conversation, method)([Message(**vars(each)) for each in said])


def _parse(line: bytes) -> dict[str, Any]:
    try:
        # NaN is not JSON, and must not come back as an id.
        request = json.loads(line.decode("utf-8"), parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The line is not JSON in UTF-8: {error}") from None
    if not isinstance(request, dict):
        raise InvalidInputError('A request must be an object with "id", "method" and "params".')
    return request


def _method_and_params(request: dict[str, Any]) -> tuple[str, _Params]:
    method, params = request.get("method"), request.get("params") or {}
    if method not in (*_READS, *_WRITES):
        known = ", ".join((*_READS, *_WRITES))
        raise InvalidInputError(f"There is no method {method!r:.80}. The methods are {known}.")
    if not isinstance(params, dict):
        raise InvalidInputError("params must be an object.")
    return method, _Params(params)
