"""The JSON API, as an application uses it."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from palace_core import Finding, StoreError, hookimpl, scope_of
from palace_server.metrics import Metrics

SAID = [
    {"role": "system", "text": "Be brief."},
    {"role": "user", "text": "I am allergic to peanuts."},
    {"role": "assistant", "text": "Noted."},
]
ROUTES = [
    ("POST", "/turns", {"session": "s", "messages": SAID}),
    ("POST", "/context", {"session": "s", "prompt": "Dinner?"}),
    ("POST", "/search", {"query": "peanuts"}),
    ("POST", "/memories", {"text": "Likes tea"}),
    ("GET", "/memories", None),
    ("GET", "/profile", None),
    ("GET", "/settings", None),
    ("GET", "/export", None),
    ("PATCH", "/settings", {"paused": True}),
    ("DELETE", "", None),
]


class App:
    def __init__(self, node, token):
        self.node, self.token = node, token

    def send(self, method, route, body=None, user="ada", **options):
        path = f"/v1/users/{quote(user, safe='').replace('.', '%2E')}{route}"
        options.setdefault("content", body and json.dumps(body))
        return self.node.send(method, path, self.token, **options)

    def __call__(self, *request, **options):
        response = self.send(*request, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def say(self, text, session="s", user="ada", **more):
        body = {"session": session, "messages": [{"role": "user", "text": text} | more]}
        return self("POST", "/turns", body, user=user)


@pytest.fixture
def connect(serve):
    return lambda palace, **options: App(
        serve(palace, **options), palace.tokens.create("shop", None, app=True)
    )


@pytest.fixture
def app(palace, connect):
    return connect(palace)


def texts(reply):
    return [memory["text"] for memory in reply["memories"]]


def test_what_a_user_says_reaches_their_next_conversation_and_no_one_elses(app, palace):
    palace.remember("The owner is allergic to bees.")
    turns = {"session": "monday", "messages": SAID}
    assert [app("POST", "/turns", turns)["stored"] for _ in range(2)] == [2, 0]
    asking = {"session": "friday", "prompt": "Order me some Thai food"}
    block = app("POST", "/context", asking)
    assert texts(block) == texts(app("GET", "/profile")) == ["I am allergic to peanuts."]
    assert "peanuts" in block["text"]
    assert texts(app("POST", "/search", {"query": "allergic"}))[0] == "I am allergic to peanuts."
    assert app("POST", "/context", asking, user="bob") == {"text": "", "memories": []}
    assert app.send("GET", f"/memories/{block['memories'][0]['id']}", user="bob").status_code == 404


def test_an_id_tells_a_late_retry_from_the_same_words_said_again(app):
    said = [("Yes", "1"), ("Yes", "2"), ("No", "3"), ("Yes", "1")]
    assert [app.say(text, id=id)["stored"] for text, id in said] == [1, 1, 1, 0]


def test_ids_are_exact_for_any_stretch_of_a_conversation(app, palace):
    said = [
        {"role": r, "text": "OK", "id": str(n)} for n, r in enumerate(["user", "assistant"] * 4)
    ]

    def stored(messages):
        return app("POST", "/turns", {"session": "s", "messages": [SAID[0], *messages]})["stored"]

    stretches = [said[:2], said[2:4], said[2:6], said[4:], said]
    assert list(map(stored, stretches)) == [2, 2, 2, 2, 0]
    assert stored([each | {"id": None} for each in said]) == 0


def test_a_message_with_an_id_does_not_come_back_after_a_pause_or_an_erasure(app):
    assert app.say("I owe Bob money", id="1")["stored"] == 1
    app("DELETE", "")
    app("PATCH", "/settings", {"paused": True})
    app.say("A private matter", id="2")
    app("PATCH", "/settings", {"paused": False})
    said = [("I owe Bob money", "1"), ("A private matter", "2")]
    assert [app.say(text, id=id)["stored"] for text, id in said] == [0, 0]
    assert [app.say(text, id=f"new {id}")["stored"] for text, id in said] == [1, 1]


def test_any_string_is_a_user_of_its_own(app, open_palace):
    users = ["a", "a/turns", "a%2Fturns", "..", ".", " ", "A", "名前", "a\0", "'; --", "users"]
    users += ["auth0|5f7c8ec7c33c6c004bbafe82", "sk-" + "a1B2" * 12, "projects", "名" * 4000]
    for number, user in enumerate(users):
        assert app.say(f"My number is {number}", user=user)["stored"] == 1
    assert app("DELETE", "", user="..")["erased"] >= 1
    for number, user in enumerate(users):
        own = [f"My number is {number}"] * (user != "..")
        assert texts(app("GET", "/memories", user=user)) == own
    assert set(open_palace().tally("scope")) == {scope_of("users", u) for u in users if u != ".."}
    assert app.send("DELETE", "/").status_code == 404
    assert app.send("GET", "/profile", user="/" * 2000).json()["field"] == "user"


def test_a_user_with_the_owners_id_is_still_only_a_user(open_palace, connect):
    palace = open_palace(owner_ids=["ada"])
    palace.remember("Prefers tabs", kind="preference")
    assert connect(palace)("POST", "/context", {"session": "s", "prompt": "tabs"})["text"] == ""


@pytest.mark.parametrize(
    ("token", "statuses"),
    [
        ({"scope": None}, [403] * 10),
        ({"scope": "users"}, [403] * 10),
        ({"scope": "users/bob"}, [403] * 10),
        ({"scope": "users/ada"}, [200] * 7 + [403] * 3),
        (
            {"scope": None, "app": True, "read_only": True},
            [403, 200, 200, 403, *[200] * 4, 403, 403],
        ),
    ],
)
def test_what_each_token_may_do(palace, serve, token, statuses):
    app = App(serve(palace), palace.tokens.create("t", **token))
    assert [app.send(*request).status_code for request in ROUTES] == statuses
    assert (palace.count() > 0) == (statuses[0] == 200)


def test_an_app_token_does_not_reach_mcp(app):
    assert app.node.post(app.token).status_code == 403


def test_pages_hold_everything_once_and_the_export_also_what_is_hidden(app, palace):
    notes = [f"Walrus number {number}" for number in range(25)]
    ids = [app("POST", "/memories", {"text": text})["memory"]["id"] for text in notes]
    palace.forget(ids[0])

    def every(ask):
        pages = [ask(0)]
        while pages[-1]["next_offset"] is not None:
            pages.append(ask(pages[-1]["next_offset"]))
        return [text for page in pages for text in texts(page)]

    assert every(lambda n: app("GET", f"/export?limit=5&offset={n}")) == notes
    assert every(lambda n: app("GET", f"/memories?limit=7&offset={n}")) == notes[:0:-1]
    found = every(lambda n: app("POST", "/search", {"query": "walrus", "limit": 4, "offset": n}))
    assert sorted(found) == sorted(notes[1:])
    misplaced = app.send("POST", "/search?offset=4", json={"query": "walrus"})
    assert (misplaced.status_code, misplaced.json()["field"]) == (422, "offset")
    assert app("DELETE", f"/memories/{ids[1]}")["erased"] == 1
    assert app.send("GET", f"/memories/{ids[1]}").status_code == 404


def test_deleting_a_user_takes_their_settings_and_names_their_langgraph_items(app, palace, home):
    from palace_langchain import PalaceStore

    store = PalaceStore(palace)
    for namespace, key in [
        (("memories", "ada@example_com"), "1"),
        (("profiles",), "ada@example.com"),
        (("memories", "nada@example_com"), "1"),
    ]:
        store.put(namespace, key, {"dish": "risotto"})
    user = "ada@example.com"
    app.say("I am allergic to peanuts.", user=user)
    app("PATCH", "/settings", {"paused": True, "timezone": "Asia/Tokyo"}, user=user)
    report = app("DELETE", "", user=user)
    assert (report["erased"], report["unreached"]) == (1, [])
    by_namespace, by_key = report["beyond_reach"]
    assert by_namespace.endswith("erase the scope langgraph/memories/ada@example_com")
    assert "('profiles',)" in by_key
    assert app("GET", "/settings", user=user) == {"paused": False, "timezone": None}
    assert not any(b"peanuts" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_copy_that_was_not_reached_is_named_without_the_servers_paths(open_palace, connect):
    class Cache:
        @hookimpl
        def purge(self):
            raise OSError("/srv/private is read-only")

    app = connect(open_palace(plugins=[Cache()]))
    app.say("Hello")
    assert app("DELETE", "")["unreached"] == ["plugin Cache"]


def test_a_pause_is_one_users_and_what_was_said_in_it_never_comes_in(app, palace):
    assert app("PATCH", "/settings", {"paused": True}) == {"paused": True, "timezone": None}
    assert app.say("A private matter") == {"stored": 0, "paused": True}
    assert app.send("POST", "/memories", {"text": "A private matter"}).status_code == 409
    by_mcp = palace.tokens.create("ada", "users/ada")
    assert app.node.call(by_mcp, "palace_remember", text="A private matter")["isError"]
    assert app.say("Hello", user="bob")["stored"] == 1
    during = palace.now().isoformat()
    app("PATCH", "/settings", {"paused": False})
    assert app.say("Sent late", session="other", at=during)["stored"] == 0
    history = [("user", "A private matter"), ("assistant", "Go on"), ("user", "In the open")]
    messages = [{"role": role, "text": text} for role, text in history]
    app("POST", "/turns", {"session": "s", "messages": messages})
    assert texts(app("GET", "/memories")) == ["In the open", "Go on"]


def test_dates_are_read_and_shown_in_the_users_zone(open_palace, connect):
    app = connect(open_palace(clock=lambda: datetime(2025, 3, 14, 16, tzinfo=UTC)))
    app("PATCH", "/settings", {"timezone": "Asia/Tokyo"})
    for user, day, yesterday in (("ada", "2025-03-14", "ramen"), ("bob", "2025-03-13", "udon")):
        app.say("I am allergic to peanuts.", user=user, at="2025-03-13T20:00:00Z")
        for dish, at in (("udon", "2025-03-13T03:00Z"), ("ramen", "2025-03-14T03:00Z")):
            app("POST", "/memories", {"text": f"Lunch was {dish}", "at": at}, user=user)
        assert day in app("GET", "/profile", user=user)["text"]
        block = app("POST", "/context", {"session": "t", "prompt": "Hi"}, user=user)["text"]
        assert day in next(line for line in block.splitlines() if "peanuts" in line)
        found = app("POST", "/search", {"query": "lunch yesterday"}, user=user)
        assert yesterday in texts(found)[0]
    noon = app("POST", "/memories", {"text": "Tea", "at": "2025-03-01T12:00"})["memory"]
    assert noon["at"] == "2025-03-01T03:00:00Z"


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("/turns", '{"messages": []}', "session"),
        ("/turns", '{"session": " ", "messages": []}', "session"),
        ("/turns", '{"session": "\\ud83d", "messages": []}', "session"),
        ("/turns", '{"session": "s", "messages": [{"role": "user"}]}', "messages.0.text"),
        ("/turns", '{"session": "s", "messages": [{"role": "x", "text": ""}]}', "messages.0.role"),
        ("/turns", '{"session": "s", "messages": [', "body"),
        ("/turns", json.dumps({"session": "sk-" + "a1B2" * 12, "messages": SAID}), "session"),
        ("/turns", "[]", "body"),
        ("/turns", "", "body"),
        ("/context", '{"session": "s", "prompt": 3}', "prompt"),
        ("/search", '{"query": "a", "limit": NaN}', "limit"),
        ("/memories", '{"text": "a", "at": "soon"}', "at"),
        ("/search", '{"query": "a", "scope": ".."}', "scope"),
        ("/memories", '{"text": " "}', "text"),
        ("/settings", '{"paused": true, "timezone": "../Mars"}', "timezone"),
    ],
)
def test_a_malformed_body_is_refused_by_its_field(app, palace, route, body, field):
    response = app.send("PATCH" if route == "/settings" else "POST", route, content=body)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert response.json()["error"].startswith(field)
    assert (palace.count(), app("GET", "/settings")["paused"]) == (0, False)


def test_a_wrong_method_is_told_the_right_ones(app):
    for path, allowed in (("/openapi.json", "GET"), ("/v1/users/a/memories", "GET, POST")):
        response = app.node.send("PUT", path, app.token)
        assert (response.status_code, response.headers["Allow"]) == (405, allowed)


def test_odd_bodies(app):
    for body in (b"\xff\xfe{", b"[" * 100_000, b'{"\\ud83d": 1, "query": "a"}'):
        assert app.send("POST", "/search", content=body).status_code in (400, 422)
    for body, cause in [('{"query": "café"}'.encode("cp1252"), "UTF-8"), (b"[" * 100_000, "deep")]:
        refusal = app.send("POST", "/search", content=body).json()
        assert (refusal["field"], cause in refusal["error"]) == ("body", True)
    as_curl = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "Content-Type" in app.send("POST", "/search", {"query": "a"}, headers=as_curl).text
    with_a_mark = '\ufeff{"text": "Half an emoji \\ud83d"}'.encode()
    stored = app("POST", "/memories", content=with_a_mark)["memory"]
    assert stored["text"] == "Half an emoji \ufffd"


def test_a_turn_that_is_not_stored_is_never_acknowledged(open_palace, connect):
    class Guard:
        @hookimpl
        def check_write(self, draft):
            if "confidential" in draft.text:
                yield Finding("confidential", "This may not be stored.", "reject")

    def fail(*_):
        raise StoreError("/srv/private/palace.db is full")

    app = connect(palace := open_palace(plugins=[Guard()]))
    refused = {"session": "s", "messages": [{"role": "user", "text": "confidential"}]}
    assert app.send("POST", "/turns", refused).json()["field"] == "messages.0.text"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(palace._store, "add", fail)
        for request in (ROUTES[0], ROUTES[3]):
            response = app.send(*request)
            assert (response.status_code, "/srv" in response.text) == (503, False)
    app(*ROUTES[0])
    palace.catch_up()
    assert palace.count(kind="turn") == 2


@pytest.mark.parametrize("path", ["/v1/users/a/turns", "/mcp", "/openapi.json", "/health", "/no"])
def test_size_and_rate_are_limited_without_a_token_too(palace, connect, path):
    app = connect(palace, rate=2, max_body=100)
    statuses = [
        app.node.send("POST", path, f"guess{n}", content=b" " * 101).status_code for n in range(3)
    ]
    assert statuses == [413, 413, 429]
    assert [app.send("GET", "/settings").status_code for _ in range(3)] == [200, 200, 429]


def test_metrics_count_each_step_and_name_no_user(open_palace, connect):
    app = connect(palace := open_palace(plugins=[metrics := Metrics()]), metrics=metrics)
    for request in (*ROUTES[:3], ("GET", "/peanuts", None)):
        app.send(*request)
    app.node.post(app.token)
    page = app.node.send("GET", "/metrics", app.token).text
    assert 'palace_request_seconds_count{route="/v1/users/{user}/turns",status="200"} 1.0' in page
    assert 'palace_operation_seconds_count{operation="capture",outcome="ok"} 1.0' in page
    assert 'palace_operation_seconds_count{operation="recall",outcome="ok"} 2.0' in page
    assert 'route="/mcp",status="403"' in page
    assert ("peanuts" in page, "ada" in page) == (False, False)
    for token, status in ((None, 401), (palace.tokens.create("ada", "users/ada"), 403)):
        assert app.node.send("GET", "/metrics", token).status_code == status
