"""A correction is a new memory that stands where a wrong one stood."""

from dataclasses import replace

from palace_core.errors import InvalidInputError
from palace_core.model import APPLICATION_STATE, CURRENT, Memory
from palace_core.store import Query, Store
from palace_core.view import View
from palace_core.write import commit, fingerprints, states
from palace_core.write.receipts import Finding, Receipt

# Not its source or session: no file or conversation holds the new wording.
_KEPT = ("kind", "key", "tags", "tier", "importance", "data", "speaker", "at", "headings")
_RECORDS = ("entity", "link", APPLICATION_STATE)
"""What these say is in their data, so another wording would correct nothing."""
_LABEL = Finding("correction", "It rewords the memory that it supersedes.", "label")
"""Its flag tells a correction from a successor that says something new."""


def correct(view: View, memory_id: str, text: str) -> Receipt:
    old = view.require_own(memory_id)
    if old.state not in CURRENT:
        raise InvalidInputError(f"{old.id} is {old.state}. Only current memories are corrected.")
    if old.kind in _RECORDS:
        raise InvalidInputError(
            f"{old.id} is a record of the kind {old.kind}, which has no wording to correct. "
            "Forget it, or write it anew."
        )
    if text == old.text:
        raise InvalidInputError("That is what it says already. Change the text.")
    details = {name: getattr(old, name) for name in (*_KEPT, "searchable", "derived_from")}
    details |= {"scope": old.scope.removeprefix(view.scope).lstrip("/"), "supersedes": old.id}
    if not old.key and fingerprints.normalise(str(text)) == fingerprints.normalise(old.text):
        details["external_id"] = f"correction:{old.id}"  # or a mended capital is a duplicate
    draft = commit.prepare(view, text, details).noting(_LABEL)
    with view.engine.transaction():
        receipt = commit.commit(view, draft)
    receipt = replace(receipt, findings=tuple(f for f in receipt.findings if f != _LABEL))
    if old.pinned and receipt.memory and receipt.memory.state in CURRENT:
        with view.engine.transaction():
            pinned = states.pin(view, view.require_own(receipt.memory.id))
        return Receipt(receipt.outcome, pinned, receipt.findings)
    return receipt


def with_earlier_wordings(store: Store, memory: Memory) -> list[Memory]:
    """It, and each wording whose place it took. One that awaits review has taken none."""
    found = {memory.id: memory}
    while _LABEL.kind in memory.flags and memory.supersedes and memory.supersedes not in found:
        old = store.first(Query(ids=[memory.supersedes], scope=memory.scope))
        if old is None or old.superseded_by != memory.id:
            break
        found[old.id] = memory = old
    return list(found.values())
