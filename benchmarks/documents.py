"""How the time and memory of an ingest grow with a PDF's pages and a sheet's rows, on Linux.

python -m benchmarks.documents
"""

import os
import random
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.measuring import peak_memory

WORDS = ["".join(random.Random(n).choices("aeioubdklmnrst", k=3 + n % 6)) for n in range(5000)]


def write_pdf(path: Path, pages: int) -> None:
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * page} 0 R" for page in range(pages))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Kids[{kids}]/Count {pages}>>"]
    for _ in range(pages):
        lines = " ".join(f"({' '.join(random.choices(WORDS, k=11))}.)'" for _ in range(40))
        drawn = f"BT /F 10 Tf 14 TL 50 780 Td {lines} ET"
        objects += [
            f"<</Type/Page/MediaBox[0 0 595 842]{font}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path.write_bytes(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode())


def write_sheet(path: Path, rows: int) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["order", "supplier", "town", "item", "kg", "price"])
        for row in range(1, rows + 1):
            sheet.write_row(row, 0, [row, *random.choices(WORDS, k=3), row % 90, row % 700 / 4])


def ingest(path: Path) -> str:
    from palace_core import Palace

    with Palace.open(path.with_suffix(""), embedding_model="none", background=False) as palace:
        start = sum(os.times()[:4])
        added = palace.ingest(path, wait=False).added
        seconds = sum(os.times()[:4]) - start
    reader = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return f"{added:,} pieces, {seconds:.1f} s, {peak_memory():.0f} MiB, reader {reader:.0f} MiB"


def main() -> None:
    random.seed(0)
    cases = [(write_pdf, "pdf", n) for n in (100, 1000)]
    cases += [(write_sheet, "xlsx", n) for n in (10_000, 100_000)]
    with tempfile.TemporaryDirectory() as folder:
        for write, kind, size in cases:
            write(path := Path(folder, f"{size}.{kind}"), size)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                print(f"{path.name}: {fresh.submit(ingest, path).result()}")


if __name__ == "__main__":
    main()
