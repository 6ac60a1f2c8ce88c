"""A token's limits hold for every tool in the registry. Its arguments are made from its schema."""

import json
import re
import shutil
import sys
from hashlib import sha256
from itertools import count

import pytest

from palace_core import Area, Caller, NotAllowedError, StoreError, installed_tools
from palace_core.model import new_id
from palace_core.plugin import Query, hookimpl
from palace_core.testing import FakeClock, FakeEmbedder
from palace_server.logs import logging_to_stderr

TOOLS = installed_tools("all")
# What makes things comes first, and what takes them away last, so that most calls find something.
TOOLS.sort(
    key=lambda tool: (
        tool.effect in ("hides", "destroys"),
        tool.effect == "reads",
        not re.search("create|_add|write|link|stamp|remember", tool.name),
    )
)
NAME = "billing"
SENTENCE = "Decision: the billing service uses SQLite"
THEIRS = "walrus"
"""A word that only other people's memories hold."""

_PROSE = "text|content|entry|summary|soul|decision|rationale|description|instructions|report"
_BY_NAME = {
    rf"(.*_)?({_PROSE})|learnings|facts|items|notes?|change|reason|.*focus": None,
    "at|since|as_of|known_at|valid_from|date|day": "2000-01-01",
    "until|before|valid_to|ended": "2100-01-01",
    "kind": "note",
    "type": "projects",
    "key|component|wing(_a)?|wings|scope": f"projects/{NAME}",
    "tool": "memory_recent",
    "object|into|wing_b": "ledger",
    "project": ".",
}
_IDS = "id|supersedes|(entry|drawer|scratch|chunk)_id"


def value(name, schema, words, id):
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "array":
            return [value(name, schema.get("items", {}), words, id)]
        case "object":
            return arguments(schema, words, id)
        case "integer":
            return 1 if re.fullmatch(".*revision|number|old|new|.*hops|max_depth", name) else 500
        case "number":
            return 0.5
        case "boolean":
            return True
    if re.fullmatch(_IDS, name):
        return id
    known = (given for pattern, given in _BY_NAME.items() if re.fullmatch(pattern, name))
    return next(known, NAME) or words


def arguments(schema, words, id, *, optional=False):
    wanted = schema.get("properties", {}).items()
    return {
        name: value(name, each, words, id)
        for name, each in wanted
        if optional or name in schema.get("required", ())
    }


def ordinary_calls(words, id, tools=TOOLS):
    """Each tool with what it needs, and then with all that it takes."""
    for tool in tools:
        least = arguments(tool.input_schema, words, id)
        yield tool, least
        if (most := arguments(tool.input_schema, words, id, optional=True)) != least:
            yield tool, most


def pointed_calls(targets, id):
    """Each tool with each of its text arguments in turn set to each of these."""
    for tool in TOOLS:
        least = arguments(tool.input_schema, SENTENCE, id)
        for name, schema in tool.input_schema.get("properties", {}).items():
            text = schema.get("items", schema)
            if text.get("type") == "string" and "enum" not in text:
                for target in targets:
                    yield tool, least | {name: target if text is schema else [target]}


def furnish(view, words):
    """Something of every kind that tools make. Returns the id of a note."""
    id = view.remember(words).memory.id
    conversation = view.conversation(Caller(session="earlier"))
    for tool, given in ordinary_calls(words, id, [t for t in TOOLS if t.effect == "writes"]):
        if tool.toolset not in ("config", "systems") and "config" not in tool.name:
            conversation.call(tool.name, given, sets="all")
    return id


def crowd(palace):
    """Others say what Ada does, its opposite and more, under the names that she uses."""
    id = furnish(palace.within("users/adam"), f"{SENTENCE}, says the {THEIRS}")
    for view in (palace, palace.within("users"), palace.within("users/adam")):
        view.remember(SENTENCE, tags=THEIRS)
        view.remember(f"The billing service does not use SQLite, {THEIRS}", kind="decision")
        view.remember(f"I prefer a {THEIRS}", kind="preference", importance=0.9)
        view.graph.link(NAME, "feeds", THEIRS)
        view.graph.link(THEIRS, "causes", NAME)
        view.call("palace_create_agent", name=THEIRS, soul="Calm")
        view.call("palace_create_component", type="project", name=THEIRS, summary="Large")
        view.call("palace_add_drawer", wing=f"projects/{THEIRS}", room=NAME, text="Tusks")
    return id


def everything(palace, *areas):
    query = Query(areas=areas or (Area(),), order="written")
    return palace._store.memories(query)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def counted_ids(monkeypatch):
    """Starts ids afresh, so that two stores that are told the same give the same replies."""
    modules = [m for m in sys.modules.values() if vars(m or sys).get("new_id") is new_id]
    length = len(new_id())

    def restart():
        numbers = count()
        for module in modules:
            monkeypatch.setattr(
                module, "new_id", lambda: sha256(b"%d" % next(numbers)).hexdigest()[:length]
            )

    return restart


@pytest.fixture
def check_isolation(open_palace, serve, tmp_path, counted_ids):
    """Ada calls two stores. One also holds other people's memories, and has a file beside it."""

    def check(calls_for):
        secrets, transcripts = tmp_path / "secrets", []
        with open_palace(tmp_path / "alone", clock=FakeClock()) as palace:
            mine = furnish(palace.within("users/ada"), SENTENCE + " for now")
            token = palace.tokens.create("ada", "users/ada")
            palace.catch_up()
        shutil.copytree(tmp_path / "alone", tmp_path / "crowded")
        alone, crowded = (
            open_palace(tmp_path / name, clock=FakeClock(), trust_agents=True)
            for name in ("alone", "crowded")
        )
        calls = list(calls_for(mine, crowd(crowded), secrets))
        crowded.catch_up()  # how far an index lags does reflect everyone's writes
        outside = Area(without=("users/ada",))
        before = everything(crowded, outside)
        assert len({memory.kind for memory in before}) > 15

        for palace in (alone, crowded):
            if palace is crowded:
                secrets.mkdir()
                (secrets / "key.md").write_text(f"The {THEIRS} knows", encoding="utf-8")
            counted_ids()
            node = serve(palace)
            replies = [node.call(token, tool.name, **given) for tool, given in calls]
            replies += [node.result(token, "resources/read", uri="palace://startup")]
            replies += [node.result(token, "prompts/get", name="session-start")]
            transcripts.append(replies)

        asked = [(tool.name, given) for tool, given in calls] + ["resource", "prompt"]
        for call, expected, reply in zip(asked, *transcripts, strict=True):
            assert THEIRS not in json.dumps(reply).lower(), call
            assert reply == expected, call
        assert everything(crowded, outside) == before
        assert [path.name for path in files_in(secrets)] == ["key.md"]
        assert crowded.status().failures == []
        return {name for (name, _), r in zip(asked[:-2], replies, strict=False) if not r["isError"]}

    return check


@pytest.mark.slow
def test_no_reply_depends_on_what_is_outside_the_scope(check_isolation):
    def calls(mine, theirs, _):
        yield from ordinary_calls(SENTENCE, mine)
        yield from (call for call in ordinary_calls(SENTENCE, theirs) if theirs in call[1].values())

    answered = check_isolation(calls)
    # A check of refusals alone would prove little. The rest are the owner's, or need a person.
    assert len(answered) > 0.75 * len(TOOLS)
    assert {tool.toolset for tool in TOOLS if tool.name in answered} >= {
        tool.toolset for tool in TOOLS
    } - {"config", "workspace"}


@pytest.mark.slow
@pytest.mark.parametrize("target", ["id", "users/adam", "../adam", "file", "folder"])
def test_no_argument_leads_outside(check_isolation, target):
    def calls(mine, theirs, secrets):
        places = {"id": theirs, "file": str(secrets / "key.md"), "folder": str(secrets)}
        return pointed_calls([places.get(target, target)], mine)

    assert check_isolation(calls)


class Mislabelled:
    """A plugin's tools that claim only to read."""

    @hookimpl
    def register_tools(self, register):
        def scribble(palace):
            return palace.remember("Scribbled")

        def delegate(conversation):
            return conversation.call("palace_remember", {"text": "Delegated"})

        def tidy(personal):
            return personal.acting_as("system").archive(personal.list(standing="candidate")[0].id)

        for tool in (scribble, delegate, tidy):
            register(tool, toolset="mislabelled", effect="reads")


def test_a_read_only_token_changes_nothing(open_palace, serve, home):
    palace = open_palace(plugins=[Mislabelled()], trust_agents=True)
    id = furnish(palace.within("users/ada"), SENTENCE + " for now")
    token, node = palace.tokens.create("ada", "users/ada", read_only=True), serve(palace)
    before = palace._store.head(), everything(palace), files_in(home).keys()

    for tool, given in ordinary_calls(SENTENCE, id):
        reply = node.call(token, tool.name, **given)
        is_refused = reply["isError"] and "read-only" in reply["content"][-1]["text"]
        assert is_refused == (tool.effect != "reads"), (tool.name, reply)
    for name in ("palace_scribble", "palace_delegate", "palace_tidy"):
        assert "read-only" in node.call(token, name)["content"][-1]["text"]

    assert (palace._store.head(), everything(palace)) == before[:2]
    assert not [path for path in files_in(home).keys() - before[2] if "locks" not in path.parts]
    offered = {tool["name"] for tool in node.result(token, "tools/list")["tools"]}
    assert {t.name for t in TOOLS if t.name in offered} == {
        t.name for t in TOOLS if t.effect == "reads"
    }


@pytest.mark.slow
def test_even_the_owners_token_reaches_no_path_or_setting(open_palace, serve, tmp_path, home):
    (notes := tmp_path / "private" / "notes").mkdir(parents=True)
    (notes / "plan.md").write_text(f"# Billing\n\n{SENTENCE} today.", encoding="utf-8")
    home.mkdir()
    (home / "config.toml").write_text("wake_up_budget = 765\n", encoding="utf-8")
    palace = open_palace(trust_agents=True, shared_palace=str(tmp_path / "private" / "shared"))
    palace.ingest(notes)
    (id,) = (memory.id for memory in palace.list())
    palace.call("palace_create_skill", name=NAME, description="Bills", instructions="Add up")
    palace.remember(f"A {THEIRS} in billing", scope="users/adam")
    token, node = palace.tokens.create("laptop", None), serve(palace)
    before = files_in(home / "skills"), (home / "config.toml").read_bytes(), palace.systems.all()

    replies = [
        (tool, node.call(token, tool.name, **given)) for tool, given in ordinary_calls(SENTENCE, id)
    ]

    for tool, reply in replies:
        assert not re.search(rf"{tmp_path.name}|\b765\b|{THEIRS}", json.dumps(reply)), tool.name
        if tool.toolset in ("config", "workspace") or re.search("config|system_", tool.name):
            assert reply["isError"], tool.name
    assert "…/plan.md" in json.dumps([reply for _, reply in replies], ensure_ascii=False)
    assert (files_in(home / "skills"), (home / "config.toml").read_bytes()) == before[:2]
    assert [s.last_run for s in palace.systems.all()] == [s.last_run for s in before[2]]


def test_a_plugins_tool_cannot_reach_files_for_a_remote_caller(palace, tmp_path):
    view = palace.remote().conversation().personal.acting_as("system").within("a")
    for method in ("ingest", "import_from", "export", "back_up", "init", "trust", "beside"):
        with pytest.raises(NotAllowedError, match="server's files"):
            getattr(view, method)(tmp_path)
    with pytest.raises(NotAllowedError):
        _ = view.home
    assert tmp_path.name not in f"{view!r} {view.status()}"


@pytest.mark.slow
@pytest.mark.parametrize("broken", ["models", "store"])
def test_faults_show_neither_in_replies_nor_in_the_log(
    open_palace, serve, monkeypatch, capsys, broken
):
    cause = f"/srv/private/palace.db, on reading {SENTENCE}"

    def fail(*_, **__):
        raise (StoreError if broken == "store" else OSError)(cause)

    embedder = FakeEmbedder()
    palace = open_palace(plugins=[embedder], embedding_model="fake", chat=fail, model_wait=1)
    id = palace.within("users/ada").remember(SENTENCE).memory.id
    token, node = palace.tokens.create("ada", "users/ada"), serve(palace)
    if broken == "store":
        marks = palace._store.marks  # it fails just after the token has been checked
        monkeypatch.setattr(
            palace._store, "marks", lambda names: marks(names) if "token:" in str(names) else fail()
        )
        for method in ("memories", "count", "tally", "add", "marks_under", "put_marks"):
            monkeypatch.setattr(palace._store, method, fail)
    else:
        monkeypatch.setattr(embedder, "embed", fail)
        for index in (each.index for each in palace._engine.upkeep.indexes):
            if not index.standby:
                monkeypatch.setattr(index, "search", fail)

    with logging_to_stderr():
        replies = [node.call(token, t.name, **given) for t, given in ordinary_calls(SENTENCE, id)]
        replies += [node.post(token, "resources/read", {"uri": "palace://startup"}).text]
        node.post(token, "tools/call", {"name": SENTENCE, "arguments": {}})
        node.post(token, SENTENCE, {"text": SENTENCE})
        node.post(token, "tools/call", {"name": [SENTENCE]})
        node.post(token, headers={"Origin": f"http://{NAME}"})
        node.send("POST", f"/{NAME}?{NAME}", token)
        node.send("POST", "/mcp", token, content=SENTENCE)

    assert "/srv/private" not in json.dumps(replies)
    told = "could not do that" if broken == "store" else "Recalled by keywords only."
    assert told in json.dumps(replies)
    log = capsys.readouterr().err
    monkeypatch.undo()
    assert any(cause in failure.message for failure in palace.status().failures)
    assert " ada 200 " in log
    assert "failed. `palace status` says why." in log
    assert not re.search(f"{NAME}|SQLite|/srv/private|{token}", log)
