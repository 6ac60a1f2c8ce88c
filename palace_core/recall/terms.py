"""Turns text into the terms that keyword indexes and the ranker match on."""

import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, pairwise
from typing import Generic, TypeVar

import Stemmer

from palace_core.recall import languages
from palace_core.recall.irregular_forms import PLAIN_FORMS

VERSION = 3
"""Raise it whenever a text would give other terms, so that indexes are built again."""

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don during each for from had hadn has
    hasn have haven having he her here hers herself him himself his how i if in into is isn it its
    itself just ll m many me might mine more most much my myself no nor not of on once only or
    other our ours own re s same she should shouldn so some such t than that the their theirs them
    themselves then there these they this those through to too until us ve very was wasn we were
    weren what when where whether which while who whom whose why will with would wouldn you your
    yours 的 了 吗 呢 吧 啊 是 在 什 么 哪 谁 怎 我 你 他 她 它 们 和 有 这 那 个 什么 怎么
    哪里 哪个 我们 の は が を に で と も か す ま た い""".split()  # noqa: SIM905
)

# Thai to Myanmar, Khmer, kana, Han and Hangul: written without spaces, or with glued-on endings.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"  # noqa: E501
LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"  # \w lacks Indic vowel signs
_TOKEN = re.compile(rf"([{UNSPACED}]+)|{LETTER}++(?:[-./:@]{LETTER}++)*+(?:\+\+|#(?!\w))?")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WONT = re.compile(r"\b[Ww]on['’]t\b")  # which is no form of "win"
_ACCENT = re.compile("(?!(?<=[иИ])\u0306)[\u0300-\u036f\u0591-\u05c7\u064b-\u0652]")  # not of й
_PLAIN = str.maketrans(
    {"\\": "/", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i"}
    | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)
_LONGEST_TERM = 160
_PATH_ENDINGS = 4
_BY_SCRIPT = {"CYRILLIC": "russian", "DEVANAGARI": "hindi", "HEBREW": "hebrew"}
_BY_SCRIPT |= {name.upper(): name for name in ("arabic", "armenian", "greek", "tamil")}
_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=...)")
_HEBREW_PREFIX = re.compile("ו?(?:כ?ש)?[בכלמ]?ה?")
STEM_MARK = "~"
"""It ends a stem that rests on a guess at the language, so that it meets no English word."""

Result = TypeVar("Result")


def language_of(text: str) -> languages.Language | None:
    """None for English, and for a text that has too few words of any other language."""
    return languages.guess(text, STOP_WORDS)


def terms_of(text: str) -> list[str]:
    """Its `plain_terms`, and then its stems in its own language, if that is not English."""
    return plain_terms(text) + _own_stems(text, language_of(text))


def plain_terms(text: str) -> list[str]:
    """Stems of its words, its identifiers whole and in parts, and CJK characters and pairs."""
    return list(chain.from_iterable(map(_CHUNKS.__getitem__, text.split())))


def _own_stems(text: str, language: languages.Language | None) -> list[str]:
    """They go beside the plain terms, so that a word finds itself even if the guess is wrong."""
    if language is None or language.name in _BY_SCRIPT.values():
        return []
    tokens = _TOKEN.finditer(unicodedata.normalize("NFC", text))
    words = (match[0] for match in tokens if not match[1])
    parts = (part for word in words if not _is_identifier(word) for part in word.split("-"))
    telling = (word for word in map(str.lower, parts) if word not in language.function_words)
    return [_marked_stem(language.name, word) for word in telling if word not in STOP_WORDS]


def possible_stems(word: str) -> list[str]:
    """What `terms_of` may have made of it, in a text of any language."""
    names = (name for name in languages.names() if name not in _BY_SCRIPT.values())
    return list(dict.fromkeys(_marked_stem(name, word.lower()) for name in names))


def _marked_stem(language: str, word: str) -> str:
    return fold(_stemmer(language)(word[:_LONGEST_TERM])) + STEM_MARK


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    return str if language == "hebrew" else Stemmer.Stemmer(language, 0).stemWord


def coded(text: str) -> bytes:
    """Its terms as `code_of` numbers them, eight bytes each."""
    own = array("q", map(code_of, _own_stems(text, language_of(text))))
    return b"".join(map(_CODED.__getitem__, text.split())) + own.tobytes()


def code_of(term: str) -> int:
    """A number that stands for it within this process. That of a stop word is odd."""
    return hash(term) & ~1 | (term in STOP_WORDS)


def query_terms(text: str) -> list[str]:
    """Without repeats, and without stop words unless there is nothing else."""
    return list(dict.fromkeys(_telling(text) or plain_terms(text)))


def _telling(text: str) -> list[str]:
    terms = list(chain.from_iterable(map(_TELLING.__getitem__, text.split())))
    if (language := language_of(text)) is None or language.evidence < 1:
        return terms
    words = (word for word in _words(text) if word not in STOP_WORDS)
    idle = _folded(language.function_words)
    return [term_of(word) for word in words if word not in idle] + _own_stems(text, language)


@cache
def _folded(words: frozenset[str]) -> frozenset[str]:
    return frozenset(form for word in words for form in _words(word))


def exact_terms(text: str) -> set[str]:
    """Those that name one thing and no other: identifiers, paths and numbers."""
    tokens = (match[0] for match in _TOKEN.finditer(fold(text)) if not match[1])
    return {term_of(token.casefold()) for token in tokens if _is_identifier(token)}


def has_only_stop_words(text: str) -> bool:
    return not _telling(text)


def is_character_pair(term: str) -> bool:
    return len(term) == 2 and bool(_IS_UNSPACED.match(term))


def _is_identifier(token: str) -> bool:
    return bool(re.search(r"[\d_./:@+#]|[a-z][A-Z]", token))


def fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    return text.translate(_PLAIN)


def _words(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(_WONT.sub("not", fold(text))):
        if run := match[1]:
            yield from run
            yield from map("".join, pairwise(run))
        elif "א" <= (word := match[0])[0] <= "ת":
            # Its first letters may be "and", "in" or "the", or else belong to the word.
            prefix = _HEBREW_PREFIX.match(word[:-3])
            yield from (word[cut:] for cut in range(prefix.end() + 1 if prefix else 1))
        elif word.isalpha() and (word.islower() or word.istitle()):
            yield word.casefold()  # as most are, and much quicker
        else:
            yield from dict.fromkeys(form.casefold() for form in _forms(match[0]) if form)


def _forms(token: str) -> Iterator[str]:
    """From "src/db.getUser": itself, "db.getUser", "getUser", "src", "db", "get" and "User"."""
    yield token
    folders = token.rsplit("/", _PATH_ENDINGS)
    yield from ("/".join(folders[start:]) for start in range(1, len(folders)))
    yield from token.split("/")
    yield from re.split("[/:@]", token)
    for name in re.split("[./:@]", token):
        yield name
        for word in re.split("[-_]", name):
            yield word
            yield from _CAMEL_HUMP.split(word)


def term_of(word: str) -> str:
    word = PLAIN_FORMS.get(word) or word[:_LONGEST_TERM]
    if word.isascii():
        return _stemmer("english")(word) if word.isalpha() else word
    language = _BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0])
    if language is None or _is_identifier(word):
        return word
    return _stemmer(language)(_ARABIC_ARTICLE.sub("", word)) or word


class _Memo(dict[str, Result], Generic[Result]):
    """Keeps a function's results, up to a total length of the texts that it was given."""

    def __init__(self, function: Callable[[str], Result], characters: int) -> None:
        self._function = function
        self._capacity = self._room = characters

    def __missing__(self, text: str) -> Result:
        result = self._function(text)
        if len(text) > self._room:
            self.clear()
            self._room = self._capacity
        self[text] = result
        self._room -= len(text)
        return result


# Most runs between spaces have been seen before.
_CHUNKS = _Memo(lambda chunk: tuple(map(term_of, _words(chunk))), characters=500_000)
_TELLING = _Memo(
    lambda chunk: tuple(term_of(word) for word in _words(chunk) if word not in STOP_WORDS),
    characters=200_000,
)
_CODED = _Memo(
    lambda chunk: array("q", [code_of(term_of(word)) for word in _words(chunk)]).tobytes(),
    characters=500_000,
)
