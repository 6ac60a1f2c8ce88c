"""Who is let in, and what a bad request gets."""

import json
import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from palace_core import InvalidInputError, Palace
from palace_web import server as serving
from palace_web.routes import ROUTES

WRITE = json.dumps({"text": "Planted"})


def test_it_listens_on_loopback_with_a_new_token_each_time(server, palace):
    with serving.listen(palace, 0) as other:
        assert other.socket.getsockname()[0] == "127.0.0.1"
        assert other.token != server.token


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(server, palace, monkeypatch):
    with pytest.raises(InvalidInputError, match="another --port"):
        serving.listen(palace, server.port)
    monkeypatch.setattr(serving, "USUAL_PORT", server.port)
    with serving.listen(palace) as other:
        assert other.port != server.port


def test_the_page_and_every_route_need_the_token(server, send, palace):
    for wrong in ("", "wrong", server.token[:-1], server.token + "x", "%C3%A9"):
        assert send("GET", f"/?token={wrong}").status == 401
        for route in ROUTES:
            assert send("POST", route, WRITE, Authorization=f"Bearer {wrong}").status == 401
    assert send("POST", f"/api/remember?token={server.token}", WRITE).status == 401
    assert send("POST", "/api/remember", WRITE, Authorization="Bearer é").status == 401
    assert palace.count() == 0
    assert "<title>Palace" in send("GET", f"/?token={server.token}").text


def test_the_browsers_address_works_once(server, send):
    path = server.single_use_url().removeprefix(server.origin)
    assert server.token not in path
    assert send("GET", "/?ticket=wrong").status == 401
    assert server.origin + send("GET", path).getheader("Location") == server.url
    assert send("GET", path).status == 401


def test_another_host_or_origin_is_refused_even_with_the_token(server, send, palace):
    port, bearer = server.port, {"Authorization": f"Bearer {server.token}"}
    hosts = [f"site.test:{port}", f"localhost.site.test:{port}", "127.0.0.1", "127.0.0.1:1", ""]
    origins = ["http://site.test", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{port}"]
    for header in [*({"Host": each} for each in hosts), *({"Origin": each} for each in origins)]:
        assert send("GET", f"/?token={server.token}", **header).status == 403
        assert send("POST", "/api/remember", WRITE, **header, **bearer).status == 403
    assert palace.count() == 0
    for host in (f"127.0.0.1:{port}", f"localhost:{port}"):
        own = {"Host": host, "Origin": f"http://{host}"}
        assert send("POST", "/api/remember", WRITE, **own, **bearer).status == 200


def test_replies_have_a_strict_policy_and_are_not_cached(server, send):
    for path in (f"/?token={server.token}", "/", "/static/app.js", "/nowhere"):
        response = send("GET", path)
        policy = response.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy
        assert response.getheader("Cache-Control") == "no-store"
        assert response.getheader("Access-Control-Allow-Origin") is None


def test_only_the_pages_own_files_are_served(server, send):
    assert send("GET", "/static/views/search.js").getheader("Content-Type").startswith("text/java")
    for path in ("/static/../server.py", "/static/%2e%2e/server.py", "/static/", "/api/summary"):
        assert send("GET", f"{path}?token={server.token}").status == 404


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b"\xff", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_json_object_is_refused(server, send, body):
    response = send("POST", "/api/summary", body, Authorization=f"Bearer {server.token}")
    assert (response.status, "JSON object" in response.text) == (400, True)


def test_a_length_that_is_absurd_is_refused_unread(send):
    for length, status in ((str(serving.MAX_BODY + 1), 413), ("-1", 411), ("many", 411)):
        assert send("POST", "/api/summary", **{"Content-Length": length}).status == status


def test_bad_arguments_are_named(api):
    assert "page" in api("browse", 400, page=0)["error"]
    assert "colour" in api("browse", 400, colour="red")["error"]
    assert "catalogue" in api("browse", 400, catalogue=1)["error"]
    assert "not a scope" in api("browse", 400, filters={"scope": "a/../b"})["error"]
    assert "as_of" in api("graph", 400, as_of="soon")["error"]
    assert "action" in api("change", 400, seen={"a": ""}, action="erase_scope")["error"]
    assert "no such memory" in api("memory", 404, id="nothing")["error"]
    assert "no such route" in api("nothing", 404)["error"]


def test_a_fault_is_reported_and_the_server_goes_on(api, monkeypatch, caplog):
    monkeypatch.setattr(Palace, "status", lambda *_, **__: 1 / 0)
    assert "went wrong inside Palace" in api("status", 500)["error"]
    assert "ZeroDivisionError" in caplog.text
    assert api("browse")["is_empty"]


@pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGTERM to catch.")
def test_the_command_prints_its_address_and_stops_cleanly(monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    command = [sys.executable, "-m", "palace_cli", "ui", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = process.stdout.readline().strip()
            with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
                assert b"<title>Palace" in response.read()
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
