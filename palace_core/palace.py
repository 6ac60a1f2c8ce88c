"""`Palace`: the public face of a store. Its reading and writing methods are in `methods/`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from palace_core import checks, scopes
from palace_core.agents.callers import Caller
from palace_core.agents.conversation import Conversation, call_directly
from palace_core.agents.pausing import pauses, set_paused
from palace_core.agents.projects import repositories
from palace_core.agents.replies import Reply
from palace_core.chat import REPLY_TOKENS, ChatFunction, ChatModel
from palace_core.clock import Clock, system_clock
from palace_core.context.sections import Context, ContextRequest, Section, assemble, wake_up
from palace_core.engine import Engine
from palace_core.errors import NotAllowedError, UnavailableError
from palace_core.graph import Graph
from palace_core.linked import projects
from palace_core.linked.projects import ProjectStore
from palace_core.methods.writing import WritingMethods
from palace_core.model import ACTORS, outranks
from palace_core.remote import UNAVAILABLE, remote_view
from palace_core.scopes import Area
from palace_core.settings import Config, Settings, find_home
from palace_core.status import Status, status
from palace_core.tokens import Tokens
from palace_core.upkeep.repairs import Repairs
from palace_core.upkeep.scheduler import Systems
from palace_core.view import View

if TYPE_CHECKING:
    from palace_core.ingest.folders import Progress
    from palace_core.ingest.report import IngestReport
    from palace_core.transfer.report import ExportReport, ImportReport


class Palace(WritingMethods):
    """Long-term memory. Threads may share one, and processes may share its folder."""

    def __init__(self, view: View) -> None:
        """Use `Palace.open`."""
        super().__init__(view)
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
        engine = Engine(find_home(folder), settings, plugins, clock, chat)
        palace = cls(View(engine, reads_shared=True))
        palace._owns_engine = True
        return palace

    def close(self) -> None:
        """Nothing is lost by not calling it. Closing a view leaves its palace open."""
        if self._owns_engine:
            self._view.engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        home = "remote" if self._view.is_remote else self.home
        return f"<Palace {home} scope={self.scope!r} actor={self._view.actor}>"

    @property
    def home(self) -> Path:
        return self._view.require_local().engine.home

    @property
    def settings(self) -> Settings:
        return self._view.engine.settings

    @property
    def config(self) -> Config:
        return self._view.engine.config

    @property
    def graph(self) -> Graph:
        return Graph(self._view)

    @property
    def systems(self) -> Systems:
        return Systems(self._view)

    @property
    def repairs(self) -> Repairs:
        return Repairs(self._view)

    @property
    def tokens(self) -> Tokens:
        return Tokens(self._view)

    def now(self) -> datetime:
        """The time by this palace's clock, in the user's zone."""
        return self._view.engine.now().astimezone(self.settings.zone)

    # Views

    def within(self, scope: str, *, also_read: Area | Iterable[str | Area] = ()) -> Palace:
        """The same methods, unable to reach outside `scope`, except to read `also_read`."""
        view = self._view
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
        return Palace(replace(view, scope=home, areas=readable, reads_shared=False))

    def beside(self, folder: str | os.PathLike[str]) -> Palace:
        """The same view, which also reads the trusted store of the project that holds `folder`."""
        store = self.project_store(folder)
        return Palace(replace(self._view, project=store.scope if store else None))

    def acting_as(self, actor: str) -> Palace:
        """A view whose writes are those of an "agent", a "system" or an "import"."""
        view = replace(self._view, actor=checks.choice("kind of actor", actor, ACTORS))
        view = replace(view, serves_a_model=not self._view.sees_hidden)
        if outranks(view.standing, self._view.standing):
            raise NotAllowedError(f"A view that acts as {self._view.actor} cannot act as {actor}.")
        return Palace(view)

    def remote(self, *, read_only: bool = False) -> Palace:
        """An agent's view for a caller on another machine, with no file or setting of this one."""
        return Palace(remote_view(self._view, checks.flag("read_only", read_only)))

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
        from palace_core.ingest.folders import ingest

        report = ingest(self._view.require_local(), paths, scope, tags, allow_empty, progress)
        if wait:
            self.catch_up()
        return report

    def import_from(
        self, path: str | os.PathLike[str], *, restore: bool = False, wait: bool = True
    ) -> ImportReport:
        """Merge in an export, or another memory system's store. `restore` is for your own data."""
        from palace_core.transfer.importing import import_from

        report = import_from(self._view.require_local(), path, checks.flag("restore", restore))
        if wait:
            self.catch_up()
        return report

    def export(self, path: str | os.PathLike[str]) -> ExportReport:
        """Write everything in this scope to a `.tar.gz`, or what is current to a `.md` file."""
        from palace_core.transfer.exporting import export

        return export(self._view.require_local(), path)

    def back_up(self, folder: str | os.PathLike[str]) -> Path:
        """Copy the store, as of one moment, to a new folder that `Palace.open` can open."""
        from palace_core.transfer.exporting import back_up

        return back_up(self._view.require_local(), folder)

    # Agents

    def wake_up(self, budget: int | None = None, *, agent: str | None = None) -> Context:
        """What an agent should know when it starts, in at most `budget` tokens."""
        budget = self.settings.wake_up_budget if budget is None else budget
        request = ContextRequest(budget, checks.optional_name("agent", agent))
        return wake_up(self._view, self._view, request)

    def assemble(self, sections: Iterable[Section], budget: int) -> Context:
        """Fit sections of your own into a context."""
        return assemble(self._view, sections, budget)

    def call(self, tool: str, /, **arguments: object) -> Reply:
        """Run a tool of any set by name, as this view's own actor. Errors are raised.

        `beside` a project's store, it works in that project, as a host's tools do.
        """
        return call_directly(self._view, tool, arguments)

    def conversation(self, caller: Caller | None = None) -> Conversation:
        """The lifecycle and tools for one conversation of a host, by default the owner's."""
        return Conversation(self._view, caller or Caller())

    def pause(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Stop capturing conversations, in every process: everywhere, or under one folder."""
        set_paused(self._view, folder, paused=True)

    def resume(self, folder: str | os.PathLike[str] | None = None) -> None:
        """Undo that `pause`. What was said meanwhile is never captured."""
        set_paused(self._view, folder, paused=False)

    def was_paused(self, folder: str | os.PathLike[str], at: datetime) -> bool:
        """Whether capture was paused in that folder at that moment."""
        return pauses(self._view.require_local(), folder)(at)

    def repositories(self) -> list[Path]:
        """The git checkouts in which hosts have worked on this scope's project, unless paused."""
        return repositories(self._view.require_local().engine, self.scope)

    # A project's own store

    def init(self, folder: str | os.PathLike[str]) -> ProjectStore:
        """Make `.palace/` in the root of the project that holds `folder`, trust it and fill it."""
        return projects.init(self._view.require_local(), folder)

    def trust(self, folder: str | os.PathLike[str], *, revoke: bool = False) -> ProjectStore:
        """Read, and copy to, the `.palace/` that arrived with a clone. With `revoke`, stop."""
        return (projects.revoke if revoke else projects.trust)(self._view.require_local(), folder)

    def project_store(self, folder: str | os.PathLike[str]) -> ProjectStore | None:
        """The `.palace/` of the project that holds `folder`, trusted or not."""
        return projects.find(self._view.require_local(), folder)

    @property
    def has_chat_model(self) -> bool:
        return self._view.engine.chat.model is not None

    def ask(self, instructions: str, prompt: str, max_tokens: int = REPLY_TOKENS) -> str | None:
        """The chat model's reply, or None if there is no model. A failure is `UnavailableError`."""
        try:
            return self._view.engine.chat.ask(instructions, prompt, max_tokens)
        except UnavailableError:
            if self._view.is_remote:
                raise UnavailableError(UNAVAILABLE) from None
            raise

    # Upkeep

    def catch_up(self, timeout: float | None = None, *, embed: bool = True) -> bool:
        """Bring every index and system level with the log. If that is False, `status` says why."""
        if timeout is not None:
            checks.number("timeout", timeout, 0, float("inf"))
        return self._view.engine.keeper.catch_up(timeout, embed=embed)

    def reindex(self, *, wait: bool = True) -> bool:
        """Build every index again from the store. Vectors are kept, and recall works meanwhile."""
        self._view.require_local().engine.keeper.reset_indexes()
        return self.catch_up() if wait else False

    def status(self) -> Status:
        return status(self._view)
