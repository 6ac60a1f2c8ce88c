"""The JSON API: each route maps onto one user's view."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Request, Security
from fastapi.security import HTTPBearer

from palace_core import (
    APPLICATION_STATE,
    Caller,
    ConflictError,
    Conversation,
    Erasure,
    InvalidInputError,
    Memory,
    Message,
    NotAllowedError,
    NotFoundError,
    Palace,
    Token,
    scope_of,
)
from palace_core.plugin import STATEMENT, STATES
from palace_server import schemas
from palace_server.errors import UNAVAILABLE, Refusal, invalid

_SPOKEN = ("user", "assistant")
_LONGEST_ID = 4000

router = APIRouter(
    prefix="/v1/users/{user}",
    # The gate has checked the token. This puts it in the schema.
    dependencies=[Security(HTTPBearer(auto_error=False))],
    responses={status: {"model": Refusal} for status in ("4XX", 503)},
)


@dataclass(frozen=True)
class _User:
    """The user whom a request names, as its token may reach them."""

    token: Token
    palace: Palace

    @property
    def view(self) -> Palace:
        return self.palace.remote(read_only=self.token.read_only)

    def conversation(self, session: str) -> Conversation:
        return self.view.conversation(Caller(host="api", session=session))

    def is_paused(self) -> bool:
        return self.palace.was_paused(None, self.palace.now())

    def require(self, *, write: bool = False, app: bool = False) -> None:
        if write and self.token.read_only:
            raise NotAllowedError("This token is read-only. Nothing was changed.")
        if app and not self.token.is_app:
            raise NotAllowedError("That needs a token made with --app.")


async def _user(
    request: Request,
    user: Annotated[
        str,
        Path(
            min_length=1,
            description="Any id, escaped.",
            json_schema_extra={"maxLength": _LONGEST_ID},
        ),
    ],
) -> _User:
    token = request.state.token
    scope = scope_of("users", unquote(user, errors="surrogateescape"))
    if len(scope.partition("/")[2]) > _LONGEST_ID:  # not as it was sent, where a letter may be 12
        raise invalid("user", f"It is over {_LONGEST_ID:,} characters.")
    if not (token.is_app or token.scope == scope):
        raise NotAllowedError("This token does not reach that user. Make one with --app.")
    return _User(token, request.app.state.palace.within(scope))


User = Annotated[_User, Depends(_user)]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0)]
Id = Annotated[str, Path(pattern="^[a-z0-9]{1,64}$")]
Json = dict[str, Any]


@router.post("/turns", response_model=schemas.Captured)
def capture(user: User, body: schemas.Turns) -> Json:
    """Store what is new among these messages. A retry stores nothing twice."""
    user.require(write=True)
    conversation = user.conversation(body.session)
    messages = [Message(each.role, each.text, each.at, id=each.id) for each in body.messages]
    # Ids tell a retry, so then the same words under a new one have been said again.
    is_new = all(each.id for each in messages if each.role in _SPOKEN)
    stored = conversation.capture(messages, just_said=is_new or None)
    spoken = {n: m.text for n, m in enumerate(messages) if m.role in _SPOKEN and m.text.strip()}
    # What was not stored is known already, or else a guard has refused it.
    for number, text in spoken.items() if stored < len(spoken) else ():
        for finding in user.view.check(text, kind="turn", session=body.session):
            if finding.action == "reject":
                field = "session" if finding.place == ("session",) else f"messages.{number}.text"
                raise invalid(field, f"A message was left out. {finding.message}")
    if conversation.failed:
        raise UNAVAILABLE
    return {"stored": stored, "paused": not stored and user.is_paused()}


@router.post("/context", response_model=schemas.Block)
def context(user: User, body: schemas.Prompt) -> Json:
    """The block to put in the model's system prompt for this turn. It may be empty."""
    conversation = user.conversation(body.session)
    block = conversation.briefing(body.prompt, visible=body.visible)
    if conversation.failed:
        raise UNAVAILABLE
    return {"text": block.text, "memories": _shown(map(user.view.get, dict.fromkeys(block.ids)))}


@router.get("/profile", response_model=schemas.Block)
def profile(user: User) -> Json:
    """What holds now about the user, in their own words."""
    lines = user.view.profile()
    return {"text": lines.text, "memories": _shown(lines)}


@router.post("/search", response_model=schemas.Hits)
def search(user: User, body: schemas.Search, request: Request) -> Json:
    """The relevant memories, best first. The pages hold the best 100."""
    for name in request.query_params.keys() & schemas.Search.model_fields:
        raise invalid(name, "Give it in the body, and not in the address.")
    recall = partial(user.view.recall, body.query, kind=body.kind, without_kind=APPLICATION_STATE)
    found = recall(body.limit + 1)
    hits, end = list(found), body.offset + body.limit
    if body.offset:  # a deeper search orders them otherwise, and must not repeat the first page
        first = {hit.memory.id: hit for hit in hits[: body.limit]}
        rest = (hit for hit in recall(schemas.MOST_HITS) if hit.memory.id not in first)
        hits = [*first.values(), *rest]
    return {
        "memories": [vars(hit.memory) | {"score": hit.score} for hit in hits[body.offset : end]],
        "next_offset": end if end < min(len(hits), schemas.MOST_HITS) else None,
        "notes": found.notes,
    }


@router.get("/memories", response_model=schemas.Page)
def list_memories(
    user: User,
    kind: schemas.Name | None = None,
    session: schemas.Name | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Json:
    """What is current, newest first."""
    return _page(partial(user.view.list, kind=kind, session=session), limit, offset)


@router.post("/memories", response_model=schemas.Stored)
def remember(user: User, body: schemas.NewMemory) -> Json:
    """Store one text. A retry stores nothing twice."""
    user.require(write=True)
    if user.is_paused():
        raise ConflictError("Nothing was stored, as capture is paused.")
    receipt = user.view.remember(**body.model_dump())
    findings = list(dict.fromkeys(each.message for each in receipt.findings))
    if receipt.memory is None:
        raise invalid("text", " ".join(["Nothing was stored.", *findings]))
    return {"outcome": receipt.outcome, "memory": vars(receipt.memory), "findings": findings}


@router.get("/memories/{id}", response_model=schemas.Memory)
def get_memory(user: User, id: Id) -> Json:
    """One memory."""
    if memory := user.view.get(id):
        return vars(memory)
    raise NotFoundError(f"This user has no memory {id}.")


@router.delete("/memories/{id}", response_model=schemas.Erased)
def erase_memory(user: User, id: Id) -> Json:
    """Destroy a memory and what was derived from it. For a statement, that is its whole turn."""
    user.require(write=True, app=True)
    return _erased(user.palace.erase(id))


@router.get("/export", response_model=schemas.Page)
def export(user: User, limit: Limit = 1000, offset: Offset = 0) -> Json:
    """All that is held, in the order written: also what is superseded, forgotten or quarantined."""
    user.require(app=True)
    kinds = [STATEMENT, *user.palace.tally("kind", state=STATES)]
    everything = partial(user.palace.list, kind=kinds, state=STATES, order="written")
    return _page(everything, limit, offset)


@router.get("/settings", response_model=schemas.Settings)
def get_settings(user: User) -> Json:
    """The user's pause and time zone."""
    settings = user.palace.user_settings
    return {"paused": settings.paused, "timezone": settings.timezone}


@router.patch("/settings", response_model=schemas.Settings)
def change_settings(user: User, body: schemas.SettingsChange) -> Json:
    """Pause or resume capture, or set the zone of "yesterday" and of the dates shown."""
    user.require(write=True, app=True)
    if "timezone" in body.model_fields_set:
        try:
            user.palace.user_settings.timezone = body.timezone
        except InvalidInputError as error:
            raise invalid("timezone", error) from None
    if "paused" in body.model_fields_set:
        user.palace.user_settings.paused = body.paused
    return get_settings(user)


@router.delete("", response_model=schemas.Erased)
def erase_user(user: User, request: Request) -> Json:
    """Destroy the user's memories, settings and tokens. This cannot be undone."""
    user.require(write=True, app=True)
    return _erased(request.app.state.palace.erase_scope(user.palace.scope))


def _shown(memories: Iterable[Memory | None]) -> list[Json]:
    return [vars(memory) for memory in memories if memory]


def _page(listing: Callable[..., list[Memory]], limit: int, offset: int) -> Json:
    found = listing(limit=limit + 1, offset=offset)
    following = offset + limit if len(found) > limit else None
    return {"memories": _shown(found[:limit]), "next_offset": following}


def _erased(erasure: Erasure) -> Json:
    return {
        "erased": len(erasure.ids) + erasure.outside,
        # What follows the colon is the cause, which may name the server's files.
        "unreached": [each.partition(":")[0] for each in erasure.unreached],
        "beyond_reach": erasure.beyond_reach,
    }
