"""PostgreSQL beside SQLite, on made-up notes with no model: `python benchmarks/stores.py [SIZE]`.

It starts a server of its own on loopback, with fsync on.
"""

import multiprocessing
import random
import runpy
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median

from palace_core import Palace

WORDS = [f"word{n}" for n in range(20_000)]
ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(WORDS))))
WRITES = 400


def sentence(length: int = 20) -> str:
    return " ".join(random.choices(WORDS, cum_weights=ZIPF, k=length))


def opened(home: Path, url: str | None) -> Palace:
    return Palace.open(home, database_url=url, embedding_model="none", background=False)


def seconds(act: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        act()
        return time.perf_counter() - start

    return median(once() for _ in range(times))


def write(home: Path, url: str | None, seed: int) -> tuple[float, float]:
    random.seed(seed)
    with opened(home, url) as palace:
        start = time.time()
        for _ in range(WRITES):
            palace.remember(sentence(), scope=f"users/{seed}", session="s", validate=False)
        return start, time.time()


def measure(folder: Path, url: str | None, size: int) -> Iterator[tuple[str, float]]:
    random.seed(0)
    notes = [
        {
            "text": sentence(),
            "scope": f"users/{n % 100}",
            "session": f"{n // 2000}",
            "data": {"n": n},
        }
        for n in range(size)
    ]
    with opened(folder / "home", url) as palace:
        yield "bulk writes a second", size / seconds(lambda: palace.remember_many(notes))
        yield "indexing from nothing, s", seconds(palace.catch_up)
        for name, act, times in (
            ("one write, ms", lambda: palace.remember(sentence(), validate=False), 50),
            ("recall, ms", lambda: palace.recall(sentence(5)), 50),
            ("recall in one scope, ms", lambda: palace.recall(sentence(5), scope="users/7"), 50),
            ("a number in data, ms", lambda: palace.list(data={"n": 7}), 5),
        ):
            palace.catch_up()
            yield name, 1000 * seconds(act, times)
        yield "one erasure, s", seconds(partial(palace.erase, palace.list(limit=1)[0].id))
    for writers in (1, 4):
        jobs = [
            (folder / (f"{n}" if url else "home"), url, 10 * writers + n) for n in range(writers)
        ]
        with multiprocessing.get_context("spawn").Pool(writers) as pool:
            starts, ends = zip(*pool.starmap(write, jobs), strict=True)
        yield f"writes a second, {writers} at once", (WRITES * writers / (max(ends) - min(starts)))


def main(size: int) -> None:
    servers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "postgres_server.py"))
    with (
        servers["PostgresServer"](servers["find_programs"](), fsync=True) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        sqlite = measure(Path(folder, "sqlite"), None, size)
        postgres = measure(Path(folder, "postgres"), server.new_database(), size)
        print(f"{size:,} memories: SQLite, PostgreSQL {server.sql('SHOW server_version')[0][0]}")
        # Step by step, so that both meet the same load.
        for (name, one), (_, other) in zip(sqlite, postgres, strict=True):
            print(f"{name:30}{one:10.1f}{other:10.1f}{other / one:8.2f}x", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000)
