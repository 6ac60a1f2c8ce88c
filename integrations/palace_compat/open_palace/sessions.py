"""Sessions, scratch notes and the snapshot."""

import datetime
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from palace_core import Context, Conversation, Memory, Palace, Receipt, Reply
from palace_providers.features import identity, working


@dataclass(frozen=True)
class Task:
    """A piece of work in hand."""

    description: str
    status: Literal["active", "blocked", "waiting"]
    priority: Literal["high", "medium", "low"] | None = None
    blockers: list[str] | None = None

    def __str__(self) -> str:
        blockers = f"blocked by {' and '.join(self.blockers)}" if self.blockers else None
        details = filter(
            None, [self.status, self.priority and f"{self.priority} priority", blockers]
        )
        return f"{self.description} ({', '.join(details)})"


@dataclass(frozen=True)
class SessionMeta:
    """About the host's session."""

    compaction_count: int | None = None
    started_at: str | None = None


def role_of(conversation: Conversation) -> str:
    return conversation.caller.agent or "main"


def mp_session_start(conversation: Conversation) -> Reply:
    """Load the index, the snapshot and the latest scratch notes. Call it first."""
    return working.take_over(conversation)


def mp_session_end(
    conversation: Conversation,
    learnings: str,
    entity_id: Annotated[str | None, "The agent that learned it"] = None,
    tags: list[str] | None = None,
) -> Receipt:
    """Save what this session learned, for the next one."""
    return working.hand_over(conversation, learnings, entity_id, tags or ["session-learnings"])


def mp_spawn_context(
    personal: Palace,
    entity_id: str,
    task: str = "",
    include_components: Annotated[list[str] | None, "Addresses, such as projects/billing"] = None,
) -> Context:
    """Brief a sub-agent with its soul, and with the summaries and notes that its task needs."""
    return identity.spawn_context(personal, entity_id, task, summaries_of=include_components)


def mp_scratch_write(palace: Palace, content: str, tags: list[str] | None = None) -> Receipt:
    """Jot down a working note."""
    return working.write_scratch(palace, content, tags)


def mp_scratch_read(
    palace: Palace,
    date: Annotated[datetime.date | None, "That day alone, as YYYY-MM-DD"] = None,
    tags: Annotated[list[str] | None, "Any of these"] = None,
    include_yesterday: bool = True,
    limit: int = 20,
    include_promoted: bool = False,
) -> list[Memory]:
    """Read today's and yesterday's working notes, newest first."""
    day = datetime.timedelta(days=1)
    since = date or palace.now().date() - day * include_yesterday
    until = str(date + day) if date and date < date.max else None
    return working.read_scratch(palace, tags, str(since), include_promoted, limit, until)


def mp_scratch_promote(
    personal: Palace, scratch_id: str, scope: Annotated[str, "A component's address"]
) -> Receipt:
    """File a working note in a component, as a lasting memory."""
    return working.promote_scratch(personal, scratch_id, component=scope)


def mp_snapshot_save(
    conversation: Conversation,
    current_focus: str,
    active_tasks: list[Task] | None = None,
    blockers: list[str] | None = None,
    recent_decisions: list[str] | None = None,
    context_notes: str | None = None,
    session_meta: Annotated[SessionMeta | None, "About the host's session"] = None,
    updated_by: str | None = None,
) -> Receipt:
    """Save where your work stands, for after a compaction. Omitted fields are kept."""
    return working.update_snapshot(
        conversation.palace,
        role_of(conversation),
        focus=current_focus,
        tasks=None if active_tasks is None else list(map(str, active_tasks)),
        blockers=blockers,
        decisions=recent_decisions,
        notes=context_notes,
        session_meta=session_meta and asdict(session_meta),
        updated_by=updated_by,
    )


def mp_snapshot_read(conversation: Conversation) -> Memory | None:
    """Read where your work stands."""
    return working.read_snapshot(conversation.palace, role_of(conversation))


READERS = (mp_session_start, mp_spawn_context, mp_scratch_read, mp_snapshot_read)
