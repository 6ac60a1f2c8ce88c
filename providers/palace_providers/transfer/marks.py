"""The marks that travel with a whole palace. The rest hold only for one store or one machine."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice

from palace_core import InvalidInputError
from palace_core.plugin import EVERYWHERE, Store, View
from palace_core.scopes import ROOT
from palace_core.write import fingerprints
from palace_providers.transfer.staging import Staged

PROGRESS = "cursor:system:"
"""In a store such a mark holds a cursor. In an export, it holds the id of an event."""

_OWN_JSON = ("plan:system:", "scope:projects/", "pause", "state:")
_OWN = (*_OWN_JSON, "became:", "twin:", "unheard:")
"""These steer a palace, so only a restore takes them."""
_SALT = re.compile(r"salt(:[0-9a-f]{32})?")
_FINGERPRINT = "erased:"
_BATCH = 2000


def reaches_everything(view: View) -> bool:
    return view.scope == ROOT and view.areas == EVERYWHERE


def portable(store: Store) -> Iterator[tuple[str, str]]:
    # Fingerprints can be as many as memories, so they are read in parts.
    for prefix in ("salt", *_OWN, *(f"{_FINGERPRINT}{part:02x}" for part in range(256))):
        yield from store.marks_under(prefix).items()


def check(name: str, value: str) -> None:
    if _SALT.fullmatch(name) and not re.fullmatch("[0-9a-f]{32}", value):
        raise InvalidInputError("A salt must be 32 hexadecimal digits.")
    if name.startswith(_OWN_JSON):
        json.loads(value)


def progress(staged: Staged) -> Mapping[str, str]:
    return {name: value for name, value in staged.marks() if name.startswith(PROGRESS)}


def take_in(store: Store, staged: Staged, restore: bool) -> None:
    """No mark that is here is replaced."""
    marks = staged.marks()
    while batch := dict(islice(marks, _BATCH)):
        wanted = (_FINGERPRINT, *_OWN) if restore else _FINGERPRINT
        with store.transaction():
            for name in filter(_SALT.fullmatch, batch):
                fingerprints.adopt_salt(store, batch[name])
            new = batch.keys() - store.marks(list(batch)).keys()
            store.put_marks({name: batch[name] for name in new if name.startswith(wanted)})
