"""The filters of every list, which mean the same to the catalogue and to a search."""

from datetime import date, datetime, time
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from palace_core import Palace
from palace_core.plugin import RECALLABLE, STATEMENT, Query, scopes
from palace_web.catalogue import CURRENT, Queue, Rows


def end_of(palace: Palace, day: date | None) -> datetime | None:
    """A day that the user picks includes all that happened on it."""
    return datetime.combine(day, time.max, palace.settings.zone) if day else None


def start_of(palace: Palace, day: date | None) -> datetime | None:
    return datetime.combine(day, time.min, palace.settings.zone) if day else None


class Filters(BaseModel):
    """A memory must pass them all."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scope: str = ""
    exact: bool = False
    """Not the scopes under it. With no scope, that is home."""
    kind: str | None = None
    source: str | None = None
    tag: str | None = None
    session: str | None = None
    since: date | None = None
    until: date | None = None
    as_of: date | None = None
    history: bool = False
    state: Literal["current", "archived", "superseded", "forgotten"] = "current"
    queue: Queue | None = None
    """In Review, in place of a state."""

    def but(self, **changes: Any) -> "Filters":
        return self.model_copy(update=changes)

    def for_recall(self, palace: Palace) -> dict[str, Any]:
        same = self.model_dump(include={"scope", "kind", "source", "session", "history"})
        return same | {
            "exact_scope": self.exact,
            "tags": self.tag,
            "since": start_of(palace, self.since),
            "until": end_of(palace, self.until),
            "as_of": end_of(palace, self.as_of),
        }

    def apply(self, palace: Palace, rows: Rows) -> Rows:
        rows = self.in_any_state(palace, rows)
        if self.queue:
            return rows.where(queue=self.queue)
        if self.state != "current":
            rows = rows.where(state=self.state)
        elif not (self.as_of or self.history):
            rows = rows.where(state=list(CURRENT))
        else:
            rows = rows.where(state=list(RECALLABLE))
            if (moment := end_of(palace, self.as_of)) and not self.history:
                rows = rows.having("until", lambda until: until > moment.timestamp())
        if self.kind or self.session or self.state == "forgotten":
            return rows
        if self.state == "current":  # what a search can find, and each sentence only once
            return rows.where(listed=True)
        return rows.having("kind", lambda kind: kind != STATEMENT)

    def in_any_state(self, palace: Palace, rows: Rows) -> Rows:
        scope = scopes.join("", self.scope)
        if self.exact:
            rows = rows.where(scope=scope)
        elif scope:
            rows = rows.having("scope", lambda each: scopes.contains(scope, each))
        if self.tag:
            rows = rows.where(serial=rows.journal.store.serials(Query(tags=[self.tag])))
        if self.session:
            rows = rows.where(conversation=(scope, self.session))
        last = min(filter(None, (self.until, self.as_of)), default=None)
        if self.since or last:
            rows = rows.between(start_of(palace, self.since), end_of(palace, last))
        return rows.where(kind=self.kind, source=self.source)


NONE = Filters()
