"""The routes that show how the store is doing, and what its systems did."""

from datetime import timedelta

from palace_core import Memory, Run
from palace_web import places
from palace_web.cards import Json, card
from palace_web.catalogue import Catalogue
from palace_web.messages import for_people, gist, pieces

_RUN_SECONDS = 60
_LONGEST_RUN = timedelta(minutes=2)
_WRITTEN = 200


def summary(catalogue: Catalogue) -> Json:
    palace, rows = catalogue.palace, catalogue.read()
    return {
        "zone": str(palace.settings.zone),
        "today": palace.now().date().isoformat(),
        "waiting": len(rows.with_a("queue")),
        "places": sorted(map(places.name_of, rows.tally("scope", 200))),
    }


def status(catalogue: Catalogue) -> Json:
    palace = catalogue.palace
    now = palace.status(counts=False).to_dict()
    for failure in now["failures"]:
        failure["message"] = for_people(palace, failure["message"])
    systems = [each.to_dict() for each in palace.systems.all()]
    return now | {"memories": catalogue.read().tally("state"), "systems": systems}


def run_system(catalogue: Catalogue, name: str) -> Json:
    return _described(catalogue, catalogue.palace.systems.run(name, timeout=_RUN_SECONDS))


def last_run(catalogue: Catalogue, name: str) -> Json | None:
    runs = catalogue.palace.systems.history(name)
    return _described(catalogue, runs[0]) if runs else None


def _described(catalogue: Catalogue, run: Run) -> Json:
    """With the memories that its report cites, and the others that systems wrote while it ran."""
    palace = catalogue.palace
    ended = next(each.last_run for each in palace.systems.all() if each.name == run.system)
    end = ended if ended and ended >= run.at else run.at + _LONGEST_RUN
    lines = [list(pieces(palace, line)) for line in run.report]
    cited = {each.serial for line in lines for each in line if isinstance(each, Memory)}
    written = catalogue.read().where(actor="system").between(run.at, end, "recorded")
    others = [serial for serial in written.serials("written") if serial not in cited]
    return run.to_dict() | {
        "report": [
            [
                each if isinstance(each, str) else {"id": each.id, "text": gist(each)}
                for each in line
            ]
            for line in lines
        ],
        "written": list(map(card, catalogue.journal.read(others[:_WRITTEN]))),
        "written_count": len(others),
    }
