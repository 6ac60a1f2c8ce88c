"""Recognises a request to forget, in English. It hides things, so when in doubt it finds none."""

import re
from dataclasses import dataclass, replace

from palace_providers.statements.sentences import READ, sentences

_ASKING = (
    r"(?:please|pls|plz|kindly|(?:can|could|would|will) (?:you|u)"
    r"|i(?:'?d| would)? (?:like|want|need|prefer|rather)(?: that)? you(?: to)?)"
)
_OPENING = (
    r"(?:^|[,;:–—] *|\b(?:and|so|but|actually|oh|ok|okay|also|just|now|btw|wait|what|nah|yeah) "
    rf"|(?<= )(?<!how )(?<!why )(?={_ASKING} ))(?:(?:{_ASKING}|just),? )*"
)
_SAID = r"(?:just |ever )?(?:said|told(?: you| u)?|mentioned|shared|wrote|typed|pasted|discussed)"
_WHAT_WAS_SAID = (
    rf"(?:(?:what(?:ever)?|everything|anything|all|that|the (?:last )?(?:thing|stuff|bit|part)) )"
    rf"(?:(?:i|we)(?:'ve| have)? {_SAID}|you(?:'ve| have)? (?:know|saved|stored|remember|have))"
    r"|(?:our|that|the) (?:chat|conversation)|my (?:last|previous) message"
    r"|(?:all |the |your |any )?memor(?:y|ies)(?= (?:of|about|related))|your notes"
    r"|(?:that|your) memory\b"
    r"|(?:everything|anything|any mention|all information)(?= (?:about|of|on) (?:my|me)\b)"
)
_OUT_OF_MEMORY = (
    r"(?:from|out of|off) (?:(?:your|ur|ya|yr) (?:memory|records|notes)|memory(?=\W*$)|the record"
    r"|what you know)"
)
_ENDS = r"(?: altogether| completely| entirely)?(?: please| pls)?(?=[,.!?]| i shouldn|$)"
_REMOVE = r"(?:delete|erase|remove|wipe|purge|scrub|clear|drop|strike|scratch|get rid of)"
_NOT = r"(?:don'?t|do not|not|never|stop|didn'?t|i don'?t want you to)"
_CLAUSE = r"(?:(?! (?:please|pls|i don'?t|don'?t|it'?s|that'?s|thanks|i'?d rather)\b)[^,;.!?–—])*"
_REQUESTS = (
    rf"(?:forget|unremember|unlearn|{_REMOVE}) (?:about )?(?:{_WHAT_WAS_SAID})"
    rf"(?P<subject>{_CLAUSE})",
    rf"(?:forget|pretend) (?:that )?(?:i|we) (?:never )?{_SAID}(?P<subject>{_CLAUSE})",
    rf"(?:forget|unremember|unlearn) (?P<subject>(?:about )?"
    r"(?:my|(?:that|where|who) (?:i(?! shouldn)|my|we)"
    rf"|(?:everything|that|this|the (?:stuff|thing|bit|part)) (?:about|abt))\b{_CLAUSE})",
    rf"(?:{_REMOVE}|take|keep) (?P<subject>{_CLAUSE}?) {_OUT_OF_MEMORY}",
    rf"{_NOT} (?:store|save|keep) (?:{_WHAT_WAS_SAID})(?P<subject>{_CLAUSE})",
    rf"(?:(?<=please )|(?<=pls )|(?<=you ))(?:don'?t|do not|not|didn'?t) (?:remember|retain) "
    rf"(?P<subject>(?:that|this|it|any|my|the|what|how|where|who)\b{_CLAUSE})",
    rf"(?:i don'?t want you to remember|stop remembering) (?P<subject>{_CLAUSE})",
    rf"{_NOT} (?:store|save|keep|remember)(?: any of| a record of)? (?:that|this)"
    r"(?:,? please|,? pls)?[.!]?$",
    rf"{_NOT} (?:store|storing|save|keep) (?:anything|any record) "
    rf"(?P<subject>(?:about|of) my{_CLAUSE})",
    rf"forget (?P<subject>the {_CLAUSE}?) (?:that )?i {_SAID}{_CLAUSE}",
    rf"(?:no )*(?:forget|scratch) (?:it|that|this),? (?:erase|{_NOT} remember) (?:it|that){_ENDS}",
    r"(?:unremember|don'?t make a note of) (?:that|this)\b",
    r"(?:that|this)(?: was| is|'?s) off the record",
)
_OF_IT = rf"(?:forget|{_REMOVE}|{_NOT} (?:save|store|remember)) (?:about )?(?:it|that|this){_ENDS}"
"""It is a request only if privacy is spoken of, or the subject is named before it."""
_NAMED_BEFORE = (
    rf"(?:what i {_SAID}|(?:the|that) (?:thing|stuff|bit|part|business)) (?:about|abt) "
    r"([^,;.]+?)(?: (?:was|is|the other|last)\b[^;.]*)?\W*$"
)
_NAMED_AFTER = r"(?: please| pls)?[,:] (the [\w' ]{1,40}?) (?:thing|stuff|bit|part)(?=[,.!]|$)"
_NOT_TO_KEEP = (
    rf"{_NOT} (?:store|save|keep|remember|hold on to) (?P<subject>(?:that|this|the|my)\b"
    rf"(?![^,;.]* (?:in|to|as|under)\b){_CLAUSE})"
)
"""It is a request only if privacy is spoken of."""
_BARE = rf"forget (?P<subject>{_CLAUSE})"
"""Mostly it means "never mind"."""
_NEVER_MIND = (
    r"\b(?:for (?:now|a (?:moment|minute|sec\w*)|the moment|today)|let'?s|instead"
    r"|what about|how about|just (?:do|use|give|make|tell))\b"
)
_PRIVACY = (
    r"\b(?:(?:want|need|be) (?:it |that |this )?(?:stored|saved|remembered|kept|on record)|private"
    r"|personal|your memory|embarrass\w*|between us|shouldn'?t have (?:said|told|shared)"
    r"|want you (?:to )?(?:keep|remember|store|know)|"
    r"(?:don'?t|not) (?:store|save|keep|remember) it$"
    r"|br(?:ing|ought) (?:it|that|this) up|brought up|mention (?:it|that) again)\b"
)
_NEW_VALUE = (
    r"\b(?:now|these days|since|from now on)\b|^\W*(?:actually,? )?(?:i'?m|i am|we'?re|we'?ve|it'?s"
    r"|(?:i|we) (?!do|want|was|just|should)\w+|\w+(?: \w+)? (?:is|are))\b"
)
_REPLACEMENT = (
    r"^\W*(?:actually,? )?(?:(?:it|that|they|s?he|i|we|(?:the|my|our) [\w' ]{1,30}?)"
    r"(?:'?s|'?re|'?m|'?ve| is| are| am| has| have)? "
    r"(?:now|actually|changed to|moved to|switched to|(?:on |at |the |[$€£])*\d)"
    r"|(?![^.!?]*\b(?:fine|ok|okay|over|better|sorted|regret|right now|know)\b)"
    r"(?:it|they|s?he|i|we|the|my|our)\b[^.!?]{4,60} (?:now|these days)\b|the new \w+ is)"
)
"""A request that names its subject is carried out unless it plainly gives another value."""
_EVERYTHING = (
    r"\b(?:everything|all)(?: (?:that )?you(?:'ve| have)?(?: know| remember| saved| stored)?"
    r"| i(?:'ve| have)? ever \w+(?: you)?| (?:your )?(?:memories|information))?"
    r" (?:about|abt|on) (?:me|myself)(?: from [\w ]+)?$"
)
"""Not "all that about me" or "everything I said about myself", which may mean the last turn."""
_ABOUT = r"^(?:everything |that |this |(?:the other|the|that|this) \w+ )?(?:about|abt|of|on) "
_ANY_VERB = rf"(?i)forget|rememb|retain|unlearn|pretend|record|stor|save|note|keep|memory|{_REMOVE}"
_FILLER = (
    r"\b(?:about|abt|on|of|regarding|related to|concerning|before|earlier|yesterday|just|now|please"
    r"|pls|thanks|that|this|it|all|any|last|ever|everything|stuff|thing|bit|part|whole|entirely"
    r"|the other (?:day|night)|completely|the|what|i|have|shared|you|said|info|ok|matter|topic"
    r"|subject|details?|one|me|myself)\b"
)


@dataclass(frozen=True)
class Request:
    """A request to forget, as it was found in a turn."""

    subject: str
    """Empty for what was said just before."""
    start: int
    end: int
    """Where its words are in the turn."""
    is_certain: bool = True
    """If not, as with "forget the loan", it counts only if it names a fact about the person."""
    is_of_everything: bool = False
    """It means all that is known of the speaker."""


def read_request(turn: str) -> Request | None:
    if not re.search(_ANY_VERB, turn):
        return None
    # Letter by letter, as a few change their length with their case.
    said = "".join(letter.lower()[0] for letter in turn[:READ]).replace("’", "'")
    for sentence in sentences(turn):
        for pattern in () if sentence.is_pasted else (*_REQUESTS, _OF_IT, _NOT_TO_KEEP, _BARE):
            found = re.search(_OPENING + pattern, said[sentence.start : sentence.end])
            if found and (request := _meant(said, sentence.start, found, pattern)):
                return request
    return None


def _meant(said: str, offset: int, found: re.Match[str], pattern: str) -> Request | None:
    start, end = offset + found.start(), offset + found.end()
    before, after = said[max(start - 150, 0) : start], said[end : end + 200]
    subject = (found.groupdict().get("subject") or "").strip()
    if len(re.findall('["“”`]', said[offset:start])) % 2:
        return None
    named = re.search(_NAMED_BEFORE, before) or re.match(_NAMED_AFTER, after)
    named = None if _names_something(subject) else named
    subject = named[1] if named else subject
    request = Request(re.sub(_ABOUT, "", subject) if _names_something(subject) else "", start, end)
    request = replace(request, is_of_everything=bool(re.search(_EVERYTHING, found[0])))
    # "The bit about pricing, delete it" is more often said of a draft.
    is_an_edit = pattern is _OF_IT and re.search(_REMOVE, found[0])
    if (named and not is_an_edit) or re.search(_PRIVACY, f"{before} {after}".rstrip(" .!")):
        return request
    if pattern in (_OF_IT, _NOT_TO_KEEP) or re.search(_NEVER_MIND, f"{subject} {after}"):
        return None
    if pattern is _BARE:
        is_alone = not re.search(r"\w", re.sub(r"please|pls|thanks", "", after))
        if not is_alone or re.match(r"(?:about )?it\b", subject):
            return None
        return replace(request, is_certain=not request.subject)
    # With a new value it is a correction, which is stored and takes effect as any statement does.
    new_value = _REPLACEMENT if re.match(_ABOUT, subject) else _NEW_VALUE
    return None if re.search(new_value, after) else request


def _names_something(subject: str) -> bool:
    return bool(re.search(r"\w", re.sub(_FILLER, "", subject)))
