"""What led to what, read from the links whose relation is causal."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from palace_core import BlindSpot, Link, Precursor
from palace_providers.graph.entities import Node
from palace_providers.graph.links import Edge, relation_key

_OBJECT_IS_CAUSE = (
    "caused by",
    "depends on",
    "decided by",
    "learned from",
    "supported by",
    "enabled by",
)
_SUBJECT_IS_CAUSE = ("causes", "caused", "leads to", "led to", "supports", "enables")


class _Step(NamedTuple):
    cause: Node
    cause_name: str
    effect: Node
    effect_name: str
    link: Link


class Causes:
    """The graph's causal links."""

    def __init__(self, edges: Iterable[Edge]) -> None:
        self._into: dict[Node, list[_Step]] = {}
        for link, subject, object in edges:
            relation = relation_key(link.relation)
            if relation in _SUBJECT_IS_CAUSE:
                step = _Step(subject, link.subject, object, link.object, link)
            elif relation in _OBJECT_IS_CAUSE:
                step = _Step(object, link.object, subject, link.subject, link)
            else:
                continue
            if subject != object:
                self._into.setdefault(step.effect, []).append(step)

    def precursors(self, effect: Node, max_depth: int) -> list[Precursor]:
        found: list[Precursor] = []
        seen, frontier, depth = {effect}, [effect], 1
        while frontier and depth <= max_depth:
            steps = [step for node in frontier for step in self._into.get(node, ())]
            frontier = []
            for step in steps:
                if step.cause not in seen:
                    seen.add(step.cause)
                    frontier.append(step.cause)
                    has_cause = step.cause in self._into
                    found.append(Precursor(step.cause_name, depth, step.link, has_cause))
            depth += 1
        return found

    def blind_spots(self) -> list[BlindSpot]:
        names: dict[Node, str] = {}
        effects: defaultdict[Node, dict[Node, str]] = defaultdict(dict)
        for steps in self._into.values():
            for step in steps:
                if step.cause not in self._into:
                    names[step.cause] = step.cause_name
                    effects[step.cause][step.effect] = step.effect_name
        spots = (BlindSpot(name, tuple(effects[node].values())) for node, name in names.items())
        return sorted(spots, key=lambda spot: (-len(spot.effects), spot.name))
