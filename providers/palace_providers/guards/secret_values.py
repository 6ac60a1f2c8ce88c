"""Judges one value: is it a placeholder, code, a generated key or a chosen password?"""

from itertools import pairwise

from palace_providers.guards.lazy_pattern import LazyPattern

_TEMPLATE = LazyPattern(
    r"^[<\[{(].*[>\]})]$|^[<\[][A-Za-z -]+$|\$\{|\$\(|\{\{|<%|#\{|\{\w*\}|<[\w -]+>|%\(\w+\)"
    r"|^\$(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*|\d|env:\w+)$|^%\w+%?$|^:[a-z_]+$|^__\w+__$"
    r"|\.\.\.|…|\*{3}|•|\x00|(?i:x{4}|^x+$|[_-]xxx|redacted|placeholder|example)"
    r"|(?i:(?<![a-z])your(?:[_ -]|api|pass|secret|token|key)|[_ -]here$|change[_ -]?(?:me|it|this)"
    r"|replace[_ -]?(?:me|with|this)|^(?:insert|enter|paste|put)[_ -])"
)
_REFERENCE = LazyPattern(r"<[\w -]+>|\$\{.*\}|\{\{.*\}\}|\$[A-Z_]+|[*•.xX-]+")
_LOCATION = LazyPattern(
    r"(?i)[a-z][a-z\d+]{1,15}://|arn:|vault:|www\.|(?:~|\.\.?)/|[a-z]:\\"
    r"|(?-i:/[a-z][a-z_.-]+(?:/|$))|(?-i:(?:[a-z_.-]{2,}\d?/){2})"
    r"|[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$"
    r"|[\w./-]+\.(?:pem|key|crt|pub|json|ya?ml|toml|txt|env|md|py|[jt]sx?|html|p12|kdbx|com|io)$"
)
_CODE = LazyPattern(
    r"[*&!@$]?[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$][\w$]*)*[(\[<](?:$|[\w\"'`$)\]({*&])"
    r"|[A-Za-z_$]\w*(?:(?:\??\.|::|->)[A-Za-z_]{2,}\d?)+!?$"
    r"|[*&@$_]*[A-Za-z]+(?:_+[A-Za-z]+)+_?\d?$|[a-z]+(?:[A-Z][a-z]+)+\d?$|[*&][a-z_]+$"
)
_TECHNICAL = LazyPattern(
    r"(?i)(?:(?:sha|md|aes|rsa|hs|rs|es|ed|utf|base|argon|pbkdf|[bs]crypt|oauth|tls|ssl|ipv|wpa"
    r"|scram-sha|cram-md|saml|ntlmv|krb|auth|fido|pkcs|rfc|iso|cve|soc|nist|gpio|u?int|varchar|python|gpt)[-_]?\d[\w.:+/-]*|\$[\d,.]+(?:/\w+)?"
    r"|\d+\+?-?(?:bits?|bytes?|char\w*|digits?|days?|hours?|min\w*|sec\w*|ms|[kmg]b|px|st|nd|rd|th)"
    r"|\d+-[a-z-]+|\d+(?:[.:/-]\d+)+\w?|\d{4}-\d\d-\d\dt.*|1password\w*|\w+-(?:based|encoded)"
    r"|localhost:\d+|v\d[\d.]*|\w+=(?:true|false|\d+)|(?-i:[A-Z]{2,6}-\d{1,5}))"
)
_PIECES = LazyPattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_ALPHANUMERIC_RUNS = LazyPattern(r"[A-Za-z\d]+")
_KEY_ALPHABET = LazyPattern(r"[!-~]{12,}")
_CONSONANT_RUNS = LazyPattern(r"(?i)[b-df-hj-np-tv-xz]{4}")
_PASSWORD_MARK = LazyPattern(r"\d|[!@#$%^&*+=?~]")
_PASSPHRASE = LazyPattern(r"[^\W\d_]{3,}(?:[-_.][^\W\d_]{3,}){2,}")
_DESCRIBING_ENDING = LazyPattern(r"(?i)(?:ed|ing|ly|ble|ive|ous|less|ful|al|ent|ant|ory|tion)$")
UUID = LazyPattern(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")

# A value made of nothing but these words names a secret instead of being one.
_STAND_IN_WORDS = LazyPattern(
    r"(?:my|the|an?|some|any|new|old|very|super|top|not|real|strong|secure|valid|invalid|wrong"
    r"|test(?:ing)?|dummy|fake|mock|sample|demo|dev|default|plain|text|hashed|hash|random|long"
    r"|pass(?:word|wd|phrase)?|pwd?|secret|token|key|api|access|refresh|auth|client|jwt|app|db"
    r"|user(?:name)?|value|string|str|foo|bar|baz|abc|xyz|todo|tbd|bearer|session|goes|is|id"
    r"|[ _.:=-])+\d?|(?:test|dummy|fake|mock|sample)[a-z_-]*\d{0,6}|abc123|\W+"
)
# Words that stand where a password could, in code ("password: required") or in talk about one.
_DESCRIPTIONS = LazyPattern(
    r"(?i)true|false|null|none|nil|undefined|yes|no|on|off|n/a|empty|blank|unset|unknown|auto"
    r"|string|bytes|number|integer|boolean|varchar|object|secretstr|await|async|function|lambda"
    r"|hidden|same|weak|short|simple|easy|hard|complex|unique|correct|incorrect|right|safe|unsafe"
    r"|good|fine|okay|great|awful|gone|lost|stolen|known|written|forgotten|broken|shown|given"
    r"|sent|kept|reset|set|here|there|below|above|inside|elsewhere|somewhere|private|public"
    r"|ready|enough|necessary|temporary|longer|shorter|stronger|weaker|better|insecure|stale"
    r"|[bs]crypt|plaintext|cleartext|vault|keychain|!vault|bitwarden|lastpass|keepass|include|omit"
    r"|always|never|again|today|tomorrow|yesterday|please|field|input|error|prompt|mine|yours"
    r"|something|nothing|anything|whatever|what|that|this|with|from|must|should|will|when|where"
    r"|sensitive|case-sensitive|same-origin|alphanumeric|numeric|minimum|expire|change|update"
    r"|required|optional|hashed|encrypted|enabled|disabled|expired|return|continue|basic"
)


def is_placeholder(value: str) -> bool:
    """Whether the value only marks the place where a secret goes."""
    if len(set(value)) < 2 or _TEMPLATE.search(value[:300]):
        return True
    return len(value) <= 40 and bool(_STAND_IN_WORDS.fullmatch(value.lower()))


def is_reference(value: str) -> bool:
    """Whether the value is nothing but a variable, a blank to fill in or a mask."""
    return bool(_REFERENCE.fullmatch(value[:300]))


def is_location(value: str) -> bool:
    """Whether the value is a path or an address: it points at a secret, at most."""
    return bool(_LOCATION.match(value[:300]))


def is_code(value: str) -> bool:
    """Whether an unquoted value reads as an identifier, a call or a subscript."""
    return bool(_CODE.match(value[:300])) and not looks_random(value.partition("(")[0], 20)


def is_description(word: str, by_ending: bool = True) -> bool:
    """Whether the word describes a password ("hashed", "required", "argon2id")."""
    if _DESCRIPTIONS.fullmatch(word) or _TECHNICAL.fullmatch(word[:100]):
        return True
    is_word = word.replace("-", "").isalpha()
    return by_ending and is_word and bool(_DESCRIBING_ENDING.search(word[-4:]))


def looks_random(value: str, shortest: int = 16) -> bool:
    """Whether a machine generated the value.

    Names switch between letters, capitals and digits once a word; random text, every few
    characters. That tells the two apart better than entropy does at these lengths.
    """
    sample = value[:200]
    if len(value) < shortest or len(set(sample)) < 7 or not _KEY_ALPHABET.fullmatch(sample):
        return False
    if UUID.fullmatch(sample):
        return True
    runs = _ALPHANUMERIC_RUNS.findall(sample)
    return _is_jumbled(max(runs, key=len, default="")) or (
        sum(not run.isalpha() and not run.isdigit() for run in runs) >= 3
        and _is_jumbled("".join(runs))
    )


def _is_jumbled(run: str) -> bool:
    if len(run) < 10 or run.isdigit():
        return False
    pieces = _PIECES.findall(run)
    switches = sum(a.isdigit() != b.isdigit() for a, b in pairwise(pieces))
    if len(pieces) >= 4 and len(run) / len(pieces) <= 3.2:
        return True
    if switches >= 4 and len(run) >= 16:
        return True
    few_vowels = sum(letter in "aeiou" for letter in run.lower()) < len(run) * 0.22
    return few_vowels and len(_CONSONANT_RUNS.findall(run)) >= 2


def could_be_password(value: str) -> bool:
    """Whether the value may be a password, given that it stands exactly where one goes."""
    return len(value) >= 4 and not (
        is_placeholder(value) or is_location(value) or _DESCRIPTIONS.fullmatch(value)
    )


def looks_like_password(value: str) -> bool:
    """Whether the value stands out from prose as a password: letters with digits or symbols."""
    if len(value) < 6 or not any(map(str.isalpha, value)) or not could_be_password(value):
        return False
    if looks_random(value, 12):
        return True
    return bool(_PASSWORD_MARK.search(value.rstrip("!?-"))) and not (
        is_description(value) or is_code(value)
    )


def looks_like_passphrase(value: str) -> bool:
    """Whether the value is three or more words strung together."""
    return bool(_PASSPHRASE.fullmatch(value)) and not (value.isupper() or is_description(value))
