"""Reading and changing settings."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

from palace_cli import completing
from palace_cli.opening import held_warnings, home_folder
from palace_cli.options import json_option, text_of
from palace_cli.output import Span, note, say, say_fields, say_json

if TYPE_CHECKING:
    from palace_providers.configuring.catalogue import Catalogue

_NEED_INDEXING = ("embedding_model", "vector_index", "keyword_index")


@click.group()
def config() -> None:
    """Show, change or look up settings."""


@config.command()
@click.argument("name", required=False, shell_complete=completing.settings)
@json_option
def get(name: str | None, as_json: bool) -> None:
    """Print the value of one setting, of a plugin's table, or of all. Secrets stay hidden."""
    found = _catalogue().get(name)
    if name and "." in name and name != found[0].name:  # one entry of a table
        entries = found[0].value
        _say_value(
            entries.get(name.rpartition(".")[2]) if isinstance(entries, dict) else entries, as_json
        )
    elif name == found[0].name:
        _say_value(found[0].value, as_json)
    elif as_json:
        say_json({each.name: each.value for each in found})
    else:
        origins = {
            each.name: "" if each.origin == "default" else f"  ({each.origin})" for each in found
        }
        say_fields([(each.name, _written(each.value) + origins[each.name]) for each in found])


# Otherwise a negative number is taken for an option.
@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("name", shell_complete=completing.settings)
@click.argument("value")
@json_option
def set_value(name: str, value: str, as_json: bool) -> None:
    """Check a value and write it to config.toml.

    Write lists and tables as JSON. A VALUE of - is read from standard input, which keeps a secret
    out of the shell's history.
    """
    setting = _catalogue().set(name, text_of((value,)).strip())
    if as_json:
        say_json(setting.to_dict())
    else:
        say(f"{setting.name} = {_written(setting.value)}")
    if setting.name in _NEED_INDEXING:
        note("Run `palace reindex` to bring it up to date.")
    if setting.origin == "variable":
        variable = f"PALACE_{setting.name.replace('.', '_').upper()}"
        note(f"Your value is saved, but the variable {variable} overrides it.")


@config.command()
@click.argument("name", shell_complete=completing.settings)
def unset(name: str) -> None:
    """Take a setting out of config.toml, so that its default applies."""
    _catalogue().unset(name)


@config.command()
@click.argument("words", nargs=-1)
@json_option
def reference(words: tuple[str, ...], as_json: bool) -> None:
    """Describe every setting, or those that have these words."""
    found = _catalogue().reference(" ".join(words))
    if as_json:
        say_json([each.to_dict() for each in found])
        return
    for each in found:
        owner = each.plugin + (", tunable by tools" if each.tunable else "")
        say(Span(each.name, "bold"), Span(f"  ({owner})", "dim"))
        for line in filter(None, [each.meaning, f"{each.type}; default {_written(each.default)}"]):
            say(line, indent=2, overflow="wrap")
    if not found:
        note("No setting has those words.")


def _catalogue() -> Catalogue:
    from palace_providers.configuring.catalogue import Catalogue

    with held_warnings():
        return Catalogue.of(home_folder())


def _say_value(value: object, as_json: bool) -> None:
    if as_json:
        say_json(value)
    else:
        say(_written(value))


def _written(value: object) -> str:
    """As `set` takes it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
