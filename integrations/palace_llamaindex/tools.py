"""Palace's tools, for an agent that should search and write on its own."""

import asyncio
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.memory import Memory
from llama_index.core.tools import BaseTool, FunctionTool, ToolMetadata, ToolOutput
from llama_index.core.workflow import Context

from palace_core import Conversation, Palace, PalaceError, Reply, Tool
from palace_core.plugin import NO_USER
from palace_llamaindex.block import PalaceMemoryBlock
from palace_llamaindex.mapping import conversation_for

_RUN = "palace_run"
"""The argument in which an agent passes its run's context. The model is not told of it."""


def palace_tools(
    palace: Palace | None = None,
    *,
    sets: str | Iterable[str] = (),
    user_id: str = NO_USER,
    project: str | None = None,
    agent: str | None = None,
    session_id: str | None = None,
) -> list[BaseTool]:
    """The default set, and `sets`. What is not given is taken from the run's memory."""
    opened = palace or Palace.open()
    if user_id is not NO_USER:  # so that a wrong one is refused at once
        conversation_for(opened, user_id, project, agent, session_id)

    def conversation_in(memory: object) -> Conversation:
        if isinstance(memory, Memory):
            for block in memory.memory_blocks:
                if isinstance(block, PalaceMemoryBlock):
                    return conversation_for(
                        palace or block.palace,
                        block._user if user_id is NO_USER else user_id,
                        project or block.project,
                        agent or block.agent,
                        session_id or memory.session_id,
                    )
        return conversation_for(opened, user_id, project, agent, session_id)

    return [_PalaceTool(conversation_in, tool) for tool in opened.conversation().tools(sets)]


def tools_of(conversation: Callable[[], Conversation], sets: str | Iterable[str]) -> list[BaseTool]:
    return [_PalaceTool(lambda _: conversation(), tool) for tool in conversation().tools(sets)]


@dataclass
class _Metadata(ToolMetadata):
    schema: dict[str, Any] = field(default_factory=dict)

    def get_parameters_dict(self) -> dict[str, Any]:
        return deepcopy(self.schema)  # some LLM classes edit it


class _PalaceTool(FunctionTool):
    """An agent hands its context only to a `FunctionTool`."""

    def __init__(self, conversation_in: Callable[[object], Conversation], tool: Tool) -> None:
        metadata = _Metadata(tool.description, tool.name, tool.arguments, schema=tool.input_schema)
        super().__init__(self.call, metadata, self.acall)
        self.requires_context, self.ctx_param_name = True, _RUN
        self._conversation_in = conversation_in
        self._tool = tool

    def call(self, /, *values: Any, **named: Any) -> ToolOutput:
        return self._call(None, values, named)

    async def acall(self, /, *values: Any, **named: Any) -> ToolOutput:
        run = named.pop(_RUN, None)
        memory = await run.store.get("memory", default=None) if isinstance(run, Context) else None
        return await asyncio.to_thread(self._call, memory, values, named)

    def _call(self, memory: object, values: Iterable[Any], named: dict[str, Any]) -> ToolOutput:
        tool = self._tool
        # LlamaIndex passes a lone argument without its name.
        arguments = dict(zip(tool.arguments.model_fields, values, strict=False)) | named
        try:
            reply = self._conversation_in(memory).call(tool.name, arguments, sets=tool.toolset)
        except PalaceError as error:
            message = f"Palace cannot be used. Carry on without it. {error}"
            reply = Reply(message, {"error": message}, is_error=True)
        return ToolOutput(
            tool.name,
            reply.text,
            raw_input=arguments,
            raw_output=reply.data,
            is_error=reply.is_error,
        )
