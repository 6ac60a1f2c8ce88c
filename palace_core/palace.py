"""`Palace`: the public face of a store."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, get_args, overload

from palace_core import checks, scopes
from palace_core.agents.callers import Caller
from palace_core.agents.pausing import pauses, set_paused
from palace_core.agents.projects import repositories
from palace_core.agents.replies import Reply
from palace_core.chat import REPLY_TOKENS, ChatFunction, ChatModel
from palace_core.clock import Clock, system_clock
from palace_core.context.profile import Profile
from palace_core.context.sections import Context, ContextRequest, Section, assemble
from palace_core.conversation import Conversation, call_directly
from palace_core.engine import Engine, Service
from palace_core.errors import InvalidInputError, NotAllowedError, NotFoundError, UnavailableError
from palace_core.filters import Filters, LogFilters, read_log, to_query
from palace_core.model import ACTORS, CURRENT, RECALLABLE, STATEMENT, Event, Memory, outranks
from palace_core.recall.hits import Hits
from palace_core.recall.retriever import Options
from palace_core.remote import UNAVAILABLE, remote_view, without_cause
from palace_core.scopes import Area
from palace_core.services.graph import Graph
from palace_core.services.ingest import Ingest, IngestReport, Progress
from palace_core.services.links import ProjectStore, ProjectStores
from palace_core.services.repairs import Repairs
from palace_core.services.tokens import Tokens
from palace_core.services.transfer import ExportReport, ImportReport, Transfer
from palace_core.settings import Config, Settings, find_home
from palace_core.state import State
from palace_core.status import Status, status
from palace_core.store.query import Facet, Order, Query
from palace_core.upkeep.scheduler import Systems, has_passed
from palace_core.user_settings import UserSettings
from palace_core.view import View
from palace_core.write import (
    commit,
    corrections,
    erasure,
    forgetting,
    guards,
    review,
    selection,
    states,
    uses,
)
from palace_core.write.draft import Details
from palace_core.write.erasure import Erasure
from palace_core.write.receipts import Finding, Receipt
from palace_core.write.selection import Ids

if TYPE_CHECKING:
    from palace_core.embedding.codec import Floats
    from palace_core.interfaces import Embedder


class Palace:
    """Long-term memory. Threads may share one, and processes may share its folder."""

    def __init__(self, engine: Engine, view: View) -> None:
        """Use `Palace.open`."""
        self._engine = engine
        self.view = view
        """Who is asking. It is for plugins."""
        self._store = view.store
        self._owns_engine = False

    @classmethod
    def open(
        cls,
        folder: str | os.PathLike[str] | None = None,
        *,
        plugins: Iterable[object] = (),
        clock: Clock = system_clock,
        chat: ChatModel | ChatFunction | None = None,
        **settings: Any,
    ) -> Self:
        """Open or create the store in `folder`, else `PALACE_HOME`, else `~/.palace`."""
        engine = Engine.open(find_home(folder), settings, plugins, clock, chat, Palace)
        palace = cls(engine, View(engine.backend, reads_shared=True))
        palace._owns_engine = True
        return palace

    def close(self) -> None:
        """Nothing is lost by not calling it. Closing a view leaves its palace open."""
        if self._owns_engine:
            self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        home = "remote" if self.view.is_remote else self.home
        return f"<Palace {home} scope={self.scope!r} actor={self.view.actor}>"

    @property
    def home(self) -> Path:
        return self.view.require_local().backend.home

    @property
    def settings(self) -> Settings:
        return self.view.settings

    @property
    def user_settings(self) -> UserSettings:
        """The time zone and the pause of the user or chat that this view is `within`."""
        return self.view.user

    @property
    def config(self) -> Config:
        return self.view.backend.config

    @property
    def graph(self) -> Graph:
        return self.service(Graph)

    @property
    def systems(self) -> Systems:
        return Systems(self.view, self._engine.upkeep.systems)

    @property
    def repairs(self) -> Repairs:
        return self.service(Repairs)

    @property
    def tokens(self) -> Tokens:
        return self.service(Tokens)

    def service(self, interface: Callable[..., Service]) -> Service:
        """What a plugin has registered for this class, bound to this view."""
        return self._engine.service(self.view, interface)

    def state(self, name: str) -> State:
        """A plugin's small durable state. A scope has its own, which is erased with it."""
        return self.view.state(checks.name("name of a state", name))

    def now(self) -> datetime:
        """The time by this palace's clock, in the user's zone."""
        return self.view.now().astimezone(self.view.user.zone)

    @property
    def scope(self) -> str:
        """Where this view writes."""
        return self.view.scope

    # Writing

    def remember(self, text: str, **details: Unpack[Details]) -> Receipt:
        """Store a text, verbatim but for secrets. On return it is on disk and can be recalled."""
        return commit.remember(self.view, text, details)

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Receipt]:
        """Dicts of `remember`'s arguments. A bad one is "rejected", and the rest are stored."""
        return commit.remember_many(self.view, items)

    def check(self, text: str, **details: Unpack[Details]) -> tuple[Finding, ...]:
        """What the guards would find in this write. Nothing is stored."""
        return commit.prepare(self.view, text, details).findings

    def redact(self, *parts: str) -> builtins.list[str]:
        """The parts of one text, without its secrets. Call it before you cut a text up to store."""
        if not all(isinstance(part, str) for part in parts):
            raise InvalidInputError("Give each part to redact as a string.")
        return guards.redact_together(self.view, parts)[0]

    def transaction(self) -> AbstractContextManager[None]:
        """This thread's writes in the block are stored together or not at all. Others wait."""
        return self.view.transaction()

    def correct(self, id: str, text: str) -> Receipt:
        """Supersede a memory with another wording, which takes its place, date and pin."""
        return corrections.correct(self.view, id, text)

    def supersede(self, id: str, by: str) -> Memory:
        """Make a memory history, as another that is already stored has taken its place."""
        return self._change(lambda view, m: states.give_way(view, m, view.require(by)), id)

    @overload
    def forget(self, id: str) -> Memory: ...  # type: ignore[overload-overlap]
    @overload
    def forget(
        self, id: Ids = None, *, dry_run: bool = False, **filters: Unpack[Filters]
    ) -> builtins.list[Memory]: ...
    def forget(
        self, id: Ids = None, *, dry_run: bool = False, **filters: Unpack[Filters]
    ) -> Memory | builtins.list[Memory]:
        """Hide a memory and what was derived from it, until it is restored.

        With several ids, filters or `dry_run`, it returns all that went, or would go.
        """
        if isinstance(id, str) and not (filters or dry_run):
            return self._change(forgetting.forget, id)
        return selection.forget_all(self.view, id, filters, checks.flag("dry_run", dry_run))

    def archive(self, id: str) -> Memory:
        """Leave it out of automatic recall. A search still finds it."""
        return self._change(states.archive, id)

    def restore(self, id: str) -> Memory:
        """Undo forgetting, archiving or being superseded."""
        return self._change(forgetting.restore, id)

    def pin(self, id: str) -> Memory:
        """Keep it from being archived, however long it goes unused."""
        return self._change(states.pin, id)

    def unpin(self, id: str) -> Memory:
        return self._change(states.unpin, id)

    def record_use(self, ids: Iterable[str], feedback: str | None = None) -> builtins.list[str]:
        """Note a use, or "useful" or "wrong", and return the ids for which that is news today."""
        return uses.record(self.view, ids, feedback)

    def approve(self, id: str, *, keep_both: bool = False) -> Memory:
        """Release it from quarantine, or else make it authoritative and let it win its conflict."""
        with self.transaction():
            memory = self.view.require_own(id)
            self.view.require_trust("approve a memory")
            review.require_undecided(self.view, memory)
            return review.approve(self.view, memory, keep_both=checks.flag("keep_both", keep_both))

    def dispute(self, id: str, other: str) -> Memory:
        """Put it up for review, as perhaps replacing `other`. Both stay in use."""
        return self._change(lambda view, m: review.dispute(view, m, view.require_own(other)), id)

    def reject(self, id: str) -> Memory:
        """Forget it, and bring back what it superseded."""
        return self._change(forgetting.reject, id)

    def review(self) -> builtins.list[Memory]:
        """What waits to be approved or rejected: quarantine, conflicts, then proposals."""
        queries = review.queries(self.view)
        waiting = (memory for query in queries for memory in self._store.memories(query))
        return [memory for memory in waiting if self._may_show(memory, include_forgotten=False)]

    def rollback(self, kind: str, key: str, revision: int, *, scope: str | None = None) -> Receipt:
        """Write an earlier revision again, as the newest."""
        kind, key = checks.name("kind", kind), checks.name("key", key)
        revision = checks.count("revision", revision)
        with self.transaction():
            for old in self.list(kind=kind, key=key, scope=scope, history=True):
                if old.revision == revision and old.scope == scopes.join(self.scope, scope):
                    copied = ("tags", "tier", "importance", "data", "searchable", "derived_from")
                    details = {name: getattr(old, name) for name in copied}
                    return self.remember(old.text, kind=kind, key=key, scope=scope, **details)
        raise NotFoundError(f"{key!r:.80} has no revision {revision!r}. See its history.")

    def erase(
        self, id: Ids = None, *, dry_run: bool = False, **filters: Unpack[Filters]
    ) -> Erasure:
        """Destroy memories, their revisions and what was derived from them. This cannot be undone.

        Give one id, several, or filters. `dry_run` only says what would go.
        """
        if id is None and filters.keys() == {"scope"} and filters["scope"]:
            return self.erase_scope(filters["scope"], dry_run=dry_run)
        chosen = partial(selection.chosen, self.view, id, filters)
        return erasure.erase(
            self.view, chosen, whole_keys=not filters, dry_run=checks.flag("dry_run", dry_run)
        )

    def erase_scope(self, scope: str, *, dry_run: bool = False) -> Erasure:
        """Destroy everything in and under a scope. This cannot be undone."""
        return erasure.erase_scope(self.view, scope, dry_run=checks.flag("dry_run", dry_run))

    def _change(self, change: Callable[[View, Memory], Memory], id: str) -> Memory:
        with self.transaction():
            return change(self.view, self.view.require_own(id))

    # Reading

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        exact: bool = False,
        strict: bool = False,
        deep: bool = False,
        tier_weights: Mapping[str, float] | None = None,
        **filters: Unpack[Filters],
    ) -> Hits:
        """Up to `k` relevant memories, best first.

        `exact` finds the query as a substring. `strict` keeps only close matches, without the
        turns around them. `deep` has a reranker read the best hits, which is far slower.
        """
        states.retire_due(self.view)
        options = Options(exact, strict, deep, tier_weights)
        with self.view.backend.timed("recall"):
            hits = self._engine.search(self.view, query, k, to_query(self.view, filters), options)
        return Hits(hits, map(without_cause, hits.notes)) if self.view.is_remote else hits

    def similar(
        self, text: str, k: int = 12, *, vector: Floats | None = None, **filters: Unpack[Filters]
    ) -> dict[Memory, float | None]:
        """At least the `k` memories most like a text, each with its cosine if the model is at hand.

        Give the text's `vector`, from `embed`, to have cosines in any case.
        """
        from palace_core.recall.similar import similar

        allowed = to_query(self.view, filters)
        return similar(
            self._engine.retriever(self.view), text, allowed, checks.count("k", k, least=1), vector
        )

    @property
    def embedder(self) -> Embedder | None:
        """The embedding model, for its `name`, `floor` and `coverage`."""
        return vectors.model if (vectors := self._engine.vectors) else None

    def embed(self, items: Sequence[str | Memory], *, as_queries: bool = False) -> Floats:
        """A vector of length 1 for each text or memory. It waits for the model, or raises."""
        if not (vectors := self._engine.vectors):
            raise UnavailableError("There is no embedding model.")
        if isinstance(items, str) or not items:
            raise InvalidInputError("Give a list of one or more texts or memories.")
        return vectors.embed(items, as_queries=as_queries)

    def profile(self) -> Profile:
        """What holds now about this view's person or project, in their own words."""
        self._engine.upkeep.prepare_context()
        lines = self.view.backend.gather("profile_lines", "profile", palace=self.view.palace)
        return Profile(lines, self.view.user.zone)

    def get(self, id: str, *, include_forgotten: bool = False) -> Memory | None:
        memory = self.view.find(id) or self.view.find_linked(id)
        return memory if memory and self._may_show(memory, include_forgotten) else None

    def latest(self, kind: str, key: str, *, scope: str | None = None) -> Memory | None:
        """The current revision of a key, in exactly that scope."""
        scope = scopes.join(self.scope, scope)
        head = states.head_of(self.view, scope, checks.name("kind", kind), checks.name("key", key))
        head = states.in_force(self.view, head)
        return head if head and head.state in CURRENT else None

    def list(
        self,
        *,
        limit: int | None = None,
        offset: int = 0,
        order: str = "newest",
        **filters: Unpack[Filters],
    ) -> builtins.list[Memory]:
        """The matches: "newest", "oldest" or most "important" first, or as "written"."""
        limit = None if limit is None else checks.count("limit", limit)
        return self._store.memories(self._listing(offset, order, filters, limit))

    def stream(
        self, *, offset: int = 0, order: str = "newest", **filters: Unpack[Filters]
    ) -> Iterator[Memory]:
        """What `list` gives, in constant memory. It holds no lock, so the loop may write."""
        return self._store.stream(self._listing(offset, order, filters))

    def _listing(
        self, offset: int, order: str, filters: Filters, limit: int | None = None
    ) -> Query:
        orders: tuple[Order, ...] = ("newest", "oldest", "important", "written")
        return self._listed(filters).but(
            order=checks.choice("kind of order", order, orders),
            offset=checks.count("offset", offset),
            limit=limit,
        )

    def _listed(self, filters: Filters) -> Query:
        states.retire_due(self.view)
        query = to_query(self.view, filters)
        if query.kinds or query.derived_from is not None:
            return query
        return query.but(without_kinds=(*query.without_kinds, STATEMENT))

    def count(self, *, at_most: int | None = None, **filters: Unpack[Filters]) -> int:
        """With `at_most`, it stops there, and so takes no longer in a larger store."""
        limit = None if at_most is None else checks.count("at_most", at_most)
        return self._store.count(self._listed(filters).but(limit=limit))

    def tally(self, by: str, **filters: Unpack[Filters]) -> dict[str, int]:
        """How many memories have each "scope", "kind", "tag", "speaker" and so on."""
        facet: Facet = checks.choice("thing to tally", by, get_args(Facet))
        return self._store.tally(self._listed(filters), facet)

    def history(self, id: str, *, include_forgotten: bool = False) -> builtins.list[Memory]:
        """Every version of a memory, oldest first."""
        versions = states.lineage(self.view, self.view.require(id))
        return [memory for memory in versions if self._may_show(memory, include_forgotten)]

    def neighbours(self, id: str) -> builtins.list[Memory]:
        """A turn with the two before and the two after it, in order. With no session, none."""
        memory = self.view.require(id)
        if memory.session is None:
            return []
        near = self.view.query(around=[memory.serial], states=RECALLABLE, order="position")
        return self._store.memories(near)[::-1]

    def events(self, id: str) -> builtins.list[Event]:
        """What has happened to a memory, when, and by whom."""
        return self._store.events_of(self.view.require(id).serial)

    def log(
        self, *, limit: int = 100, offset: int = 0, **filters: Unpack[LogFilters]
    ) -> builtins.list[Event]:
        """The changes to the memories that still exist, newest first."""
        return read_log(self.view, limit, offset, filters)

    def seen_by(self, system: str, id: str) -> bool:
        """Whether the system of that name is installed, and has been given this memory."""
        return has_passed(self.view, self._engine.upkeep.systems, system, self.view.require(id))

    def resolve(self, prefix: str) -> str:
        """The one id that begins like this."""
        return self.view.resolve(prefix)

    def _may_show(self, memory: Memory, include_forgotten: bool) -> bool:
        if memory.state == "forgotten" and not include_forgotten:
            return False
        return memory.state in RECALLABLE or self.view.sees_hidden

    # Views

    def within(self, scope: str, *, also_read: Area | Iterable[str | Area] = ()) -> Palace:
        """The same methods, unable to reach outside `scope`, except to read `also_read`."""
        view = self.view
        home = scopes.below(view.scope, scope)
        areas = [Area(home)]
        if isinstance(also_read, str) or not isinstance(also_read, Iterable):
            also_read = [also_read]
        for extra in also_read:
            if isinstance(extra, Area):
                without = tuple(scopes.below(view.scope, each) for each in extra.without)
                areas.append(Area(scopes.join(view.scope, extra.scope), without))
            else:
                areas.append(Area(scopes.below(view.scope, extra)))
        readable = scopes.overlap(view.areas, tuple(areas))
        return Palace(self._engine, replace(view, scope=home, areas=readable, reads_shared=False))

    def beside(self, folder: str | os.PathLike[str]) -> Palace:
        """The same view, which also reads the trusted store of the project that holds `folder`."""
        store = self.project_store(folder)
        return Palace(self._engine, replace(self.view, project=store.scope if store else None))

    def acting_as(self, actor: str) -> Palace:
        """A view whose writes are those of an "agent", a "system" or an "import"."""
        view = replace(self.view, actor=checks.choice("kind of actor", actor, ACTORS))
        view = replace(view, serves_a_model=not self.view.sees_hidden)
        if outranks(view.standing, self.view.standing):
            raise NotAllowedError(f"A view that acts as {self.view.actor} cannot act as {actor}.")
        return Palace(self._engine, view)

    def remote(self, *, read_only: bool = False) -> Palace:
        """An agent's view for a caller on another machine, with no file or setting of this one."""
        return Palace(self._engine, remote_view(self.view, checks.flag("read_only", read_only)))

    # Files

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        scope: str | None = None,
        tags: Iterable[str] = (),
        wait: bool = True,
        allow_empty: bool = False,
        progress: Progress | None = None,
    ) -> IngestReport:
        """Make the store match these files and folders, and `wait` for the vectors."""
        report = self.service(Ingest)(paths, scope, tags, allow_empty, progress)
        if wait:
            self.catch_up()
        return report

    def import_from(
        self, path: str | os.PathLike[str], *, restore: bool = False, wait: bool = True
    ) -> ImportReport:
        """Merge in an export, or another memory system's store. `restore` is for your own data."""
        report = self.service(Transfer).import_from(path, checks.flag("restore", restore))
        if wait:
            self.catch_up()
        return report

    def export(self, path: str | os.PathLike[str]) -> ExportReport:
        """Write everything in this scope to a `.tar.gz`, or what is current to a `.md` file."""
        return self.service(Transfer).export(path)

    def back_up(self, folder: str | os.PathLike[str]) -> Path:
        """Copy the store, as of one moment, to a new folder that `Palace.open` can open."""
        return self.service(Transfer).back_up(folder)

    # Agents

    def wake_up(self, budget: int | None = None, *, agent: str | None = None) -> Context:
        """What an agent should know when it starts, in at most `budget` tokens."""
        budget = self.settings.wake_up_budget if budget is None else budget
        request = ContextRequest(budget, checks.optional_name("agent", agent))
        return self._engine.wake_up(self.view, self.view, request)

    def assemble(self, sections: Iterable[Section], budget: int) -> Context:
        """Fit sections of your own into a context."""
        return assemble(self.view, sections, budget)

    def call(self, tool: str, /, **arguments: object) -> Reply:
        """Run a tool of any set by name, as this view's own actor. Errors are raised.

        `beside` a project's store, it works in that project, as a host's tools do.
        """
        return call_directly(self._engine, self.view, tool, arguments)

    def conversation(self, caller: Caller | None = None) -> Conversation:
        """The lifecycle and tools for one conversation of a host, by default the owner's."""
        return Conversation(self._engine, self.view, caller or Caller())

    def pause(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Stop capturing conversations, in every process: everywhere, or under one folder.

        A view `within` a user's scope pauses that user.
        """
        set_paused(self.view, folder, paused=True)

    def resume(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Undo that `pause`. What was said meanwhile is never captured."""
        set_paused(self.view, folder, paused=False)

    def was_paused(self, folder: str | os.PathLike[str] | None, at: datetime) -> bool:
        """Whether capture was paused in that folder at that moment."""
        return pauses(self.view.require_local(), folder)(at)

    def repositories(self) -> builtins.list[Path]:
        """The git checkouts in which hosts have worked on this scope's project, unless paused."""
        return repositories(self.view.require_local().backend, self.scope)

    # A project's own store

    def init(self, folder: str | os.PathLike[str]) -> ProjectStore:
        """Make `.palace/` in the root of the project that holds `folder`, trust it and fill it."""
        return self.service(ProjectStores).init(folder)

    def trust(self, folder: str | os.PathLike[str], *, revoke: bool = False) -> ProjectStore:
        """Read, and copy to, the `.palace/` that arrived with a clone. With `revoke`, stop."""
        return self.service(ProjectStores).trust(folder, revoke)

    def project_store(self, folder: str | os.PathLike[str]) -> ProjectStore | None:
        """The `.palace/` of the project that holds `folder`, trusted or not."""
        return self.service(ProjectStores).find(folder)

    @property
    def has_chat_model(self) -> bool:
        return self._engine.chat.model is not None

    def ask(self, instructions: str, prompt: str, max_tokens: int = REPLY_TOKENS) -> str | None:
        """The chat model's reply, or None if there is no model. A failure is `UnavailableError`."""
        try:
            return self._engine.chat.ask(instructions, prompt, max_tokens)
        except UnavailableError:
            if self.view.is_remote:
                raise UnavailableError(UNAVAILABLE) from None
            raise

    # Upkeep

    def catch_up(self, timeout: float | None = None, *, embed: bool = True) -> bool:
        """Bring every index and system in sync. If that is False, `status` says why."""
        if timeout is not None:
            checks.number("timeout", timeout, 0, float("inf"))
        return self._engine.upkeep.catch_up(timeout, embed=embed)

    def reindex(self, *, wait: bool = True) -> bool:
        """Build every index again from the store. Vectors are kept, and recall works meanwhile."""
        self.view.require_local()
        self._engine.upkeep.reset_indexes()
        return self.catch_up() if wait else False

    def status(self, *, counts: bool = True) -> Status:
        """Without `counts` of memories, it takes no longer in a larger store."""
        return status(self._engine, self.view, counts)
