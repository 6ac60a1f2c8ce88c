"""Entities and their links. Each is a keyed memory, which gives it scope, history and erasure."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from palace_core import ImportReport, Memory
from palace_core.plugin import Question, ServiceRegistrar, View, hookimpl
from palace_core.services.graph import Graph

if TYPE_CHECKING:
    from palace_core.recall.aliases import Alias
    from palace_core.recall.retriever import Retriever


@hookimpl
def register_services(register: ServiceRegistrar, retriever: Callable[[View], Retriever]) -> None:
    def graph(view: View) -> Graph:
        from palace_providers.graph.graph import StoredGraph

        return StoredGraph(view, retriever(view))

    register(Graph, graph)


@hookimpl
def query_aliases(view: View, question: Question) -> list[Alias]:
    from palace_providers.graph.aliases import aliases_for

    return aliases_for(view, question)


@hookimpl
def before_import(view: View, memory: Memory, is_imported: Callable[[str], bool]) -> None:
    from palace_providers.graph.imported import note_rivals

    note_rivals(view, memory, is_imported)


@hookimpl
def after_import(view: View, report: ImportReport) -> None:
    from palace_providers.graph.imported import reconcile

    reconcile(view, report)
