"""Finds passwords, keys and tokens in text.

Redaction destroys text, so a value counts only on evidence: a known format, or a label together
with a value that fits the label.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.secret_cards import find_cards, is_card_field
from palace_providers.guards.secret_formats import Span, find_formatted_secrets
from palace_providers.guards.secret_labels import Label, find_labels
from palace_providers.guards.secret_layouts import find_below, find_columns
from palace_providers.guards.secret_statements import end_of_value, find_value, fits_literal

CARD = "card_number"

_BLANK = "\x00"  # No value may hold this character.
_MOST_PASSES = 4
_LABELS_IN_REACH = 3
_REDACTION = LazyPattern(r"\[REDACTED:\w{1,40}\]")


@dataclass(frozen=True)
class Secret:
    """A secret value at `text[start:end]`, without its label."""

    kind: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """Return the secrets in the text, in order and without overlaps.

    Nothing is found once each has been replaced by `[REDACTED:<kind>]`.
    """
    # Blank earlier markers: the kind inside one would read as a label.
    if "[REDACTED:" in text:
        text = _REDACTION.compiled.sub(lambda marker: _BLANK * len(marker[0]), text)
    spans: list[Span] = []
    # One secret can draw a label away from another, so look again without it.
    for _ in range(_MOST_PASSES):
        found = list(_spans(text))
        if not found:
            break
        spans += found
        text = _blanked(text, _merged(found))
    return _merged(spans) if spans else []


@lru_cache(maxsize=128)
def find_secrets_in_name(name: str) -> list[Secret]:
    """For a scope, a session, a source and the like, which one write after another repeats.

    A long number there is an id.
    """
    return [secret for secret in find_secrets(name) if secret.kind != CARD]


def is_secret_field(name: str, value: str) -> bool:
    """Whether a field's name marks its whole value as a secret, as in `{"password": "..."}`."""
    if _lower(name).endswith(("authorization", "cookie")):
        return bool(find_secrets(f"{name}: {value}"))
    if is_card_field(name, value):
        return True
    return any(
        label.end == len(name) and fits_literal(label.promise, value.strip())
        for label in find_labels(name, _lower(name))
    )


def _spans(text: str) -> Iterator[Span]:
    lowered = _lower(text)
    yield from find_formatted_secrets(text, lowered)
    yield from _labelled_secrets(text, list(find_labels(text, lowered)))
    yield from ((CARD, *bounds) for bounds in find_cards(text))


def _labelled_secrets(text: str, labels: Sequence[Label]) -> Iterator[Span]:
    # What follows a column's name is another name, and not its value.
    column_names = set()
    for label, bounds in find_columns(text, labels):
        column_names.add(label)
        yield label.promise.value, *bounds
    last_secret = range(0)
    for index, label in enumerate(labels):
        if label.start in last_secret or label in column_names:
            continue
        # Later labels take over, so a text full of labels is not read many times.
        successor = index + _LABELS_IN_REACH
        reach = labels[successor].start if successor < len(labels) else len(text)
        kind = label.promise.value
        value = find_value(text, label, reach)
        for start, end in [*filter(None, [value]), *find_below(text, label, reach)]:
            if start not in last_secret:
                last_secret = range(start, end_of_value(text, start, end))
                yield kind, start, last_secret.stop


def _merged(spans: Sequence[Span]) -> list[Secret]:
    secrets: list[Secret] = []
    # The sort is stable, so of two equal spans the first found, the more specific, names the kind.
    for kind, start, end in sorted(spans, key=lambda span: (span[1], -span[2])):
        if not secrets or start >= secrets[-1].end:
            secrets.append(Secret(kind, start, end))
        elif end > secrets[-1].end:
            secrets[-1] = Secret(secrets[-1].kind, secrets[-1].start, end)
    return secrets


def _blanked(text: str, secrets: Sequence[Secret]) -> str:
    """Overwrite the secrets and keep every offset."""
    pieces, position = [], 0
    for secret in secrets:
        pieces += [text[position : secret.start], _BLANK * (secret.end - secret.start)]
        position = secret.end
    return "".join(pieces) + text[position:]


def _lower(text: str) -> str:
    """Lower the case and keep every offset: "İ" alone would grow to two characters."""
    return text.replace("İ", "i").lower()
