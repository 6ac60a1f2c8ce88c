"""Documents, tables and notes, as their programs save them."""

import base64
import io
import json
import random
import textwrap
import zipfile
import zlib
from datetime import date
from pathlib import Path

import docx
import pptx
import pytest
import xlsxwriter

from palace_core import Caller, Message
from palace_providers.sources import parts
from palace_providers.sources.splitting import split_document

PICTURE = base64.b64encode(random.Random(1).randbytes(3000)).decode()
MILLS = [[f"Mill{n}", f"Town{n}", f"{n},5"] for n in range(150)]
NAMES = ["supplier", "town", "minimum order"]
HEADER = "| supplier | town | minimum order |\n|---|---|---|\n"
ID = "0123456789abcdef" * 2


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages, trailer=b""):
    """A page is its text, its texts by where they stand, or None for a drawing."""
    font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = b" ".join(b"%d 0 R" % (3 + 2 * n) for n in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Kids[%s]/Count %d>>" % (kids, len(pages))]
    for text in pages:
        placed = text if isinstance(text, dict) else {(9, 9): text}
        shown = " ".join(f"BT /F 9 Tf {x} {y} Td ({each}) Tj ET" for (x, y), each in placed.items())
        drawn = shown if text else "0 0 9 9 re f"
        stream = zlib.compress(drawn.encode())
        objects += [
            b"<</Type/Page/MediaBox[0 0 600 99]%s/Contents %d 0 R>>" % (font, len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%%PDF-1.4\n%strailer<</Root 1 0 R%s>>\n%%%%EOF" % (body, trailer)


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet, days = book.add_worksheet(name), book.add_format({"num_format": "d/m/yy"})
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                for column, cell in row.items() if isinstance(row, dict) else enumerate(row):
                    sheet.write(number, column, cell, days if isinstance(cell, date) else None)
    return file.getvalue()


def epub(**more):
    items = "".join(f'<item id="{n}" href="text/{n}%20a.xhtml"/>' for n in "ab")
    spine = '<spine><itemref idref="b"/><itemref idref="a"/></spine>'
    page = "<html><head><title/></head><body><h1>{}</h1><p>{}</p></body></html>"
    return zipped(
        {
            "META-INF/container.xml": '<c><rootfile full-path="book/a.opf"/></c>',
            "book/a.opf": f"<package>{items}{spine}</package>",
            "book/text/a a.xhtml": page.format("End", "They sailed home."),
            "book/text/b a.xhtml": page.format("Start", "A whale rose."),
            **{f"META-INF/{name}.xml": text for name, text in more.items()},
        }
    )


def held(palace):
    return {(each.headings, each.text) for each in palace.list(limit=1000)}


def reasons(remarks):
    return {Path(each.path).name: each.reason for each in remarks}


def test_a_pdf_names_its_page_to_a_program_and_to_a_model(palace, write):
    report = palace.ingest(write("a.pdf", pdf("Tides", None, "The ferry leaves at nine.")))
    assert held(palace) == {(("Page 1",), "Tides"), (("Page 3",), "The ferry leaves at nine.")}
    assert report.notices[0].reason.endswith("were not read: 2.")
    assert 'from a.pdf at "Page 3"' in palace.call("palace_recall", query="ferry").text


def test_a_pdfs_table_keeps_its_columns_and_loses_its_passwords(palace, write):
    first = {(9, 88): "Site", (150, 88): "User", (300, 88): "Password", (450, 88): "Note"}
    first |= {(9, 76): "Tenant", (9, 65): "portal", (150, 76): "ada", (300, 76): "sunflower"}
    first |= {(450, 76): "ask", (450, 65): "first", (9, 53): "Alarm", (300, 53): "Gx7-lead"}
    first |= {(9, 3): "Home", (220, 3): "Draft", (560, 3): "1"}
    second = {(9, 88): "Bank", (150, 88): "ada", (300, 88): "copper77", (9, 70): "Pets are fine."}
    palace.ingest(write("a.pdf", pdf(first, second)))
    header = "| Site | User | Password | Note |\n|---|---|---|---|\n"
    assert dict(held(palace)) == {
        ("Page 1",): f"{header}| Tenant portal | ada | [REDACTED:password] | ask first |\n"
        "| Alarm |  | [REDACTED:password] |  |\nHome Draft 1",
        ("Page 2",): f"{header}| Bank | ada | [REDACTED:password] |  |\nPets are fine.",
    }


def test_a_pdfs_justified_lines_are_no_table(palace, write):
    wide = ") Tj 12 Tw ("
    palace.ingest(
        write("a.pdf", pdf({(9, 88): f"{wide}Your password ends", (9, 77): "next spring"}))
    )
    assert held(palace) == {(("Page 1",), "Your password ends\nnext spring")}


@pytest.mark.parametrize(
    "picture", [PICTURE, PICTURE * 300, "\n".join(textwrap.wrap(PICTURE, 76))], ids=len
)
def test_a_picture_in_a_turn_is_not_stored(palace, picture):
    said = [Message("user", f'Why is <img src="data:image/png;base64,{picture}"> blank?')]
    chat = palace.conversation(Caller(session="s"))
    assert [chat.capture(said, just_said=False) for _ in range(2)] == [1, 0]
    [turn] = palace.list(kind="turn")
    assert turn.text.replace("\n", "", 1) == 'Why is <img src="[encoded data]"> blank?'


def test_a_key_in_a_turn_is_a_secret_and_no_blob(palace):
    body = "\n".join(textwrap.wrap(PICTURE[:1000], 64))
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{body}\n-----END RSA PRIVATE KEY-----"
    palace.conversation(Caller(session="s")).capture([Message("user", f"Use {key}")])
    [turn] = palace.list(kind="turn")
    assert (turn.text, turn.flags) == ("Use [REDACTED:private_key]", ("secret:private_key",))


def test_word_keeps_headings_and_tables_and_loses_passwords(palace, write):
    document = docx.Document()
    document.add_heading("Logins")
    rows = [("site", "password"), *((f"site{n}", f"plum_{n}x*y") for n in range(60))]
    for row, texts in zip(document.add_table(len(rows), 2).rows, rows, strict=True):
        row.cells[0].text, row.cells[1].text = texts
    palace.ingest(write("a.docx", saved(document)))
    pieces = palace.list()
    assert len(pieces) > 1 and {each.headings for each in pieces} == {("Logins",)}
    assert all("| site | password |" in each.text and "plum" not in each.text for each in pieces)


def test_slides_give_their_number_groups_and_notes(palace, write):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Plan"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Hire\vtwo"
    slide.notes_slide.notes_text_frame.text = "Pause here"
    palace.ingest(write("a.pptx", saved(deck)))
    assert held(palace) == {(("Slide 2", "Plan"), "# Plan\n\nHire\ntwo\n\nPause here")}


def test_each_sheet_has_its_name_rows_and_values(palace, write):
    logins = [["site", "password"], ["bank", "sunflower"]]
    stock = {
        1: {1: "Spring"},
        3: [None, "item", "due", "kg"],
        4: [None, "rye", date(2024, 3, 5), 7],
    }
    palace.ingest(write("a.xlsx", workbook(Logins=logins, Stock=stock)))
    assert held(palace) == {
        (
            ("Sheet Logins", "Rows 2-2"),
            "| site | password |\n|---|---|\n| bank | [REDACTED:password] |",
        ),
        (
            ("Sheet Stock", "Rows 2-5", "Spring"),
            "Spring\n\n| item | due | kg |\n|---|---|---|\n| rye | 2024-03-05 | 7 |",
        ),
    }


def test_a_page_and_a_book_give_their_words_without_markup(palace, write):
    page = (
        "<meta charset=windows-1252><title>Caf&eacute;</title><script>let x</script><nav>Home</nav>"
        f'<form><p>Crème at nine <img src="data:image/png;base64,{PICTURE}" alt="cup">'
    )
    palace.ingest(write("a.html", page.encode("cp1252")), write("a.epub", epub()))
    assert held(palace) == {
        (("Café",), "# Café\n\nCrème at nine cup"),
        (("Start",), "# Start\n\nA whale rose."),
        (("End",), "# End\n\nThey sailed home."),
    }


def test_a_notebook_gives_cells_and_what_they_printed(palace, write):
    plot = {"data": {"image/png": PICTURE, "text/plain": ["<Figure size 6x4>"]}}
    outputs = [{"text": ["10%\r100%\n"]}, plot, {"ename": "KeyError", "evalue": "\x1b[31myield"}]
    cells = [
        {"cell_type": "markdown", "source": ["Plot ", "flooded"]},
        {"cell_type": "code", "source": "# fit\nplot()", "outputs": outputs},
    ]
    palace.ingest(write("a.ipynb", json.dumps({"cells": cells})))
    assert held(palace) == {
        (("Cell 1",), "Plot flooded"),
        (("Cell 2",), "# fit\nplot()"),
        (("Cell 2", "Output"), "100%\nKeyError: yield"),
    }


def test_a_key_that_runs_over_pages_is_redacted(palace, write):
    lines = textwrap.wrap(PICTURE[:192], 64)
    key = ["-----BEGIN RSA PRIVATE KEY-----", *lines, "-----END RSA PRIVATE KEY-----"]
    palace.ingest(write("a.pdf", pdf(*key)))
    assert {text for _, text in held(palace)} == {"[REDACTED:private_key]"}


def test_each_bad_file_is_named_with_its_cause_and_the_rest_goes_in(palace, write):
    lock = b"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>" % ((b"x" * 32,) * 2)
    drm = '<e><CipherReference URI="book/text/a%20a.xhtml"/></e>'
    office = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    bad = {
        "scan.pdf": (pdf(None), "scanned"),
        "locked.pdf": (pdf("Hi", trailer=lock), "encrypted"),
        "locked.docx": (office, "encrypted"),
        "locked.epub": (epub(encryption=drm), "encrypted"),
        "cut.docx": (saved(docx.Document())[:900], "damaged or cut short"),
        "cut.ipynb": ('{"cells": [', "damaged or cut short"),
        "bomb.pptx": (zipped({"a.xml": bytes(40 * 2**20)}), "expands from"),
        "bomb.zip": (zipped({f"a {ID}.md": b" " * 40 * 2**20}), "expands from"),
        "old.doc": (office[:4], "Save it as a Word file"),
    }
    for name, (content, _) in bad.items():
        write(name, content)
    found = reasons(palace.ingest(write("z.md", "Roses").parent).skipped)
    assert {name: cause in found[name] for name, (_, cause) in bad.items()} == dict.fromkeys(
        bad, True
    )
    assert held(palace) == {((), "Roses")}


def test_a_sheet_of_billions_of_empty_cells_is_refused(palace, write):
    corners = workbook(Far={0: ["a"], 1_048_575: {16_383: "z"}})
    assert "2,048 MiB of memory" in palace.ingest(write("a.xlsx", corners)).skipped[0].reason


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("MOST_BYTES", "the limit is"), ("MOST_CHARACTERS", "past the limit"), ("SECONDS", "took")],
)
def test_limits(palace, write, monkeypatch, limit, cause):
    monkeypatch.setattr(parts, limit, 0)
    assert cause in palace.ingest(write("a.pdf", pdf("Hi"))).skipped[0].reason


def test_a_missing_library_says_how_to_install_it(palace, write, monkeypatch):
    stand_in = write("site/pypdfium2.py", "raise ModuleNotFoundError")
    monkeypatch.setenv("PYTHONPATH", str(stand_in.parent))
    [skipped] = palace.ingest(write("a.pdf", pdf("Hi"))).skipped
    assert skipped.reason.endswith('pip install ".[documents]"')


@pytest.mark.parametrize("above", ["", "\n\n", "Mills, by town\n\n", "Mills{0}{0}\n{0}{0}\n"])
@pytest.mark.parametrize(("name", "separator"), [*(("a.csv", s) for s in ",;\t|"), ("a.txt", "\t")])
def test_every_piece_of_a_csv_has_its_header(name, separator, above):
    quote = '"' * (separator == ",")
    rows = [separator.join(quote + cell + quote for cell in row) for row in [NAMES, *MILLS]]
    text = above.format(separator) + "\n".join(rows)
    pieces = split_document(name, text).chunks
    assert len(pieces) > 2
    below = [row for piece in pieces for row in piece.text.split(HEADER)[1].split("\n")]
    assert below == [f"| {' | '.join(row)} |" for row in MILLS]
    assert pieces[-1].lines[1] == text.count("\n") + 1


def test_odd_rows_keep_their_meaning():
    text = f'a,b\n"open,1\nx,2\n"two\nlines",3\nlong,{"word " * 300}\nz,4\n\nc,d\n5,6\n'
    first, second, third, fourth = (each.text for each in split_document("a.csv", text).chunks)
    assert first == "| a | b |\n|---|---|\n| open,1 |  |\n| x | 2 |\n| two lines | 3 |"
    assert second.startswith("a: long\nb: word") and third.startswith("a: long\nb: word")
    assert third.endswith("word\n\n| a | b |\n|---|---|\n| z | 4 |")
    assert fourth == "| c | d |\n|---|---|\n| 5 | 6 |"


@pytest.mark.parametrize("name", ["a.md", "a.csv"])
def test_an_excerpt_of_a_table_has_the_header_and_then_the_row(palace, write, name):
    markdown = "# Mills\n\n" + HEADER + "".join(f"| {' | '.join(row)} |\n" for row in MILLS)
    text = markdown if name == "a.md" else "\n".join(map(";".join, [NAMES, *MILLS]))
    palace.ingest(write(name, text))
    for number in (9, 30, 120):
        excerpt = palace.recall(f"minimum order of Mill{number}")[0].excerpt
        assert excerpt.startswith(f"| supplier | town | minimum order |\n…\n| Mill{number} |")


@pytest.mark.parametrize("verdict", ["forget", "erase"])
def test_taking_one_piece_of_a_table_away_leaves_the_others_their_header(palace, write, verdict):
    text = "\n".join(map(";".join, [NAMES, *MILLS]))
    palace.ingest(write("a.csv", text))
    getattr(palace, verdict)(palace.list(contains="Mill3 ")[0].id)
    palace.ingest(write("a.csv", f"{text}\nNew;Row;1"))
    assert palace.list(contains="Mill3 ") == []
    assert palace.list(contains="New")[0].text.startswith(HEADER)


@pytest.mark.parametrize(
    "blob",
    [
        f"data:image/png;base64,{PICTURE}",
        "data:image/png;base64," + "\n".join(textwrap.wrap(PICTURE, 76)),
        "\n\n".join(textwrap.wrap(PICTURE, 250)),
        PICTURE.encode().hex(),
        f"data:image/png;base64,{PICTURE}[REDACTED:password]{PICTURE}",
    ],
    ids=["inline", "wrapped", "drawing", "hex", "redacted"],
)
def test_blobs_are_left_out_and_lines_stay_right(blob):
    text = f"Before ![cat]({blob})\n\n# After"
    before, after = split_document("a.md", text).chunks
    assert "".join(before.text.split()) == "Before![cat]([encodeddata])"
    assert after.lines[0] == text.count("\n") + 1


def test_a_list_of_hashes_is_no_blob():
    text = "\n".join(random.Random(n).randbytes(32).hex() for n in range(10))
    assert [each.text for each in split_document("a.md", text).chunks] == [text]


def test_an_obsidian_vault(palace, write):
    write(".obsidian/app.json", "{}")
    write("task.md", "---\ntitle: Call the plumber\ntags: [todo]\n---\n")
    write("Oolong.md", "")
    write("Untitled 2.md", "")
    write("map.canvas", json.dumps({"nodes": [{"id": "1f", "x": 3, "text": "A card"}]}))
    palace.ingest(write("day.md", "Met [[Ada]] #work/shop `#no` #12").parent)
    assert {each.text: each.tags for each in palace.list()} == {
        "title: Call the plumber": ("todo",),
        "Oolong": (),
        "A card": (),
        "Met [[Ada]] #work/shop `#no` #12": ("work/shop",),
    }


@pytest.mark.parametrize("packing", ["zip", "nested", "folder"])
def test_notions_export(palace, write, packing):
    files = {
        f"Home {ID}/Soup {ID}.md": "# Soup\n\nCreated: March 5, 2024 3:00 PM\n\nAdd leeks.",
        f"Home {ID}/Pots {ID}.csv": "\ufeffName,Size\nBig,9\n",
        f"Home {ID}/Pots {ID}_all.csv": "\ufeffName,Size\nBig,9\nTiny,1\n",
        f"Home {ID}/pot.png": b"\x89PNG\r\n\x1a\n",
    }
    nested = {"Export-1-Part-1.zip": zipped(files)}
    written = {"zip": {"a.zip": zipped(files)}, "nested": {"a.zip": zipped(nested)}}
    paths = [write(*each) for each in written.get(packing, files).items()]
    palace.ingest(paths[0].parent if packing == "folder" else paths[0])
    assert palace.count() == 2
    [soup], [pots] = palace.list(contains="leeks"), palace.list(contains="Big")
    assert pots.text == "| Name | Size |\n|---|---|\n| Big | 9 |\n| Tiny | 1 |"
    assert soup.at.date() == date(2024, 3, 5)
    assert soup.headings == (("Soup",) if packing == "folder" else ("Home/Soup", "Soup"))
