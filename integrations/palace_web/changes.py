"""The routes that change the store, each as the person who owns it."""

from typing import Literal

from palace_core import ConflictError, InvalidInputError, Memory, Palace, Receipt
from palace_core.plugin import owner_of
from palace_providers.systems import forgetting
from palace_providers.systems.skills import approve_skill, reject_skill
from palace_web.memories import Json, card, require

Action = Literal["pin", "unpin", "forget", "restore", "approve", "keep_both", "reject"]

_RUN_SECONDS = 60


def remember(palace: Palace, text: str, scope: str | None = None, kind: str | None = None) -> Json:
    return _stored(palace.remember(text, scope=scope, kind=kind))


def correct(palace: Palace, id: str, text: str) -> Json:
    return _stored(palace.correct(id, text))


def _stored(receipt: Receipt) -> Json:
    if receipt.memory is None:
        raise InvalidInputError(" ".join(finding.message for finding in receipt.findings))
    return receipt.to_dict()


def change(palace: Palace, id: str, action: Action, state: str, overwrite: bool = False) -> Json:
    """`state` is the one that the page showed: a second "release" must not also promote."""
    with palace.transaction():
        memory = require(palace, id)
        if memory.state != state:
            raise ConflictError(f"It is now {memory.state}, so nothing was changed. Look again.")
        if action in ("approve", "reject") and _is_proposed_skill(memory):
            owners = palace.within(owner) if (owner := owner_of(memory.scope)) else palace
            if action == "approve":
                approve_skill(owners, id, overwrite)
            else:
                reject_skill(owners, id)
        elif action == "pin":
            forgetting.pin(palace, id)
        elif action == "keep_both":
            palace.approve(id, keep_both=True)
        else:
            getattr(palace, action)(id)
        return card(require(palace, id))


def _is_proposed_skill(memory: Memory) -> bool:
    return memory.kind == "skill" and memory.state != "quarantined" and not memory.conflicts_with


def erase(palace: Palace, id: str) -> Json:
    erasure = palace.erase(id)
    kept = (palace.get(id, include_forgotten=True) for id in erasure.also_in + erasure.predecessors)
    return erasure.to_dict() | {"kept": {each.id: card(each)["text"] for each in kept if each}}


def run_system(palace: Palace, name: str) -> Json:
    return palace.systems.run(name, timeout=_RUN_SECONDS).to_dict()
