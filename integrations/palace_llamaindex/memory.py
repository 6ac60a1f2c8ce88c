"""A `Memory` that captures every turn as it is put, and outlives its process."""

import asyncio
from collections.abc import Iterable
from typing import Any, Self, cast

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock, Memory
from llama_index.core.storage.chat_store.base_db import MessageStatus
from llama_index.core.tools import BaseTool
from pydantic import PrivateAttr

from palace_core import Conversation, InvalidInputError, Palace
from palace_core.plugin import NO_USER
from palace_llamaindex.block import PalaceMemoryBlock
from palace_llamaindex.mapping import spoken
from palace_llamaindex.tools import tools_of


class PalaceMemory(Memory):
    """An agent's memory, backed by Palace. Make one with `from_defaults`.

    The live history is LlamaIndex's own, exact and in RAM. After a restart it is rebuilt from the
    captured turns, so there is no second copy to redact, pause or erase.
    """

    _is_restored: bool = PrivateAttr(default=False)
    _restoring: asyncio.Lock = PrivateAttr(default_factory=asyncio.Lock)

    @classmethod
    def class_name(cls) -> str:
        return "PalaceMemory"

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls,
        session_id: str | None = None,
        chat_history: list[ChatMessage] | None = None,
        *,
        palace: Palace | None = None,
        user_id: str = NO_USER,
        project: str | None = None,
        agent: str | None = None,
        memory_blocks: list[BaseMemoryBlock[Any]] | None = None,
        **options: Any,
    ) -> Self:
        """`options` are those of `Memory.from_defaults`, such as `token_limit`."""
        block = PalaceMemoryBlock(
            palace=palace or Palace.open(),
            user_id=user_id,
            project=project,
            agent=agent,
            accept_short_term_memory=False,  # what overflows has been captured already
        )
        blocks = [block, *(memory_blocks or ())]
        memory = cast(Self, super().from_defaults(session_id, memory_blocks=blocks, **options))
        if chat_history is not None:
            memory.set(chat_history)
        return memory

    def tools(self, sets: str | Iterable[str] = ()) -> list[BaseTool]:
        """The default tools and those of `sets`, for the same user, project and session."""
        return tools_of(lambda: self._conversation, sets)

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        await self._restore()
        return await super().aget(input, **block_kwargs)

    async def aget_all(self, status: MessageStatus | None = None) -> list[ChatMessage]:
        await self._restore()
        return await super().aget_all(status)

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        if not messages:
            return
        await self._restore()
        await asyncio.to_thread(self._conversation.capture, spoken(messages), just_said=True)
        await super().aput_messages(messages)
        if any(message.role == "user" for message in messages):
            self._block._latest = None

    async def aset(self, messages: list[ChatMessage]) -> None:
        self._is_restored = True
        # LlamaIndex's store cannot take an empty list.
        await (super().aset(messages) if messages else super().areset())
        await self._save(messages)

    async def areset(self, status: MessageStatus | None = None) -> None:
        """Clear the chat, for good. What was said in it can still be recalled."""
        await self._restore()
        await super().areset(status)
        await self._save(await super().aget_all())

    @property
    def _block(self) -> PalaceMemoryBlock:
        for block in self.memory_blocks:
            if isinstance(block, PalaceMemoryBlock):
                return block
        raise InvalidInputError("This memory has no palace. Use PalaceMemory.from_defaults.")

    @property
    def _conversation(self) -> Conversation:
        return self._block._conversation(self.session_id)

    async def _save(self, history: list[ChatMessage]) -> None:
        await asyncio.to_thread(self._conversation.set_history, spoken(history))
        self._block._latest = None

    async def _restore(self) -> None:
        async with self._restoring:
            # A chat store of the user's own may have kept the history itself.
            if not self._is_restored and not await super().aget_all():
                for status, messages in (await asyncio.to_thread(self._read_history)).items():
                    if messages:
                        await self.sql_store.add_messages(self.session_id, messages, status)
            self._is_restored = True

    def _read_history(self) -> dict[MessageStatus, list[ChatMessage]]:
        """The model is sent the newest that fit, from a user's message on, as APIs require."""
        history = [ChatMessage(role=m.role, content=m.text) for m in self._conversation.history()]
        room, first = self.token_limit * self.chat_history_token_ratio, len(history)
        for place in reversed(range(len(history))):
            room -= self._estimate_token_count(history[place])
            if room < 0:
                break
            if history[place].role == "user":
                first = place
        return {MessageStatus.ARCHIVED: history[:first], MessageStatus.ACTIVE: history[first:]}
