"""The advisory locks by which writers take turns, and readers keep to the log's order.

An ordinary transaction holds `WRITERS`, and also `ALL_SCOPES` once it touches memories. A scoped
one shares `ALL_SCOPES`, and holds a lock for each of its scopes. It never waits for `WRITERS`.
"""

from collections.abc import Iterable
from hashlib import blake2b

_WRITERS, _ALL_SCOPES = int.from_bytes(b"Palace"), int.from_bytes(b"Scopes")
_SCOPE, _FLOOR = 0x5053, 0x5046
"""The top 16 bits of a key. The other 48 are a scope's hash, or a number in the log."""

WRITERS = f"SELECT pg_advisory_xact_lock({_WRITERS})"
ALL_SCOPES = f"SELECT pg_advisory_xact_lock({_ALL_SCOPES})"

DECLARE_FLOOR = (
    f"SELECT pg_advisory_xact_lock_shared({_FLOOR << 48} + coalesce(max(seq), 0)) FROM events"
)
"""Scoped writers commit out of turn, so each first says that its events will follow this one."""
LOWEST_FLOOR = f"""SELECT min((classid::bigint & 65535) << 32 | objid::bigint) FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND classid::bigint >> 16 = {_FLOOR}
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def of_scopes(scopes: Iterable[str]) -> str:
    """In one order for everyone, so that no two wait for each other."""
    hashes = (blake2b(scope.encode(), digest_size=6).digest() for scope in scopes)
    keys = ",".join(str(_SCOPE << 48 | int.from_bytes(each)) for each in sorted(hashes))
    return (
        f"SELECT pg_advisory_xact_lock_shared({_ALL_SCOPES}); "
        f"SELECT pg_advisory_xact_lock(key) FROM unnest('{{{keys}}}'::bigint[]) key"
    )
