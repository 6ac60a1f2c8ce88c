"""Whatever cuts a text redacts it first. Keys are made up at test time."""

import base64
import json
import random
import textwrap
from types import SimpleNamespace

import pytest

from palace_core import Action, Caller, Message, hookimpl, limits
from palace_core.plugin import Reading, Source, read_text

BODY = base64.b64encode(random.Random(1).randbytes(4700)).decode()
LINES = textwrap.wrap(BODY, 64)
PEM = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *LINES, "-----END RSA PRIVATE KEY-----"])
ROWS = [(f"site{n}", f"plum{'abcdefghij'[n % 10]}x{n}y") for n in range(300)]


def stored(palace):
    memories = palace.list(limit=10_000)
    return json.dumps([[each.text, each.headings, each.data] for each in memories])


def leaks(palace):
    held = stored(palace)
    return [run for run in textwrap.wrap(BODY, 16) if run in held]


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.yaml"])
@pytest.mark.parametrize(
    "secret",
    [PEM, f"client-key-data: {BODY}", "api_key: |\n" + textwrap.indent("\n".join(LINES), "  ")],
    ids=["pem", "one line", "wrapped"],
)
def test_a_long_key_in_a_file_is_redacted_whole_and_lines_stay_right(
    palace, tmp_path, name, secret
):
    notes = [f"Note {n} is about the boiler and its many leaks." for n in range(80)]
    text = "\n".join([*notes[:40], "", secret, "", *notes[40:]])
    (tmp_path / name).write_text(text, encoding="utf-8")
    report = palace.ingest(tmp_path / name)

    assert leaks(palace) == []
    pieces, lines = palace.list(), text.split("\n")
    for note in notes:
        [piece] = [each for each in pieces if note in each.text]
        assert lines.index(note) + 1 == piece.lines[0] + piece.text.split("\n").index(note)
    [marked] = [each for each in pieces if "[REDACTED:" in each.text]
    assert [each for each in pieces if each.flags] == [marked]
    assert ["redacted" in notice.reason for notice in report.notices] == [True]
    assert palace.ingest(tmp_path / name).added == 0


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "site,password", "{},{}"),
        ("a.tsv", "site\tpassword", "{}\t{}"),
        ("a.md", "| Site | Password |\n|---|---|", "| {} | {} |"),
    ],
)
def test_every_row_of_a_password_column_is_redacted(palace, tmp_path, name, header, row):
    text = "\n".join([header, *(row.format(*each) for each in ROWS)])
    (tmp_path / name).write_text(text, encoding="utf-8")
    palace.ingest(tmp_path / name)
    held = stored(palace)
    assert palace.count() > 3
    assert "plum" not in held
    assert all(site in held for site, _ in ROWS)


def test_a_plugins_pieces_are_redacted_together(open_palace, tmp_path):
    class ByLine(Source):
        name = "by-line"

        def recognises(self, path, head):
            return True

        def read(self, path):
            return Reading({"text": line} for line in read_text(path).split("\n"))

    hook = hookimpl(lambda register: register(ByLine()))
    palace = open_palace(plugins=[SimpleNamespace(name="mine", register_sources=hook)])
    (tmp_path / "a.txt").write_text(f"Before\n{PEM}\nAfter", encoding="utf-8")
    palace.ingest(tmp_path / "a.txt")
    assert {each.text for each in palace.list(limit=1000)} == {
        "Before",
        "[REDACTED:private_key]",
        "After",
    }


def test_a_turn_too_long_for_one_memory_is_redacted_whole(palace, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 2000)
    palace.conversation(Caller(host="mine", session="a")).capture([Message("user", f"See {PEM}")])
    assert [each.text.strip() for each in palace.list(kind="turn")] == [
        "See [REDACTED:private_key]"
    ]


def test_long_output_is_redacted_before_its_middle_is_dropped(palace, tmp_path):
    rows = [f"error: host{n} refused,plum{n}x" for n in range(3000)]
    output = "\n".join(["ok"] * 7000 + ["", "result,password", *rows])
    action = Action(command="make deploy", output=output, failed=True, exit_code=1)
    talk = palace.conversation(Caller(host="mine", session="a", folder=tmp_path, project="shop"))
    talk.capture([Message("user", "Deploy it"), Message("tool", "", action=action)])
    assert "refused,[REDACTED:password]" in stored(palace)
    assert "plum" not in stored(palace)


def test_chunks_that_another_program_cut_are_redacted_together(palace, tmp_path):
    lines = PEM.split("\n")
    sections = [
        f"### abc-{n}  (tier=semantic, importance=0.5)\n_source: keys.md_\n\n"
        + textwrap.indent("\n".join(lines[start : start + 20]), "  ")
        for n, start in enumerate(range(0, len(lines), 20))
    ]
    export = tmp_path / "brain_export.md"
    export.write_text("\n\n".join(["# Brain Export", *sections]), encoding="utf-8")
    palace.import_from(export)
    assert palace.count() == len(sections)
    assert leaks(palace) == []


def test_redact_reads_its_parts_as_one_text(palace):
    assert palace.redact("user,password", "ada,sunflower\nbob,plum") == [
        "user,password",
        "ada,[REDACTED:password]\nbob,[REDACTED:password]",
    ]


def test_a_number_in_a_name_or_under_an_id_is_no_card(palace):
    number = "4539148803436467"
    data = {"message_id": number, "thread": number, "card": number}
    memory = palace.remember("Paid", session=number, external_id=number, data=data).memory
    assert memory.session == number
    assert memory.data == data | {"card": "[REDACTED:credential]"}
