"""A project's own `.palace/`: making one, and admitting one that arrived with a clone."""

from __future__ import annotations

import os

from palace_core import (
    InvalidInputError,
    NotAllowedError,
    NotFoundError,
    ProjectStore,
    UnavailableError,
    scope_of,
)
from palace_core.agents.projects import project_of
from palace_core.git import root_of
from palace_core.plugin import View, explained, find_home, make_private_folder
from palace_core.scopes import PROJECTS
from palace_providers.linked.link import DATABASE, LinkedPalace
from palace_providers.linked.links import LinkedPalaces

Folder = str | os.PathLike[str]

_NAME = ".palace"
_GITIGNORE = f"""\
# {DATABASE} is whole by itself, and can be committed. The rest belongs to one machine.
/indexes/
/linked/
/locks/
/spool/
/{DATABASE}-*
"""


def find(links: LinkedPalaces, view: View, folder: Folder) -> ProjectStore | None:
    """It opens nothing in the project."""
    root, _ = root_of(find_home(folder))
    if root is None or not os.path.lexists(place := root / _NAME) or place == view.backend.home:
        return None
    known = [each for each in links.recorded() if each.folder == place and each.scope]
    if known and not view.areas_under(known[0].scope):
        return None
    return ProjectStore(place, known[0].scope if known else None)


def init(links: LinkedPalaces, view: View, folder: Folder) -> ProjectStore:
    link = _link(view, folder)
    if (link.folder / DATABASE).exists() and link not in links.recorded():
        raise NotAllowedError(
            f"{link.folder} exists already. If you trust where it came from, run `palace trust`."
        )
    make_private_folder(link.folder)
    if not os.path.lexists(ignore := link.folder / ".gitignore"):
        with explained("write", ignore):
            ignore.write_text(_GITIGNORE, encoding="utf-8")
    return _admit(links, view, link, create=True)


def trust(links: LinkedPalaces, view: View, folder: Folder, revoke: bool) -> ProjectStore:
    if revoke:
        return _revoke(links, view, folder)
    link = _link(view, folder)
    if not (link.folder / DATABASE).is_file():
        raise NotFoundError(f"There is no store in {link.folder}. Make one with `palace init`.")
    return _admit(links, view, link, create=False)


def _revoke(links: LinkedPalaces, view: View, folder: Folder) -> ProjectStore:
    """The folder need not exist any more, and may be that of a shared palace."""
    _require_owner(view)
    given = find_home(folder)
    root, _ = root_of(given)
    for place in (given, given / _NAME, (root or given) / _NAME):
        if named := [
            link for link in links.recorded() if place in (link.folder, link.folder.resolve())
        ]:
            for link in named:
                links.drop(link)
            return ProjectStore(place, None)
    raise NotFoundError(f"No store in {given} is trusted, so nothing was changed.")


def _require_owner(view: View) -> None:
    """Not even a trusted agent: it is the project's text that would be persuading it."""
    view.backend.require_no_transaction("link a project's store")
    view.require_owner("link a project's store")


def _link(view: View, folder: Folder) -> LinkedPalace:
    _require_owner(view)
    if not (given := find_home(folder)).is_dir():
        raise InvalidInputError(f"{given} is not a folder. Name the project's.")
    root, _ = root_of(given)
    name = project_of(view.backend, given)
    if root is None or name is None:
        raise InvalidInputError(f"{given} is not a project. Change to a project's folder.")
    link = LinkedPalace(root / _NAME, scope_of(PROJECTS, name))
    link.check(view.backend.home)
    return link


def _admit(links: LinkedPalaces, view: View, link: LinkedPalace, *, create: bool) -> ProjectStore:
    backend = view.backend
    with link.opened(backend.home, create=create):
        pass  # a file that is no store is refused before anything is recorded
    for old in links.recorded():
        has_moved = old.scope == link.scope and not old.folder.exists()
        if old != link and (has_moved or old.folder == link.folder):
            links.drop(old)
    links.record(link)
    follower = links.follower(link)
    follower.rewind()
    if not follower.catch_up(backend.deadline(None), wait=True):
        failure = backend.failures.get(follower.name)
        raise UnavailableError(
            f"{link.folder} is trusted, but copying to it will have to be tried again: "
            f"{failure.message if failure else 'it was interrupted.'}"
        )
    follower.refreshed(None)
    return ProjectStore(link.folder, link.scope)
