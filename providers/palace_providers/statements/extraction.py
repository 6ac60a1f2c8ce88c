"""From a turn to its statements, each with as much around it as it needs to be understood."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from palace_core import Memory, Palace
from palace_core.plugin import is_small_talk
from palace_providers.statements.candidates import Candidate, Judged, judge, may_be_personal
from palace_providers.statements.handed_over import sentences_of
from palace_providers.statements.sentences import LONGEST, Sentence
from palace_providers.statements.topics import OF_A_PROJECT, is_at_work
from palace_providers.statements.words import is_foreign, length, weighted_terms

_REFERS_BACK = r"(?i)\W*(?:he|she|they|it|its|that|his|her|their|which|but|because|turns out)\b"
_POINTS = r"(?i)\b(?:those|these|them|that|it|option)\b(?! (?:now|days))"
_FRAGMENT_WORDS = 4
_LONG_TURN = 350


def extract(palace: Palace, sources: Sequence[Memory]) -> list[list[Candidate]]:
    """For each source, its statements."""
    split = list(map(_worth_reading, sources, sentences_of(palace, [m.text for m in sources])))
    judged = judge(palace, [sentence for each in split for sentence in each])
    return [
        list(_kept(source, [judged[sentence] for sentence in each]))
        for source, each in zip(sources, split, strict=True)
    ]


def _worth_reading(source: Memory, found: list[Sentence]) -> list[Sentence]:
    if source.text.isascii() and " " not in source.text:
        return []
    return found if source.kind == "turn" or may_be_personal(found) else []


def _kept(source: Memory, judged: list[Judged]) -> Iterator[Candidate]:
    turn, taken = source.text, 0
    for before, own, after in zip([None, *judged], judged, [*judged[1:], None], strict=False):
        new, start, end = own.candidate, own.sentence.start, own.sentence.end
        if new is None or start < taken or not _is_the_users(new, own.sentence, source):
            continue
        if before and before.sentence.start >= taken:
            if _continues(turn, before.sentence, own.sentence):
                if before.is_unserious:
                    continue
                start = start if is_small_talk(before.sentence.text) else before.sentence.start
            elif new.topic == "health" and _is_named_in(turn, before.sentence, own.sentence):
                start = before.sentence.start
        if after and new.topic == "taste" and after.odds["topic:joke"] >= 0.5:  # it was sarcasm
            continue
        if after and _belongs_with(turn, new, own.sentence, after):
            end = after.sentence.end
            new = max(
                new, after.candidate or new, key=lambda c: (c.topic == "health", c.confidence)
            )
        taken = end
        if new.news == "fix" or new.topic == "health" or not _only_points(turn[start:end]):
            yield replace(new, text=turn[start:end])


def _is_the_users(new: Candidate, sentence: Sentence, source: Memory) -> bool:
    is_vital = new.topic == "health" and new.confidence >= 0.9
    if is_vital and sentence.is_pasted and len(source.text) > 2 * LONGEST and "\n" in source.text:
        return not is_at_work(source)  # a long turn only looks pasted, and may be a life story
    if not is_at_work(source):
        return new.topic == "detail" or not sentence.is_pasted
    # A pasted review is of the moment, and "High severity" is not about anyone's health.
    if sentence.is_pasted:
        return False
    if new.topic in OF_A_PROJECT:
        return not sentence.is_question and (
            new.is_settled(at_work=True) or not _is_a_report(source)
        )
    is_of_oneself = (
        new.about == "user"
        if is_foreign(sentence.text)
        else re.search(r"(?i)\b(?:i|im|ive|me|my)\b", sentence.text)
    )
    return new.confidence >= 0.65 and bool(is_of_oneself)


def _is_a_report(turn: Memory) -> bool:
    """A long account in which nobody speaks is of a fault, which is then fixed."""
    someone = r"(?i)\b(?:i|me|my|we|us|our|you|let's|please)\b"
    return len(turn.text) > _LONG_TURN and not re.search(someone, turn.text)


def _belongs_with(turn: str, new: Candidate, own: Sentence, after: Judged) -> bool:
    following, its = after.sentence, after.candidate
    if its is None or its.is_doubtful:
        return _continues(turn, own, following)
    weaker = min(new, its, key=lambda each: each.confidence)
    is_vague = weaker.confidence < 0.4 and length(weaker.text) <= 2 * _FRAGMENT_WORDS
    is_one_piece_of_news = new.news == its.news == "change"
    is_one_taste = new.topic == its.topic == "taste" and new.news == its.news == "plain"
    if is_vague or is_one_piece_of_news or is_one_taste:
        return _is_next_to(turn, own, following)
    is_apart = its.topic != new.topic and its.confidence >= 0.7 and not _is_short(following)
    return not is_apart and _continues(turn, own, following)


def _continues(turn: str, earlier: Sentence, later: Sentence) -> bool:
    """The later cannot be read without the earlier: "Peanuts, every time." or "He loves it."."""
    if not _is_next_to(turn, earlier, later) or earlier.is_question or later.is_question:
        return False
    if is_small_talk(later.text) or re.search(r"(?i)\bthank", later.text):
        return False
    has_a_subject = re.match(r"(?i)(?:i|im|my|we|our)\b", later.text)
    return bool(re.match(_REFERS_BACK, later.text)) or (_is_short(later) and not has_a_subject)


def _is_named_in(turn: str, question: Sentence, later: Sentence) -> bool:
    """As in "Is grapefruit safe with statins? I take them daily"."""
    has_a_pronoun = re.search(r"(?i)\b(?:it|them)\b", later.text)
    return bool(question.is_question and has_a_pronoun) and _is_next_to(turn, question, later)


def _is_next_to(turn: str, earlier: Sentence, later: Sentence) -> bool:
    is_short = later.end - earlier.start <= LONGEST / 2
    return is_short and not later.is_pasted and not turn[earlier.end : later.start].strip(" ")


def _is_short(sentence: Sentence) -> bool:
    """Many languages need no word for "I", and so say a whole thing in fewer."""
    return length(sentence.text) <= _FRAGMENT_WORDS - 2 * is_foreign(sentence.text)


def _only_points(text: str) -> bool:
    """It makes sense only in place, as "I'll definitely try some of those" does."""
    return bool(re.search(_POINTS, text)) and sum(weighted_terms(text).values()) < 1.2
