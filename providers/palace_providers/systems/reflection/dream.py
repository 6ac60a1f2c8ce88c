"""The dream cycle: what was said in several conversations becomes one fact."""

import hashlib
import re
from collections import defaultdict
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import System, Work
from palace_providers.systems.pacing import paced
from palace_providers.systems.reflection import cues, extracts

_LOOKBACK = timedelta(days=180)
_MOST_TURNS = 5000
_OPENERS = r"^(?:(?:remember|again|also|note|btw|fyi|as you know|reminder|so|ok)\b\W*(?:that )?)+"
_STATES_A_FACT = (
    r"(?:i (?:live|work|use|have an?|am an?|own)|i'm (?:an?|allergic|based)|we (?:use|run|deploy)"
    r"|(?:my|our|the) .{2,40}? (?:is|are|uses?|runs?|lives?|works?|listens?|needs?))\b"
)
_PASSING = r"\b(?:still|now|today|again|down|red|green|broken|ready|done|wrong|\w+ing)\W*$"


class Dream(System):
    """Turns what the user has stated in several conversations into one fact."""

    name = "dream"
    every = timedelta(days=1)
    order = 25
    batch_size = 2000

    def __init__(self, episodes: int) -> None:
        self._episodes = episodes

    def run(self, palace: Palace, work: Work) -> None:
        new = [m for m in work.stored if extracts.is_turn(m) and _claims(m)]
        recurring: list[tuple[str, list[tuple[str, Memory]]]] = []
        for scope in paced(work, dict.fromkeys(turn.scope for turn in new)):
            recurring += self._recurring(palace, [turn for turn in new if turn.scope == scope])
        with work.commit():
            if made := sum(_consolidate(palace, claim, said) for claim, said in recurring):
                work.report(f"Facts consolidated: {made}.")

    def _recurring(
        self, palace: Palace, new: list[Memory]
    ) -> list[tuple[str, list[tuple[str, Memory]]]]:
        wanted = {claim for turn in new for claim in _claims(turn)}
        earlier = palace.list(
            scope=new[0].scope,
            exact_scope=True,
            kind=("turn", "note"),
            since=min(turn.at for turn in new) - _LOOKBACK,
            limit=_MOST_TURNS,
        )
        said = defaultdict(list)
        for turn in filter(extracts.is_turn, earlier):
            for claim, sentence in _claims(turn).items():
                if claim in wanted:
                    said[claim].append((sentence, turn))
        return [
            (claim, each)
            for claim, each in said.items()
            if len({turn.session or turn.at.date() for _, turn in each}) >= self._episodes
        ]


def _claims(turn: Memory) -> dict[str, str]:
    """Its statements of fact, by a key that ignores case, punctuation, articles and openers."""
    claims = {}
    if extracts.is_users_own(turn):
        for sentence in cues.statements(turn.text):
            said = re.sub(_OPENERS, "", cues.plain(sentence))
            if re.match(_STATES_A_FACT, said) and not re.search(_PASSING, said):
                words = [w for w in re.findall(r"[\w+#]+", said) if w not in ("a", "an", "the")]
                digest = hashlib.sha256(repr([turn.speaker, words]).encode()).hexdigest()
                claims[f"dream-{digest[:10]}"] = sentence
    return claims


def _consolidate(palace: Palace, key: str, said: list[tuple[str, Memory]]) -> bool:
    said = [(sentence, turn) for sentence, turn in said if palace.get(turn.id)]
    if not said:
        return False
    sentence, newest = said[0]
    sources = [turn.id for _, turn in said]
    states = ("active", "archived", "superseded", "forgotten")
    versions = palace.list(kind="fact", key=key, scope=newest.scope, exact_scope=True, state=states)
    if known := max(versions, key=lambda memory: memory.revision or 0, default=None):
        is_ours = known.state == "active" and known.standing == "advisory"
        if not is_ours or set(sources) <= set(known.derived_from):
            return False
    receipt = palace.remember(
        sentence,
        kind="fact",
        key=key,
        keep_revisions=1,
        scope=newest.scope,
        at=newest.at,
        speaker=newest.speaker,
        data={"times_said": len(sources)},
        derived_from=sources,
    )
    return receipt.outcome == "stored"
