from datetime import UTC, date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_providers.sources.splitting import Chunk, split_document

SENTENCE = "The quick brown fox jumps over the lazy dog. "
FENCE = "```sh\n" + "# a comment\n\nrun --it. Again\n" * 100 + "```"
KEY_LABEL = "RSA PRIVATE KEY-----"
KEY = f"-----BEGIN {KEY_LABEL}\n" + ("A" * 64 + "\n") * 80 + f"==\n\n-----END {KEY_LABEL}"


def texts(text: str, name: str = "note.md") -> list[str]:
    return [piece.text for piece in split_document(name, text).chunks]


def assert_faithful(name: str, text: str) -> None:
    """Every piece is where it says it is, and together they hold all the text."""
    pieces = split_document(name, text).chunks
    lines = text.split("\n")
    for piece in pieces:
        first, last = piece.lines
        assert piece.text in "\n".join(lines[first - 1 : last])
        assert piece.text.count("\n") == last - first
        assert piece.text.split("\n")[0].strip() and piece.text.split("\n")[-1].strip()
    assert "".join("".join(piece.text for piece in pieces).split()) == "".join(text.split())


def test_markdown_splits_at_headings() -> None:
    text = "Intro\n\n# Plan\n\n## Why\nBecause.\n\nHow\n---\n\nSo.\n\n> # Quoted\n\n# End\n"
    assert split_document("note.md", text).chunks == [
        Chunk("Intro", (1, 1), ()),
        Chunk("# Plan\n\n## Why\nBecause.", (3, 6), ("Plan", "Why")),
        Chunk("How\n---\n\nSo.\n\n> # Quoted", (8, 13), ("Plan", "How")),
        Chunk("# End", (15, 15), ("End",)),
    ]


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("a.md", SENTENCE * 10 + "End.\n\n"),
        ("a.md", "- One. Two\n  three\n"),
        ("a.md", "| One. Two | three |\n"),
        ("a.md", "Dr. Fox jumps over\nthe dog. "),
        ("a.md", "我们下周开会，请准备材料。"),
        ("a.txt", SENTENCE * 10 + "End.\n\n"),
        ("a.txt", "token-" + "x" * 2_000 + " "),
        ("a.py", "@cached\ndef f():\n    a = 1\n\n    return a\n\n\n"),
    ],
    ids=["paragraph", "item", "row", "sentence", "cjk", "text", "token", "definition"],
)
def test_cuts_fall_between_units(name: str, unit: str) -> None:
    pieces = texts(unit * 200, name)
    assert len(pieces) > 1
    assert all(len(piece) <= max(1_200, len(unit)) for piece in pieces)
    assert not any(piece.replace(unit.strip(), "").strip() for piece in pieces)


def test_a_heading_stays_with_a_long_body() -> None:
    assert texts("# Title\n\n" + SENTENCE * 100)[0].startswith("# Title\n\nThe quick")
    assert texts(f"# Title\n\n{FENCE}\n") == [f"# Title\n\n{FENCE}"]


@pytest.mark.parametrize(("opener", "prefix"), [("", ""), ("- item\n", "  "), ("> quote\n", "> ")])
def test_a_fence_stays_whole(opener: str, prefix: str) -> None:
    fence = "\n".join(prefix + line for line in FENCE.split("\n"))
    pieces = texts(f"{SENTENCE * 20}\n\n{opener}{fence}\n\n{SENTENCE * 20}")
    assert any(fence in piece for piece in pieces)


def test_a_huge_fence_splits_at_lines() -> None:
    pieces = texts("```\n" + "one. two three\n" * 1_000 + "```")
    assert len(pieces) > 10
    assert {line for piece in pieces for line in piece.split("\n")} == {"```", "one. two three"}


def test_an_edit_leaves_other_sections_alone() -> None:
    def others(count: int) -> list[str]:
        text = f"# A\n{SENTENCE * 60}\n# B\n{SENTENCE * count}\n# C\n{SENTENCE * 60}"
        pieces = split_document("a.md", text).chunks
        return [piece.text for piece in pieces if piece.headings != ("B",)]

    assert others(1) == others(70)


def test_structure_holds_throughout_a_long_document() -> None:
    section = "Title\n=====\n\n```\n\n# no heading\n```\n"
    assert texts(section * 1_500) == [section.strip()] * 1_500
    long_fence = "```\n" + "# no heading\n" * 6_000 + "```\n# Heading\n"
    paths = {piece.headings for piece in split_document("a.md", long_fence).chunks}
    assert paths == {(), ("Heading",)}


def test_front_matter_gives_fields_and_keeps_the_rest() -> None:
    text = "---\ntitle: Plan\nowner: Ana\ntags:\n  - a\n  - b\ndate: 2024-03-05 # why\n---\nBody\n"
    document = split_document("2020-01-01.md", text)
    assert (document.title, document.tags) == ("Plan", ("a", "b"))
    assert (document.date, document.warnings) == (date(2024, 3, 5), ())
    assert [(piece.text.strip(), piece.lines) for piece in document.chunks] == [
        ("owner: Ana", (3, 3)),
        ("date: 2024-03-05 # why", (7, 7)),
        ("Body", (9, 9)),
    ]


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ("created: 2024-03-05 9:30", datetime.fromisoformat("2024-03-05 09:30")),
        ("date: 2024-03-05 10:30:00 +0100", datetime(2024, 3, 5, 9, 30, tzinfo=UTC)),
        ("date: '2024-03-05T09:30:00Z'", datetime(2024, 3, 5, 9, 30, tzinfo=UTC)),
        ("Date: March 5th, 2024", date(2024, 3, 5)),
        ("created: [[2024-03-05]]", date(2024, 3, 5)),
        ("date:", None),
    ],
)
def test_front_matter_dates(field: str, expected: date | None) -> None:
    document = split_document("a.md", f"---\n{field}\n---\n".replace("\n", "\r\n"))
    assert (document.date, document.warnings) == (expected, ())


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "fields",
    ["a: [open\n", "a: " + "[" * 5_000 + "\n", ALIAS_BOMB, 'a: "\\UFFFFFFFF"\n', "a: \x07\n"],
    ids=["syntax", "nesting", "aliases", "escape", "control"],
)
def test_a_broken_field_is_kept_as_text_and_costs_no_other(fields: str) -> None:
    document = split_document("a.md", f"---\n{fields}date: 2024-03-05\n---\nBody")
    assert (document.date, document.warnings) == (date(2024, 3, 5), ())
    kept = "".join(piece.text for piece in document.chunks)
    assert "".join(kept.split()) == "".join(f"{fields}Body".split())


@pytest.mark.parametrize(
    ("fields", "title", "tags"),
    [
        ("title: Plan: the move\ntags: #house #to-do", "Plan: the move", ("house", "to-do")),
        ("title: Bug #5\ntags:\n\t- #a\n\t- b/c", "Bug #5", ("a", "b/c")),
        ("title: 'It''s on'\ntags: [#a, b]", "It's on", ("a", "b")),
        ("title: >-\n  Two\n  lines\ntags:\n- a\n\n- b", "Two lines", ("a", "b")),
        ("title: [WIP] {{name}}\ntags: [a, b", "[WIP] {{name}}", ("a", "b")),
    ],
)
def test_front_matter_as_people_type_it(fields: str, title: str, tags: tuple[str, ...]) -> None:
    document = split_document("a.md", f"---\n{fields}\n---\nBody")
    assert (document.title, document.tags, document.warnings) == (title, tags, ())
    assert [piece.text for piece in document.chunks] == ["Body"]


def test_an_invalid_date_falls_back_to_the_file_name() -> None:
    document = split_document("20240305.md", "---\ndate: 2024-02-31\ntags: a, b\n---\n")
    assert (document.date, document.tags) == (date(2024, 3, 5), ("a", "b"))
    assert len(document.warnings) == 1
    assert [piece.text for piece in document.chunks] == ["date: 2024-02-31"]


@pytest.mark.parametrize(
    ("name", "expected_format", "expected_date"),
    [
        ("notes/2024-03-05-standup.MD", "markdown", date(2024, 3, 5)),
        ("log_20240305.txt", "text", date(2024, 3, 5)),
        ("2024-03-05\\Makefile", "code", None),
        ("2024-13-45.py", "code", None),
        ("order-120240305", "text", None),
    ],
)
def test_file_names(name: str, expected_format: str, expected_date: date | None) -> None:
    document = split_document(name, "")
    assert (document.format, document.date, document.chunks) == (expected_format, expected_date, [])


@pytest.mark.parametrize("unit", ["x", ">", "> ", "- ", "[", "# h\n", "> # h\nlazy\n", " ", "字"])
def test_hostile_text_gives_bounded_pieces(unit: str) -> None:
    text = unit * 10_000 + "end"
    assert max(map(len, texts(text))) <= 4_000
    assert_faithful("a.md", text)


FRAGMENTS = ["\n", "\n\n", "\r\n", "\r", "\x0c", "\u2028", "# ", "> ", "- ", "    ", "```", "==="]
FRAGMENTS += ["word", "<div>", "字。", SENTENCE * 15, "x" * 1_300, FENCE, KEY]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["a.md", "a.txt", "a.py"]),
    st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join),
)
def test_no_text_is_lost(name: str, text: str) -> None:
    assert_faithful(name, text)
