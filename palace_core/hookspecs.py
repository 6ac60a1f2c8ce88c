"""Where plugins join in. A hook takes only the arguments that it needs, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from palace_core.agents.callers import Caller
    from palace_core.agents.capture import Message
    from palace_core.agents.hosts import Host
    from palace_core.agents.tools import ToolRegistrar
    from palace_core.chat import ChatModel
    from palace_core.context.sections import Context, ContextRequest, PromptRequest, Section
    from palace_core.interfaces import (
        ChatSource,
        Embedder,
        Importer,
        Index,
        Reranker,
        Signal,
        Site,
        Source,
        System,
    )
    from palace_core.model import Event, Memory
    from palace_core.palace import Palace
    from palace_core.recall.aliases import Alias
    from palace_core.recall.question import Period, Question
    from palace_core.recall.retriever import Retriever
    from palace_core.services import ServiceRegistrar
    from palace_core.services.transfer import ImportReport
    from palace_core.settings import Config
    from palace_core.store import Store
    from palace_core.view import View
    from palace_core.write.draft import Draft
    from palace_core.write.receipts import Finding

hookspec = pluggy.HookspecMarker("palace")
hookimpl = pluggy.HookimplMarker("palace")


@hookspec
def register_settings(register: Callable[[str, type], None]) -> None:
    """`register(name, Model)`, for each `config.table(name, Model)`, to be in `palace config`.

    If it fails, its settings are not listed.
    """


@hookspec
def register_services(
    register: ServiceRegistrar,
    view: View,
    retriever: Callable[[View], Retriever],
    open_replica: Callable[[Path], Retriever],
) -> None:
    """`register(Interface, make)`. `palace.service(Interface)` then returns `make(its view)`.

    It is called once, as a palace opens, with the owner's `view`. Later, `retriever` gives a view's
    indexes and models, and `open_replica` opens a second store that shares those models.

    If `make` fails, its caller gets the error.
    """


@hookspec
def register_stores(register: Callable[[str, Callable[[str], Store]], None]) -> None:
    """`register(scheme, open)`. `open(url)` is called when `database_url` has that scheme.

    The scheme "" is the default store, and is given the home folder in place of a URL.

    If `open` fails, the palace does not open.
    """


@hookspec
def register_models(
    register: Callable[[str, Callable[[str], Embedder]], None], config: Config
) -> None:
    """`register(provider, make)`. `make(name)` serves an `embedding_model` of "provider:name".

    The provider "" serves a name that begins with no other's.

    If the model fails, recall uses keywords.
    """


@hookspec
def register_rerankers(
    register: Callable[[str, Callable[[str], Reranker]], None], config: Config
) -> None:
    """`register(provider, make)`. `make(name)` serves a `rerank_model` of "provider:name".

    If the reranker fails, hits keep their order, with a note.
    """


@hookspec
def register_chat_models(
    register: Callable[[str, Callable[[str], ChatModel]], None], config: Config
) -> None:
    """`register(provider, make)`. `make(name)` serves a `chat_model` of "provider:name".

    If the model fails, systems work offline.
    """


@hookspec
def register_indexes(register: Callable[[Index], None], site: Site, config: Config) -> None:
    """`register(index)`, without opening its files yet.

    If the index fails, the others answer.
    """


@hookspec
def register_systems(register: Callable[[System], None], config: Config) -> None:
    """`register(system)`.

    If the system fails, it gets the batch again.
    """


@hookspec
def register_sources(register: Callable[[Source | ChatSource], None], config: Config) -> None:
    """`register(source)`, to teach `ingest` a file format.

    If the source fails, the file is skipped.
    """


@hookspec
def register_importers(register: Callable[[Importer], None], config: Config) -> None:
    """`register(importer)`, to teach `palace import` another memory system's format.

    If the importer fails, the import stops, and can be repeated.
    """


@hookspec
def register_tools(register: ToolRegistrar) -> None:
    """`register(function, toolset=...)`, to offer it to the model in every host.

    If the tool fails, the model gets an error.
    """


@hookspec
def register_hosts(register: Callable[[Host], None]) -> None:
    """`register(host)`, to teach `palace setup` and `palace doctor` another program."""


@hookspec
def context_sections(
    palace: Palace, personal: Palace, request: ContextRequest
) -> Iterable[Section] | None:
    """What an agent should know on waking. `personal` also sees the user's other projects.

    If it fails, the other sections are shown.
    """


@hookspec
def prompt_sections(palace: Palace, request: PromptRequest) -> Iterable[Section] | None:
    """What an agent should know for one prompt. Most prompts need nothing.

    If it fails, the other sections are shown.
    """


@hookspec
def after_context(palace: Palace, caller: Caller, context: Context, prompt: str | None) -> None:
    """A host is given this context, which may be empty: for a prompt, or with None on waking.

    The host waits, so a write to a locked store raises at once. It is not called during a pause,
    or for a read-only caller. If it fails, the host gets the context all the same.
    """


@hookspec
def profile_lines(palace: Palace) -> Iterable[Memory] | None:
    """What holds now about the view's person or project, for `Palace.profile`.

    If it fails, the other lines are shown.
    """


@hookspec
def later_versions(
    palace: Palace, memory: Memory, query: str, question: Question, rivals: Sequence[Memory]
) -> Iterable[Memory] | None:
    """What has since changed the best hit's answer to the query. It ranks above that hit.

    `rivals` are the next hits, if only their likeness to the query put them lower.
    If it fails, the hits keep their order.
    """


@hookspec
def after_capture(palace: Palace, turns: Sequence[Memory]) -> None:
    """Act on turns that were just stored, while the host waits. It must not wait for a model.

    If it fails, the turns stay stored. It is not tried again, so follow the log with a system too.
    """


@hookspec
def check_write(draft: Draft, palace: Palace) -> Iterable[Finding] | None:
    """Guard a write, reading the writer's view. If one guard raises, nothing is stored.

    A `Finding` may label, redact, quarantine or reject it, or `supersede` or `conflict` with its
    `memory_id`. If the plugin did not load, writes go on unguarded by it.
    """


@hookspec
def kinds_to_approve() -> Iterable[str] | None:
    """Kinds of memory that tell an agent what to do, and so wait in review, whoever wrote them.

    Until it is approved, such a memory is in no context. If it fails, they are like any other.
    """


@hookspec
def record_actions(palace: Palace, caller: Caller, messages: Sequence[Message]) -> None:
    """Keep what matters of these messages' actions, which may have been handed over before.

    If it fails, the turns stay stored.
    """


@hookspec
def query_periods(query: str, now: datetime) -> Iterable[Period] | None:
    """The stretch of time that a query names, such as "last week". Recall favours the first.

    If it fails, recall goes on without.
    """


@hookspec
def query_aliases(view: View, question: Question) -> Iterable[Alias] | None:
    """Other names for what the question names. A memory that uses one counts as using that name.

    If it fails, recall goes on without.
    """


@hookspec
def respellings(
    question: Question, unknown: set[str], count: Callable[[Iterable[str]], Mapping[str, int]]
) -> Iterable[tuple[str, str]] | None:
    """Terms of the question that no memory has, each with the term that was probably meant.

    `count` tells how many memories have each of some terms. If it fails, they stay as typed.
    """


@hookspec
def ranking_signals(palace: Palace) -> Iterable[Signal] | None:
    """Signals to add to every hit's score. Each shows in `hit.why`.

    If one fails, recall goes on without it.
    """


@hookspec
def after_commit(palace: Palace, events: Sequence[Event]) -> None:
    """React to changes, in order and at least once. If it raises, it gets the same events again."""


@hookspec
def after_operation(operation: str, seconds: float, error: str | None) -> None:
    """Count or trace a "recall", or a conversation's step, such as "start" or "capture".

    `error` is the name of what it raised, if anything. If the hook fails, nothing else does.
    """


@hookspec
def before_import(view: View, memory: Memory, is_imported: Callable[[str], bool]) -> None:
    """A memory of an export is about to be added. `is_imported(id)` says what else the export has.

    If it raises, the import stops, and can be repeated.
    """


@hookspec
def after_import(view: View, report: ImportReport) -> None:
    """Finish what `before_import` began, also in an earlier import that was cut short.

    If it raises, the import stops, and can be repeated.
    """


@hookspec
def erase_scope(palace: Palace, scope: str) -> Iterable[str] | None:
    """Drop what you keep about a scope, in the transaction that erases it. `palace` is the owner's.

    Return a line for each place outside it that may hold its data. If it raises, nothing is erased.
    """


@hookspec
def purge(palace: Palace, ids: Sequence[str]) -> list[str] | None:
    """Destroy your copies of these erased memories, or raise to say what you could not reach.

    Return a list of the places that no later try could clear, if there are any. It is called on
    each machine. If it raises, `erase` lists it, and it is retried.
    """
