"""What the importers share: checking records, writing each once, and counting what happened."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from palace_core import (
    ConflictError,
    ImportReport,
    InvalidInputError,
    Memory,
    NotFoundError,
    Palace,
)
from palace_providers.importers.databases import read_chroma, read_table
from palace_providers.importers.files import Damage
from palace_providers.sqlite_files import Row

_BATCH = 100
"""Records in a transaction: enough to be fast, few enough that other writers get their turn."""

Utc = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]
"""Epoch seconds, or ISO 8601 in which no zone means UTC."""
Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    AfterValidator(lambda names: [name for name in names if name.strip()]),
]


class Record(BaseModel):
    """The shape of something in a source. A field that is null or empty counts as absent."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value not in (None, "")}

    @property
    def rest(self) -> dict[str, Any]:
        """The fields that the class does not name."""
        return self.model_extra or {}


Shape = TypeVar("Shape", bound=Record)
Item = TypeVar("Item")


def named(*names: str, default: Any = ...) -> Any:
    """A field that has had each of these names, in one version or another."""
    return Field(default, validation_alias=AliasChoices(*names))


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, default=str).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True)
class ImportJob:
    """One run of an importer. `what` names a kind of record in the report, as a plural."""

    palace: Palace
    report: ImportReport
    fresh: set[str] = field(default_factory=set)
    """The ids of the memories that this import has added."""

    def read(
        self, path: Path, reader: Callable[..., Iterable[Item]], *arguments: object
    ) -> Iterator[Item]:
        """As much as can be read of a file, which need not exist."""
        try:
            if path.exists():
                yield from reader(path, *arguments)
        except (InvalidInputError, OSError) as error:
            why = f"{path.name}: {getattr(error, 'strerror', None) or error}"
            if why not in self.report.skipped["files"]:  # each of its tables fails alike
                self.report.skip("files", why)

    def table(self, database: Path, name: str) -> Iterator[Row]:
        return self.read(database, read_table, self.palace.home, name)

    def chroma(self, database: Path) -> Iterator[Row]:
        return self.read(database, read_chroma, self.palace.home)

    def validated(self, what: str, shape: type[Shape], values: Iterable[object]) -> Iterator[Shape]:
        """The values that have this shape. The others are counted."""
        for value in values:
            if isinstance(value, Damage):
                self.report.skip(what, value.why)
                continue
            try:
                yield shape.model_validate(value)
            except ValidationError as error:
                self.report.skip(what, _fault(error))

    def each(self, what: str, items: Iterable[Item], write: Callable[[Item], object]) -> None:
        """Write them in batches. One that Palace refuses is counted, and stops no other."""
        remaining = iter(items)
        while batch := list(islice(remaining, _BATCH)):
            with self.palace.transaction():
                for item in batch:
                    with self.counting_refusal(what):
                        write(item)

    def load(
        self,
        what: str,
        shape: type[Shape],
        values: Iterable[object],
        write: Callable[[Shape], object],
    ) -> None:
        self.each(what, self.validated(what, shape, values), write)

    @contextmanager
    def counting_refusal(self, what: str) -> Iterator[None]:
        try:
            yield
        except (InvalidInputError, ConflictError, NotFoundError) as error:
            self.report.skip(what, str(error))

    def redacted(self, chunks: Sequence[tuple[str | None, str]]) -> list[str]:
        """The texts of (file, text) pairs. Another program cut them, perhaps through a secret."""
        texts = [text for _, text in chunks]
        files: dict[str, list[int]] = defaultdict(list)
        for number, (file, _) in enumerate(chunks):
            if file:
                files[file].append(number)
        changed = 0
        for numbers in (each for each in files.values() if len(each) > 1):
            parts = self.palace.redact(*(texts[number] for number in numbers))
            for number, part in zip(numbers, parts, strict=True):
                changed += part != texts[number]
                texts[number] = part
        if changed:
            self.report.notices.append(f"Secrets were redacted in {changed} of the files' chunks.")
        return texts

    def write(self, what: str, identity: object, text: str, **details: Any) -> Memory | None:
        """Store it, unless something with this `identity` has been imported into its scope."""
        details["external_id"] = f"{self.report.format}:{digest(identity)}"
        if details.get("key") and not self._may_revise(what, details):
            return None
        with self.counting_refusal(what):
            # The validator follows as a system, as it does after any bulk write.
            receipt = self.palace.remember(text, validate=False, **details)
            if self.report.count(what, receipt) and receipt.memory:
                self.fresh.add(receipt.memory.id)
            return receipt.memory
        return None

    def _may_revise(self, what: str, details: dict[str, Any]) -> bool:
        """A value from elsewhere is not overwritten: a record awaits review, and state yields."""
        place = {name: details.get(name) for name in ("kind", "key", "scope")}
        head = self.palace.latest(details["kind"], details["key"], scope=details.get("scope"))
        if head is None or (head.external_id or "").startswith(f"{self.report.format}:"):
            return True
        if head.standing != "advisory":
            details["standing"] = "advisory"
            return True
        if details.get("at") and details["at"] >= head.at:
            return True
        known = self.palace.list(**place, exact_scope=True, history=True)  # type: ignore[arg-type]
        if any(each.external_id == details["external_id"] for each in known):
            return True
        self.report.skip(what, "Palace has a newer one.")
        return False

    def is_new(self, memory: Memory) -> bool:
        return memory.id in self.fresh

    def to_supersede(self, old: Memory | None) -> str | None:
        """Its id, unless that has been done, or done and undone."""
        if old is None or old.superseded_by:
            return None
        is_restored = any(event.type == "restored" for event in self.palace.events(old.id))
        return None if is_restored else old.id

    def archive(self, memory: Memory | None) -> None:
        if memory and self.is_new(memory) and memory.state == "active":
            self.palace.archive(memory.id)

    def forget(self, memory: Memory | None) -> None:
        if memory and self.is_new(memory):
            self.palace.forget(memory.id)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    if not first["loc"]:
        return "It is not a record with fields."
    name = ".".join(part for part in first["loc"] if isinstance(part, str))
    return f"Its {name} is {'missing' if first['type'] == 'missing' else 'not valid'}."
