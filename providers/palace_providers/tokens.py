"""Bearer tokens for a served palace. Their hashes are in the store, so every node has them."""

import hashlib
import re
import secrets
from datetime import datetime, timedelta
from typing import Any

from palace_core import Area, ConflictError, InvalidInputError, Palace, Token
from palace_core.plugin import ServiceRegistrar, State, Tokens, View, checks, hookimpl, scopes

_PREFIX = "palace_"
_LONGEST_LIFE = timedelta(days=36_500)
_SECRET = re.compile(_PREFIX + "[0-9a-f]{64}")
_NAME = re.compile(r"\w[\w.@-]{0,63}")


def _saved(view: View) -> State:
    """Not `view.state`, which would go into an export."""
    return State(view.store, "token")


class HashedTokens(Tokens):
    """Keeps each token under the hash of its secret."""

    def __init__(self, view: View) -> None:
        view.require_owner("manage its tokens")
        self._view = view
        self._saved = _saved(view)

    def create(
        self,
        name: str,
        scope: str | None,
        *,
        app: bool = False,
        read_only: bool = False,
        expires: timedelta | checks.When | None = None,
    ) -> str:
        if not _NAME.fullmatch(checks.name("token's name", name)):
            raise InvalidInputError(
                f"{name!r:.80} cannot name a token. Use up to 64 letters, digits and . @ _ -."
            )
        place = scopes.ROOT if scope is None else scopes.below(scopes.ROOT, scope)
        if checks.flag("app", app):
            if place:
                raise InvalidInputError("An app token acts for every user. Give it no scope.")
            place = f"{scopes.USERS}/"
        now = self._view.now()
        token = Token(
            name, place, checks.flag("read_only", read_only), now, self._end(expires, now)
        )
        secret = _PREFIX + secrets.token_hex(32)
        with self._view.store.transaction():
            if any(each.name == name for each in self.all()):
                raise ConflictError(f"A token is called {name}. Revoke it, or use another name.")
            self._saved[_hash(secret)] = token.to_dict()
        return secret

    def all(self) -> list[Token]:
        return sorted(map(_token, self._saved.read().values()), key=lambda token: token.name)

    def revoke(self, name: str) -> Token:
        for key, fields in self._saved.read().items():
            if fields["name"] == name:
                del self._saved[key]
                return _token(fields)
        raise checks.unknown_name("token", str(name), (each.name for each in self.all()))

    def verify(self, secret: str) -> Token | None:
        fields = self._saved.get(_hash(secret)) if _SECRET.fullmatch(secret) else None
        token = _token(fields) if fields else None
        return None if token and token.has_expired(self._view.now()) else token

    def _end(self, expires: timedelta | checks.When | None, now: datetime) -> datetime | None:
        if expires is None:
            return None
        if not isinstance(expires, timedelta):
            expires = checks.moment("expires", expires, self._view.settings.zone) - now
        if not timedelta(0) < expires <= _LONGEST_LIFE:
            raise InvalidInputError("A token must expire in the future, and within 100 years.")
        return now + expires


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode("ascii")).hexdigest()


def _token(fields: dict[str, Any]) -> Token:
    for name in filter(fields.get, ("created_at", "expires_at")):
        fields[name] = datetime.fromisoformat(fields[name])
    return Token(**fields)


@hookimpl
def register_services(register: ServiceRegistrar) -> None:
    register(Tokens, HashedTokens)


@hookimpl
def erase_scope(palace: Palace, scope: str) -> None:
    """A token names its scope and its holder."""
    saved = _saved(palace.view)
    for key, fields in saved.read().items():
        if fields["scope"] in Area(scope):
            del saved[key]
