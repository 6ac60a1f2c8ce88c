import json
import os
import shutil
from contextlib import contextmanager, nullcontext
from http.client import HTTPConnection
from threading import Event, Thread

import pytest

from palace_web import routes
from palace_web.server import LOOPBACK, listen

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")


@pytest.fixture
def palace(open_palace, clock):
    return open_palace(clock=clock)


@pytest.fixture
def agent(palace):
    return palace.acting_as("agent")


@pytest.fixture
def server(palace):
    with listen(palace, 0) as server:
        Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


@pytest.fixture
def send(server):
    """Sends a request to that server, and returns the response with its `text`."""

    def send(method, path, body=None, **headers):
        connection = HTTPConnection(LOOPBACK, server.port, timeout=60)
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    return send


@pytest.fixture
def api(server, send):
    def api(route, status=200, /, **arguments):
        bearer = f"Bearer {server.token}"
        response = send("POST", f"/api/{route}", json.dumps(arguments), Authorization=bearer)
        assert response.status == status, response.text
        return json.loads(response.text)

    return api


@pytest.fixture(scope="session")
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture(scope="module")
def tab():
    """One for a file's tests, as starting a page's process takes longer than most of them."""
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if (program := next(filter(None, map(shutil.which, names)), None)) is None:
        pytest.fail("These tests need Chromium or Chrome. Put it on PATH, or set CHROMIUM.")
    with sync_playwright() as playwright:
        flags = [f"--disable-{feature}" for feature in QUIET]
        yield playwright.chromium.launch(executable_path=program, args=flags).new_page()


@pytest.fixture
def page(tab, server):
    """After each test: no script failed, the policy blocked nothing, and nothing went elsewhere."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error.stack),
        "dialog": lambda box: (box.type == "beforeunload" or trouble.append(box), box.accept()),
        "console": lambda line: "status of 4" in line.text or trouble.append(line.text),
        "request": lambda sent: sent.url.startswith(server.origin) or trouble.append(sent.url),
    }
    tab.set_viewport_size({"width": 1400, "height": 800})
    tab.emulate_media(color_scheme="light")
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.evaluate("sessionStorage.clear(), localStorage.clear()")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture
def settle(page):
    """Waits until every action has been answered, and the view has been drawn again."""
    return lambda: page.wait_for_selector("body:not(:has([aria-busy=true], .working))")


@pytest.fixture
def visit(page, server):
    def visit(address):
        page.goto(f"{server.url}#{address}")
        page.wait_for_selector(f"main[data-view={address.partition('?')[0]}][aria-busy=false]")

    return visit


@pytest.fixture
def press(page):
    return lambda *keys: [page.keyboard.press(key) for key in keys]


@pytest.fixture
def stalled(monkeypatch):
    """A server as slow as can be: inside the block, it answers nothing."""
    is_open, answer = Event(), routes.answer
    is_open.set()
    monkeypatch.setattr(routes, "answer", lambda *request: is_open.wait() and answer(*request))

    @contextmanager
    def stalled():
        is_open.clear()
        try:
            yield
        finally:
            is_open.set()

    return stalled


@pytest.fixture(params=["quick", "slow"])
def meanwhile(request, stalled):
    """Runs a test twice: the second time, nothing in the block is answered until its end."""
    return stalled if request.param == "slow" else nullcontext
