"""Which shard of the keyword index holds a scope.

Tantivy only marks a deletion, so an erasure means writing again what is left. Users' and chats'
memories are therefore spread over shards, and the erasure of one of them rewrites only its shard.
A commit is slow, so their latest writes wait together in one more shard until that is full.
"""

import hashlib
import json
from pathlib import Path

from palace_core import Area
from palace_core.scopes import CHATS, ROOT, USERS

OWNERS, RECENT, _SHARDS = 0, -1, 64
"""The shard for what is no user's or chat's, the one for their latest, and how many others."""
MOST_RECENT = 1000


def number_of(scope: str) -> int:
    return int.from_bytes(hashlib.sha256(scope.encode()).digest()[:8], signed=True)


def shard_of(scope: str) -> int:
    family, *below = scope.split("/", 2)
    return 1 + number_of(below[0]) % _SHARDS if below and family in (USERS, CHATS) else OWNERS


def may_hold(shard: int, area: Area) -> bool:
    if shard != OWNERS and area.scope in (ROOT, USERS, CHATS):
        return not {USERS, CHATS}.issubset(area.without)
    own = shard_of(area.scope)
    return shard == own or (shard == RECENT and own != OWNERS)


def remove_unused_segments(folder: Path) -> None:
    """Those that were replaced, or half written by a process that died."""
    segments = json.loads((folder / "meta.json").read_bytes())["segments"]
    kept = {"", "meta", *(each["segment_id"].replace("-", "") for each in segments)}
    for file in folder.iterdir():
        if file.name.partition(".")[0] not in kept and file.is_file():
            file.unlink(missing_ok=True)
