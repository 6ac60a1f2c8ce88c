"""Linked palaces: other stores that receive copies of the user's, and are read beside it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from palace_core import Memory, Palace
from palace_core.plugin import Section, ServiceRegistrar, View, hookimpl, hurried
from palace_core.recall.retriever import Retriever
from palace_core.services.links import Links, ProjectStores
from palace_core.text import normalise
from palace_providers.linked import projects
from palace_providers.linked.links import READING_SECONDS, LinkedPalaces

_ON_WAKING = 8


class _ProjectStores:
    def __init__(self, links: LinkedPalaces, view: View) -> None:
        self.find = partial(projects.find, links, view.require_local())
        self.init = partial(projects.init, links, view)
        self.trust = partial(projects.trust, links, view)


@hookimpl
def register_services(
    register: ServiceRegistrar, view: View, open_replica: Callable[[Path], Retriever]
) -> None:
    links = LinkedPalaces(view.backend, open_replica)
    register(Links, lambda _: links)
    register(ProjectStores, partial(_ProjectStores, links))


def _links(palace: Palace) -> LinkedPalaces:
    return cast(LinkedPalaces, palace.service(Links))


@hookimpl
def context_sections(palace: Palace) -> Iterator[Section]:
    """What the project's palace adds. The shared one is only searched."""
    if not palace.view.project:
        return
    view, notes = replace(palace.view, reads_shared=False), list[str]()
    newest = view.query(states=["active"], order="newest", limit=_ON_WAKING)
    wanted = (
        replace(newest, important=True, order="important"),
        replace(newest, kinds=["rule", "preference", "decision"]),
        newest,
    )
    found: dict[str, Memory] = {}
    with hurried(READING_SECONDS):
        for replica, _ in _links(palace).sources(view, notes):
            for memory in (m for each in wanted for m in replica.store.memories(each)):
                found.setdefault(normalise(memory.text), memory)
    yield Section("From the project's palace", [*notes, *[*found.values()][:_ON_WAKING]], place=45)


@hookimpl
def purge(palace: Palace) -> None:
    """The home that visits a link empties only its own replica."""
    if palace.view.store.has_many_homes:
        _links(palace).empty_replicas()
