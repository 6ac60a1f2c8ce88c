"""Tells a scratch store a short, invented story, asks about it, and marks each first hit.

There is one question of each kind, the hard kinds too. A miss is shown as a miss.
"""

import tempfile
import textwrap
from pathlib import Path

from palace_core import Hit, Palace

NOTES = Path(__file__).with_name("notes")
CHATS = {
    "2025-03-03": [
        ("user", "I deliver the bread in a blue Transit."),
        ("assistant", "Does anyone help you on the round?"),
        ("user", "My nephew Tomas, on Saturdays."),
    ],
    "2025-04-14": [
        ("user", "The big oven broke down, so we baked nothing until noon."),
        ("assistant", "Is it still under warranty?"),
        ("user", "No, and the repair cost 900 euros."),
    ],
    "2025-06-09": [
        ("user", "I sold the Transit, and deliver the bread on a cargo bike."),
        ("user", "Tomas has gone to university in Ghent."),
    ],
}
# Its kind, the question, and words of the right passage. With none, nothing should be found.
QUESTIONS = [
    ("An identifier", "What does E417 mean?", "clock has drifted"),
    ("Other words", "How do I undo a bad deploy?", "make rollback"),
    ("A typo", "When is the sourdugh starter fed?", "six in the evening"),
    ("A fact that changed", "How do I deliver the bread?", "cargo bike"),
    ("A date", "What went wrong in April 2025?", "oven broke down"),
    ("Two conversations", "Where does my nephew study?", "Ghent"),
    ("Never told, but close", "Who supplies our coffee?", None),
    ("Never told", "Who won the 1998 football world cup?", None),
]


def tell(palace: Palace) -> None:
    palace.ingest(NOTES)
    for day, turns in CHATS.items():
        for speaker, text in turns:
            palace.remember(text, kind="turn", speaker=speaker, session=day, at=day)
    palace.catch_up()


def cited(hit: Hit) -> str:
    memory = hit.memory
    text = " ".join(line for line in hit.excerpt.splitlines() if line and not line.startswith("#"))
    if memory.source:
        return f"{text} ({Path(memory.source).name}: {memory.headings[-1]})"
    return f"{text} ({memory.speaker}, {memory.session})"


def ask(palace: Palace, kind: str, question: str, answer: str | None) -> bool:
    hits = palace.recall(question)
    places = [place for place, hit in enumerate(hits, 1) if answer and answer in hit.excerpt]
    is_right = places[:1] == [1] if answer else not hits
    print(f"\n{kind}: {question}")
    found = cited(hits[0]) if hits else "Nothing found."
    mark = "  right  " if is_right else "  MISS   "
    print(textwrap.fill(found, 88, initial_indent=mark, subsequent_indent=" " * len(mark)))
    if places and not is_right:
        print(f"{'':{len(mark)}}The answer is hit {places[0]}.")
    return is_right


def main() -> None:
    print("Reading a bakery's notes and chats. The first run downloads a 23 MB model.", flush=True)
    with tempfile.TemporaryDirectory() as scratch, Palace.open(scratch, background=False) as palace:
        tell(palace)
        status = palace.status()
        model = status.model if status.model_installed else None
        print(f"{palace.count()} memories, recalled with {model or 'keywords alone'}.")
        right = sum(ask(palace, *row) for row in QUESTIONS)
    print(f"\n{right} of {len(QUESTIONS)} are right. docs/recall.md measures it on public sets.")


if __name__ == "__main__":
    main()
