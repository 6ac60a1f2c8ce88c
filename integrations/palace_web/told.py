"""The routes that show what agents are told: the profile, the wake-up and recent contexts."""

from typing import Literal

from palace_core import Caller, Memory, Palace, segments_of
from palace_core.plugin import STATEMENT, query_terms, terms_of
from palace_providers.activity import Activity, Entry, digest
from palace_providers.features.wings import HOME
from palace_providers.work.entries import SESSION
from palace_providers.work.hand_over import TITLE
from palace_web.cards import Json, Page, card, paging
from palace_web.catalogue import CURRENT, Catalogue, Rows
from palace_web.conversations import hand_over_of

_ROLES = {"projects": "project", "users": "user", "chats": "chat"}
_TRIED = 3
_ENTRIES = 10
_SHARED_WORDS = 5


def audiences(rows: Rows) -> list[str]:
    """The projects, users and chats, that of the newest memory first."""
    wings = (scope.split("/")[:2] for scope in rows.where(state=list(CURRENT)).groups("scope"))
    return list(dict.fromkeys("/".join(w) for w in wings if len(w) == 2 and w[0] in _ROLES))


def _caller(who: str, agent: str | None = None) -> Caller:
    family, name = (*segments_of(who), "", "")[:2]
    named: Json = {_ROLES[family]: name} if family in _ROLES else {}
    return Caller(agent=agent, **named)


def profile(catalogue: Catalogue, who: str | None = None) -> Json:
    """With nobody named, the owner's, or if that is empty a recent project's."""
    palace, rows = catalogue.palace, catalogue.read()
    others = audiences(rows)
    statements = rows.where(kind=STATEMENT, state=list(CURRENT))
    projects = [each for each in audiences(statements) if each.startswith("projects/")]
    for chosen in ["", *projects[:_TRIED], ""] if who is None else ["" if who == HOME else who]:
        if lines := palace.conversation(_caller(chosen)).palace.profile():
            break

    def line(memory: Memory) -> Json:
        origin = palace.get(memory.derived_from[0]) if memory.derived_from else None
        topic = memory.data.get("topic", memory.kind)
        return card(memory) | {"topic": str(topic), "origin": origin and card(origin, "")}

    return {
        "who": chosen,
        "audiences": others,
        "lines": list(map(line, lines)),
        "statements": len(statements.where(scope=chosen)),
        "is_empty": not len(rows),
    }


def wake_up(
    catalogue: Catalogue, who: str = "", agent: str | None = None, budget: int | None = None
) -> Json:
    palace = catalogue.palace
    budget = palace.settings.wake_up_budget if budget is None else budget
    context = palace.conversation(_caller(who, agent)).wake_up(budget)
    return context.to_dict() | {
        "budget": budget,
        "audiences": audiences(catalogue.read()),
        "memories": [card(memory) for memory in map(palace.get, context.ids) if memory],
    }


def activity(
    catalogue: Catalogue, show: Literal["all", "given", "silent"] = "all", page: Page = 1
) -> Json:
    palace = catalogue.palace
    record = palace.service(Activity)
    entries = record.recent()
    shown = {
        "all": entries,
        "given": [each for each in entries if each.tokens],
        "silent": [each for each in entries if not each.tokens],
    }
    scopes = {digest(scope): scope for scope in ("", *catalogue.read().tally("scope"))}

    def described(entry: Entry) -> Json:
        scope = scopes.get(entry.places[0])
        prompt = None if scope is None else record.prompt_of(entry, scope)
        return {
            "number": entry.number,
            "at": entry.at.isoformat(),
            "host": entry.host,
            "scope": scope,
            "is_wake_up": entry.prompt_length is None,
            "prompt": prompt and card(prompt),
            "tokens": entry.tokens,
            "left_out": entry.left_out,
            "lines": [
                {"section": section, "tokens": tokens} | _line(palace, section, id, prompt)
                for section, id, tokens in entry.lines
            ],
        }

    pager, offset = paging(len(shown[show]), page, _ENTRIES)
    return pager | {
        "entries": list(map(described, shown[show][offset : offset + _ENTRIES])),
        "counts": {name: len(found) for name, found in shown.items()},
        "tokens": sum(entry.tokens for entry in entries),
        "paused": palace.status(counts=False).paused,
    }


def _line(palace: Palace, section: str, id: str | None, prompt: Memory | None) -> Json:
    """The memory as it is now, and what it has to do with the prompt."""
    memory = palace.get(id, include_forgotten=True) if id else None
    if memory is None:
        return {"memory": None}
    text = None
    session = memory.session or memory.data.get("session")
    if (memory.kind == SESSION or section == TITLE) and isinstance(session, str):
        parts = hand_over_of(palace, memory, session)
        text = " · ".join(f"{name}: {words}" for name, words in parts.items()) or None
    terms = set(terms_of(memory.text[:20_000]))
    words = (word.strip(".,;:!?\"'`()").lower() for word in (prompt.text.split() if prompt else ()))
    asked = set(query_terms(prompt.text[:4000])) & terms if prompt else set()
    shared = [word for word in dict.fromkeys(words) if asked.intersection(terms_of(word))]
    return {
        "memory": card(memory, text),
        "words": shared[:_SHARED_WORDS],
        "topic": memory.data.get("topic") if memory.kind == STATEMENT else None,
        "is_update": bool(memory.data.get("updates") or memory.data.get("replaces")),
    }
