"""Gets the text out of PDF, Word, PowerPoint, Excel, EPUB and HTML files.

Run as a program, it reads one file from standard input and writes JSON. That keeps a library that
crashes, hangs or eats all memory away from Palace. It leaves out the core, to start quickly.
"""

import csv
import io
import json
import posixpath
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

_MOST_UNPACKED = 2**30
_HARMLESS_UNPACKED = 32 * 2**20
_MOST_EXPANSION = 200
_ENCRYPTED = "It is encrypted. Save a copy without the password or the DRM."
_WORD_STYLES = "p.Title => h1:fresh\ncomment-reference => sup"


class Part(NamedTuple):
    """A page, a slide, a sheet, a cell, or the whole of a document that has none."""

    text: str
    name: str
    """A file name whose ending says how the text is cut."""
    place: tuple[str, ...] = ()


class RefusedError(Exception):
    """The file cannot be read, for a reason that its owner can act on."""


Converter = Callable[[io.BytesIO, list[str]], Iterator[Part]]
"""Given the file, and a list to add warnings to."""


def _markdown_of(html: str) -> str:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    options = ConversionOptions(
        compact_tables=True,
        extract_metadata=False,
        hidden_content="reachable",
        inline_data_media="alt_text_only",
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites are one large form
    )
    # Links within the document lead nowhere once it is cut up.
    html = re.sub(r'(<a\b[^<>]*?) href="#[^"]*"', r"\1", html)
    html = re.sub(r"<(title|script|style|textarea|a)\b([^<>]*)/>", r"<\1\2></\1>", html)  # XHTML
    return convert(html, options).content or ""


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _pdf(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    import pypdfium2 as pdfium

    from palace_providers.sources.pdf_layout import Layout

    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise RefusedError(_ENCRYPTED) from error
        raise
    scanned, has_text, layout = [], False, Layout()
    for number, page in enumerate(document, 1):
        text = layout.text(page.get_textpage())
        if text.strip():
            has_text = True
            yield Part(text, ".pdf", (f"Page {number}",))
        elif any(page.get_objects()):
            scanned.append(str(number))
        page.close()
    if scanned and not has_text:
        raise RefusedError("It is scanned, and has no text. Run it through OCR first.")
    if scanned:
        pages = ", ".join(scanned[:20]) + ("..." if scanned[20:] else "")
        warnings.append(f"These pages are scanned or only pictures, and were not read: {pages}.")


def _word(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    import mammoth

    found = mammoth.convert_to_html(file, style_map=_WORD_STYLES, convert_image=lambda image: [])
    yield Part(_markdown_of(found.value.replace(">↑</a>", "></a>")), ".md")


def _html(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    from html import unescape

    page = file.read().decode()
    found = re.search(r"<title[^<>]*>([^<]*)", page, re.IGNORECASE)
    title, text = " ".join(unescape(found[1] if found else "").split()), _markdown_of(page)
    yield Part(text if title in text[:1000] else f"# {title}\n\n{text}", ".md")


def _slides(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        title = slide.shapes.title
        blocks = [f"# {' '.join(title.text.split())}"] if title and title.text.strip() else []
        blocks += _shape_texts(shape for shape in slide.shapes if shape != title)
        for link in slide.part.rels.values():
            if link.reltype.endswith("/diagramData"):  # SmartArt
                blocks += ("".join(p.itertext()) for p in _xml(link.target_part.blob, "p"))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            blocks.append(notes.text)
        text = "\n\n".join(filter(str.strip, blocks)).replace("\v", "\n")
        yield Part(text, ".md", (f"Slide {number}",))


def _shape_texts(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            rows = [[cell.text for cell in row.cells] for row in shape.table.rows]
            yield "\n".join(map(table_row, [*rows[:1], ["---"] * len(rows[0]), *rows[1:]]))
        else:
            yield from _shape_texts(getattr(shape, "shapes", ()))


def _sheets(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    import python_calamine as calamine

    try:
        workbook = calamine.load_workbook(file)
    except calamine.PasswordError as error:
        raise RefusedError(_ENCRYPTED) from error
    for about in workbook.sheets_metadata:
        if about.visible != calamine.SheetVisibleEnum.Visible:
            warnings.append("A hidden sheet was not read.")
        elif about.typ == calamine.SheetTypeEnum.WorkSheet:
            try:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:
                sheet, merged = workbook.get_sheet_by_name(about.name, load_merged_cells=False), []
            rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            for (top, left), (bottom, _) in merged:  # what stands beside several rows is in each
                for row in rows[top + 1 : bottom + 1]:
                    row[left : left + 1] = rows[top][left : left + 1]
            text = io.StringIO()  # as a CSV, in which the guards know a column of passwords
            shown = (map(_shown, row) if row.count("") < len(row) else () for row in rows)
            csv.writer(text, lineterminator="\n").writerows(shown)
            yield Part(text.getvalue(), ".sheet", (f"Sheet {about.name}",))


def _shown(cell: object) -> str:
    if isinstance(cell, float):  # Excel keeps 15 digits, and the rest is noise
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e20 else f"{cell:.15g}"
    return str(cell).upper() if isinstance(cell, bool) else str(getattr(cell, "value", cell))


def _epub(file: io.BytesIO, warnings: list[str]) -> Iterator[Part]:
    book = zipfile.ZipFile(file)
    root = _xml(book.read("META-INF/container.xml"), "rootfile")[0].get("full-path")
    package, locks = book.read(root), "META-INF/encryption.xml"
    locked = _xml(book.read(locks), "CipherReference") if locks in book.namelist() else []
    files = {item.get("id"): unquote(item.get("href")) for item in _xml(package, "item")}
    chapters = []
    for entry in _xml(package, "itemref"):
        name = posixpath.normpath(posixpath.join(root, "..", files[entry.get("idref")]))
        if any(unquote(each.get("URI")) == name for each in locked):  # fonts often are, harmlessly
            raise RefusedError(_ENCRYPTED)
        raw = book.read(name)
        chapters.append(_markdown_of(raw.decode(json.detect_encoding(raw), "replace")))
    yield Part("\n\n".join(chapters), ".md")


def _xml(raw: bytes, tag: str) -> list[Any]:
    from xml.etree import ElementTree

    return ElementTree.fromstring(raw).findall(f".//{{*}}{tag}")


CONVERTERS: dict[str, tuple[str, Converter]] = {
    ".pdf": ("PDF", _pdf),
    ".epub": ("EPUB", _epub),
    ".html": ("HTML", _html),
    **dict.fromkeys((".docx", ".docm", ".dotx"), ("Word", _word)),
    **dict.fromkeys((".pptx", ".pptm"), ("PowerPoint", _slides)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xltx", ".xls"), ("Excel", _sheets)),
    ".ods": ("OpenDocument", _sheets),
}


def check_expansion(packed: int, unpacked: int) -> None:
    """Libraries read no more of a zip's entry than its stated size."""
    if unpacked > min(_MOST_UNPACKED, max(_HARMLESS_UNPACKED, packed * _MOST_EXPANSION)):
        raise RefusedError(
            f"It expands from {packed:,} to {unpacked:,} bytes, past the limit of "
            f"{_MOST_EXPANSION} times its size or {_MOST_UNPACKED // 2**30} GiB."
        )


def _convert(suffix: str, raw: bytes) -> dict[str, object]:
    file, warnings = io.BytesIO(raw), list[str]()
    if raw.startswith(b"PK"):
        members = zipfile.ZipFile(file).infolist()
        check_expansion(len(raw), sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise RefusedError(_ENCRYPTED)
    elif raw.startswith(b"\xd0\xcf\x11\xe0") and "EncryptedPackage".encode("utf-16-le") in raw:
        raise RefusedError(_ENCRYPTED)
    file.seek(0)
    return {"parts": list(CONVERTERS[suffix][1](file, warnings)), "warnings": warnings}


def most_memory(suffix: str, size: int) -> int:
    """Nothing tells how far a PDF expands, so it gets little, and is stopped soon."""
    return (2**29 if suffix == ".pdf" else 2**31) + 2 * size


def _main() -> None:
    suffix, raw = sys.argv[1], sys.stdin.buffer.read()
    if sys.platform == "linux":  # macOS does not enforce it
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (most_memory(suffix, len(raw)),) * 2)
    try:
        result = _convert(suffix, raw)
    except RefusedError as error:
        result = {"refused": str(error)}
    except ImportError:
        result = {"needs_extra": True}
    sys.stdout.write(json.dumps(result))


if __name__ == "__main__":
    _main()
