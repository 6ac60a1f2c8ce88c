"""Recall, for query engines and chat engines."""

import asyncio
from functools import partial
from typing import Any

from llama_index.core.callbacks import CallbackManager
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from palace_core import APPLICATION_STATE, Hit, Palace
from palace_core.plugin import NO_USER
from palace_llamaindex.mapping import conversation_for

_METADATA = ("at", "kind", "scope", "standing", "speaker", "source")


class PalaceRetriever(BaseRetriever):
    """Recall as a retriever. `filters` are those of `Palace.recall`, such as `kind` and `since`."""

    def __init__(
        self,
        palace: Palace | None = None,
        *,
        k: int = 5,
        user_id: str = NO_USER,
        project: str | None = None,
        callback_manager: CallbackManager | None = None,
        **filters: Any,
    ) -> None:
        super().__init__(callback_manager)
        self._conversation = partial(conversation_for, palace or Palace.open(), user_id, project)
        self._conversation()  # so that a wrong name is refused at once
        self._options: dict[str, Any] = {"k": k, "without_kind": APPLICATION_STATE} | filters

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        palace = self._conversation().palace
        return [_node(hit) for hit in palace.recall(query_bundle.query_str, **self._options)]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)


def _node(hit: Hit) -> NodeWithScore:
    memory = hit.memory.to_dict()
    metadata = {name: memory[name] for name in _METADATA if memory[name]}
    node = TextNode(id_=hit.memory.id, text=hit.memory.text, metadata=metadata)
    return NodeWithScore(node=node, score=hit.score)
