"""The hourly commit to the mirror, and its removal after an erasure."""

import time
from collections.abc import Callable
from datetime import timedelta

from palace_core import Palace
from palace_core.plugin import OutOfTime, System, Work, hookimpl
from palace_providers.systems.mirror import git, pages
from palace_providers.systems.mirror.repository import Repository


class Mirror(System):
    """Commits curated records, as Markdown and YAML, to a git repository in the store."""

    name = "mirror"
    every = timedelta(hours=1)
    order = 80

    def run(self, palace: Palace, work: Work) -> None:
        if touched := [memory for memory in work.memories if memory.kind in pages.KINDS]:
            if work.dry_run:
                paths = {pages.path_of(memory) for memory in touched}
                work.report(f"Files that it would bring up to date: {len(paths)}.")
            else:
                Repository(palace).update(touched)

    def finish(self, palace: Palace, work: Work) -> None:
        repository, renewed = Repository(palace), time.monotonic()

        def tick() -> None:
            nonlocal renewed
            if work.deadline.passed:
                raise OutOfTime
            if time.monotonic() - renewed > 10:
                work.keep_alive()
                renewed = time.monotonic()

        if not git.is_installed():
            work.report(git.NOT_INSTALLED)
        elif not work.dry_run and repository.is_wanted and (message := repository.commit(tick)):
            work.report(f"Committed: {message}.")


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(Mirror())


@hookimpl
def purge(palace: Palace) -> None:
    """The whole repository goes, history and all. The next run builds it from what is left."""
    Repository(palace).destroy()
