"""Bearer tokens for a served palace. Their hashes are marks, so every node of a store has them."""

import hashlib
import json
import re
import secrets
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from palace_core import checks, scopes
from palace_core.errors import ConflictError, InvalidInputError, NotAllowedError
from palace_core.store import Store
from palace_core.view import View

_MARK = "token:"
_PREFIX = "palace_"
_TIMES = ("created_at", "expires_at")
_LONGEST_LIFE = timedelta(days=36_500)
_SECRET = re.compile(_PREFIX + "[0-9a-f]{64}")
_NAME = re.compile(r"\w[\w.@-]{0,63}")


@dataclass(frozen=True)
class Token:
    """What a bearer token allows. Its secret is not kept."""

    name: str
    scope: str
    """With "", it reaches what the owner's agents do: everything but users and chats."""
    read_only: bool
    created_at: datetime
    expires_at: datetime | None = None

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and now >= self.expires_at

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        return fields | {name: fields[name] and fields[name].isoformat() for name in _TIMES}


class Tokens:
    """Makes, lists, verifies and revokes a store's tokens."""

    def __init__(self, view: View) -> None:
        if view.areas != scopes.EVERYWHERE or view.actor != "person":
            raise NotAllowedError("Only a person with the whole store may manage its tokens.")
        self._backend = view.backend
        self._store = view.store

    def create(
        self,
        name: str,
        scope: str | None,
        *,
        read_only: bool = False,
        expires: timedelta | checks.When | None = None,
    ) -> str:
        """Return the secret, which is not kept. With no scope, the token is the owner's."""
        if not _NAME.fullmatch(checks.name("token's name", name)):
            raise InvalidInputError(
                f"{name!r:.80} cannot name a token. Use up to 64 letters, digits and . @ _ -."
            )
        place = scopes.ROOT if scope is None else scopes.below(scopes.ROOT, scope)
        now = self._backend.now()
        token = Token(
            name, place, checks.flag("read_only", read_only), now, self._end(expires, now)
        )
        secret = _PREFIX + secrets.token_hex(32)
        with self._store.transaction():
            if any(each.name == name for each in self.all()):
                raise ConflictError(f"A token is called {name}. Revoke it, or use another name.")
            self._store.put_marks({_mark(secret): json.dumps(token.to_dict())})
        return secret

    def all(self) -> list[Token]:
        return sorted(_saved(self._store).values(), key=lambda token: token.name)

    def revoke(self, name: str) -> Token:
        with self._store.transaction():
            saved = _saved(self._store)
            for mark, token in saved.items():
                if token.name == name:
                    self._store.put_marks({mark: None})
                    return token
        raise checks.unknown_name("token", str(name), (each.name for each in saved.values()))

    def verify(self, secret: str) -> Token | None:
        """It asks the store every time, so that a revocation holds at once."""
        saved = self._store.mark(_mark(secret)) if _SECRET.fullmatch(secret) else None
        token = _decode(saved) if saved else None
        return None if token and token.has_expired(self._backend.now()) else token

    def _end(self, expires: timedelta | checks.When | None, now: datetime) -> datetime | None:
        if expires is None:
            return None
        if not isinstance(expires, timedelta):
            expires = checks.moment("expires", expires, self._backend.settings.zone) - now
        if not timedelta(0) < expires <= _LONGEST_LIFE:
            raise InvalidInputError("A token must expire in the future, and within 100 years.")
        return now + expires


def revoke_within(store: Store, scope: str) -> None:
    """A token names its scope and its holder, so it goes when the scope is erased."""
    saved = _saved(store)
    store.put_marks({mark: None for mark in saved if scopes.contains(scope, saved[mark].scope)})


def _mark(secret: str) -> str:
    """A secret is 256 random bits, so a slow or salted hash would add nothing."""
    return _MARK + hashlib.sha256(secret.encode("ascii")).hexdigest()


def _saved(store: Store) -> dict[str, Token]:
    return {mark: _decode(saved) for mark, saved in store.marks_under(_MARK).items()}


def _decode(saved: str) -> Token:
    fields = json.loads(saved)
    times = {name: datetime.fromisoformat(fields[name]) for name in _TIMES if fields.get(name)}
    return Token(**fields | times)
