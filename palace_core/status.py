"""How a palace is doing: what it holds, what is behind, and what is broken."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from palace_core.agents.pausing import paused_places
from palace_core.engine import Engine
from palace_core.failures import Failure
from palace_core.plugin_loader import boundary
from palace_core.remote import without_cause
from palace_core.scopes import EVERYWHERE
from palace_core.view import View
from palace_core.write import review, spool

_HIDDEN = "(hidden)"


@dataclass(frozen=True)
class Status:
    """What `palace status` shows."""

    home: str
    store: str
    format_version: int
    memories: dict[str, int]
    """By state."""
    to_review: int
    model: str | None
    """None when recall is by keywords alone."""
    model_installed: bool
    backlogs: dict[str, int]
    """How many events each index, model, system and hook has yet to follow."""
    plugins: dict[str, str]
    """Where each came from."""
    failures: list[Failure]
    paused: list[str]
    """The folders in which capture is off. "" is everywhere."""
    chat_model: str | None
    chat_usage: str | None = None
    """How much of the chat model's daily cap is used, if it has one."""
    next_model: str | None = None
    """The model to which the store moves, once it is downloaded."""
    model_reason: str | None = None
    """Why Palace has moved, or moves, to another model than its default."""

    def to_dict(self) -> dict[str, Any]:
        failures = [asdict(each) | {"at": each.at.isoformat()} for each in self.failures]
        return asdict(self) | {"failures": failures}


def status(engine: Engine, view: View, counts: bool = True) -> Status:
    backend = view.backend
    engine.follow_model()
    default = engine.default_model
    awaited = None if default.model is None or default.installed() else default.model.name
    backlogs: dict[str, int] = {}
    for follower in engine.upkeep.followers():
        with boundary() as fault:
            backlogs[follower.name] = follower.backlog()
        if fault:
            backend.failures.record(follower.name, fault)
    installed = False
    with boundary():
        installed = engine.vectors is not None and engine.vectors.model.is_installed()
    usage = None
    with boundary():
        usage = engine.chat.model.usage() if engine.chat.model else None
    _ = backend.sources, engine.tools  # which register on first use, and may fail to
    models = [each for each in (engine.chat, engine.reranking, engine.vectors) if each]
    failures = [
        each
        for each in backend.failures.all()
        if each.name == f"download:{awaited}" or not any(m.is_outdated(each) for m in models)
    ]
    failures += [
        Failure(f"plugin:{name}", reason, backend.now())
        for name, reason in backend.plugins.failed.items()
    ]
    if spooled := len(spool.waiting(backend)):
        reason = f"{spooled} captures wait in {backend.home / 'spool'} for the store to take them."
        failures.append(Failure("capture", reason, backend.now()))
    if view.areas != EVERYWHERE:  # a message may quote a memory from outside the view
        failures = [
            replace(each, message="It failed. `palace status` says why.") for each in failures
        ]
    count = backend.store.count
    whole = Status(
        home=str(backend.home),
        store=backend.store.location,
        format_version=backend.store.format_version,
        memories=backend.store.tally(view.query(), "state") if counts else {},
        to_review=sum(count(query) for query in review.queries(view)) if counts else 0,
        model=engine.vectors.model.name if engine.vectors else None,
        model_installed=installed,
        backlogs=backlogs,
        plugins=dict(backend.plugins.loaded),
        failures=failures,
        paused=paused_places(backend.store) if view.areas == EVERYWHERE else [],
        chat_model=engine.chat.model.name if engine.chat.model else None,
        chat_usage=usage,
        next_model=awaited,
        model_reason=default.reason,
    )
    return _for_a_remote_caller(whole) if view.is_remote else whole


def _for_a_remote_caller(whole: Status) -> Status:
    """Backlogs count everyone's writes, and the rest names the server's paths and settings."""
    return replace(
        whole,
        home=_HIDDEN,
        store=_HIDDEN,
        model=whole.model and _HIDDEN,
        chat_model=whole.chat_model and _HIDDEN,
        chat_usage=None,
        next_model=None,
        model_reason=None,
        backlogs={},
        plugins={},
        failures=[replace(each, name=without_cause(each.name)) for each in whole.failures],
    )
