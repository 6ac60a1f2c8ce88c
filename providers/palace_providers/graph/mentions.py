"""Where entities are named. It is worked out when asked, so there is nothing to keep or erase."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from weakref import WeakKeyDictionary

from palace_core import Memory
from palace_core.backend import Backend
from palace_core.model import CURRENT
from palace_core.plugin import Query, View
from palace_core.recall.nomination import Nominator
from palace_core.recall.retriever import Retriever
from palace_core.scopes import speaks_for
from palace_providers.graph.entities import Directory, names_of, node_of
from palace_providers.graph.records import holding, key_of
from palace_providers.graph.wording import Wording

_EVERY = 2**31
_PAGE = 500


_Lexicon = dict[str, list[Wording]]
"""Every name in the store, by its first word."""

_LEXICONS: WeakKeyDictionary[Backend, tuple[list[int], _Lexicon]] = WeakKeyDictionary()


def _lexicon(backend: Backend) -> _Lexicon:
    """Read again only when the set of entities has changed, whichever process changed it."""
    entities = Query(kinds=["entity"], states=CURRENT, revised=True)
    serials = backend.store.serials(entities)
    known, lexicon = _LEXICONS.get(backend, ([], {}))
    if serials != known:
        records = holding(backend.store.memories(entities), "kind", "aliases")
        lexicon = {}
        for name in map(Wording, dict.fromkeys(n for each in records for n in names_of(each))):
            if name.words:
                lexicon.setdefault(name.words[0], []).append(name)
        if not backend.in_transaction:  # whose serials may yet be given back
            _LEXICONS[backend] = serials, lexicon
    return lexicon


def named_in(view: View, text: str) -> Iterator[tuple[Wording, Memory]]:
    """Each name in the text, with each record in the view that has it."""
    if lexicon := _lexicon(view.backend):
        wording, directory = Wording(text), Directory(view)
        for word in dict.fromkeys(wording.words):
            for name in lexicon.get(word, ()):
                if name in wording:
                    records = directory.records(tags=[key_of(name.text)])
                    yield from ((name, m) for m in records if name.text in names_of(m))


def entities_in(view: View, memory: Memory) -> list[Memory]:
    directory = Directory(view)
    named = (record for _, record in named_in(view, memory.indexed_text))
    survivors = (directory.survivor(m) for m in named if speaks_for(m.scope, memory.scope))
    return list({node_of(each): each for each in survivors}.values())


def memories_naming(retriever: Retriever, view: View, entity: Memory, limit: int) -> list[Memory]:
    family = Directory(view).family(entity)
    names = [(Wording(name), record.scope) for record in family for name in names_of(record)]
    allowed = view.query(states=CURRENT, searchable=True)
    nominator = Nominator(retriever, allowed, notes=[])
    serials = {serial for name, _ in names for serial in _may_hold(nominator, name)}

    def confirmed() -> Iterator[Memory]:
        newest = replace(allowed, serials=serials, order="newest", limit=_PAGE)
        for offset in range(0, len(serials), _PAGE):
            for memory in view.store.memories(replace(newest, offset=offset)):
                wording = Wording(memory.indexed_text)
                if any(n in wording and speaks_for(scope, memory.scope) for n, scope in names):
                    yield memory

    return list(islice(confirmed(), limit))


def _may_hold(nominator: Nominator, name: Wording) -> set[int]:
    """Every memory that has the name's rarest word."""
    question = name.as_question()
    if len(question.terms) > 1:
        holders = nominator.by_words(question, 1).frequencies
        question = replace(question, terms=(min(question.terms, key=holders.__getitem__),))
    return set(nominator.by_words(question, _EVERY).scores)
