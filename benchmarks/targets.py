"""Each target, as a figure or as the ratio or difference of two, and whether it was met."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import sub, truediv

from benchmarks.results import Results

NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Target:
    title: str
    figure: str
    unit: str
    least: float | None = None
    most: float | None = None
    against: Sequence[str] = ()
    """The figure is compared with the best of these, all of which must have been measured."""
    compare: Callable[[float, float], float] = truediv

    def cells(self, results: Results) -> list[str]:
        """Its title, the figure, the target, and the verdict."""
        suffix = f" {self.unit}".rstrip() if not self.against or self.compare is sub else "×"
        bound = f"≥ {self.least:.3g}" if self.most is None else f"≤ {self.most:.3g}"
        names = (self.figure, *self.against)
        values = [value for name in names if (value := results.value(name)) is not None]
        if len(values) < len(names):
            return [self.title, NOT_MEASURED, bound + suffix, ""]
        judged, *others = values
        shown = number(judged, self.unit)
        if others:
            own, other = judged, min(others) if self.least is None else max(others)
            judged = self.compare(own, other)
            shown = f"{number(judged)}{suffix} ({shown} beside {number(other, self.unit)})"
        if len(set(map(results.run_of, names))) > 1:
            shown += ", from separate runs"
        is_met = (self.least is None or judged >= self.least) and (
            self.most is None or judged <= self.most
        )
        return [self.title, shown, bound + suffix, "met" if is_met else "**missed**"]


def number(value: float, unit: str = "") -> str:
    decimals = sum(abs(value) < limit for limit in (100, 10, 1.0001))
    return f"{value:,.{decimals}f} {unit}".rstrip()


def _at_scale(store: str, size: str, share: float) -> list[Target]:
    whole, scope, scan = (f"scale.{store}.{part}" for part in ("whole", "scope", "scan"))
    return [
        Target(
            f"Warm recall p50 at {size}, to a float32 scan",
            f"{whole}.p50",
            "ms",
            most=share,
            against=[f"{scan}.p50"],
        ),
        Target("The same: p95 to p50", f"{whole}.p95", "ms", most=3, against=[f"{whole}.p50"]),
        Target(
            "The same: p50 in a 1% scope, to the whole store",
            f"{scope}.p50",
            "ms",
            most=1,
            against=[f"{whole}.p50"],
        ),
        Target("The same: share of the scope's lists that stay full", f"{scope}.full", "", least=1),
    ]


def _each(pattern: str, systems: str) -> list[str]:
    return [pattern.format(system) for system in systems.split()]


_BULK = _each("bulk.{}.fp32.embedded", "mempalace mem0 langgraph chroma")
_SEARCH = ["cold.mempalace.search"]
TARGETS = [
    Target("Recall@10, LoCoMo", "quality.palace.locomo.at_10", "", least=0.84),
    Target("Recall@10, BEAM", "quality.palace.beam.at_10", "", least=0.60),
    Target("Recall@10, docs", "quality.palace.docs.at_10", "", least=0.89),
    Target("Recall@5 with deep recall, LoCoMo", "deep.palace.locomo.at_5", "", least=0.80),
    Target(
        "Warm recall p50 at 6,000, to MemPalace as shipped",
        "warm.palace.own.p50",
        "ms",
        most=0.1,
        against=["warm.mempalace.own.p50"],
    ),
    Target(
        "The same, to the fastest of MemPalace, mem0 and LangGraph with Palace's embedder",
        "warm.palace.same.p50",
        "ms",
        most=1 / 3,
        against=_each("warm.{}.same.p50", "mempalace mem0 langgraph"),
    ),
    Target(
        "The same, to Chroma alone with Palace's embedder",
        "warm.palace.same.p50",
        "ms",
        most=0.9,
        against=["warm.chroma.same.p50"],
    ),
    *_at_scale("real", "100,000", 0.8),
    *_at_scale("synthetic", "1,000,000 (synthetic vectors)", 1 / 3),
    Target(
        "Share of the exact top 10 in the vector shortlist, at 100,000",
        "scale.real.shortlist.held",
        "",
        least=0.98,
    ),
    Target(
        "One note, more than a bare SQLite commit",
        "write.palace.p50",
        "ms",
        most=1,
        against=["write.palace.bare"],
        compare=sub,
    ),
    Target(
        "Bulk ingest, searchable by keyword, to the fastest peer",
        "bulk.palace.own.searchable",
        "a second",
        least=30,
        against=_BULK,
    ),
    Target(
        "Bulk ingest, fully embedded, to the fastest peer",
        "bulk.palace.own.embedded",
        "a second",
        least=2,
        against=_BULK,
    ),
    Target(
        "Cold `palace recall`, to `mempalace search`",
        "cold.palace.search",
        "s",
        most=0.5,
        against=_SEARCH,
    ),
    Target("Cold wake-up hook, to the same", "cold.palace.hook", "s", most=0.25, against=_SEARCH),
    Target(
        "MCP spawn to first result, to MemPalace",
        "mcp.palace.first",
        "s",
        most=0.8,
        against=["mcp.mempalace.first"],
    ),
    Target("Peak memory at 6,000, as a library", "warm.palace.own.memory", "MiB", most=200),
    Target("Peak memory at 6,000, as an MCP server", "mcp.palace.memory", "MiB", most=200),
    Target("Peak memory at 1,000,000", "scale.synthetic.whole.memory", "MiB", most=600),
    Target("Disk for a turn, as ingested", "disk.palace.ingested", "kB", most=2.4),
    Target("Disk for a turn, once the systems have run", "disk.palace.in_use", "kB", most=2.4),
    *(
        Target(
            f"Peak memory of {what} 100,000, to that of about a tenth of them",
            f"scale.real.{name}_all.memory",
            "MiB",
            most=1.2,
            against=[f"scale.real.{name}_few.memory"],
        )
        for name, what in (("list", "listing"), ("export", "exporting"))
    ),
]
