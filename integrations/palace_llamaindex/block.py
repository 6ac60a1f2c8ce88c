"""The block that puts the wake-up context, and what is recalled, in front of the model."""

import asyncio
from itertools import groupby
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.memory import BaseMemoryBlock
from pydantic import Field, PrivateAttr

from palace_core import Conversation, InvalidInputError, Palace
from palace_core.plugin import NO_USER, checked_user, user_for
from palace_llamaindex.mapping import conversation_for, spoken


class PalaceMemoryBlock(BaseMemoryBlock[str]):
    """Palace as a block of a plain `Memory`, which hands it only the turns that overflow."""

    name: str = "palace"
    palace: Palace = Field(default_factory=Palace.open, exclude=True)
    user_id: str | None = None
    """None if it was left out. It cannot be given as None."""
    project: str | None = None
    agent: str | None = None

    _latest: tuple[object, str] | None = PrivateAttr(default=None)
    """An agent asks several times for one user message. This is that message, and the answer."""

    def __init__(self, **fields: Any) -> None:
        # pydantic would ignore a misspelt user_id, and that user would get the owner's memories.
        if unknown := sorted(fields.keys() - type(self).model_fields.keys()):
            raise InvalidInputError(f"There is no argument {unknown[0]!r}. A user's is user_id.")
        if (user := fields.pop("user_id", NO_USER)) is not NO_USER:
            fields["user_id"] = checked_user(user)
        super().__init__(**fields)
        self._conversation(None)  # checks the names, where pydantic will not wrap the error

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        session_id, said = block_kwargs.get("session_id"), spoken(messages or ())
        prompt = next((each.text for each in reversed(said) if each.role == "user"), "")
        # While it calls tools, an agent passes the user's message a second time.
        turn = sum(role == "user" for role, _ in groupby(each.role for each in said))
        asked = (session_id, turn, prompt)
        user_for(self.palace, self._user)  # before anything that was kept is given again
        if self._latest and self._latest[0] == asked:
            return self._latest[1]

        def read() -> str:
            visible = [each.text for each in said]
            return self._conversation(session_id).context(prompt, visible=visible)

        context = await asyncio.to_thread(read)
        self._latest = asked, context
        return context

    async def _aput(self, messages: list[ChatMessage]) -> None:
        for session_id, own in groupby(messages, lambda m: m.additional_kwargs.get("session_id")):
            await asyncio.to_thread(self._conversation(session_id).capture, spoken(own))

    @property
    def _user(self) -> object:
        # Once it has been set, None is a user who went missing.
        return self.user_id if "user_id" in self.model_fields_set else NO_USER

    def _conversation(self, session_id: str | None) -> Conversation:
        return conversation_for(self.palace, self._user, self.project, self.agent, session_id)
