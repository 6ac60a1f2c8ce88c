"""When a user is erased, names the LangGraph store items that seem to be theirs.

Only the application knows what its namespaces mean. To erase by a guess would let a user called
"memories" take everyone's items with them.
"""

import re
from collections.abc import Iterator

from palace_core import APPLICATION_STATE, Palace, scope_of, segments_of
from palace_core.plugin import STATES, hookimpl


@hookimpl
def erase_scope(palace: Palace, scope: str) -> Iterator[str]:
    *above, family, user = ("", *segments_of(scope))
    if family != "users":
        return
    root = scope_of(*above[1:], "langgraph")
    depth = len(segments_of(root))
    for found in sorted(palace.tally("scope", kind=APPLICATION_STATE, scope=root, state=STATES)):
        namespace = segments_of(found)[depth:]
        if any(_names(label, user) for label in namespace):
            yield (
                f"The LangGraph namespace {namespace} names this user, and was left. "
                f"If it is theirs, erase the scope {found}"
            )
    if not (user.strip() and user.isprintable()):  # no key is stored like that
        return
    keyed = palace.list(kind=APPLICATION_STATE, scope=root, key=user, state=STATES)
    for item in {each.scope: each for each in keyed}.values():
        yield (
            f"The LangGraph namespace {segments_of(item.scope)[depth:]} has this user's id as a "
            f"key, and was left. If that item is theirs, erase the memory {item.id}"
        )


def _names(label: str, user: str) -> bool:
    """Also as "user_ada", or with the dots of an address replaced, since a label may have none."""
    words, wanted = (" ".join(re.findall(r"[^\W_]+", each)) for each in (label, user))
    return label == user or bool(wanted and f" {wanted} " in f" {words} ")
