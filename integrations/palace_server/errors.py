"""The one form in which the server refuses a request."""

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from palace_core import ConflictError, InvalidInputError, NotAllowedError, NotFoundError
from palace_core.plugin import checks
from palace_server.logs import log

_STATUSES = {InvalidInputError: 422, NotAllowedError: 403, NotFoundError: 404, ConflictError: 409}
"""Their messages are about the request. Any other may name a path, an address or a setting."""
UNAVAILABLE = HTTPException(
    503,
    "The server could not do that. Send it again later; its `palace status` says why.",
    {"Retry-After": "5"},
)


class Refusal(BaseModel):
    """Why a request was refused."""

    error: str
    field: str | None = Field(None, description="What was wrong, such as messages.0.text.")


def invalid(field: str, why: object) -> RequestValidationError:
    return RequestValidationError([{"type": "invalid", "loc": ("body", field), "msg": str(why)}])


async def response_to(request: Request, error: Exception) -> JSONResponse:
    field = None
    if isinstance(error, RequestValidationError):
        field, why = _first_fault(error)
        error = HTTPException(422, f"{field}: {why}")
    elif status := next((n for kind, n in _STATUSES.items() if isinstance(error, kind)), None):
        error = HTTPException(status, str(error))
    elif not isinstance(error, HTTPException):
        log.warning("A request failed with %s.", type(error).__name__)
        error = UNAVAILABLE
    elif error.status_code == 400 and error.__cause__:  # FastAPI could not read the body
        is_encoding = isinstance(error.__cause__, UnicodeError)
        why = (
            "It is not UTF-8." if is_encoding else "It is nested too deep, or a number is too long."
        )
        field, error = "body", HTTPException(400, f"body: {why}")
    elif error.status_code == 405:  # the router knows only the first of a path's methods
        pattern = getattr(request.scope.get("route"), "path", None)
        methods = request.app.openapi()["paths"].get(pattern, ["get"])
        error = HTTPException(405, headers={"Allow": ", ".join(methods).upper()})
    body = {"error": checks.repaired(error.detail), "field": field and checks.repaired(field)}
    return JSONResponse(body, error.status_code, error.headers)


def _first_fault(error: RequestValidationError) -> tuple[str, str]:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return "body", f"It is not JSON, at character {fault['loc'][1]}: {fault['ctx']['error']}."
    if isinstance(error.body, bytes):
        return "body", "Send JSON, with the header Content-Type: application/json."
    field = ".".join(map(str, fault["loc"][1:] or fault["loc"]))
    return field[:200], fault["msg"].removeprefix("Value error, ")
