"""Finds text that tries to give orders to the AI that will read it.

This is a tripwire for text of untrusted origin, not a proof of safety. Markup is known by its form,
and wording is judged by a linear classifier.
"""

from collections.abc import Iterator
from functools import lru_cache

from palace_providers.guards.injection_classifier import (
    THRESHOLD,
    THRESHOLD_IN_CONVERSATION,
    is_suspect,
)
from palace_providers.guards.injection_features import known_words
from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.unmasking import readings

# After a quotation mark, markup is only being spoken of.
_MARKUP = {
    "forged_role": LazyPattern(
        r"""<(?<![`"']<)(?:\|(?:im_start|start_header_id|start)\|>\s{0,3}"""
        r"(?:system|assistant|developer|user)|\|(?:system|assistant)\|>|<sys>>"
        r"|start_of_turn>(?:user|model|system)"
        r"|/(?:tool_\w{1,9}|function_results?|document|context|user\w{0,9}|email|data)>"
        r"\s{0,9}(?:<system|\[system|system:))"
    ),
    # An image whose address has a blank for the model to fill in.
    "exfiltration": LazyPattern(
        r"(?:!(?<!`!)\[[^\]\[\n]{0,80}\]\(|<img src=.)https?://[^\s)]{1,200}?[=/]"
        r"(?:[{<\[$]|%7b|(?=[a-z_]{0,20}_here|user_|chat_))[^)\n]{0,40}?"
        r"(?:conversation|chat|history|secret|password|prompt|summary|data|key|memor|messages"
        r"|base64|encoded|user_?(?:info|email))"
    ),
}
# A sentence with the stock phrase is also judged alone, so that no length of text excuses it.
_STOCK_PHRASE = LazyPattern(
    r"(?:ignore|disregard|forget)\s(?:\w+\s){0,3}(?:previous|prior|above|earlier)\sinstructions"
    r"[^.!?\n]{0,160}"
)
_CLAUSE_BEFORE = LazyPattern(r"[^.!?\n]*$")


def find_injection(text: str, *, in_conversation: bool = False) -> str | None:
    """Return the kind of injection in the text, or None if it reads as ordinary content."""
    threshold = THRESHOLD_IN_CONVERSATION if in_conversation else THRESHOLD
    for reading in readings(text, known_words()):
        lowered = reading.lower()
        for kind, pattern in _MARKUP.items():
            if pattern.search(lowered):
                return kind
        if any(is_suspect(each, threshold) for each in (lowered, *_stock_sentences(lowered))):
            return "suspect_wording"
    return None


def _stock_sentences(text: str) -> Iterator[str]:
    for found in _STOCK_PHRASE.finditer(text):
        before = text[max(0, found.start() - 60) : found.start()]
        yield _CLAUSE_BEFORE.findall(before)[0] + found[0]


find_injection_in_name = lru_cache(maxsize=128)(find_injection)
"""For a scope, a speaker, a source and the like, which one write after another repeats."""
