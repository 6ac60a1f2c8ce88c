"""Posts JSON to a model's API: bounded in time and size, retried as vendors ask, key kept safe."""

import ipaddress
import json
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from typing import Any
from urllib import request
from urllib.parse import urlsplit

import tenacity

from palace_core import UnavailableError
from palace_core.plugin import OutageError, time_left
from palace_providers.json_fields import parsed
from palace_providers.models.api import Endpoint

_TRIES = 3
_MAX_BYTES = 4_000_000
_BACKOFF = tenacity.wait_exponential(multiplier=0.375) + tenacity.wait_random(0, 0.125)
_MAY_BE_THE_TEXT = (400, 413, 422, 500)
"""Ollama and llama.cpp answer 500 to a text that their model cannot take."""
_OUT_OF_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "usage_limit_exceeded",
    "enforced_spend_limit_reached",
)
"""These come as 429, like a rate limit, but no wait helps."""


class _TimedOutError(UnavailableError, TimeoutError):
    pass


@dataclass(frozen=True)
class _Response:
    status: int
    """0 if the connection failed, and the body then says why."""
    body: str
    headers: Message = field(default_factory=Message)


def post(endpoint: Endpoint, path: str, headers: Mapping[str, str], body: object) -> Any:
    url, table = endpoint.url + path, endpoint.table
    headers = {**headers, "Content-Type": "application/json", "User-Agent": "palace-memory"}
    content, seconds = json.dumps(body).encode(), time_left(endpoint.timeout)
    end = time.monotonic() + seconds
    response = tenacity.Retrying(
        retry=tenacity.retry_if_result(_should_retry),
        wait=_wait,
        stop=tenacity.stop_after_attempt(_TRIES) | tenacity.stop_before_delay(seconds),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(lambda: _send(request.Request(url, content, headers), end, table))
    if response.status == 200:
        with suppress(ValueError, RecursionError):
            return json.loads(response.body)
        raise UnavailableError(f"Its reply was not JSON. Check {table}.url.")
    said = endpoint.redacted(_error_message(response, table))
    what = f"answered {response.status}" if response.status else "could not be reached"
    asked = _retry_after(response.headers)
    if response.status in _MAY_BE_THE_TEXT and not asked:
        raise UnavailableError(f"{url} {what}: {said}")
    raise OutageError(f"{url} {what}: {said}", asked)


def _wait(state: tenacity.RetryCallState) -> float:
    return (state.outcome and _retry_after(state.outcome.result().headers)) or _BACKOFF(state)


def _send(call: request.Request, end: float, table: str) -> _Response:
    """On a thread, as a socket's time-out bounds neither a name look-up nor a trickled reply."""
    done: queue.SimpleQueue[_Response] = queue.SimpleQueue()
    seconds = max(end - time.monotonic(), 0.001)

    def exchange() -> None:
        try:
            with _opener(call.full_url).open(call, timeout=seconds + 1) as reply:
                body = reply.read(_MAX_BYTES)
                if reply.length and len(body) < _MAX_BYTES:
                    raise ConnectionError("the connection closed in the middle of the reply")
                done.put(_Response(reply.status, body.decode("utf-8", "replace"), reply.headers))
        except (OSError, HTTPException, ValueError) as error:
            done.put(_Response(0, str(getattr(error, "reason", error))))

    threading.Thread(target=exchange, name="palace-chat", daemon=True).start()
    try:
        return done.get(timeout=seconds)
    except queue.Empty:
        raise _TimedOutError(
            f"{call.full_url} did not answer in time. If it is slow, raise {table}.timeout."
        ) from None


def _opener(url: str) -> request.OpenerDirector:
    """It follows no redirect, which would take the key along, and raises for no status."""
    opener = request.OpenerDirector()
    opener.add_handler(request.HTTPSHandler())
    opener.add_handler(request.HTTPHandler())
    if not _is_local(urlsplit(url).hostname or ""):
        opener.add_handler(request.ProxyHandler())
    return opener


def _is_local(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _should_retry(response: _Response) -> bool:
    if response.headers.get("x-should-retry") == "false":
        return False
    if response.status == 429:
        return not any(code in response.body for code in _OUT_OF_CREDIT)
    return response.status in (0, 408, 409) or response.status >= 500


def _retry_after(headers: Message) -> float:
    with suppress(ValueError):
        return max(0.0, float(headers.get("retry-after-ms", "")) / 1000)
    asked = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(asked):
            return max(0.0, mktime_tz(date) - time.time())
    return 0.0


def _error_message(response: _Response, table: str) -> str:
    if response.status in (401, 403):  # the server's own words may quote part of the key
        return "the API key is missing, wrong or not allowed to do this."
    if 300 <= response.status < 400:
        return f"a redirect, which is never followed. Set {table}.url to the final address."
    match parsed(response.body):
        case {"error": {"message": str(message)}} | {"error": str(message)}:
            return message
    return response.body or "no reason was given."
