"""Cuts a long text into passages that a sentence model can read whole."""

import math
import re
from itertools import pairwise

_WORDS = 150
# A long run without spaces, such as Chinese or base64, counts as many words.
# Not compiled here: wide ranges take milliseconds, and every command imports this.
_WORD = r"[^\s\u2e80-\ud7af]{1,24}|\S"


def passages(text: str) -> list[str]:
    if len(text) <= _WORDS:
        return [text]
    starts = [word.start() for word in re.finditer(_WORD, text)]
    # Of equal length, so that none is a scrap that resembles everything.
    count = math.ceil(len(starts) / _WORDS) or 1
    cuts = [0, *(starts[len(starts) * n // count] for n in range(1, count)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]
