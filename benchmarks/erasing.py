"""Erasing one user of 100 memories, in two sizes of store: `python -m benchmarks.erasing`.

It gives the time that the erasure takes, and the longest that another user's write and recall took
meanwhile. The notes are made up, and users' writes are interleaved. There is no model.
"""

import random
import runpy
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.stores import seconds, sentence
from palace_core import Palace

SIZES, EACH, ERASURES = (10_000, 100_000), 100, 9


def measure(home: Path, url: str | None, size: int) -> tuple[float, float, float]:
    """The median and the slowest erasure, and the median of another caller's slowest call."""
    random.seed(size)
    users = [f"users/{random.getrandbits(48):x}" for _ in range(size // EACH)]
    writers = random.sample(users * EACH, size)
    options = {"database_url": url, "embedding_model": "none", "background": False}
    with Palace.open(home, disabled_plugins=["secrets", "injection"], **options) as palace:
        palace.remember_many(
            {"text": sentence(), "scope": user, "session": f"{hash((user, n * 5 // size)):x}"}
            for n, user in enumerate(writers)
        )
        palace.catch_up()
    with Palace.open(home, **options) as palace, ThreadPoolExecutor(1) as pool:
        other, alone, waits = palace.within(users.pop()), [], []

        def use() -> None:
            other.remember(sentence(), validate=False)
            other.recall(sentence(5))

        use()
        for _ in range(ERASURES):
            alone.append(seconds(partial(palace.erase_scope, users.pop())))
            palace.catch_up()
            erasing, slowest = pool.submit(palace.erase_scope, users.pop()), 0.0
            while not erasing.done():
                slowest = max(slowest, seconds(use))
            waits.append(max(slowest, seconds(use)))
            assert erasing.result().unreached == ()
            palace.catch_up()
    return median(alone), max(alone), median(waits)


def main() -> None:
    servers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "postgres_server.py"))
    with (
        servers["PostgresServer"](servers["find_programs"](), fsync=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name, new_url in (("SQLite", lambda: None), ("PostgreSQL", server.new_database)):
            small, large = (measure(Path(folder, f"{name}{n}"), new_url(), n) for n in SIZES)
            labels = ("erasure, median", "erasure, slowest", "another user's slowest call")
            for label, one, other in zip(labels, small, large, strict=True):
                print(
                    f"{name:12}{label:30}{one:8.3f} s{other:8.3f} s{other / one:7.2f}x", flush=True
                )


if __name__ == "__main__":
    main()
