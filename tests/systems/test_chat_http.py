"""The HTTP providers, against scripted servers on free loopback ports."""

import json
import logging
import threading
import time
import traceback
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import tenacity

from palace_core import UnavailableError
from palace_core.plugin import hurried
from palace_providers.models.api import VENDORS

KEY = "made-up-key-for-tests"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, body))
        reply = self.server.replies.pop(0)
        if reply == "hang":
            self.server.over.wait()
        if isinstance(reply, str):
            return
        status, body, headers = reply
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(data))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies, server.over = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield server
        server.over.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=waits.append))
    return waits


@pytest.fixture
def serve(server, open_palace):
    def serve(provider, *replies, **api):
        server.replies += replies
        api = {"url": server.url + "/", "key": KEY} | api
        return open_palace(chat_model=f"{provider}:m:1b", chat_api=api)

    return serve


def completion(content="Hi.", finish="stop", **more):
    message = {"role": "assistant", "content": content, "refusal": None} | more
    return 200, {"choices": [{"index": 0, "finish_reason": finish, "message": message}]}, {}


def message(*blocks, stop="end_turn"):
    return 200, {"type": "message", "content": blocks, "stop_reason": stop}, {}


def text(words):
    return {"type": "text", "text": words}


def error(status, headers=None, **fields):
    return status, {"error": {"message": "Not now."} | fields}, headers or {}


@pytest.mark.parametrize(
    ("provider", "limit"),
    [("openai", "max_completion_tokens"), ("ollama", "max_tokens"), ("lmstudio", "max_tokens")],
)
def test_chat_completions(serve, server, provider, limit):
    palace = serve(provider, completion("<think>Hm.</think>\nこんにちは"))
    assert palace.ask("Greet.", "Zoë", 50) == "こんにちは"
    [(path, headers, body)] = server.seen
    assert (path, headers["Authorization"]) == ("/chat/completions", f"Bearer {KEY}")
    turns = [{"role": "system", "content": "Greet."}, {"role": "user", "content": "Zoë"}]
    assert body == {"model": "m:1b", "messages": turns, limit: 50}


def test_reasoning_whose_opening_tag_was_in_the_prompt_is_dropped(serve):
    assert serve("ollama", completion("Hm, a greeting.</think>\n\nHi.")).ask("a", "b") == "Hi."


def test_messages(serve, server):
    palace = serve("anthropic", message({"type": "thinking"}, text("Hi"), text(" there.")))
    assert palace.ask("Greet.", "Zoë", 50) == "Hi there."
    [(path, headers, body)] = server.seen
    assert (path, headers["Authorization"]) == ("/v1/messages", f"Bearer {KEY}")
    assert headers["anthropic-version"]
    turns = [{"role": "user", "content": "Zoë"}]
    assert body == {"model": "m:1b", "system": "Greet.", "messages": turns, "max_tokens": 50}


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("openai", completion(finish="length"), "cut off"),
        ("openai", completion(finish="content_filter"), "refused"),
        ("openai", completion(None, refusal="No."), "refused"),
        ("openai", completion(finish="tool_calls"), "no finished text"),
        ("openai", completion("<think>Hm"), "empty"),
        ("openai", (200, {"choices": []}, {}), "no finished text"),
        ("openai", (200, b"<html>", {}), "not JSON"),
        ("openai", error(429, type="insufficient_quota"), "429"),
        ("openai", error(429, {"Retry-After": "3600"}), "429"),
        ("openai", error(307, {"Location": "/elsewhere"}), "redirect"),
        ("openai", error(302, {"Location": "/elsewhere"}), "redirect"),
        ("ollama", (404, {"error": "model not found"}, {}), "404: model not found"),
        ("anthropic", message(text("Half"), stop="max_tokens"), "cut off"),
        ("anthropic", message(text("Half"), stop="refusal"), "refused"),
        ("anthropic", message(), "empty"),
        ("anthropic", (200, [], {}), "no finished text"),
        ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"}), "429"),
        ("anthropic", error(500, {"x-should-retry": "false"}), "500: Not now"),
    ],
)
def test_what_no_retry_would_mend_fails_at_once(serve, server, provider, reply, cause):
    with pytest.raises(UnavailableError, match=cause):
        serve(provider, reply).ask("a", "b")
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    ("first", "least", "most"),
    [
        (error(429, {"Retry-After": "7"}), 7, 7),
        (error(503, {"retry-after-ms": "20", "Retry-After": "1"}), 0.02, 0.02),
        (error(529, {"Retry-After": "soon"}), 0.375, 0.5),
        (error(408), 0.375, 0.5),
        (error(409), 0.375, 0.5),
        ("close", 0.375, 0.5),
        ((200, b'{"cho', {"Content-Length": "99"}), 0.375, 0.5),
    ],
)
def test_a_passing_fault_is_retried(serve, waits, first, least, most):
    assert serve("openai", first, completion()).ask("a", "b") == "Hi."
    [wait] = waits
    assert least <= wait <= most


def test_retry_after_may_be_a_date(serve, waits):
    busy = error(429, {"Retry-After": formatdate(time.time() + 500, usegmt=True)})
    assert serve("openai", busy, completion(), timeout=600).ask("a", "b") == "Hi."
    assert 400 < waits[0] <= 500


def test_retries_back_off_and_end(serve, server, waits):
    with pytest.raises(UnavailableError, match="529: Not now"):
        serve("anthropic", *[error(529)] * 5).ask("a", "b")
    assert len(server.seen) == 3
    assert len(waits) == 2
    assert waits[0] < waits[1]


def test_a_silent_server_times_out(serve):
    palace = serve("ollama", "hang", timeout=0.1)
    with pytest.raises(UnavailableError, match="in time"):
        palace.ask("a", "b")
    assert [failure.name for failure in palace.status().failures] == ["chat"]


def test_a_callers_hurry_ends_the_wait_and_is_not_the_models_fault(serve):
    palace = serve("ollama", "hang", timeout=3600)
    with hurried(0.1), pytest.raises(UnavailableError, match="time"):
        palace.ask("a", "b")
    assert palace.status().failures == []


@pytest.mark.parametrize(
    ("reply", "api"),
    [
        (error(401, message=f"Wrong key {KEY[:12]}***"), {}),
        (error(400, message=f"Bad header: Bearer {KEY}"), {}),
        (completion(), {"key": f"{KEY}\nmore"}),
        (completion(), {"key": [KEY]}),
        (completion(), {"url": f"me:{KEY}@"}),
    ],
)
def test_the_key_is_never_shown(serve, caplog, reply, api):
    caplog.set_level(logging.DEBUG)
    palace = serve("openai", reply, **api)
    with pytest.raises(UnavailableError) as raised:
        palace.ask("a", "b")
    shown = [traceback.format_exception(raised.value), palace.status(), palace.settings]
    assert palace.status().failures
    assert KEY[:12] not in repr(shown) + caplog.text


def test_a_vendors_variable_goes_to_that_vendor_alone(serve, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    serve("openai", completion(), key=None).ask("a", "b")
    monkeypatch.setitem(VENDORS, "openai", (server.url, "OPENAI_API_KEY"))
    serve("openai", completion(), key=None, url=None).ask("a", "b")
    assert [headers["Authorization"] for _, headers, _ in server.seen] == [None, f"Bearer {KEY}"]
    monkeypatch.delenv("OPENAI_API_KEY")
    assert "Set OPENAI_API_KEY" in serve("openai", key=None, url=None).status().failures[0].message


def test_a_local_model_is_not_asked_through_a_proxy(serve, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    serve("ollama", completion()).ask("a", "b")
    assert server.seen[0][0] == "/chat/completions"  # a proxy is sent the whole URL
