"""Finds payment card numbers: a real issuer's prefix, its length and a valid check digit.

One in ten ids with such a prefix passes too, so the words and numbers around it have a say.
"""

from collections import Counter
from collections.abc import Iterator

from palace_providers.guards.lazy_pattern import LazyPattern

_NUMBER = LazyPattern(
    r"(?a)\d(?<![\w/.+#-]\d)\d{3}(?:\d{9,15}"
    r"|(?P<gap>[ \xa0\u202f.-]| {2}| - )(?:\d{6}(?P=gap)\d{4,5}"
    r"|\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?P<tail>(?P=gap)\d{3}\b)?))(?![\w@]|[.-]\w)"
)
_ISSUED = LazyPattern(
    r"4(?:\d{12}|\d{15}|\d{18})"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-5]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    r"|(?:6011|64[4-9]\d|6[25]\d\d|352[89]|35[3-8]\d)\d{12}(?:\d{3})?"  # Discover, UnionPay, JCB
    r"|(?:220[0-4]|5018|5020|5038|508\d|5893|60\d\d|6304|6759|676[1-3])\d{12}"  # Mir and others
)
_NAME = LazyPattern(
    r"(?P<card>(?<![a-z])(?:cc|pan|visa|amex|jcb|discover|diners|maestro|unionpay|credit|debit"
    r"|pay|charge)(?![a-z])|card|karte|carte|cartão|tarjeta|карт|卡|カード|카드)"
    r"|(?<![a-z])(?:u?u?ids?|order|invoice|tracking|parcel|shipment|ref|reference|serial|imei|iban"
    r"|ticket|booking|transaction|txn|trace|seed|nonce|hash|checksum|timestamp|time|ts|barcode"
    r"|isbn|sku|bytes|offset|size|count|total)(?![a-z])"
)
_DIGITS = LazyPattern(r"\d{3,}")
_HUMP = LazyPattern(r"(?<=[a-z])(?=[A-Z])")
_LONGER_SERIES = LazyPattern(r"\b[A-Z\d]{4} $")
_REACH = 40
_USUAL_LENGTHS = (14, 15, 16)


def find_cards(text: str) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each card number."""
    cards: list[tuple[int, int, str]] = []
    surplus: Counter[int] = Counter()  # By length, how many more numbers are valid than are not.
    for match in _NUMBER.finditer(text):
        # Three more digits may be the end of the number, or its security code.
        digits = "".join(filter(str.isdigit, match[0]))
        is_valid = _is_valid(digits) or bool(match["tail"] and _is_valid(digits := digits[:16]))
        surplus[len(digits)] += 1 if is_valid else -1
        if is_valid:
            cards.append((*match.span(), digits))
    opening = _names(text[:300].partition("\n")[0]) if cards else []  # A table's header, if any.
    for start, end, digits in cards:
        before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
        # An earlier number has used up the words before it.
        if names := _names(_DIGITS.compiled.split(before)[-1]):
            is_card = names[-1] == "card"
        elif end - start > len(digits):
            is_card = not _LONGER_SERIES.search(before)
        elif "card" in opening:
            is_card = surplus[len(digits)] >= 0
        else:
            is_card = len(digits) in _USUAL_LENGTHS and surplus[len(digits)] > 0
            is_card &= not (opening and text.startswith((",", ";", "\t"), end))
        if is_card:
            yield start, end


def is_card_field(name: str, value: str) -> bool:
    """Whether a field holds a bare card number, and its name says so."""
    return _names(name)[-1:] == ["card"] and value.isdecimal() and _is_valid(value)


def _names(text: str) -> list[str | None]:
    """For each word that says what a number is, "card" or else None."""
    return [word.lastgroup for word in _NAME.finditer(_HUMP.compiled.sub(" ", text).lower())]


def _is_valid(digits: str) -> bool:
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    luhn = sum(map(int, digits[::-2])) + sum(doubled)
    return luhn % 10 == 0 and bool(_ISSUED.fullmatch(digits))
