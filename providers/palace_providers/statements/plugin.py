"""Statements: the sentences worth keeping, the profile made of them, and what each prompt gets."""

from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta

from palace_core import Memory, Palace
from palace_core.plugin import (
    OutOfTime,
    PromptRequest,
    Section,
    System,
    ToolRegistrar,
    Work,
    hookimpl,
    time_left,
)
from palace_providers.statements import hiding, profile, updates
from palace_providers.statements.model_review import Review
from palace_providers.statements.sentences import sentences
from palace_providers.statements.topics import OF_A_PERSON, is_read, is_source, speaker_of
from palace_providers.statements.words import is_foreign, knows_other_languages, may_be_foreign
from palace_providers.systems.provenance import is_current

_SURE_OF_A_NOTE = 0.6
_UNREAD = "statements.unread"
"""The serial of each source, by its id, that waits for a model which knows its language."""
_AT_ONCE = 50


class Statements(System):
    """Keeps the sentences of each turn that are worth keeping, and retires what they outdate."""

    name = "statements"
    order = 15
    batch_size = 200
    feeds_context = embeds = True

    def run(self, palace: Palace, work: Work) -> None:
        arrivals = [memory for memory in arrived(work) if is_source(memory)]
        if (arrivals or not work.events) and self.has_work(palace):
            _read_what_waited(palace, work)
        if arrivals:
            _read(palace, work, arrivals)

    def has_work(self, palace: Palace) -> bool:
        return knows_other_languages(palace.embedder) and bool(palace.state(_UNREAD))


def _read(palace: Palace, work: Work, arrivals: Sequence[Memory]) -> None:
    # These need numpy, which a wake-up with nothing new to read does without.
    from palace_providers.statements.classifiers import classify_requests
    from palace_providers.statements.extraction import extract
    from palace_providers.statements.storing import Recorder

    sources = [m for m in arrivals if is_current(m) and is_read(m)]
    unread = [
        source
        for source in sources
        if any(may_be_foreign(each.text) for each in sentences(source.text) if not each.is_pasted)
    ]
    if unread and classify_requests(palace, [unread[0].text]):
        unread = []
    found = [
        (source, each)
        for source, its in zip(sources, extract(palace, sources), strict=True)
        for each in its
        if source.kind == "turn" or _is_taken_from_a_note(source, each.topic, each.confidence)
        if each.topic == "health" or not (unread and is_foreign(each.text))
    ]
    work.keep_alive()
    recorder = Recorder(palace, found)
    if not time_left(1):  # whoever is waiting has given up on the model
        raise OutOfTime
    with palace.transaction():  # not `work.commit`: to store them again changes nothing
        stored = recorder.record()
        palace.state(_UNREAD).update({each.id: each.serial for each in unread})
    if stored:
        work.report(f"Statements kept: {len(stored)}.")
    hiding.obey_in_full(palace, arrivals)


def _read_what_waited(palace: Palace, work: Work) -> None:
    from palace_providers.statements.classifiers import classify_requests

    state = palace.state(_UNREAD)
    waiting = state.read()
    ids = sorted(waiting, key=waiting.__getitem__)
    for part in (ids[start : start + _AT_ONCE] for start in range(0, len(ids), _AT_ONCE)):
        if work.deadline.passed:
            raise OutOfTime
        if not classify_requests(palace, ["Is the model there?"]):
            return
        _read(palace, work, list(filter(None, map(palace.get, part))))
        with palace.transaction():
            for id in part:
                state.pop(id, None)


class Fitting(System):
    """Fits the statements' classifiers to an embedding model other than the default, once."""

    name = "classifiers"
    every = timedelta(minutes=30)
    order = 14
    batch_size = 5000

    def finish(self, palace: Palace, work: Work) -> None:
        if palace.embedder and not work.dry_run and palace.count(kind="turn", at_most=1):
            from palace_providers.statements.classifiers import fit_to_model

            if fit_to_model(palace, work.keep_alive):
                work.report(f"Fitted them to {palace.embedder.name}.")


def arrived(work: Work) -> list[Memory]:
    """Unlike `work.stored`, also what has gone cold or was hidden before the system came to it."""
    new = {e.subject for e in work.events if e.type in ("stored", "released", "restored")}
    return sorted((m for m in work.memories if m.id in new), key=lambda memory: memory.serial)


def _is_taken_from_a_note(note: Memory, topic: str, confidence: float) -> bool:
    """A note is found as it is, so only what belongs in the profile is taken from it."""
    if speaker_of(note) == "assistant":  # not the user's own words, but too vital to let fade
        return topic == "health" and confidence >= _SURE_OF_A_NOTE
    return topic == "health" or (topic in OF_A_PERSON and confidence >= _SURE_OF_A_NOTE)


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(Statements())
    register(Fitting())
    register(Review())


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(hiding.forget, toolset="default", effect="hides")


@hookimpl
def prompt_sections(palace: Palace, request: PromptRequest) -> Iterable[Section]:
    from palace_providers.statements import briefing  # which needs numpy

    return briefing.sections(palace, request)


after_capture = hookimpl(hiding.obey)
profile_lines = hookimpl(profile.lines)
context_sections = hookimpl(profile.sections)
later_versions = hookimpl(updates.said_since)
