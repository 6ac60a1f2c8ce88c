"""What an agent is in the middle of: a snapshot, todos, scratch notes, and handing them over.

All of it is advisory whoever writes it, so that a person's edit never locks an agent out.
"""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any, Literal

from palace_core import Conversation, InvalidInputError, Memory, Palace, Receipt, Reply
from palace_core.plugin import ContextRequest, Priority, Section, shorten
from palace_providers.features import components, identity, lookups
from palace_providers.features.arguments import Date, Id, given
from palace_providers.systems.provenance import age

TodoStatus = Literal["pending", "in_progress", "completed"]

_KEPT_REVISIONS = 50
_SNAPSHOT_FIELDS = ("focus", "tasks", "blockers", "decisions", "notes")
_BOXES: dict[TodoStatus, str] = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}
_NOTES = 20
_NOTE_TOKENS = 2400
_EVOLUTION_TOKENS = 50


def save_snapshot(
    palace: Palace,
    focus: Annotated[str | None, "What you are doing now"] = None,
    tasks: list[str] | None = None,
    blockers: list[str] | None = None,
    notes: str | None = None,
    agent: str = "main",
) -> Receipt:
    """Save where your work stands, for after a restart or compaction. Omitted fields are kept."""
    return update_snapshot(palace, agent, focus=focus, tasks=tasks, blockers=blockers, notes=notes)


def update_snapshot(palace: Palace, agent: str, **fields: object) -> Receipt:
    """It also shows `decisions`. Any other field is kept in its data."""
    with palace.transaction():
        old = read_snapshot(palace, agent)
        data: dict[str, Any] = {**(old.data if old else {})}
        data |= given(**fields)
        if not data:
            raise InvalidInputError("The first snapshot needs something in it. Give a focus.")
        text = snapshot_text(data) or "Nothing is in progress."
        return _save(palace, "snapshot", agent, text, data)


def snapshot_text(data: dict[str, Any]) -> str:
    return "\n".join(
        f"{name.title()}: {value if isinstance(value, str) else '; '.join(value)}"
        for name in _SNAPSHOT_FIELDS
        if (value := data.get(name))
    )


def read_snapshot(palace: Palace, agent: str = "main") -> Memory | None:
    """Read where an agent's work in this project stands."""
    return palace.latest("snapshot", agent)


def _save(palace: Palace, kind: str, key: str, text: str, data: dict[str, Any]) -> Receipt:
    return palace.remember(
        text,
        kind=kind,
        key=key,
        data=data,
        standing="advisory",
        keep_revisions=_KEPT_REVISIONS,
    )


def read_todos(palace: Palace) -> list[dict[str, Any]]:
    """List this project's todos."""
    todos = palace.latest("todo", "todos")
    return list(todos.data.get("items", [])) if todos else []


def add_todos(
    palace: Palace, items: list[str], replace: Annotated[bool, "Start a new list"] = False
) -> Receipt:
    """Add to this project's todos."""
    if isinstance(items, str) or not all(isinstance(each, str) and each.strip() for each in items):
        raise InvalidInputError("Give the todos as a list of texts, none of them empty.")
    with palace.transaction():
        todos = [] if replace else read_todos(palace)
        numbered = enumerate(items, start=len(todos) + 1)
        todos += [{"number": n, "text": text, "status": "pending"} for n, text in numbered]
        return _save_todos(palace, todos)


def advance_todo(palace: Palace, number: int, status: TodoStatus | None = None) -> Receipt:
    """Move a todo on, or to `status`. Completing the one in progress starts the next."""
    with palace.transaction():
        todos = read_todos(palace)
        if not 1 <= number <= len(todos):
            raise InvalidInputError(f"There is no todo {number}. The list has {len(todos)}.")
        if status not in (None, *_BOXES):
            raise InvalidInputError(f"{status!r} is not a status. Use: {', '.join(_BOXES)}.")
        todo = todos[number - 1]
        todo["status"] = status or ("in_progress" if todo["status"] == "pending" else "completed")
        statuses = [each["status"] for each in todos]
        if (
            todo["status"] == "completed"
            and "pending" in statuses
            and "in_progress" not in statuses
        ):
            todos[statuses.index("pending")]["status"] = "in_progress"
        return _save_todos(palace, todos)


def _save_todos(palace: Palace, todos: list[dict[str, Any]]) -> Receipt:
    text = todos_text(todos) or "There are no todos."
    return _save(palace, "todo", "todos", text, {"items": todos})


def todos_text(todos: list[dict[str, Any]]) -> str:
    open_first = sorted(todos, key=lambda todo: todo["status"] == "completed")
    lines = [f"{_BOXES[todo['status']]} {todo['number']}. {todo['text']}" for todo in open_first]
    return "\n".join(lines)


def write_scratch(palace: Palace, text: str, tags: list[str] | None = None) -> Receipt:
    """Jot down something that may or may not be worth keeping."""
    return palace.remember(text, kind="scratch", tags=tags, standing="advisory")


def read_scratch(
    palace: Palace,
    tags: Annotated[list[str] | None, "Any of these"] = None,
    since: Date = None,
    include_promoted: bool = False,
    limit: int = 20,
    until: Date = None,
) -> list[Memory]:
    """Read this project's latest scratch notes."""
    filters: list[str | None] = [*tags] if tags else [None]
    found = {
        memory
        for tag in filters
        for memory in palace.list(
            kind="scratch",
            exact_scope=True,
            tags=tag,
            since=since,
            until=until,
            history=include_promoted,
            limit=limit,
        )
    }
    return sorted(found, key=age, reverse=True)[:limit]


def promote_scratch(
    personal: Palace,
    id: Id,
    kind: Annotated[str, "note, fact or decision"] = "note",
    component: Annotated[str | None, "Where to file it, if not where it is"] = None,
) -> Receipt:
    """Turn a scratch note into a lasting memory."""
    note = personal.get(personal.resolve(id))
    if note is None or note.kind != "scratch":
        raise InvalidInputError(
            f"{id} is not a scratch note. Read the scratch notes for their ids."
        )
    if note.superseded_at:
        successor = note.superseded_by or "a memory that was erased"
        raise InvalidInputError(f"{id} has been promoted already, to {successor}.")
    scope = components.find(personal, component).scope if component else note.scope
    return personal.remember(
        note.text,
        scope=lookups.relative(personal, scope),
        kind=kind,
        tags=note.tags,
        derived_from=note.id,
        supersedes=note.id,
    )


def take_over(conversation: Conversation) -> Reply:
    """Wake up, and read today's and yesterday's scratch notes as well."""
    palace, waking = conversation.palace, conversation.wake_up()
    yesterday = palace.now().date() - timedelta(days=1)
    notes = read_scratch(palace, since=str(yesterday), limit=_NOTES)
    unseen = [note for note in notes if note.id not in waking.ids]
    more = palace.assemble([Section("More scratch notes", unseen)], _NOTE_TOKENS)
    text = "\n".join(filter(None, [waking.text, more.text])) or "Nothing is stored yet."
    return Reply(text, {"text": text, "ids": [*waking.ids, *more.ids]})


def hand_over(
    conversation: Conversation,
    learnings: str,
    role: Annotated[str | None, "An agent whose history should mention it"] = None,
    tags: list[str] | None = None,
) -> Receipt:
    """Leave what you learned as a scratch note for whoever takes over."""
    personal = conversation.personal
    with personal.transaction():
        receipt = write_scratch(conversation.palace, learnings, tags)
        note = receipt.memory
        # The note matters more than the mention, so a role with no soul does not lose it.
        if note and receipt.outcome == "stored" and role in identity.list_agents(personal):
            identity.log_evolution(
                personal, role, shorten(note.text, _EVOLUTION_TOKENS), "hand-over", note.id
            )
        return receipt


def wake_up_sections(palace: Palace, request: ContextRequest) -> Iterator[Section]:
    state = [read_snapshot(palace, request.agent or "main")]
    if any(todo["status"] != "completed" for todo in read_todos(palace)):
        state.append(palace.latest("todo", "todos"))
    items = [memory for memory in state if memory]
    yield Section("Working state", items, Priority.ESSENTIAL, request.budget // 4, place=20)
    yield Section("Scratch notes", read_scratch(palace, limit=4), place=70)


READERS = (read_snapshot, read_todos, read_scratch)
WRITERS = (save_snapshot, add_todos, advance_todo, write_scratch, promote_scratch)
