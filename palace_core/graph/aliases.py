"""The other names of the entities that a query names."""

from itertools import islice

from palace_core import scopes
from palace_core.graph.entities import Directory, names_of
from palace_core.graph.mentions import named_in
from palace_core.recall.aliases import Alias, Wording
from palace_core.recall.question import Question
from palace_core.recall.terms import terms_of
from palace_core.view import View

_MOST = 32
"""Names that are looked up, and other names that are searched for, in one recall."""


def aliases_for(view: View, question: Question) -> list[Alias]:
    directory = Directory(view)
    found: dict[object, Alias] = {}
    for asked, record in islice(named_in(view, question.topic), _MOST):
        terms = frozenset(terms_of(asked.text)).union(asked.as_question().terms)
        for member in directory.family(directory.survivor(record)):
            only_in = tuple(
                m.scope for m in (record, member) if not scopes.contains(m.scope, view.scope)
            )
            for name in map(Wording, names_of(member)):
                if name.words != asked.words:
                    found[name.text, terms, only_in] = Alias(name, terms, only_in)
    return list(found.values())[:_MOST]
