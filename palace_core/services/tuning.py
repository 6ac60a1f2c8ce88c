"""`Conversation.tuning`."""

from dataclasses import asdict, dataclass
from typing import Any, Protocol


@dataclass(frozen=True)
class Setting:
    """One setting, with its value and where that came from."""

    name: str
    type: str
    default: object
    meaning: str
    plugin: str
    """The one that owns it, or "core"."""
    tunable: bool
    """Whether a tool may change it."""
    value: object
    origin: str
    """Where the value is from: "default", "file", "variable" or "argument". Else "error"."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Tuning(Protocol):
    """The settings, as a tool may read and change them."""

    def reference(self, containing: str | None = None) -> list[Setting]: ...

    def get(self, name: str | None = None) -> list[Setting]: ...

    def set(self, name: str, typed: str) -> Setting: ...

    def unset(self, name: str) -> None: ...
