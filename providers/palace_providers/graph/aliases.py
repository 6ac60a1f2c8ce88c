"""The other names of the entities that a query names."""

from functools import cache, partial
from itertools import islice

from palace_core import Memory
from palace_core.plugin import Question, View, scopes, terms_of
from palace_core.recall.aliases import Alias
from palace_providers.graph.entities import Directory, names_of
from palace_providers.graph.mentions import named_in
from palace_providers.graph.wording import Wording

_MOST = 32
"""Names that are looked up, and other names that are searched for, in one recall."""


def aliases_for(view: View, question: Question) -> list[Alias]:
    directory = Directory(view)
    found: dict[object, Alias] = {}
    wording_of = cache(Wording)

    def uses(name: Wording, only_in: tuple[str, ...], memory: Memory) -> bool:
        """Names given below or beside the asker's scope hold only for the memories there."""
        holds = all(scopes.speaks_for(scope, memory.scope) for scope in only_in)
        return holds and name in wording_of(memory.indexed_text)

    for asked, record in islice(named_in(view, question.topic), _MOST):
        terms = frozenset(terms_of(asked.text)).union(asked.as_question().terms)
        for member in directory.family(directory.survivor(record)):
            only_in = tuple(
                m.scope for m in (record, member) if not scopes.contains(m.scope, view.scope)
            )
            for name in map(Wording, names_of(member)):
                if name.words != asked.words:
                    alias = Alias(name.text, terms, partial(uses, name, only_in))
                    found[name.text, terms, only_in] = alias
    return list(found.values())[:_MOST]
