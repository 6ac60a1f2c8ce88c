"""Reads the value that belongs to a label, in an assignment or in a sentence."""

import re
from collections.abc import Iterator
from itertools import islice

from palace_providers.guards.lazy_pattern import LazyPattern
from palace_providers.guards.secret_labels import Label, Promise
from palace_providers.guards.secret_values import (
    UUID,
    could_be_password,
    is_code,
    is_description,
    is_location,
    is_placeholder,
    looks_like_passphrase,
    looks_like_password,
    looks_random,
)

_Bounds = tuple[int, int]

_WORDS_IN_REACH = 14
# A form's message, or a note of where the password is.
_MESSAGE = LazyPattern(
    r"(?i:\b(?:must|should|cannot|can't|enter|please|required|optional|invalid|incorrect"
    r"|characters|least|confirm|match|see|ask|stored|vault|manager|1password|not set"
    r"|too (?:short|long|weak))\b)"
    r"|^(?=[^a-z]).*(?i:passw|pass ?phrase|kennwort|contrase|de passe|senha|парол|secret)"
    r"|(?i:^(?:the|your|a|an) .*password|password (?:is|for|of|to)\b)"
)
_PROSE = LazyPattern(
    r"(?i)\b(?:the|an?|is|are|was|be|in|on|at|of|to|for|from|with|by|as|and|or|if|not?|it|you|your"
    r"|same|that|this|has|have|will|can|when|every|only|password)\b"
)
_CJK = r"\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7af\uff00-\uffef"
_QUOTED = (
    r"""\\"(?P<escaped>[^"\\\n]{1,500}+)\\"|"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)"|"""
    r"""'(?P<single>[^'\n]{1,4000}+)'|[`“„«‘「](?P<other>[^`“”»’」\n]{1,500}+)[`“”»’」]"""
)
_VALUE = LazyPattern(rf"""[bru]?(?:{_QUOTED})|["']?(?P<bare>[^\s"'`{_CJK}]{{1,200}}+)""")
_REST_OF_VALUE = LazyPattern(r"(?:[A-Za-z\d+/=_%~-]++|\.(?=\w))*+")
_NEXT_LINE = r"\\?\r?\n[ \t]*+"
_WRAPPED_LINES = LazyPattern(
    rf"(?:{_NEXT_LINE}(?=\S*[a-z\d])[A-Za-z\d+/_-]{{32,}}+=*+(?![^\s\\\"']))*+"
    rf"(?:{_NEXT_LINE}(?:(?=\S*[a-z\d])[A-Za-z\d+/]++=++|(?=\S*\d)[A-Za-z\d+/]{{8,}}+)(?=[\"']?\r?(?:\n|$)))?"
)
_SHORTEST_WRAPPED = 40
_UNQUOTED_WORDS = LazyPattern(r"[^\W_]{2,}+(?: [^\W_]{2,}+){2,23}+(?=\.?[ \t\r]*+(?:\n|$)|\. )")
_CODE_BETWEEN = LazyPattern(r"""\):|[({]["']|["']{3}""")
_IS = LazyPattern(r" is:? ")
_USER_COLON_PASSWORD = LazyPattern(r"[\w.@-]{2,60}:([^\s:/]{4,})")
_WORD = LazyPattern(rf"""(?<![A-Za-z])(?:{_QUOTED})|(?P<bare>[^\s"'`{_CJK}]++)|[{_CJK}]++|\n""")
# Where an unquoted value stops short of white space: the next parameter, a tag or an escape.
_BARE_END = LazyPattern(r"[&;,][A-Za-z_][\w ]{1,30}=|</|\]\]>|\\[nr]|(?:[.,;:)\]}]|\*\*){1,4}$")
_OPERATOR = LazyPattern(
    r"""["'`]? {0,3}/?>?\s{0,20}<?(?i:value)["']? ?[:=>] ?"""  # A name and value pair.
    r"""|["'],\s{0,20}["']value["']: ?|["']?>(?:\r?\n\s{0,40}(?=[^\s<]+\s*</))?(?:<!\[CDATA\[)?"""
    r"""|</key>\s{0,20}<string>"""
    r"""|["'], ?(?=["'][^"'\n]{1,200}["']\))|\((?=["'])"""  # define("PASS", "x"), setPass("x")
    r"""|["')\]]{0,2} (?:\|\||\?\?|or) (?=["'])"""  # The fallback for a missing variable.
    r"""|: [>|][-+]?\r?\n {1,40}"""  # A YAML block.
    r"""|["']?[ \t]{0,9}(?:=>?|:)[ \t]{0,9}[(\\]?\r?\n\s{0,80}(?=["'][^"'\n]++["'](?! ?:))"""
    r"""|=\\\r?\n[ \t]{0,40}"""  # The value is on the next line.
    r"""|: ?&?[A-Za-z]{3,9} ?= ?(?=["'])| string = """  # A typed variable.
    r"""|\\?["'`]?\]?\*{0,2}[ \t]{0,40}(?::=|=>|=(?!=)|:(?!:)|：)(?:\*\*(?= ))?[ \t]{0,40}"""
)
_FLAG_START = LazyPattern(r"(?:(?:^|\s)--?|\b(?:ENV|set|setx|setenv) )[\w.-]*$")
_INI_KEY = LazyPattern(r"(?:^|\n)[a-z_]*$")
_END_OF_ENTRY = LazyPattern(r"""[.,;)}]?[ \t]{0,20}(?:$|[\r\n#<"'|]|\\n)|[;&]\S|, ?\w+[:=]""")
_END_OF_CLAUSE = LazyPattern(r"[.,;)。，]|[ \t]{0,9}(?:$|\n|[(—–-])")
_PIN = LazyPattern(r"#?\d{3,10}#?|\d{2,4}(?:-\d{2,4}){2}(?<!\d{4}-\d\d-\d\d)")
_CONNECTOR = LazyPattern(
    r"(?i)(?:is|was|are|to|be|it's|its|'?s|now|use|try|ist|lautet|es|est|c'est|è|é|är|er|on|jest"
    r"|je|adalah|là|это|है|هي|->|=>|[-–—→|])$|.*[:=：是为為は는은]$"
)
_FILLER = LazyPattern(r"(?i)now|still|just|currently|actually|simply|literally|always|probably")
_OWNER = LazyPattern(r"(?i)\b(?:my|our|his|her|their|wi-?fi|guest|admin|root|new)\b[\w' -]{0,20}$")
# After one of these words a random-looking value is an identifier, not the secret.
OTHER_SUBJECT = LazyPattern(
    r"(?i)commits?|sha-?\d*|md5|hash|checksum|digest|fingerprint|u?u?id|\w+_id|revision|rev|build"
    r"|trace|request|ticket|version|branch|public|pubkey|ssh-\w+|ecdsa-.+|etag|contract|address"
    r"|user|username|named|called|merged|fixed"
)
_PUBLIC_VALUE = LazyPattern(
    r"(?i:sha\d+[:-]|md5:)|pk[_.-]|AAAA[BCE]|ssh-|\$(?:2[aby]|argon2\w*|[156])\$|0x[\da-fA-F]{40}$"
    r"|age1|[\w.-]{1,40}=[^=]|(?:req|cus|msg|acct|price|user|org)_"
)
_USER_AND_PASSWORD = LazyPattern(
    r"""(?i)(?:[^\n:]{0,40}?(?::| is| are| with| as|=))?\s{1,3}["'`]?[\w.@+-]{2,60}"""
    r"""(?: ?/ ?|:| and )(?P<bare>[^\s"'`]{4,100}+)"""
)
_POINTS_BACK = LazyPattern(r" (?:(?:as|is|for) (?:the|my|our|your)|<-+|←) ")
_VALUE_FIRST = LazyPattern(
    r"""(?i)(?<!\S)["'`]?([^\s"'`]{4,})["'`]? (?:(?:as|is|for) (?:the|my|our|your)|<-+|←) """
    r"(?:[\w-]+ ){0,2}$"
)


def find_value(text: str, label: Label, reach: int) -> _Bounds | None:
    """Return where the secret that the label announces is, if one starts before `reach`."""
    if label.promise is Promise.LOGIN and (pair := _USER_AND_PASSWORD.match(text, label.end)):
        start, end = _bounds(pair)
        if looks_like_password(text[start:end]):
            return start, end
    return (
        _unquoted_passphrase(text, label)
        or _assigned(text, label)
        or _stated(text, label, reach)
        or _stated_first(text, label)
    )


def end_of_value(text: str, start: int, end: int) -> int:
    """A long value is judged by its start, but all of it is secret, however it is wrapped."""
    if end - start < _SHORTEST_WRAPPED:
        return end
    for pattern in (_REST_OF_VALUE, _WRAPPED_LINES):
        if rest := pattern.match(text, end):
            end = rest.end()
    return end


def fits_literal(promise: Promise, value: str, *, is_quoted: bool = True) -> bool:
    """Whether a value that is known to be data, not code or prose, keeps the label's promise."""
    if promise is Promise.PIN:
        return stands_out(promise, value)
    if not could_be_password(value):
        return False
    if " " in value:
        return _is_spaced_passphrase(promise, value, is_quoted)
    if promise is Promise.PASSWORD:
        return not is_description(value) and not (value.isupper() and is_code(value))
    if promise is Promise.SECRET and (looks_like_password(value) or _is_pair(value)):
        return True
    return stands_out(promise, value) or (
        promise is Promise.TOKEN and len(value) >= 12 and _has_key_ingredients(value)
    )


def _has_key_ingredients(value: str) -> bool:
    return sum(map(str.isdigit, value)) >= 3 and looks_like_password(value)


def _is_pair(value: str) -> bool:
    pair = _USER_COLON_PASSWORD.fullmatch(value)
    return bool(pair and could_be_password(pair[1]) and not pair[1].isdigit())


def _is_spaced_passphrase(promise: Promise, value: str, is_quoted: bool) -> bool:
    """Tell a passphrase from a form's message, such as "Must be 8 characters"."""
    words = value.split()
    if len(words) > 24 or value.endswith((":", ": ")) or _MESSAGE.search(value):
        return False
    if not is_quoted and (_PROSE.search(value) or words[0].endswith("ed")):
        return False
    # A secret that is a sentence is someone's story, and not a key.
    is_sentence = value[0].isupper() and _PROSE.search(value)
    return promise is Promise.PASSWORD or (promise is Promise.SECRET and not is_sentence)


def _unquoted_passphrase(text: str, label: Label) -> _Bounds | None:
    """Read "passphrase: correct horse battery staple", up to the end of its line or sentence."""
    name = text[label.start : label.end].lower()
    if label.promise is not Promise.PASSWORD or name == "pass":
        return None
    link = _OPERATOR.match(text, label.end) or _IS.match(text, label.end)
    if not link or not (words := _UNQUOTED_WORDS.match(text, link.end())):
        return None
    if len(words[0].split()) < (3 if "phrase" in name else 4):
        return None
    return words.span() if fits_literal(label.promise, words[0], is_quoted=False) else None


def stands_out(promise: Promise, value: str) -> bool:
    """Whether the value's own shape marks it as the promised kind of secret."""
    if promise is Promise.PIN and _PIN.fullmatch(value):
        return True
    if promise in (Promise.PASSWORD, Promise.PIN):
        return looks_like_password(value)
    if promise in (Promise.KEY, Promise.LOGIN) and UUID.fullmatch(value):
        return False
    return (
        looks_random(value, 20 if promise in (Promise.KEY, Promise.LOGIN) else 16)
        and not _PUBLIC_VALUE.match(value)
        and not (is_placeholder(value) or is_location(value) or is_code(value))
    )


def _bounds(match: re.Match[str], offset: int = 0) -> _Bounds:
    """The bounds of a matched value, without its quotes or the punctuation around it."""
    start, end = match.span(match.lastgroup or 0)
    if match.lastgroup == "bare":
        value = match["bare"]
        if stop := _BARE_END.search(value):
            end = start + stop.start()
        if value.startswith("**") and value.rstrip(".,").endswith("**"):
            start = min(start + 2, end)
    return offset + start, offset + end


def _assigned(text: str, label: Label) -> _Bounds | None:
    """Read `label = value` in any configuration or programming language, or `--label value`."""
    if operator := _OPERATOR.match(text, label.end):
        position, is_prose = operator.end(), operator[0].endswith((" ", "："))
    elif text.startswith(" ", label.end) and _FLAG_START.search(_before(text, label, 40)):
        position, is_prose = label.end + 1, False
    else:
        return None
    if text.startswith("\x00", position) or not (match := _VALUE.match(text, position)):
        return None
    start, end = _bounds(match)
    value = text[start:end]
    if match.lastgroup == "bare":
        if value.startswith("--") or is_code(value):
            return None
        if value.replace("-", "").isalpha() and not _is_whole_entry(text, label, end, is_prose):
            return (start, end) if stands_out(label.promise, value) else None
        if value.isdigit() and text[label.start : label.end].lower() == "pass":
            return None  # A count of passing tests.
    return (start, end) if fits_literal(label.promise, value) else None


def _is_whole_entry(text: str, label: Label, end: int, is_prose: bool) -> bool:
    """Whether a plain word is all of a value, not a sentence's first word or an argument."""
    if text.startswith((",", ")", ";\n"), end):
        return False
    if text.startswith(" = ", label.end) and not _INI_KEY.search(_before(text, label, 40)):
        return False  # Most likely one variable assigned to another.
    return not is_prose or bool(_END_OF_ENTRY.match(text, end))


def _stated(text: str, label: Label, reach: int) -> _Bounds | None:
    """Read "the password for the NAS is value" and a generated value near its label."""
    introduced = False
    for index, (match, start, end) in enumerate(_rest_of_sentence(text, label.end)):
        if start >= reach:
            return None
        word = text[start:end]
        is_verb = text[label.start : label.end].lower() == "pass"  # "Pass x=None to ..."
        adjacent = index == 0 and start > label.end and not is_verb
        if OTHER_SUBJECT.fullmatch(word) and not _names_an_account(label, word):
            return None
        if (introduced or adjacent) and stands_out(label.promise, word):
            if introduced or not word.isdigit() or _END_OF_CLAUSE.match(text, end):
                return start, end
        elif _is_generated_secret(label.promise, word, index) or (
            introduced and _is_plain_password(text, label, match, (start, end))
        ):
            return start, end
        keeps_waiting = introduced and (match[0] == "\n" or _FILLER.fullmatch(word))
        introduced = bool(keeps_waiting or _CONNECTOR.fullmatch(match[0][:80]))
    return None


def _names_an_account(label: Label, word: str) -> bool:
    return label.promise is not Promise.KEY and word.lower() in ("user", "build")


def _is_generated_secret(promise: Promise, word: str, distance: int) -> bool:
    """With no "is" or colon before it, a value must not pass for a commit or a UUID."""
    if len(word) < 20 or promise in (Promise.PIN, Promise.LOGIN) or distance > 8:
        return False
    could_be_commit = len(word) == 40 and not word.strip("0123456789abcdef")
    return not could_be_commit and stands_out(Promise.KEY, word)


def _is_plain_password(text: str, label: Label, match: re.Match[str], bounds: _Bounds) -> bool:
    """Accept a password made of plain words or digits only where it can be little else."""
    start, end = bounds
    word = text[start:end]
    if label.promise is Promise.SECRET:
        return text[label.end : start] == " is " and looks_like_password(word)
    if label.promise is not Promise.PASSWORD or text[label.start : label.end].lower() == "pass":
        return False
    if match.lastgroup != "bare":
        is_near = start - label.end < 40 and not _CODE_BETWEEN.search(text[label.end : start])
        return is_near and not is_code(word) and fits_literal(label.promise, word)
    if len(word) < 6 or not could_be_password(word) or is_description(word):
        return False
    if word.isdigit() or (looks_like_passphrase(word) and not is_code(word)):
        return True
    return (
        word.isalpha()
        and text[label.end : start] in (" is ", " is: ")
        and bool(word[0].isupper() or _END_OF_CLAUSE.match(text, end))
        and bool(_OWNER.search(_before(text, label, 40)))
    )


def _rest_of_sentence(text: str, position: int) -> Iterator[tuple[re.Match[str], int, int]]:
    if text.startswith(("'", '"'), position) and not text.startswith("'s", position):
        return  # The label ends a string literal, so what follows is code.
    window = text[position : position + 1000]
    previous = ""
    for match in islice(_WORD.finditer(window), _WORDS_IN_REACH):
        word = match[0]
        if (
            "\x00" in word
            or "</" in word
            or (word == "\n" and not previous.endswith((":", "is", "\n")))
        ):
            return
        if match.end() == len(window) and position + len(window) < len(text) and len(word) < 200:
            return  # The window cut this word too short to judge.
        yield match, *_bounds(match, position)
        if word.endswith((".", "。", ";")):
            return
        previous = word


def _stated_first(text: str, label: Label) -> _Bounds | None:
    """Read "use value as the password"."""
    before = _before(text, label, 160)
    match = _VALUE_FIRST.search(before) if _POINTS_BACK.search(before[-60:]) else None
    if not match or not stands_out(label.promise, match[1]):
        return None
    offset = label.start - len(before)
    return offset + match.start(1), offset + match.end(1)


def _before(text: str, label: Label, length: int) -> str:
    return text[max(0, label.start - length) : label.start]
