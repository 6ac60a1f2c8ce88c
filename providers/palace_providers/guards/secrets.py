"""Redacts keys, tokens, passwords and card numbers before they reach the disk."""

import re
from collections.abc import Iterator

from palace_core import Finding
from palace_core.plugin import Draft, hookimpl

_WHOSE = re.compile("(?:^|/)(?:users|chats)/[^/]+")
"""An id is no secret, however much "auth0|5f7c8ec7c33c6c004bbafe82" looks like one."""


@hookimpl
def check_write(draft: Draft) -> Iterator[Finding]:
    from palace_providers.guards.secret_patterns import (
        find_secrets,
        find_secrets_in_name,
        is_secret_field,
    )

    for place, text in draft.strings():
        text = _WHOSE.sub("", text) if place[0] == "scope" else text
        # Only the name of its field says what a bare number in the data is.
        is_prose = place[0] in ("text", "headings", "tags") or (
            place[0] == "data" and not (text.isdigit() or (place[-1] == -1 and text.isidentifier()))
        )
        secrets = (find_secrets if is_prose else find_secrets_in_name)(text)
        for secret in secrets:
            message = f"A secret ({secret.kind}) in the {place[0]} was redacted."
            span = secret.start, secret.end
            yield Finding(f"secret:{secret.kind}", message, "redact", place=place, span=span)
        # An item of a list goes by the list's name. A place that ends in -1 is itself a name.
        if secrets or place[0] != "data" or place[-1] == -1 or "[REDACTED:" in text:
            continue
        name = [step for step in place if isinstance(step, str)][-1]
        if is_secret_field(name, text):
            message = "A secret (credential) in the data was redacted."
            yield Finding("secret:credential", message, "redact", place=place)
