"""People: a profile, what dealing with them has been like, and how far they are trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from uuid import uuid4

from palace_core import InvalidInputError, Memory, Palace, Receipt, scope_of, segments_of
from palace_core.plugin import unknown_name
from palace_providers.features import components
from palace_providers.features.arguments import given

FIRST_TRUST = 0.5

_RECENT = 10


@dataclass(frozen=True)
class TrustChange:
    """One rise or fall in the trust in a person."""

    at: datetime
    delta: float
    reason: str
    standing: str
    id: str


@dataclass(frozen=True)
class Person:
    """All that is recorded of one person."""

    name: str
    profile: dict[str, Any]
    tags: dict[str, int]
    """How many interactions had each."""
    trust: float
    """From 0 to 1. It is the sum of its reasons, so forgetting one of those takes it back."""
    trust_reasons: list[TrustChange]
    recent: list[str]


def update_profile(
    personal: Palace,
    name: str,
    role: str | None = None,
    style: Annotated[str | None, "How they like to be dealt with"] = None,
    expertise: list[str] | None = None,
    languages: list[str] | None = None,
    notes: str | None = None,
) -> Receipt:
    """Add a person, or change their profile. What is left out keeps its value."""
    with personal.transaction():
        name = _as_known(personal, name)
        view = personal.within(_address(name))
        if components.lookup(personal, _address(name)) is None:
            components.create_component(personal, "relationship", name)
        old = view.latest("profile", "profile")
        data: dict[str, Any] = {**(old.data if old else {})}
        data |= given(role=role, style=style, expertise=expertise, languages=languages, notes=notes)
        return view.remember(**profile_record(name, data))


def profile_record(name: str, data: dict[str, Any]) -> dict[str, Any]:
    lines = [
        f"{k.title()}: {v if isinstance(v, str) else ', '.join(v)}" for k, v in data.items() if v
    ]
    return {"text": "\n".join([name, *lines]), "kind": "profile", "key": "profile", "data": data}


def log_interaction(
    personal: Palace, name: str, tags: list[str], note: str | None = None
) -> Receipt:
    """Note how an exchange with a person went, with tags such as "helpful"."""
    if isinstance(tags, str) or not tags:
        raise InvalidInputError("Give a list of one tag or more.")
    return _log(personal, name, interaction_record(name, tags, note))


def interaction_record(name: str, tags: list[str], note: str | None) -> dict[str, Any]:
    text = f"With {name}: {note or ', '.join(tags)}"
    return {"text": text, "kind": "interaction", "tags": tags, "standing": "advisory"}


def adjust_trust(
    personal: Palace, name: str, delta: Annotated[float, "From -1 to 1"], reason: str
) -> Receipt:
    """Raise or lower how far a person is trusted, and say why."""
    if not (isinstance(delta, int | float) and -1 <= delta <= 1 and str(reason).strip()):
        raise InvalidInputError("Give a delta from -1 to 1, and a reason.")
    return _log(personal, name, trust_record(name, delta, reason))


def trust_record(name: str, delta: float, reason: str) -> dict[str, Any]:
    text = f"Trust in {name} {'rose' if delta >= 0 else 'fell'}: {reason}"
    return {"text": text, "kind": "trust", "data": {"delta": delta, "reason": reason}}


def person(personal: Palace, name: str) -> Person:
    """Read a person's profile, interaction tags, and trust with its reasons."""
    name = _as_known(personal, name)
    view = _known(personal, name)
    profile = view.latest("profile", "profile")
    changes = [
        TrustChange(m.at, m.data["delta"], m.data["reason"], m.standing, m.id)
        for m in view.list(kind="trust", order="written", data={"delta": {"$gte": -1}})
    ]
    trust = FIRST_TRUST
    for change in changes:
        trust = round(min(1, max(0, trust + change.delta)), 6)
    return Person(
        name=name,
        profile=dict(profile.data) if profile else {},
        tags=view.tally("tag", kind="interaction"),
        trust=trust,
        trust_reasons=changes,
        recent=[memory.text for memory in view.list(kind="interaction", limit=_RECENT)],
    )


@contextmanager
def meeting(personal: Palace, name: str, role: str | None = None) -> Iterator[None]:
    """A block in which they are known. Someone new is added, unless the block fails."""
    with personal.transaction():
        if components.lookup(personal, _address(_as_known(personal, name))) is None:
            update_profile(personal, name, role)
        yield


def _address(name: str) -> str:
    return scope_of(components.FOLDERS["relationship"], name)


def _names(personal: Palace) -> list[str]:
    return [segments_of(m.scope)[-1] for m in components.list_components(personal, "relationship")]


def _as_known(personal: Palace, name: str) -> str:
    """As it was first spelt, so that "ada" does not start a second record of Ada."""
    if components.lookup(personal, _address(name)):
        return name
    return next((each for each in _names(personal) if each.casefold() == name.casefold()), name)


def _known(personal: Palace, name: str) -> Palace:
    name = _as_known(personal, name)
    if components.lookup(personal, _address(name)) is None:
        raise unknown_name("person", name, _names(personal))
    return personal.within(_address(name))


def _log(personal: Palace, name: str, record: dict[str, Any]) -> Receipt:
    """The same thing can happen twice, so it is never a duplicate."""
    return _known(personal, name).remember(**record, external_id=str(uuid4()))


def user_model(palace: Palace, limit: int = 30) -> list[Memory]:
    """List what holds now about the user, in their own words. Health and safety come first."""
    return palace.profile()[: max(limit, 0)]


READERS = (person,)
WRITERS = (update_profile, log_interaction, adjust_trust)
