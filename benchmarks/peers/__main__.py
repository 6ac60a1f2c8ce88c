"""Measures Palace beside its peers: python -m benchmarks.peers --help"""

import argparse
import os
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

from benchmarks import labelled, report
from benchmarks.peers.parts import Parts, Sizes, Steps
from benchmarks.peers.stores import Stores
from benchmarks.peers.systems import SYSTEMS, JobError, System
from benchmarks.places import CACHE
from benchmarks.results import Run

USUAL = ("quality", "ablation", "warm", "write", "bulk", "cold", "mcp", "disk")
ON_REQUEST = ("build", "deep")
SMALL = Sizes(memories=300, questions=30, writes=30, bulk=100, starts=1, served=5)


def _steps(parts: Parts, part: str, system: System) -> Steps:
    parts.run.discard(f"{part}.{system.name}.")  # a failure leaves no stale figure
    yield from getattr(parts, part)(system) or ()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--part", nargs="+", choices=(*USUAL, *ON_REQUEST), default=USUAL)
    parser.add_argument("--system", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--small", action="store_true", help="a trial that only proves it runs")
    parser.add_argument("--trial", action="store_true", help="keep the figures out of the docs")
    labelled.add_options(parser)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("PALACE_")]:
        del os.environ[name]  # a database URL, above all
    sets = labelled.read_sets(options)
    if options.small:
        sets = {"locomo": sets["locomo"][:1]}
    systems = [SYSTEMS[name] for name in options.system]
    for system in systems:
        system.install()

    run = Run(is_trial=options.trial or options.small)
    asked = sum(bool(q.evidence) for history in sets["locomo"] for q in history.questions)
    run.details["inputs"] = [f"{system.title} {system.version}" for system in systems]
    run.details["inputs"] += [f"LoCoMo: {len(sets['locomo'])} conversations, {asked:,} questions"]
    CACHE.mkdir(parents=True, exist_ok=True)
    failed = False
    # Not in the system's temporary folder, which may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir=CACHE, ignore_cleanup_errors=True) as scratch:
        parts = Parts(run, sets, SMALL if options.small else Sizes(), Stores(Path(scratch)))
        for part in options.part:
            start = time.monotonic()
            waiting = deque(_steps(parts, part, system) for system in systems)
            while waiting:
                steps = waiting.popleft()
                try:
                    next(steps)
                    waiting.append(steps)
                except StopIteration:
                    pass
                except JobError as error:
                    failed = True
                    print(error, file=sys.stderr)
            print(f"({part} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    report.publish(run.path)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
