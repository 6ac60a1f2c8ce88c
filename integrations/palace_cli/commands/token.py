"""The bearer tokens of a served palace."""

import re
from datetime import timedelta

import click

from palace_cli.opening import opened
from palace_cli.options import json_option
from palace_cli.output import note, say, say_fields, say_json

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@click.group()
def token() -> None:
    """Make, list and revoke the tokens of `palace serve`."""


@token.command()
@click.argument("name")
@click.option("--scope", metavar="SCOPE", help="All that it can reach, such as users/ada.")
@click.option("--owner", is_flag=True, help="Instead, what your own agents reach.")
@click.option("--app", is_flag=True, help="Instead, any user under users/, by the JSON API.")
@click.option("--read-only", is_flag=True, help="It can change nothing.")
@click.option("--expires", metavar="WHEN", help="A date, or a time from now such as 12h or 30d.")
@json_option
def create(
    name: str,
    scope: str | None,
    owner: bool,
    app: bool,
    read_only: bool,
    expires: str | None,
    as_json: bool,
) -> None:
    """Make a token, and print its secret this once."""
    if owner + app + (scope is not None) != 1:
        raise click.UsageError("Give one of --scope, such as users/ada, --owner and --app.")
    span = re.fullmatch(r"(\d{1,8})([smhdw])", expires or "")
    end = timedelta(**{_UNITS[span[2]]: int(span[1])}) if span else expires
    with opened() as palace:
        secret = palace.tokens.create(name, scope, app=app, read_only=read_only, expires=end)
        if as_json:
            (made,) = (each for each in palace.tokens.all() if each.name == name)
            say_json(made.to_dict() | {"secret": secret})
        else:
            say(secret)
            note("Keep it now. Only its hash is stored.")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    with opened() as palace:
        tokens, rows = palace.tokens.all(), []
        for each in tokens:
            access = "reads" if each.read_only else "reads and writes"
            day = each.created_at.astimezone(palace.settings.zone).date()
            reach = "for any user" if each.is_app else each.scope or "as the owner"
            about = f"{access} {reach}, since {day}"
            if each.expires_at:
                word = "expired" if each.has_expired(palace.now()) else "until"
                about += (
                    f", {word} {each.expires_at.astimezone(palace.settings.zone):%Y-%m-%d %H:%M}"
                )
            rows.append((each.name, about))
        if as_json:
            say_json([each.to_dict() for each in tokens])
        elif rows:
            say_fields(rows)
        else:
            note("There are no tokens.")


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token at once, on every server that shares this store."""
    with opened() as palace:
        revoked = palace.tokens.revoke(name)
        if as_json:
            say_json(revoked.to_dict())
        else:
            say(f"Revoked {revoked.name}. What was written with it stays.")
