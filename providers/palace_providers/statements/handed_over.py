"""Tells, in other languages than English, where a user hands over someone else's text."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from palace_core import Palace, UnavailableError
from palace_providers.statements.classifiers import comparable, is_multilingual
from palace_providers.statements.sentences import READ, Sentence, sentences
from palace_providers.statements.words import may_be_foreign

_INTRODUCTION = r"(?:^|(?<=[\n.!?。！？]))([^\n.!?。！？:：]{2,100})(?::\s|：)"
_MOST_INTRODUCTIONS = 3
_OF_A_TEXT = (
    "Translate this into English",
    "Translate the following text for me",
    "Proofread and correct this text",
    "Fix the grammar and spelling",
    "Summarise this text",
    "Rewrite this message",
    "Polish this paragraph",
    "Reply to this email",
    "My boss wrote this to me",
    "A friend sent me this message",
    "The letter says",
)
_OF_ONESELF = (
    "Let me tell you something",
    "Something about me",
    "Remember this",
    "Important note",
    "My doctor told me",
    "My email",
    "Correction",
    "I have a question",
    "Write a message for me",
    "In short",
)
_NEAR = 0.6
_NEARER = 0.05
"""In doubt the words are the user's, as they may tell of an allergy."""


def sentences_of(palace: Palace, turns: Sequence[str]) -> list[list[Sentence]]:
    """Those of each turn. What follows "translate this:" in any language counts as pasted."""
    introductions = [
        (number, found)
        for number, turn in enumerate(turns if is_multilingual(palace) else ())
        for found in list(re.finditer(_INTRODUCTION, turn[:READ]))[:_MOST_INTRODUCTIONS]
        if may_be_foreign(found[1])
    ]
    verdicts = _hand_over(palace, [found[1].strip() for _, found in introductions])
    pasted_from: dict[int, int] = {}
    for (number, found), hands_over in zip(introductions, verdicts, strict=True):
        if hands_over:
            pasted_from.setdefault(number, found.end())
    return [
        [
            replace(each, is_pasted=True) if each.end > pasted_from.get(number, READ) else each
            for each in sentences(turn)
        ]
        for number, turn in enumerate(turns)
    ]


def _hand_over(palace: Palace, introductions: Sequence[str]) -> list[bool]:
    with suppress(UnavailableError):
        if introductions:
            vectors = palace.embed([*_OF_A_TEXT, *_OF_ONESELF, *introductions])
            known = len(_OF_A_TEXT) + len(_OF_ONESELF)
            of_a_text, of_oneself, said = np.split(vectors, [len(_OF_A_TEXT), known])
            return [
                comparable(palace, float((of_a_text @ each).max()))
                >= max(_NEAR, comparable(palace, float((of_oneself @ each).max())) + _NEARER)
                for each in said
            ]
    return [False] * len(introductions)
