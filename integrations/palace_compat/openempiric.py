"""OpenEmpiric's lifecycle tools."""

from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from palace_core import Context, Conversation, Hits, InvalidInputError, Memory, segments_of
from palace_core.plugin import ToolRegistrar, hurried, repository_of
from palace_providers.features import basics, browsing
from palace_providers.features.arguments import Date
from palace_providers.systems import concepts, health, reflection, skills

SET = "openempiric"

Project = Annotated[str, "Empty, or this project's name or folder"]
Events = Annotated[
    list[dict[str, Any]] | None, "Each has event_type, summary, evidence and concept_candidates"
]
Mode = Annotated[Literal["auto", "structured", "markers", "llm"], "structured reads only events"]


def session_start(conversation: Conversation, project: Project = "") -> Context:
    """Load what is known about this project. Use at the start."""
    _check_project(conversation, project)
    return conversation.wake_up()


def read(
    conversation: Conversation,
    scope: Literal["project", "recent", "skills", "health"] = "project",
    limit: int = 10,
    project: Project = "",
) -> object:
    """Read the project's context, the newest memories, the skills, or what needs attention."""
    _check_project(conversation, project)
    match scope:
        case "project":
            return conversation.wake_up()
        case "recent":
            return basics.recent(conversation.palace, limit=limit)
        case "skills":
            return skills.skills(conversation.palace, limit=limit)
        case "health":
            return health.check_health(conversation.palace) or "Nothing needs attention."


def search(
    conversation: Conversation,
    query: str,
    k: int = 3,
    scope: Annotated[Literal["project", "user", "session"] | None, "session is today"] = None,
    memory_type: Annotated[str | None, "Such as decision, failure or observation"] = None,
    since: Date = None,
    until: Date = None,
    project: Project = "",
) -> Hits | Context:
    """Search long-term memory."""
    _check_project(conversation, project)
    palace = conversation.personal if scope == "user" else conversation.palace
    if scope == "session":
        since = since or palace.now().date().isoformat()
    is_evidence = memory_type in concepts.KEPT_AS_EVIDENCE
    return browsing.search(
        palace,
        query,
        k,
        kind="evidence" if is_evidence else memory_type or None,
        data={"evidence": memory_type} if is_evidence else None,
        since=since or None,
        until=until or None,
        here=scope is not None,
    )


def reflect(
    conversation: Conversation,
    conversation_text: Annotated[str, "A line may begin like Decision:"] = "",
    session_id: str = "",
    events: Events = None,
    extraction_mode: Mode = "auto",
    timeout_seconds: Annotated[float | None, "For a chat model or a lock"] = None,
    project: Project = "",
) -> dict[str, object]:
    """Save what was decided and learned, from events or from a text."""
    _check_project(conversation, project)
    palace, session = conversation.palace, session_id or conversation.caller.session
    with palace.transaction():
        receipts = [
            concepts.record_finding(palace, *_finding(number, event), session=session)
            for number, event in enumerate(events or (), 1)
        ]
    kept: list[Memory] = [r.memory for r in receipts if r.memory and r.outcome != "quarantined"]
    warnings = [finding.message for receipt in receipts for finding in receipt.findings]
    is_whole = len(kept) == len(receipts)
    if has_text := bool(conversation_text.strip()) and extraction_mode != "structured":
        try:
            with hurried(timeout_seconds or float("inf")):
                kept += reflection.reflect(conversation, conversation_text)
        except InvalidInputError as refusal:
            if not kept:
                raise
            is_whole, warnings = False, [*warnings, f"Of the text: {refusal}"]
    return {
        "status": ("success" if kept or has_text else "empty") if is_whole else "partial",
        "events": [{"id": memory.id, "kind": memory.kind, "text": memory.text} for memory in kept],
        "warnings": warnings,
    }


@wraps(reflect, assigned=())
def session_end(conversation: Conversation, **arguments: Any) -> dict[str, object]:
    """Save what was decided and learned, and end the conversation."""
    result = reflect(conversation, **arguments)
    conversation.end()
    return result


def _finding(number: int, event: dict[str, Any]) -> tuple[str, str, str | None]:
    """Its type, its text and its concept, under any of their names."""
    parts = [event.get("summary") or "", event.get("evidence") or ""]
    named = event.get("concept_candidates") or event.get("concept") or None
    concept = named[0] if isinstance(named, list) else named
    if not all(isinstance(each, str) for each in (*parts, concept or "")) or not any(parts):
        raise InvalidInputError(
            f"Event {number} needs a summary or evidence. Those and its concept must be text. "
            "Nothing was stored."
        )
    type = str(event.get("event_type") or event.get("type")).lower()
    is_known = type in (*concepts.KEPT_AS_EVIDENCE, *concepts.KEPT_BY_KIND)
    text = "\n".join(dict.fromkeys(filter(None, parts)))
    return type if is_known else "observation", text, concept


def _check_project(conversation: Conversation, project: str) -> None:
    """A server works in one project, and must not take another's events for its own."""
    scope, folder = conversation.palace.scope, conversation.caller.folder
    if project in ("", ".", scope, *segments_of(scope)[-1:]):
        return
    if folder is not None:
        with suppress(OSError, ValueError, RuntimeError):  # it is no path at all
            here = Path(folder).resolve()
            if (here / Path(project).expanduser()).resolve() in (here, repository_of(here)):
                return
    raise InvalidInputError(
        f"This server works in {scope or 'no project'}, and not in {project!r:.80}. Leave project "
        "out, or start the server in that folder or with --project."
    )


def register_set(register: ToolRegistrar) -> None:
    for reader in (session_start, read, search):
        register(reader, name=f"knowledge_{reader.__name__}", toolset=SET, effect="reads")
    for writer in (reflect, session_end):
        register(writer, name=f"knowledge_{writer.__name__}", toolset=SET)
    register(session_end, name="knowledge_session_commit", toolset=SET)
