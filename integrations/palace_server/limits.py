"""Where a served palace listens, and how much it takes from one caller."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from palace_core import InvalidInputError, Token

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_HOST_NAME = re.compile(r"([\w-]+(\.[\w-]+)*|\[[\da-fA-F:.]+\])(:\d{1,5})?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The options of `palace serve`."""

    host: str = "127.0.0.1"
    port: int = 8765
    allowed_hosts: tuple[str, ...] = ()
    """The names by which clients reach it, beside those of loopback."""
    max_body: int = 2**20
    rate: int | None = None
    """Requests a minute on each node: for each token, and for each address that has none."""

    def __post_init__(self) -> None:
        for name in self.allowed_hosts:
            if not _HOST_NAME.fullmatch(name):
                raise InvalidInputError(
                    f"{name!r:.80} is not a host name. Write it like memory.example.com, "
                    "10.0.0.5:8765 or [fd00::5], with no scheme and no wildcard."
                )
        if not self.is_loopback and not self.allowed_hosts:
            raise InvalidInputError(
                f"{self.host!r:.80} is not loopback. Give each name by which clients will reach "
                "the server with --allow-host."
            )

    def rate_of(self, token: Token | None) -> int:
        """An app makes the requests of all its users."""
        return self.rate or (60_000 if token and token.is_app else 600)

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host.lower() == "localhost"

    @property
    def is_private(self) -> bool:
        """Only this machine is meant to reach it. An allowed host on loopback means a proxy."""
        return self.is_loopback and not self.allowed_hosts

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def host_headers(self) -> list[str]:
        """As the SDK writes them. A name without a port stands for any."""
        names = (*_LOOPBACK_NAMES, *([self.url_host] * self.is_loopback), *self.allowed_hosts)
        return [header for name in names for header in (name, f"{name}:*")]


class RateLimiter:
    """A token bucket that holds a minute's requests, and fills evenly. Use it from one thread."""

    def __init__(self, rate: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate = rate
        self._clock = clock
        self._left, self._then = float(rate), clock()

    def take(self) -> float:
        """0 if the request may go ahead, or else the seconds until one may."""
        now = self._clock()
        self._left = min(self._rate, self._left + (now - self._then) * self._rate / 60)
        self._then = now
        if self._left < 1:
            return (1 - self._left) * 60 / self._rate
        self._left -= 1
        return 0
