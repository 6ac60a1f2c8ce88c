"""AAAK: a lossy one-line shorthand for a memory, with which an agent can scan a whole store."""

import re
from collections import Counter, defaultdict

from palace_core import Context, Memory, Palace
from palace_core.plugin import Priority, Section, query_terms, quote, quote_name
from palace_providers.features import lookups, wings

LEGEND = (
    'id:NAMES|topics|"key sentence"|emotions|FLAGS. Names are cut to three letters, ??? is none, '
    "+ joins a list, and a ? before the id marks what is not authoritative. Get an id to read it."
)

_EMOTIONS = {
    "joy": "happy|glad|delighted|excited|thrilled|love",
    "fear": "afraid|scared|terrified|fear",
    "anx": "worried|anxious|nervous|stressed",
    "doubt": "unsure|doubt|uncertain|confused",
    "relief": "relieved|relief|phew",
    "trust": "trust|rely|confident",
    "anger": "angry|furious|annoyed|frustrated",
    "grief": "sad|grief|heartbroken",
}
_FLAGS = {
    "DECISION": "decided|decision|chose|chosen|instead of|switched|agreed",
    "ORIGIN": "founded|created|started|launched|born",
    "GENESIS": "first time|first ever|led to",
    "PIVOT": "turning point|realised|realized|pivot|breakthrough",
    "CORE": "essential|fundamental|principle|always|never",
    "TECHNICAL": "api|database|server|deploy|config|bug|algorithm|architecture",
    "SENSITIVE": "redacted|confidential|private|salary|diagnosis",
}
_NAME = re.compile(r"(?<![.!?:\n] )(?<!^)(?<!\n)\b[A-Z][A-Za-z]{2,}")
_WORD = re.compile(r"[^\W\d_][\w-]{2,23}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_READ = 2000
_SENTENCE_LENGTH = 55
_LEAST_LINE_TOKENS = 15


def shorthand(memory: Memory) -> str:
    text = memory.text[:_READ]
    names = list(dict.fromkeys(name[:3].upper() for name in _NAME.findall(text)))[:3]
    words = Counter(
        word.lower() for word in _WORD.findall(text) if query_terms(f"{word} 0") != ["0"]
    )
    topics = [word for word, _ in words.most_common(3)]
    flags = _matching(_FLAGS, f"{memory.kind} {text}")
    fields = ["+".join(names) or "???", "_".join(topics) or "misc", quote(_key_sentence(text))]
    extras = ["+".join(found) for found in (_matching(_EMOTIONS, text), flags) if found]
    doubt = "" if memory.standing == "authoritative" else "?"
    return f"{doubt}{memory.id[:8]}:{'|'.join(fields + extras)}"


def _matching(patterns: dict[str, str], text: str) -> list[str]:
    found = (code for code, words in patterns.items() if re.search(rf"\b(?:{words})\b", text, re.I))
    return list(found)[:3]


def _key_sentence(text: str) -> str:
    sentences = [each.strip() for each in _SENTENCE_END.split(text) if each.strip()] or [""]
    best = max(sentences, key=lambda s: ("DECISION" in _matching(_FLAGS, s), len(s) >= 15))
    return best if len(best) <= _SENTENCE_LENGTH else best[: _SENTENCE_LENGTH - 1] + "…"


def scan(personal: Palace, budget: int = 2000) -> Context:
    """Skim the whole store, a line for each memory, by wing and room, with the legend."""
    limit = max(budget, 0) // _LEAST_LINE_TOKENS + 1
    important, _ = lookups.newest(
        personal, limit, order="important", important=True, **wings.DRAWERS
    )
    latest, _ = lookups.newest(personal, limit, **wings.DRAWERS)
    rooms = defaultdict(list)
    for memory in dict.fromkeys(important + latest):
        rooms[wings.place_of(personal, memory.scope)].append(memory)
    sections = [Section("Legend", [LEGEND], Priority.ESSENTIAL)]
    layout = wings.taxonomy(personal)
    for wing, room in [*rooms, *((w, r) for w in layout for r in layout[w] if (w, r) not in rooms)]:
        lines = list(map(shorthand, rooms[wing, room]))
        more = layout.get(wing, {}).get(room, len(lines)) - len(lines)
        sections.append(Section(f"{quote_name(wing)}|{quote_name(room)}", lines, more=more))
    return personal.assemble(sections if layout else [], budget)
