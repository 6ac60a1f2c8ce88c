"""`Palace.tokens`."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from palace_core.checks import When


@dataclass(frozen=True)
class Token:
    """What a bearer token allows. Its secret is not kept."""

    name: str
    scope: str
    """With "", it reaches what the owner's agents do: everything but users and chats."""
    read_only: bool
    created_at: datetime
    expires_at: datetime | None = None

    @property
    def is_app(self) -> bool:
        """It acts for any one user under `users/`, through the JSON API."""
        return self.scope == "users/"  # no view's scope, so code that knows of no apps refuses it

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def to_dict(self) -> dict[str, Any]:
        return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in asdict(self).items()}


class Tokens(ABC):
    """Makes, lists, verifies and revokes the tokens of a served palace."""

    @abstractmethod
    def create(
        self,
        name: str,
        scope: str | None,
        *,
        app: bool = False,
        read_only: bool = False,
        expires: timedelta | When | None = None,
    ) -> str:
        """Return the secret, which is not kept. With no scope, it is the owner's or an `app`'s."""

    @abstractmethod
    def all(self) -> list[Token]: ...

    @abstractmethod
    def revoke(self, name: str) -> Token: ...

    @abstractmethod
    def verify(self, secret: str) -> Token | None:
        """It asks the store every time, so that a revocation holds at once."""
