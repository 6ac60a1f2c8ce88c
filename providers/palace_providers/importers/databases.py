"""The rows of another program's SQLite, Chroma and LanceDB files. None is opened to write."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from palace_core import InvalidInputError, UnavailableError
from palace_providers.sqlite_files import Row, copied

_CHROMA_ROWS = """
    SELECT e.id AS number, e.embedding_id, c.name AS collection, m.*
    FROM embeddings e
    JOIN segments s ON s.id = e.segment_id
    JOIN collections c ON c.id = s.collection
    LEFT JOIN embedding_metadata m ON m.id = e.id
    ORDER BY e.id
"""


def read_table(path: Path, home: Path, name: str) -> Iterator[Row]:
    """Its rows, in the order of writing. A table that is absent has none."""
    with copied(path, home) as database:
        if database.has(name):
            yield from database.rows(f'SELECT * FROM "{name}" ORDER BY rowid')


def read_chroma(path: Path, home: Path) -> Iterator[Row]:
    """Each row's metadata, with "collection", "id" and "document". Vectors are not read."""
    with copied(path, home) as database:
        owner = itemgetter("number", "embedding_id", "collection")
        for (_, id, collection), cells in groupby(database.rows(_CHROMA_ROWS), owner):
            row = {cell["key"]: _value(cell) for cell in cells if cell["key"]}
            document = row.pop("chroma:document", None)
            yield row | {"collection": collection, "id": id, "document": document}


def read_lance(path: Path) -> Iterator[Row]:
    """The rows of the table in a folder such as drawers.lance, without their vectors."""
    try:
        import lancedb
    except ImportError:
        raise UnavailableError(
            "This store is in LanceDB, and nothing was imported. Install the extra: "
            "pip install '.[lancedb]' in Palace's checkout."
        ) from None
    try:
        table = lancedb.connect(path.parent).open_table(path.stem)
        columns = [name for name in table.schema.names if name != "vector"]
        for batch in table.search().select(columns).limit(None).to_batches():
            yield from batch.to_pylist()
    except (RuntimeError, ValueError, OSError) as error:
        raise InvalidInputError(
            f"It cannot be read as a LanceDB table ({error!s:.200}). Restore it from a backup."
        ) from error


def _value(cell: Row) -> object:
    if cell.get("bool_value") is not None:
        return bool(cell["bool_value"])
    values = (cell[name] for name in ("string_value", "int_value", "float_value"))
    return next((value for value in values if value is not None), None)
