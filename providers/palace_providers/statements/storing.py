"""Stores statements in the right scope, and settles what each does to those that are there."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from palace_core import Memory, Palace, UnavailableError
from palace_core.plugin import STATEMENT, Floats, owner_of, terms_of
from palace_providers.statements.candidates import Candidate
from palace_providers.statements.classifiers import classify_vectors, comparable
from palace_providers.statements.comparison import Analysis, outdating
from palace_providers.statements.topics import (
    ONE_AT_A_TIME,
    PERSONAL,
    is_at_work,
    outside_projects,
    speaker_of,
    tier_of,
    topic_of,
)
from palace_providers.statements.updates import FIX, tag_for
from palace_providers.statements.words import share, weighted_terms
from palace_providers.systems.provenance import age

_COMPARED = 2000
"""A statement is compared with the newest so many of its speaker's, in its scope."""
_NEAREST = 6
_REPLACES = 0.8
_LIKELY_REPLACES = 0.45
_MAY_UPDATE = 0.3
_MOST_LINKS = 4
_SURELY_PERSONAL = 0.6
_JUST_BEFORE = 3
"""Turns."""
_EVERYWHERE = (
    r"(?i)\b(?:(?:everywhere|globally)(?! (?:in|within|across|for)\b)|"
    r"(?:all|any|every|across)(?: of)?(?: my| our)? "
    r"(?:projects?|repos?|repositor(?:y|ies)|codebases?))\b"
)
_LIKING = r"(?i)\bi (?:\w+ )?(?:prefer|like|love|hate|dislike)\b"
_ONLY_HERE = r"(?i)\b(?:this|the) (?:repo|project|codebase)|\bhere\b"


@dataclass(frozen=True)
class _Known:
    statement: Memory
    vector: Floats | None


@dataclass(frozen=True)
class _Outdated:
    surely: list[Memory] = field(default_factory=list)
    perhaps: dict[str, float] = field(default_factory=dict)
    """By id, the odds."""
    likely: list[str] = field(default_factory=list)
    """Those of `perhaps` that are probably outdated as a whole, and so leave the profile."""


class Recorder:
    """Stores candidates. Making one may wait for the model; `record` goes in a transaction."""

    def __init__(self, palace: Palace, found: Sequence[tuple[Memory, Candidate]]) -> None:
        self._palace = palace
        self._found = [(source, new, scope_for(palace, source, new)) for source, new in found]
        earlier = [
            statement
            for scope in {scope for _, _, scope in self._found}
            for statement in palace.list(
                kind=STATEMENT, scope=scope, exact_scope=True, state="active", limit=_COMPARED
            )
        ]
        items: list[str | Memory] = [*(new.text for _, new in found), *earlier]
        vectors: list[Floats | None] = [None] * len(items)
        if palace.embedder and items:
            with suppress(UnavailableError):
                vectors = list(palace.embed(items))
        self._vectors = vectors[: len(found)]
        known = map(_Known, earlier, vectors[len(found) :])
        self._known = {each.statement.id: each for each in known}
        self._analyses: dict[str, Analysis] = {}

    def record(self) -> list[Memory]:
        """The statements that are new."""
        stored = [
            self._record(source, new, scope, vector)
            for (source, new, scope), vector in zip(self._found, self._vectors, strict=True)
        ]
        return list(filter(None, stored))

    def _record(
        self, source: Memory, new: Candidate, scope: str, vector: Floats | None
    ) -> Memory | None:
        palace = self._palace
        now = palace.get(source.id, include_forgotten=True)
        if now is None or now.state != source.state:  # it changed while the model worked
            return None
        peers = [
            known
            for known in self._known.values()
            if (known.statement.scope, known.statement.speaker) == (scope, speaker_of(source))
        ]
        data: dict[str, Any] = {"topic": new.topic, "about": new.about, "news": new.news}
        data |= {
            "confidence": new.confidence,
            "worth": new.worth,
            "session": source.session,
            "position": source.position,
        }
        earlier = [known for known in peers if known.statement.at <= source.at]
        outdated = self._outdated(new, vector, earlier, is_later=True)
        if (
            new.news == "fix"
            and new.topic != "rule"
            and (fixed := _said_just_before(source, earlier))
        ):
            data |= {"topic": topic_of(fixed), "about": fixed.data.get("about"), "fixes": fixed.id}
            outdated = _Outdated(perhaps={fixed.id: 1.0})
        if (
            new.is_doubtful
            and not outdated.surely
            and max(outdated.perhaps.values(), default=0) < 0.4
        ):
            return None
        # History may be brought in after what has since outdated it.
        later = [known for known in peers if known.statement.at > source.at]
        outdating = self._outdated(new, vector, later, is_later=False)
        links = {
            "updates": outdated.perhaps,
            "updated_by": outdating.perhaps,
            "replaces": [*outdated.likely, *(each.id for each in outdated.surely)],
        }
        data["settled"] = new.is_settled(at_work=is_at_work(source))
        data |= {name: value for name, value in links.items() if value}

        receipt = palace.remember(
            new.text,
            kind=STATEMENT,
            scope=scope,
            tier="semantic" if data["settled"] else tier_of(data["topic"]),
            at=source.at,
            speaker=speaker_of(source),
            data=data,
            tags=[*map(tag_for, outdated.perhaps), *[FIX] * ("fixes" in data)],
            derived_from=source.id,
            external_id=_external_id(source, new),
        )
        statement = receipt.memory
        if statement and receipt.outcome == "quarantined":  # its source has passed, and is there
            palace.forget(statement.id)
        if statement is None or receipt.outcome != "stored":
            return None
        for old in outdated.surely:
            self._supersede(old, statement)
        if not (outdating.surely and self._supersede(statement, outdating.surely[0])):
            self._known[statement.id] = _Known(statement, vector)
        return statement

    def _supersede(self, old: Memory, new: Memory) -> bool:
        self._known.pop(old.id, None)
        now = [self._palace.get(each.id) for each in (old, new)]
        if are_there := all(each and each.state == "active" for each in now):
            self._palace.supersede(old.id, new.id)
        return are_there

    def _outdated(
        self, new: Candidate, vector: Floats | None, peers: list[_Known], *, is_later: bool
    ) -> _Outdated:
        """Compared with its peers, as the later or the earlier of each pair."""
        peers = [known for known in peers if topic_of(known.statement) != "log"]
        if not peers or new.topic == "log":
            return _Outdated()
        own, near = self._analysis(new.text, vector), self._nearest(new, vector, peers)
        others = [(self._analysis(k.statement.text, k.vector), cosine) for k, cosine in near]
        pairs = [(other, own, c) if is_later else (own, other, c) for other, c in others]
        sure, unsure, likely = [], {}, []
        for (known, _), pair, (replaces, updates) in zip(
            near, pairs, outdating(pairs), strict=True
        ):
            other = known.statement
            is_a_persons_word = other.standing != "advisory" or other.pinned
            is_vital = (topic_of(other) if is_later else new.topic) == "health"
            if terms_of(pair[0].text) == terms_of(pair[1].text):
                sure += [] if is_a_persons_word else [other]
            elif replaces >= _REPLACES and not (is_vital or is_a_persons_word):
                sure.append(other)
            elif updates >= _MAY_UPDATE:
                unsure[other.id] = round(updates, 2)
                likely += (
                    [other.id] if replaces >= _LIKELY_REPLACES and not is_a_persons_word else []
                )
        return _Outdated(sure, dict(Counter(unsure).most_common(_MOST_LINKS)), likely)

    def _nearest(
        self, new: Candidate, vector: Floats | None, peers: list[_Known]
    ) -> list[tuple[_Known, float | None]]:
        terms = weighted_terms(new.text)
        likeness = np.array([share(weighted_terms(k.statement.text), terms) for k in peers]) / 2
        cosines: list[float | None] = [None] * len(peers)
        if vector is not None:
            raw = np.array([known.vector for known in peers]) @ vector
            cosines = [comparable(self._palace, cosine) for cosine in raw.tolist()]
            likeness += np.array(cosines)
        rows = set(np.argsort(-likeness)[:_NEAREST].tolist())
        if new.topic in ONE_AT_A_TIME:
            same = [n for n, known in enumerate(peers) if topic_of(known.statement) == new.topic]
            rows.update(sorted(same, key=lambda n: age(peers[n].statement))[-_NEAREST:])
        return [(peers[row], cosines[row]) for row in sorted(rows)]

    def _analysis(self, text: str, vector: Floats | None) -> Analysis:
        if text not in self._analyses:
            vectors = None if vector is None else vector[None]
            (odds,) = classify_vectors(self._palace, "sentences", [text], vectors)
            self._analyses[text] = Analysis(text, odds)
        return self._analyses[text]


def _external_id(source: Memory, new: Candidate) -> str:
    """To read a turn again stores nothing, and brings back nothing that was taken away."""
    digest = hashlib.sha256(new.text.encode()).hexdigest()[:8]
    # The id comes last: one that ends in "pw", before a colon, would be read as a label.
    return f"statement:{digest}{':reviewed' * new.by_model}:{source.id}"


def _said_just_before(source: Memory, earlier: list[_Known]) -> Memory | None:
    said = (known.statement for known in earlier)
    here = [m for m in said if source.session and m.data.get("session") == source.session]
    return max(
        (m for m in here if (source.position or 0) - m.data["position"] <= _JUST_BEFORE),
        key=age,
        default=None,
    )


def scope_for(palace: Palace, source: Memory, new: Candidate) -> str:
    """A project's stay there, unless about the person, or said of everywhere or in two projects."""
    personal = outside_projects(source.scope)
    if personal == source.scope or speaker_of(source) != "user" or re.search(_ONLY_HERE, new.text):
        return source.scope
    is_a_liking = new.topic == "rule" and bool(re.search(_LIKING, new.text))
    is_personal = (new.topic in (*PERSONAL, "taste") or is_a_liking) and new.about != "project"
    if is_personal and new.confidence >= _SURELY_PERSONAL:
        return personal
    if new.topic not in ("rule", "taste"):
        return source.scope
    is_said_elsewhere = any(
        other.scope != source.scope
        and owner_of(other.scope) == owner_of(personal)
        and outside_projects(other.scope) == personal
        and terms_of(other.text) == terms_of(new.text)
        for other in palace.list(
            kind=STATEMENT, scope=personal, contains=new.text[1:-1] or None, limit=_COMPARED
        )
    )
    return personal if is_said_elsewhere or re.search(_EVERYWHERE, new.text) else source.scope
