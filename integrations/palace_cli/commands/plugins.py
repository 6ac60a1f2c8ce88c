"""Which plugins there are, and which of them work."""

from __future__ import annotations

from dataclasses import asdict

import click

from palace_cli.opening import held_warnings, home_folder, opened
from palace_cli.options import json_option
from palace_cli.output import Span, already_told, note, say, say_json

_STYLES = {"loaded": "green", "disabled": "dim", "failed": "red"}
_PLUGIN = "plugin:"


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also list Palace's own that loaded.")
@json_option
def plugins(everything: bool, as_json: bool) -> None:
    """List the plugins: what loaded, from where, and what failed.

    Other packages' plugins follow Palace's own, and those that failed come last.
    """
    from palace_providers.configuring.inventory import inventory

    with held_warnings():
        failures = _failures_in_use()
        unloaded = {
            name.removeprefix(_PLUGIN): failures.pop(name)
            for name in list(failures)
            if name.startswith(_PLUGIN)
        }
        found = inventory(home_folder(), unloaded)
        already_told().extend(each.error for each in found if each.error)
    found.sort(key=lambda each: (each.state == "failed", not each.is_built_in, each.name))
    if as_json:
        say_json([asdict(each) for each in found])
        return
    listed = [x for x in found if everything or not x.is_built_in or x.state != "loaded"]
    if unlisted := len(found) - len(listed):
        say(Span(f"{unlisted} of Palace's own are loaded. --all lists them.", "dim"))
    width = max((len(each.name) for each in listed), default=0) + 2
    for each in listed:
        state = Span(each.state.ljust(10), _STYLES[each.state])
        origin = Span(f"  {each.module}", "dim")
        say(each.name.ljust(width), state, f"{each.package} {each.version}", origin)
        if each.error:
            say(each.error, indent=2, overflow="wrap")
    for part, message in failures.items():
        say(Span(part, "red"), f" failed when it last ran: {message}", overflow="wrap")


def _failures_in_use() -> dict[str, str]:
    """Some show only once a store is open. A plugin may also be why it does not open."""
    from palace_core import PalaceError

    try:
        with opened() as palace:
            failed = {each.name: each.message for each in palace.status().failures}
            already_told().extend(failed.values())
            return failed
    except PalaceError as error:
        note(f"The store did not open, so indexes and models were not tried. {error}")
        return {}
