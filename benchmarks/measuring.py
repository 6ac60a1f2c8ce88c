"""Clocks and gauges. The peers' environments import this too, so it needs no package."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

Argument = TypeVar("Argument")
WARM_UP = 20
"""Questions that are asked first, and not timed."""


def milliseconds(call: Callable[[Argument], object], argument: Argument) -> float:
    start = time.perf_counter()
    call(argument)
    return 1000 * (time.perf_counter() - start)


def warm_latency(
    ask: Callable[[Argument], object], questions: Sequence[Argument], seconds: float
) -> dict[str, float]:
    """No question is asked twice. A slow system stops after `seconds`, once it has answered 30."""
    for question in questions[:WARM_UP]:
        ask(question)
    times: list[float] = []
    for question in questions[WARM_UP:]:
        times.append(milliseconds(ask, question))
        if len(times) >= 30 and sum(times) > 1000 * seconds:
            break
    p95 = sorted(times)[int(0.95 * len(times))]
    return {"p50": statistics.median(times), "p95": p95, "questions": len(times)}


def evidence_recall(answers: Iterable[tuple[Sequence[set[str]], set[str]]], k: int) -> float:
    """Each answer is the labels of each hit, best first, and the labels of the evidence."""
    return statistics.fmean(
        len(evidence & set().union(*hits[:k])) / len(evidence) for hits, evidence in answers
    )


def peak_memory(process: int | str = "self") -> float | None:
    """In MiB, on Linux only: `getrusage` would count the parent's memory at the fork."""
    if sys.platform != "linux":
        return None
    status = Path(f"/proc/{process}/status").read_text(encoding="utf-8")
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def processor_seconds(process: int | None = None) -> float:
    """What another process has used, on Linux only, or else this one and its ended children."""
    if process is None:
        return time.process_time() + sum(os.times()[2:4])
    if sys.platform != "linux":
        return 0
    fields = Path(f"/proc/{process}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
