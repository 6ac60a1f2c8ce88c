"""Who is let in, and how much they may send."""

import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

from palace_cli import main
from palace_core import ConflictError, InvalidInputError, NotFoundError, StoreError
from palace_server.limits import Limits, RateLimiter


def run(*arguments):
    return CliRunner().invoke(main, arguments, env={"PALACE_EMBEDDING_MODEL": "none"})


def test_tokens_are_made_listed_and_revoked_while_a_server_runs(palace, serve, home):
    node = serve(palace)
    secret = run("token", "create", "ada", "--scope", "users/ada").stdout.strip()
    made = json.loads(run("token", "create", "me", "--owner", "--read-only", "--json").stdout)
    assert not node.call(secret, "palace_remember", text="Tea at four")["isError"]
    assert [(m.scope, m.standing) for m in palace.list()] == [("users/ada", "candidate")]

    listed = json.loads(run("token", "list", "--json").stdout)
    assert [(t["name"], t["scope"], t["read_only"]) for t in listed] == [
        ("ada", "users/ada", False),
        ("me", "", True),
    ]
    assert "reads and writes users/ada" in run("token", "list").stdout
    on_disk = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert secret.removeprefix("palace_").encode() not in on_disk

    assert run("token", "revoke", "ada").exit_code == 0
    assert node.post(secret).status_code == 401
    assert node.post(made["secret"]).status_code == 200
    assert "no token 'ada'" in run("token", "revoke", "ada").stderr


def test_a_new_token_of_an_old_name_has_only_its_own_rights(palace, serve):
    node, old = serve(palace), palace.tokens.create("ci", "users/ada")
    node.call(old, "palace_remember", text="A walrus")
    palace.tokens.revoke("ci")
    new = palace.tokens.create("ci", "users/bob")
    assert "walrus" not in json.dumps(node.call(new, "palace_recent"))
    assert node.post(old).status_code == 401


def test_a_request_that_is_still_arriving_is_stopped_by_a_revocation(palace, serve):
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace)
    call = {"name": "palace_remember", "arguments": {"text": "Too late"}}

    async def body():
        yield b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", '
        palace.tokens.revoke("ada")
        yield b'"params": %s}' % json.dumps(call).encode()

    assert node.send("POST", "/mcp", token, content=body()).status_code == 401
    assert palace.count() == 0


def test_each_client_is_woken_once_and_a_session_grants_nothing(palace, serve):
    ada, bob = (palace.tokens.create(name, f"users/{name}") for name in ("ada", "bob"))
    palace.remember("I keep a walrus", scope="users/ada", kind="preference")
    node, other_node = serve(palace), serve(palace)
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}

    def call(node, token, session):
        given = {"name": "palace_recall", "arguments": {"query": "tea"}}
        return node.post(token, "tools/call", given, {"Mcp-Session-Id": session})

    for _ in range(2):
        session = node.post(ada, "initialize", hello).headers["Mcp-Session-Id"]
        assert ["walrus" in call(node, ada, session).text for _ in range(2)] == [True, False]
    assert "walrus" in call(other_node, ada, session).text
    assert "walrus" not in call(node, bob, session).text
    assert call(node, None, session).status_code == 401


def test_bad_names_and_scopes_make_no_token(palace):
    palace.tokens.create("ada", "users/ada")
    for name, scope in (("", "a"), ("a b", "a"), ("a\n", "a"), ("b", ""), ("b", "users/../x")):
        with pytest.raises(InvalidInputError):
            palace.tokens.create(name, scope)
    with pytest.raises(ConflictError):
        palace.tokens.create("ada", "users/bob")
    with pytest.raises(NotFoundError):
        palace.tokens.revoke("bob")
    assert run("token", "create", "b").exit_code == 2
    assert run("token", "create", "b", "--scope", "").exit_code == 1
    assert [token.name for token in palace.tokens.all()] == ["ada"]


def test_erasing_a_scope_ends_its_tokens(palace):
    for name in ("ada", "ada/phone", "adam"):
        palace.tokens.create(name.replace("/", "-"), f"users/{name}")
    palace.erase_scope("users/ada")
    assert [token.name for token in palace.tokens.all()] == ["adam"]


def test_a_token_is_never_remembered(palace):
    secret = palace.tokens.create("ada", "users/ada")
    assert secret not in palace.remember(f"I was sent {secret} today").memory.text


def test_loopback_needs_a_token_before_any_is_made(palace, serve):
    response = serve(palace).post(None)
    assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_token_ends_when_it_expires(open_palace, clock, serve):
    palace = open_palace(clock=clock)
    node = serve(palace)
    brief = palace.tokens.create("brief", "users/ada", expires=timedelta(hours=2))
    dated = palace.tokens.create("dated", "users/ada", expires=clock() + timedelta(days=2))
    lasting = palace.tokens.create("lasting", "users/ada")
    for hours, statuses in ((1, [200, 200, 200]), (1, [401, 200, 200]), (46, [401, 401, 200])):
        clock.advance(hours=hours)
        assert [node.post(each).status_code for each in (brief, dated, lasting)] == statuses


def test_the_command_takes_a_span_or_a_date_for_expiry(palace):
    for name, when in (("a", "30d"), ("b", "2099-01-02")):
        assert run("token", "create", name, "--owner", "--expires", when).exit_code == 0
    for when in ("0d", "2001-01-01", "soon", "", "99999999w"):
        assert "expire" in run("token", "create", "c", "--owner", "--expires", when).stderr
    spanned, _ = palace.tokens.all()
    assert spanned.expires_at - spanned.created_at == timedelta(days=30)
    assert "until 2099-01-02 00:00" in run("token", "list").stdout


def test_an_unknown_tool_is_a_protocol_error_and_there_are_no_templates(palace, serve):
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace)
    error = node.post(token, "tools/call", {"name": "palace_recal"}).json()["error"]
    assert (error["code"], "'palace_recall'" in error["message"]) == (-32602, True)
    assert node.result(token, "resources/templates/list")["resourceTemplates"] == []


def test_only_a_whole_bearer_token_will_do(palace, serve):
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace)
    (stored,) = palace._store.marks_under("token:")
    wrong = [token, f"Basic {token}", f"Bearer {token[:-1]}", "Bearer", "", b"Bearer \xff"]
    for header in (*wrong, f"Bearer palace_{stored.removeprefix('token:')}"):
        assert node.post(None, headers={"Authorization": header}).status_code == 401
    assert node.post(None, headers={"Authorization": f"bearer {token}"}).status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "memory.test"}, 200),
        ({"Host": "memory.test:8443", "Origin": "https://memory.test:8443"}, 200),
        ({"Host": "memory.test.other.test"}, 421),
        ({"Origin": "https://other.test"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_hosts_and_origins(palace, serve, headers, status):
    token = palace.tokens.create("ada", "users/ada")
    node = serve(palace, allowed_hosts=("memory.test",))
    assert node.post(token, headers=headers).status_code == status


def test_another_address_needs_hosts_and_tokens(monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It listened."))
    for options, cause in (
        (["--host", "0.0.0.0"], "--allow-host"),
        (["--host", ""], "--allow-host"),
        (["--host", "0.0.0.0", "--allow-host", "memory.test"], "needs tokens"),
        (["--allow-host", "memory.test"], "needs tokens"),
        (["--allow-host", "*"], "not a host name"),
        (["--allow-host", "https://memory.test"], "not a host name"),
    ):
        done = run("mcp", "--http", *options)
        assert (done.exit_code, cause in done.stderr) == (1, True), done.stderr
    assert run("mcp", "--port", "0").exit_code == 2
    assert all(Limits(host=host).is_private for host in ("::1", "localhost", "127.0.0.2"))


def test_a_large_body_is_refused_whether_or_not_it_is_announced(palace, serve):
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace, max_body=500)

    async def chunks():
        for _ in range(100):
            yield b" " * 100

    assert node.post(token, "ping", {"pad": "x" * 500}).status_code == 413
    assert node.send("POST", "/mcp", token, content=chunks()).status_code == 413
    assert node.post(token).status_code == 200


def test_one_tokens_rate_does_not_limit_another(palace, serve):
    ada, bob = (palace.tokens.create(name, f"users/{name}") for name in ("ada", "bob"))
    node = serve(palace, rate=2)
    assert [node.post(ada).status_code for _ in range(3)] == [200, 200, 429]
    assert 0 < int(node.post(ada).headers["Retry-After"]) <= 30
    assert node.post(bob).status_code == 200


def test_an_allowance_fills_evenly_and_no_further_than_a_minutes_worth():
    times = iter([0, 0, 0, 0, 15, 30, 1000, 1000, 1000])
    limiter = RateLimiter(2, lambda: next(times))
    assert [limiter.take() for _ in range(8)] == [0, 0, 30, 15, 0, 0, 0, 30]


def test_without_its_store_a_node_is_unhealthy_and_lets_nobody_in(palace, serve, monkeypatch):
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace)
    assert node.send("GET", "/health", headers={"Host": "10.0.0.5"}).json() == {"status": "ok"}

    def fail(*_):
        raise StoreError("/srv/private/palace.db is gone")

    monkeypatch.setattr(palace._store, "_read", fail)
    for response in (node.send("GET", "/health"), node.post(token)):
        assert (response.status_code, "/srv" in response.text) == (503, False)


def test_a_remote_callers_source_is_not_looked_for_on_the_server(open_palace, clock, tmp_path):
    palace, file = open_palace(clock=clock), tmp_path / "here.md"
    file.write_text("An ingested page", encoding="utf-8")
    palace.ingest(file)
    for source in (file, tmp_path / "absent.md"):
        palace.remote().remember(f"About {source.stem}", source=str(source))
    clock.advance(days=3650)
    palace.systems.run("librarian")
    for view in (palace, palace.remote()):
        cold = view.call("palace_preview", cold_below=0.9).text
        assert ("About here" in cold, "About absent" in cold, "page" in cold) == (True, True, False)


def test_the_commands_make_an_app_token_and_pause_one_user(palace):
    assert palace.tokens.verify(run("token", "create", "shop", "--app").stdout.strip()).is_app
    assert "for any user" in run("token", "list").stdout
    assert run("token", "create", "b", "--scope", "users/").exit_code == 1
    for command, paused in (("pause", True), ("resume", False)):
        assert run(command, "--scope", "users/ada").exit_code == 0
        assert palace.within("users/ada").user_settings.paused == paused
    assert "users/ada" in run("pause", "--scope", "projects/billing").stderr
    assert palace.status().paused == []
