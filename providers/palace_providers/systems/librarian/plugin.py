"""The Librarian's systems and tools."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Literal

from palace_core import Memory, Palace
from palace_core.plugin import System, ToolRegistrar, hookimpl, quote
from palace_providers.features import lookups
from palace_providers.features.arguments import check_choice
from palace_providers.systems.citations import DIGEST, REPORT, digest_of, shown
from palace_providers.systems.librarian.answers import ask_librarian
from palace_providers.systems.librarian.reports import Librarian, Review, Synthesis, Triage

Report = Literal["synthesis", "review", "triage"]


def read_digest(
    palace: Palace,
    personal: Palace,
    scope: Annotated[str | None, "Such as projects/billing; by default, where you are"] = None,
) -> Memory | str:
    """Read the Librarian's cited digest of a scope."""
    if digest := digest_of(palace) if scope is None else digest_of(personal, scope):
        return digest
    others = {lookups.relative(personal, each) for each in personal.tally("scope", kind=DIGEST)}
    others.discard(lookups.relative(personal, palace.scope) if scope is None else scope)
    nearest = ", ".join(map(quote, get_close_matches((scope or "")[:200], others, 3, 0)))
    return f"That scope has no digest. {_remedy('librarian')}" + (
        f" The nearest with one: {nearest}." if nearest else ""
    )


def read_report(personal: Palace, report: Report) -> Memory | str:
    """Read the latest weekly synthesis, monthly review or triage of scratch notes."""
    check_choice("report", report, Report)
    found = shown(personal, personal.latest(REPORT, report))
    return found or f"There is no {report}. {_remedy(report)}"


def _remedy(system: str) -> str:
    return f"`palace systems run {system}` writes one now, if there is anything to say."


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    for system in (Librarian, Synthesis, Review, Triage):
        register(system())


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for reader in (read_digest, read_report):
        register(reader, toolset="librarian", effect="reads")
    # A model's answer is stored, and takes longer than a tool that only reads is given.
    register(ask_librarian, toolset="librarian")
