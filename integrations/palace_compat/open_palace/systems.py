"""Systems, decay and onboarding."""

from dataclasses import dataclass
from typing import Annotated, Literal

from palace_core import Conversation, InvalidInputError, Palace, PalaceError, Schedule
from palace_providers.features import components, control
from palace_providers.systems import forgetting, health
from palace_providers.systems.librarian import answers
from palace_providers.systems.librarian import plugin as librarian
from palace_providers.workspaces import plugin as workspaces

Threshold = Annotated[float | None, "From 0 to 100"]

_SYSTEMS = {"health_check": "health", "memory_decay": "forgetting"}
_ON_REQUEST = ("memory_ingest", "retrieval_digest")
_REPORTS: dict[str, librarian.Report] = {
    "synthesis": "synthesis",
    "review": "review",
    "scratch_triage": "triage",
}


@dataclass(frozen=True)
class Parameters:
    """What the system is to do."""

    level: Literal["digest", "synthesis", "review", "scratch_triage"] = "digest"
    scope: str | None = None
    query: str | None = None
    dry_run: bool = False
    threshold: float | None = None


def mp_decay_preview(personal: Palace, threshold: Threshold = None) -> object:
    """List what has gone cold and would be archived. Nothing is changed."""
    return forgetting.preview(personal, cold_below=_share(threshold))


def _share(threshold: float | None) -> float | None:
    if threshold is not None and not 0 <= threshold <= 100:
        raise InvalidInputError(f"The threshold is {threshold:g}. Give 0 to 100.")
    return None if threshold is None else threshold / 100


def mp_decay_pin(personal: Palace, entry_id: str, action: Literal["pin", "unpin"]) -> str:
    """Keep an entry from being archived, or allow that again."""
    return (forgetting.pin if action == "pin" else forgetting.unpin)(personal, entry_id)


def mp_system_list(conversation: Conversation) -> dict[str, object]:
    """List the systems, and when each last ran."""
    systems = control.list_systems(conversation)
    return {"systems": systems, "on_request": _ON_REQUEST, "also_called": _SYSTEMS}


def mp_system_status(conversation: Conversation, name: str | None = None) -> object:
    """Show a system's last runs, and how many changes it has yet to deal with."""
    if name in _ON_REQUEST:
        return f"{name} runs on request, and keeps no history."

    def status(plan: Schedule) -> dict[str, object]:
        return plan.to_dict() | {"runs": control.system_runs(conversation, plan.name)}

    plans = control.list_systems(conversation)
    if name is None:
        return {"systems": list(map(status, plans))}
    name = _SYSTEMS.get(name, name)
    control.system_runs(conversation, name)  # refuses an unknown name
    return next(status(plan) for plan in plans if plan.name == name)


def mp_system_execute(
    conversation: Conversation,
    name: Annotated[str, "librarian, health_check, memory_ingest, memory_decay, retrieval_digest"],
    params: Annotated[Parameters | None, "What the system is to do"] = None,
) -> object:
    """Run a system now."""
    personal, params = conversation.personal, params or Parameters()
    if name == "retrieval_digest":
        if not params.query:
            raise InvalidInputError("retrieval_digest needs params.query.")
        return answers.ask_librarian(components.place(personal, params.scope), params.query)
    if name == "memory_ingest":
        if params.dry_run:
            raise InvalidInputError("memory_ingest has no dry run. Leave dry_run out.")
        return workspaces.ingest_workspace(personal)
    if name == "memory_decay" and params.dry_run:
        return {"would_archive": mp_decay_preview(personal, params.threshold)}
    if name == "memory_decay" and params.threshold is not None:
        return {"archived": forgetting.archive_cold(personal, _share(params.threshold))}
    report = _REPORTS.get(params.level) if name == "librarian" else None
    run = control.run_system(conversation, report or _SYSTEMS.get(name, name), params.dry_run)
    if name == "health_check":
        return run | {"symptoms": health.check_health(personal)}
    if name != "librarian":
        return run
    view = components.place(personal, params.scope) if params.scope else conversation.palace
    written = (
        librarian.read_report(personal, report) if report else librarian.read_digest(view, view)
    )
    return run | {"text": written if isinstance(written, str) else written.text}


def mp_onboarding_status(conversation: Conversation) -> dict[str, object]:
    """Show which hosts are connected to Palace or out of date, and the workspaces that it knows."""
    _ = conversation.systems  # which only the owner of the whole store is given
    # By name, as one integration does not import another.
    hosts = conversation.call("palace_list_hosts", {}, sets="all")
    if hosts.is_error:
        raise PalaceError(hosts.text)
    return {
        "hosts": [
            h | {"command": f"{h['command']} --tools open-palace"} for h in hosts.data["result"]
        ],
        "workspaces": workspaces.list_workspaces(conversation.personal),
    }


def mp_onboarding_init(
    conversation: Conversation,
    skip_agents: Annotated[bool, "Write no memories into the agents' files"] = False,
) -> dict[str, object]:
    """Bring known workspaces and Palace level, and give the user's command to connect each host."""
    personal, done = conversation.personal, mp_onboarding_status(conversation)
    if done["workspaces"]:
        done["taken_in"] = workspaces.ingest_workspace(personal)
        done["written"] = None if skip_agents else workspaces.sync_workspace(personal)["changes"]
    return done | {"note": "Only the user can connect a host. Tell them its command."}


READERS = (mp_decay_preview, mp_system_list, mp_system_status, mp_onboarding_status)
