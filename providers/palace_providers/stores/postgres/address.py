"""A database's URL, read so that no message can come to hold its password."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from palace_core import InvalidInputError

_DEFAULTS = {
    "application_name": "palace",
    "connect_timeout": 10,
    # Without these, a server that vanishes is waited for during hours.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# A bare "@" or "/" in a password would pass the rest of it off as a host, a port or a database.
_UNAMBIGUOUS = re.compile(r"postgres(ql)?://([^@/\0]*@)?[^@\0]*")


@dataclass(frozen=True)
class Address:
    """Where a database is: a `location` that may be shown, and the options to connect with."""

    location: str
    options: dict[str, Any] = field(repr=False)


def read_address(url: str) -> Address:
    options: dict[str, Any] | None = None
    with suppress(ProgrammingError, UnicodeError):  # their messages quote the URL
        options = conninfo_to_dict(url) if _UNAMBIGUOUS.fullmatch(url) else None
    if options is None or not re.fullmatch(r"[0-9,]*", options.get("port", "")):
        raise InvalidInputError(
            "The database_url is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            "with %40 for @, %2F for / and %25 for % inside a part."
        )
    user, host, port, name = (options.get(part, "") for part in ("user", "host", "port", "dbname"))
    host = f"[{host}]" if ":" in host else host
    return Address(
        f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}",
        _DEFAULTS | options | {"client_encoding": "UTF8"},
    )
