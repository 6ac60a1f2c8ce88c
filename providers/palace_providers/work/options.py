"""The settings in `[work]`."""

from palace_core import Palace
from palace_core.plugin import SettingsTable, setting

NAME = "work"


class Options(SettingsTable):
    enabled: bool = setting(
        True, "Record commands, errors, changed files and commits, and hand the work over."
    )
    commits: int = setting(1000, "How many of a repository's newest commits are taken in.", ge=0)


def options_of(palace: Palace) -> Options:
    return palace.config.table(NAME, Options)
