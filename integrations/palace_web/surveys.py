"""The routes that show the store as a whole."""

from collections import Counter
from dataclasses import asdict
from datetime import date
from typing import Literal

from palace_core import Caller, Link, Palace, segments_of
from palace_core.plugin import STATES
from palace_providers.features import statistics
from palace_providers.features.statistics import growth, retention
from palace_web.memories import QUEUES, Json, Page, end_of, paging

_DRAWN_LINKS = 30


def summary(palace: Palace) -> Json:
    return {
        "zone": str(palace.settings.zone),
        "today": palace.now().date().isoformat(),
        "is_empty": not palace.count(at_most=1),
        "waiting": {name: palace.count(**filters) for name, filters in QUEUES.items()},
    }


def wings(palace: Palace) -> Json:
    return {"wings": list(map(asdict, statistics.wing_tree(palace))), "kinds": palace.tally("kind")}


def graph(
    palace: Palace, entity: str | None = None, as_of: date | None = None, page: Page = 1
) -> Json:
    """A page of links: those that held on the day, then the rest, the busiest entities' first."""
    moment = end_of(palace, as_of) or palace.now()
    links = [each.link for each in palace.graph.timeline(entity) if each.change == "began"]
    degree = Counter(name for link in links for name in (link.subject, link.object))

    def shown(link: Link) -> Json:
        return {
            "id": link.memory.id,
            "subject": link.subject,
            "relation": link.relation,
            "object": link.object,
            "since": link.since.isoformat(),
            "until": link.until and link.until.isoformat(),
            "holds": link.holds_at(moment),
        }

    first = links[0].since.date().isoformat() if links else None
    links.sort(key=lambda x: (not x.holds_at(moment), -degree[x.subject] - degree[x.object]))
    pager, offset = paging(len(links), page, _DRAWN_LINKS)
    focus = palace.graph.entity(entity) if entity else None
    return pager | {
        "links": list(map(shown, links[offset : offset + _DRAWN_LINKS])),
        "holding": sum(link.holds_at(moment) for link in links),
        "first": first,
        "entity": focus
        and {"id": focus.memory.id, "name": focus.name, "kind": focus.kind}
        | {"aliases": focus.aliases},
    }


def audiences(palace: Palace) -> Json:
    """Those whom an agent may wake up for."""
    places = [segments_of(wing.scope) for wing in statistics.wing_tree(palace)]
    return {
        role: [place[1] for place in places if len(place) == 2 and place[0] == f"{role}s"]
        for role in ("project", "user", "chat")
    }


def wake_up(
    palace: Palace,
    project: str | None = None,
    user: str | None = None,
    chat: str | None = None,
    agent: str | None = None,
    budget: int | None = None,
) -> Json:
    budget = palace.settings.wake_up_budget if budget is None else budget
    caller = Caller(project=project, user=user, chat=chat, agent=agent)
    return palace.conversation(caller).wake_up(budget).to_dict() | {"budget": budget}


def charts(palace: Palace, span: Literal["days", "weeks", "months"] = "weeks") -> Json:
    return {
        "growth": [asdict(p) | {"start": p.start.isoformat()} for p in growth(palace, span)],
        "retention": asdict(retention(palace)),
        "kinds": palace.tally("kind"),
        "states": palace.tally("state", state=STATES),
    }


def status(palace: Palace) -> Json:
    systems = [
        each.to_dict() | {"runs": [run.to_dict() for run in palace.systems.history(each.name)[:1]]}
        for each in palace.systems.all()
    ]
    return palace.status().to_dict() | {"systems": systems}
