"""The table of routes. `POST /api/NAME` calls the function of that name with the JSON body."""

import json
from collections.abc import Callable

from pydantic import ConfigDict, ValidationError, validate_call

from palace_core import InvalidInputError, NotFoundError
from palace_web import changes, charts, conversations, graph, memories, status, told
from palace_web.catalogue import Catalogue

_FUNCTIONS: tuple[Callable[..., object], ...] = (
    *(told.profile, told.activity, told.wake_up, graph.graph, charts.charts),
    *(memories.search, memories.browse, memories.matching, memories.memory),
    *(memories.decisions, memories.review),
    *(conversations.conversations, conversations.conversation, conversations.sources),
    *(status.summary, status.status, status.last_run, status.run_system),
    *(changes.remember, changes.correct, changes.change, changes.undo),
    *(changes.erasable, changes.erase),
)
_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
ROUTES = {f"/api/{function.__name__}": _checked(function) for function in _FUNCTIONS}


def answer(catalogue: Catalogue, path: str, body: bytes) -> object:
    if path not in ROUTES:
        raise NotFoundError("There is no such route.")
    try:
        arguments = json.loads(body)
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise InvalidInputError("The request's body must be a JSON object.")
    try:
        return ROUTES[path](catalogue, **arguments)
    except ValidationError as error:
        problems = (f"“{e['loc'][-1]}”: {e['msg']}" for e in error.errors())
        raise InvalidInputError(f"{'; '.join(problems)}.") from None
