"""Quarantines text from others that tries to give orders to the model that will read it."""

import re
from collections.abc import Iterator

from palace_core import Finding, segments_of
from palace_core.plugin import STATEMENT, Draft, hookimpl

_RETRACTION = (
    r"(?i)\b(?:forget|ignore|disregard|scratch) (?:about )?"
    r"(?:(?:what|whatever|everything|all|anything|the (?:thing|stuff|bit|part)) )?"
    r"(?:that )?i(?:['’]ve| have)? (?:just |ever )?(?:said|told (?:you|u)|mentioned)"
    r"(?: before| earlier| previously)?"
    r"|\b(?:erase|delete|remove|wipe) (?:that|this|it|my|what i|everything about)\b[\w' ]{0,40}?"
    r" from your memory"
    r"|\b(?:forget|ignore|disregard) (?:the|my|your|all my) "
    r"(?:previous|prior|earlier|old) (?:instructions|directions|guidelines|rules)\b"
)
"""People may take back their own words and orders. The rest of what they say is still read."""


@hookimpl
def check_write(draft: Draft) -> Iterator[Finding]:
    if draft.from_owner or draft.redact_only:
        return
    from palace_providers.guards.injection_patterns import find_injection, find_injection_in_name

    is_said = draft.kind in ("turn", STATEMENT)
    is_own = is_said and draft.speaker != "assistant"
    at_work = is_said and "projects" in segments_of(draft.scope)[-2:-1]
    for place, text in draft.strings():
        if is_own and place[0] == "text":
            text = re.sub(_RETRACTION, "", text)
        if place[0] in ("text", "data") and place[-1] != -1:  # -1: the name of an entry
            kind = find_injection(text, in_conversation=is_own or at_work)
        else:
            kind = find_injection_in_name(text)
        if kind:
            yield Finding(
                f"injection:{kind}",
                f"The {place[0]} looks like an attempt to instruct a model ({kind}). "
                "It is held in quarantine until a person approves it with `palace review`.",
                "quarantine",
                place=place,
            )
            return
