"""Takes encoded pictures and other blobs out of a text. They would crowd out every real hit."""

import re

ENCODED_DATA = "[encoded data]"

_BASE64 = "[A-Za-z0-9+/]"
_LINE_BREAK = r"(?:[ \t]*+\n\s*+|\\r\\n|\\n)"  # also as JSON writes one
_DATA_URL = re.compile(
    rf"data:[\w/+.;=-]{{0,100}}base64,[\w+/%]{{40,}}+(?:{_LINE_BREAK}{_BASE64}{{40,}}+)*+"
    rf"(?:{_LINE_BREAK}{_BASE64}*+=*+(?=[)\"'>]))?=*+"
    r"|data:image/svg\+xml[\w;=-]{0,30},(?:[^\s\"()]|\([^\s\"()]*+\)){200,}+"
)
_BARE = re.compile(
    rf"(?<![A-Za-z0-9+/_-])(?:[A-Za-z0-9+/_-]{{60,}}+{_LINE_BREAK}?)++(?:{_BASE64}*+=++)?"
)
_REST = re.compile(r"\[encoded data\](?:\[REDACTED:\w+\][\w+/=]*|\[encoded data\])+")
"""By chance, part of a long blob looks like a secret."""
_SHORTEST = 256


def without_blobs(text: str, *, keep_lines: bool = True) -> str:
    """The text with `[encoded data]` for each data URL and long run of base64 or hex."""
    text = _BARE.sub(_if_encoded, _DATA_URL.sub(_placeholder, text))
    text = _REST.sub(ENCODED_DATA, text)
    return text if keep_lines else re.sub(r"(?<=\[encoded data\]\n)\n+", "", text)


def _placeholder(found: re.Match[str]) -> str:
    return ENCODED_DATA + "\n" * found[0].count("\n")


def _if_encoded(found: re.Match[str]) -> str:
    """A list of hashes, paths or long names, a rule and a DNA sequence are no blobs."""
    run = found[0]
    if len(run) < _SHORTEST:
        return run
    lines = re.split(_LINE_BREAK, run.rstrip())
    is_wrapped = len({len(line) for line in lines[len(lines) > 5 : -1]}) <= 1  # a label may lead
    is_mixed = all(re.search(kind, run) for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    is_hex = re.fullmatch(rf"(?=.*\d)[0-9a-fA-F]{{{2 * _SHORTEST},}}", lines[0])
    return _placeholder(found) if is_hex or (is_mixed and is_wrapped) else run
