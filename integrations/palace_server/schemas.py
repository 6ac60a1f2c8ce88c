"""What the JSON API takes and gives. `/openapi.json` is made from these."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from palace_core.plugin import checks

MOST_HITS = 100


def _repaired(text: object) -> object:
    """JavaScript cuts strings between the halves of an emoji."""
    return checks.repaired(text) if isinstance(text, str) else text


def _whole(number: object) -> object:
    """To JSON, 5.0 is an integer."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


def _name(text: str) -> str:
    return checks.name("name", text)


def _text(text: str) -> str:
    return checks.text("text", text, 1_000_000)


def _when(text: str) -> str:
    checks.moment("It", text, UTC)
    return text


_FILLED: dict[str, Any] = {
    "json_schema_extra": {"pattern": r"^[^\x00]*[^\s\x00-\x1f\x85][^\x00]*$"}
}
Prose = Annotated[str, BeforeValidator(_repaired)]
Text = Annotated[Prose, Field(**_FILLED), AfterValidator(_text)]
Name = Annotated[str, Field(max_length=4096, **_FILLED), AfterValidator(_name)]
Zone = Annotated[
    str, Field(json_schema_extra=lambda s: s.update(enum=sorted(available_timezones())))
]
When = Annotated[
    str,
    Field(
        description="ISO 8601. A date, or a time with no offset, is in the user's time zone.",
        json_schema_extra={"anyOf": [{"format": "date-time"}, {"format": "date"}]},
    ),
    AfterValidator(_when),
]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Message(_Body):
    """One message of a conversation. Only those of the user and the assistant are stored."""

    role: Literal["user", "assistant", "system", "tool"]
    text: Prose
    at: When | None = None
    id: Name | None = Field(None, description="Yours, so that even a late retry is known.")


class Turns(_Body):
    """The latest exchange, or the whole conversation so far."""

    session: Name
    messages: list[Message] = Field(max_length=1000)


class Prompt(_Body):
    """What the user has just said."""

    session: Name
    prompt: Prose
    visible: list[Prose] = Field([], description="Texts that the model sees anyway.")


class Search(_Body):
    """A question or keywords. It may name a time, such as "last week"."""

    query: Text
    kind: Name | None = None
    limit: Annotated[int, Field(ge=1, le=MOST_HITS), BeforeValidator(_whole)] = 10
    offset: Annotated[int, Field(ge=0, le=MOST_HITS), BeforeValidator(_whole)] = 0


class NewMemory(_Body):
    """Something to keep, apart from any conversation."""

    text: Text
    kind: Literal["note", "fact", "preference", "rule"] = "note"
    tags: list[Name] = Field([], max_length=100)
    at: When | None = None
    supersedes: Name | None = Field(None, description="The id of the memory that it corrects.")


class SettingsChange(_Body):
    """What is left out stays as it is."""

    paused: bool = Field(False, description="Nothing is stored meanwhile. Recall goes on.")
    timezone: Zone | None = Field(None, description="Such as Asia/Tokyo. Null is the server's.")


class Settings(BaseModel):
    """A user's own settings."""

    paused: bool
    timezone: str | None


class Memory(BaseModel):
    """A text, word for word, with where it came from and how it stands."""

    id: str
    text: str
    kind: str
    state: str
    standing: str
    at: datetime
    recorded_at: datetime
    speaker: str | None
    session: str | None
    key: str | None
    tags: list[str]
    data: dict[str, Any]
    derived_from: list[str]
    superseded_by: str | None


class Hit(Memory):
    """A memory that a search found."""

    score: float = Field(description="Comparable only within one page.")


class Captured(BaseModel):
    """What came of some turns."""

    stored: int = Field(description="How many were new.")
    paused: bool


class Block(BaseModel):
    """A text, and the memories that it shows."""

    text: str
    memories: list[Memory]


class Page(BaseModel):
    """Some memories."""

    memories: list[Memory]
    next_offset: int | None = Field(description="Null on the last page.")


class Hits(BaseModel):
    """Some memories, best first."""

    memories: list[Hit]
    next_offset: int | None = Field(description="Null on the last page.")
    notes: list[str] = Field(description="Such as that only keywords were used.")


class Stored(BaseModel):
    """What came of a write."""

    outcome: Literal["stored", "duplicate", "quarantined"]
    memory: Memory
    findings: list[str] = Field(description="Such as that a secret was redacted.")


class Erased(BaseModel):
    """What an erasure destroyed, and what it left."""

    erased: int
    unreached: list[str] = Field(description="Where a copy may remain. Palace tries again.")
    beyond_reach: list[str] = Field(description="What only you can clear.")
