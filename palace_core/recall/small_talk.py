"""Recognises turns that tell nothing: pleasantries, bare questions, and "I don't know"."""

import re

from palace_core.recall.terms import has_only_stop_words, query_terms

_SHORT = 200
_BARE_TERMS = 4

_PLEASANTRIES = frozenset(
    query_terms(
        """ok okay k yes yeah yep yup nope sure thanks thank thx ty cheers please great good nice
        cool fine perfect awesome excellent lovely wonderful amazing looks sounds seems lgtm go
        ahead proceed continue done got noted understood right alright welcome hello hi hey bye
        goodbye morning evening later see problem worries glad happy help let know anything else
        need now well oh wow really lot agreed exactly correct keep mind remember sorry try
        ready works 好 谢 嗯 行 对 继 续 好的 谢谢 继续"""
    )
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
_DOES_NOT_KNOW = re.compile(
    r"\b(?:i (?:do not|don't|cannot|can't) (?:know|recall|remember|find|have (?:any|that|access))"
    r"|i have no (?:record|information|memory)|you haven't (?:told|mentioned))\b"
)


def is_small_talk(text: str) -> bool:
    if len(text) > _SHORT:
        return False
    return has_only_stop_words(text) or _PLEASANTRIES.issuperset(query_terms(text))


def only_asks(text: str) -> bool:
    """Every sentence is a bare question, an admission of not knowing, or small talk."""
    if len(text) > _SHORT or not ("?" in text or "？" in text or _admits_ignorance(text)):
        return False
    return all(
        _is_bare_question(sentence) or is_small_talk(sentence) or _admits_ignorance(sentence)
        for sentence in _SENTENCE_END.split(text.strip())
    )


def _is_bare_question(sentence: str) -> bool:
    """A longer one tells something too: "Which wine suits the Thai meal I cook on Friday?"."""
    return sentence.endswith(("?", "？")) and len(query_terms(sentence)) <= _BARE_TERMS


def _admits_ignorance(text: str) -> bool:
    text = text.lower().replace("’", "'")
    may = "n't " in text or "not " in text or "have no " in text
    return may and bool(_DOES_NOT_KNOW.search(text))
