"""Each of Open Palace's 44 tools is called over MCP, and its effect is checked in the store."""

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from mcp import Client

from palace_core import Caller, installed_tools
from palace_core.plugin import LazyPalace
from palace_mcp.connection import Connection
from palace_mcp.server import build_server
from palace_providers.features import components, identity, people
from palace_providers.workspaces.registry import add_workspace

pytestmark = pytest.mark.anyio

BILLING = "projects/billing"
SQLITE = "Billing uses SQLite for storage"


@pytest.fixture(scope="module")
def tools():
    return [tool for tool in installed_tools("open-palace") if tool.toolset == "open-palace"]


@pytest.fixture
def palace(open_palace, clock, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "HERMES_HOME"):
        monkeypatch.delenv(name, raising=False)
    return open_palace(clock=clock, disabled_plugins=["mirror"])


class Agent:
    """`await agent.mp_x(...)` is the reply's data, without the context that a first call brings."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, tool):
        async def call(**arguments):
            result = await self.client.call_tool(tool, arguments)
            assert not result.is_error, result.content[-1].text
            data = {k: v for k, v in result.structured_content.items() if k != "wake_up"}
            return data.get("result", data)

        return call

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[-1].text


@pytest.fixture
def serve(palace, tools):
    def serve(view=palace, **caller):
        connection = Connection(LazyPalace(lambda: view), Caller(**caller), ["open-palace"])
        return Client(build_server(connection, tools))

    return serve


@pytest.fixture
async def agent(serve):
    async with serve() as client:
        yield Agent(client)


@pytest.fixture
async def billing(agent):
    await agent.mp_component_create(type="projects", key="billing", summary="Sends the invoices")


@pytest.fixture
def workspace(palace, tmp_path):
    (notes := tmp_path / "workspace" / "memory").mkdir(parents=True)
    (notes / "2025-06-17.md").write_text("The kiln is fired on Mondays.\n", encoding="utf-8")
    return add_workspace(palace, "openclaw", notes.parent).folder


def texts(data):
    return [memory["text"] for memory in data["memories"]]


def test_there_are_44_and_each_is_called_here(tools):
    source = Path(__file__).read_text(encoding="utf-8")
    assert len(tools) == 44
    assert {tool.name for tool in tools} == set(re.findall(r"await \w+\.(mp_\w\w+)\(", source))
    assert not [tool for tool in installed_tools() if tool.name.startswith("mp_")]


def test_names_and_arguments_are_open_palaces(tools, shared):
    page = (shared / "predecessors.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `(mp_\w+)` \| (.*?) \|", page, re.MULTILINE))
    assert rows.keys() == {tool.name for tool in tools}
    for tool in tools:
        given = dict(re.findall(r"`(\w+)([^`]*)`", rows[tool.name]))
        required = [name for name, rest in given.items() if not re.search(r"^\?|=", rest)]
        assert list(tool.input_schema.get("properties", ())) == list(given), tool.name
        assert tool.input_schema.get("required", []) == required, tool.name


@pytest.mark.slow
def test_a_write_and_a_wake_up_load_none_of_it():
    code = (
        "import sys; from palace_core import Palace\n"
        "p = Palace.open(embedding_model='none', background=False)\n"
        "p.remember('Tea'); p.conversation().start()\n"
        "print([m for m in sys.modules if 'compat.open_palace.' in m or 'configuring.' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "[]"


async def test_a_session_starts_with_the_index_the_snapshot_and_20_notes_once(
    agent, billing, serve
):
    await agent.mp_snapshot_save(current_focus="The tax report")
    for number in range(22):
        await agent.mp_scratch_write(content=f"Observation {number:02}")
    text = (await agent.mp_session_start())["text"]
    assert BILLING in text
    assert "The tax report" in text
    assert sorted(re.findall(r"Observation (\d+)", text)) == [f"{n:02}" for n in range(2, 22)]
    async with serve() as client:
        assert [part.text for part in (await client.call_tool("mp_session_start")).content] == [
            text
        ]


async def test_a_sessions_learnings_go_to_a_note_and_to_the_agents_history(agent, palace):
    identity.create_agent(palace, "cto", "Terse.")
    note = await agent.mp_session_end(learnings="Retries need jitter", entity_id="cto")
    assert palace.get(note["id"]).tags == ("session-learnings",)
    assert identity.evolution(palace, "cto")[-1]["reason"] == "Retries need jitter"
    palace.erase(note["id"])
    assert [each["reason"] for each in identity.evolution(palace, "cto")] == ["created"]
    await agent.mp_session_end(learnings="Still kept", entity_id="nobody", tags=["x"])
    assert palace.list(tags="x")[0].text == "Still kept"


async def test_a_sub_agent_is_briefed(agent, billing, palace):
    identity.create_agent(palace, "cto", "Terse and exact.")
    palace.remember("The kiln needs a new thermostat")
    listed = (await agent.mp_spawn_context(entity_id="cto", include_components=[BILLING]))["text"]
    matched = (await agent.mp_spawn_context(entity_id="cto", task="mend the kiln"))["text"]
    facts = ("Terse and exact", "Sends the invoices", "thermostat")
    assert [fact in listed for fact in facts] == [True, True, False]
    assert [fact in matched for fact in facts] == [True, False, True]


async def test_scratch_notes_are_read_by_day_and_tag(agent, clock):
    for text in ("Monday", "Tuesday", "Wednesday"):
        clock.advance(days=1)
        await agent.mp_scratch_write(content=text, tags=[text.lower()])
    assert texts(await agent.mp_scratch_read()) == ["Wednesday", "Tuesday"]
    assert texts(await agent.mp_scratch_read(include_yesterday=False)) == ["Wednesday"]
    assert texts(await agent.mp_scratch_read(limit=1)) == ["Wednesday"]
    assert texts(await agent.mp_scratch_read(tags=["tuesday", "other"])) == ["Tuesday"]
    assert texts(await agent.mp_scratch_read(date="2025-06-19")) == ["Monday"]
    assert "date" in await agent.refusal("mp_scratch_read", date="soon")


async def test_a_scratch_note_is_promoted_once(agent, billing, palace):
    id = (await agent.mp_scratch_write(content="VAT is rounded per line"))["id"]
    await agent.mp_scratch_promote(scratch_id=id, scope=BILLING)
    assert palace.list(scope=BILLING, kind="note")[0].text == "VAT is rounded per line"
    assert texts(await agent.mp_scratch_read()) == []
    assert texts(await agent.mp_scratch_read(include_promoted=True)) == ["VAT is rounded per line"]
    assert "already" in await agent.refusal("mp_scratch_promote", scratch_id=id, scope=BILLING)


async def test_a_snapshot_keeps_what_is_omitted(agent, palace):
    await agent.mp_snapshot_save(
        current_focus="Tax",
        active_tasks=[{"description": "File it", "status": "blocked", "blockers": ["audit"]}],
        blockers=["No receipts"],
        recent_decisions=["Paper"],
        context_notes="Due in May",
        session_meta={"compaction_count": 2},
        updated_by="cto",
    )
    await agent.mp_snapshot_save(current_focus="Payroll", blockers=[])
    assert texts(await agent.mp_snapshot_read()) == [
        "Focus: Payroll\nTasks: File it (blocked, blocked by audit)\n"
        "Decisions: Paper\nNotes: Due in May"
    ]
    data = palace.latest("snapshot", "main").data
    assert (data["session_meta"]["compaction_count"], data["updated_by"]) == (2, "cto")


async def test_an_entity_has_a_soul_and_a_history(agent, palace):
    card = {"entity_id": "cto", "display_name": "Chief", "description": "Decides on tools"}
    await agent.mp_entity_create(**card, soul_content="Terse.")
    assert "already exists" in await agent.refusal("mp_entity_create", **card)
    await agent.mp_entity_update_soul(entity_id="cto", content="Kind.", reason="Feedback")
    await agent.mp_entity_log_evolution(entity_id="cto", change_summary="Learnt Go", source="work")
    assert await agent.mp_entity_list() == [card]
    assert texts(await agent.mp_entity_get_soul(entity_id="cto")) == ["Kind."]
    full = await agent.mp_entity_get_full(entity_id="cto")
    assert full.items() >= (card | {"soul_content": "Kind."}).items()
    log = [(each["reason"], each.get("source")) for each in full["evolution_log"]]
    assert log == [("created", None), ("Feedback", None), ("Learnt Go", "work")]
    assert identity.read_soul(palace, "cto").revision == 2


async def test_the_main_entitys_soul_reaches_its_file(agent, palace, workspace):
    await agent.mp_entity_create(entity_id="main", display_name="Main", description="Helps")
    await agent.mp_entity_update_soul(entity_id="main", content="Be brief.", reason="Asked to")
    palace.catch_up()
    assert (workspace / "SOUL.md").read_text(encoding="utf-8").strip() == "Be brief."


async def test_components_are_listed_indexed_and_loaded(agent, billing, palace):
    await agent.mp_component_create(type="skills", key="welding", summary="Joins steel")
    assert await agent.mp_component_list(type="projects") == [BILLING]
    assert sorted(await agent.mp_component_list()) == [BILLING, "skills/welding"]
    assert re.findall(r"billing|welding", (await agent.mp_index_get())["text"]) == [
        "welding",
        "billing",
    ]
    found = await agent.mp_index_search(query="WELD", scope="unused")
    assert re.findall(r"billing|welding", found["text"]) == ["welding"]
    assert "Sends the invoices" in (await agent.mp_component_load(key=BILLING))["text"]
    assert "Sends the invoices" in palace.wake_up().text
    await agent.mp_component_unload(key=BILLING)
    assert "Sends the invoices" not in palace.wake_up().text


async def test_a_summary_is_replaced_and_verified(agent, billing, palace):
    await agent.mp_summary_update(key=BILLING, content="Sends reminders too")
    summary = await agent.mp_summary_get(key=BILLING)
    assert (summary["text"], summary["verified"]) == ("Sends reminders too", None)
    await agent.mp_summary_verify(key=BILLING)
    assert components.read_summary(palace, BILLING).verified == palace.now()
    components.write_summary(palace, BILLING, "The owner's words")
    await agent.mp_summary_update(key=BILLING, content="Overruled")
    assert (await agent.mp_summary_get(key=BILLING))["text"] == "The owner's words"


async def test_the_changelog_is_filtered_by_what_is_asked_alone(serve, billing, palace):
    async with serve(agent="cto") as client:
        cto = Agent(client)
        decision = await cto.mp_changelog_record(
            scope=BILLING,
            type="decision",
            summary="Chose a database",
            decision=SQLITE,
            rationale="One file",
            alternatives=[{"option": "Redis", "rejected_because": "volatile"}],
            details="Revisit in May",
        )
        await cto.mp_changelog_record(
            scope="global",
            type="operation",
            summary="Shipped",
            agent="ops",
            action="up",
            target="v2",
        )
        (entry,) = await cto.mp_changelog_query(scope=BILLING, type="decision")
        (theirs,) = await cto.mp_changelog_query(agent="ops")
        assert await cto.mp_changelog_query(limit=2) == [entry, theirs]
    assert entry["by"] == "cto"
    assert palace.get(decision["id"]).text.split("\n") == [
        SQLITE,
        "Chose a database",
        "Revisit in May",
        "Rejected Redis: volatile",
        "Rationale: One file",
    ]
    assert (theirs["scope"], theirs["text"]) == ("", "Shipped\nAction: up\nTarget: v2")


@pytest.mark.parametrize(
    ("content", "type", "passed", "risks"),
    [
        ("Invoices are sent by post", "changelog", True, []),
        (SQLITE.upper(), "changelog", True, ["duplicate"]),
        ("Sends the invoices", "summary", True, ["duplicate"]),
        ("Billing does not use SQLite for storage", "changelog", False, ["contradiction"]),
    ],
)
async def test_validating_finds_risks_and_stores_nothing(
    agent, billing, palace, content, type, passed, risks
):
    await agent.mp_changelog_record(
        scope=BILLING, type="decision", summary=SQLITE, rationale="Small"
    )
    before = palace.list()
    found = await agent.mp_validate_write(scope=BILLING, content=content, type=type)
    assert (found["passed"], [risk["type"] for risk in found["risks"]]) == (passed, risks)
    assert palace.list() == before


async def test_search_and_its_index(agent, billing, palace):
    palace.remember("Invoices for the kiln")
    assert len(texts(await agent.mp_raw_search(query="invoices"))) == 2
    assert len(texts(await agent.mp_raw_search(query="invoices", limit=1))) == 1
    assert texts(await agent.mp_raw_search(query="invoices", scope=BILLING)) == [
        "Sends the invoices"
    ]
    palace.remember("Not indexed yet")
    assert (await agent.mp_search_status())["behind"]["index:bm25"] > 0
    await agent.mp_search_reindex()
    status = await agent.mp_search_status()
    assert (status["behind"]["index:bm25"], status["searchable"]) == (0, 4)


async def test_a_relationship_begins_with_whatever_is_first_said_of_it(agent, palace):
    await agent.mp_relationship_log_interaction(entity_id="ada", tags=["kind", "quick"])
    await agent.mp_relationship_log_interaction(entity_id="ada", tags=["kind"])
    await agent.mp_relationship_update_profile(entity_id="ada", style="Blunt", language_pref=["fr"])
    await agent.mp_relationship_update_trust(entity_id="ada", delta=0.2, reason="Kept her word")
    ada = await agent.mp_relationship_get(entity_id="ada")
    assert ada["profile"] == {"role": "user", "style": "Blunt", "languages": ["fr"]}
    assert (ada["tags"], ada["trust"]) == ({"kind": 2, "quick": 1}, 0.7)
    await agent.mp_relationship_update_trust(entity_id="bob", delta=-5, reason="Lied")
    assert people.person(palace, "bob").trust == 0
    await agent.refusal("mp_relationship_log_interaction", entity_id="cy", tags=[])
    assert components.lookup(palace, "cy") is None


async def test_decay_archives_what_is_cold_and_not_pinned(agent, palace, clock):
    async def record(summary):
        return (await agent.mp_changelog_record(scope="x", type="operation", summary=summary))["id"]

    async def cold(**arguments):
        return re.findall(r"'id': '(\w+)'", str(await agent.mp_decay_preview(**arguments)))

    kept, lost = await record("Painted the shed"), await record("Swept the yard")
    await agent.mp_decay_pin(entry_id=kept, action="pin")
    await agent.mp_system_execute(name="librarian")
    clock.advance(days=200)
    assert (await cold(), await cold(threshold=1)) == ([lost], [])
    await agent.mp_system_execute(name="memory_decay", params={"dry_run": True})
    await agent.mp_system_execute(name="memory_decay", params={"threshold": 1})
    assert palace.list(state="archived") == []
    await agent.mp_system_execute(name="memory_decay")
    assert palace.list(state="archived") == [palace.get(lost)]
    await agent.mp_decay_pin(entry_id=kept, action="unpin")
    await agent.mp_system_execute(name="memory_decay", params={"threshold": 90})
    assert palace.get(kept).state == "archived"


async def test_systems_are_run_and_report_on_nobody_elses_memories(agent, billing, palace, clock):
    palace.remember(SQLITE, kind="decision", scope=BILLING)
    palace.remember("Ada decided to resign", kind="decision", scope="users/ada")
    await agent.mp_scratch_write(content="Billing rounds VAT per line")
    clock.advance(days=4)
    for level in ("digest", "synthesis", "review", "scratch_triage"):
        run = await agent.mp_system_execute(
            name="librarian", params={"level": level, "scope": BILLING}
        )
        assert run["outcome"] == "done"
        assert ("File in" if level == "scratch_triage" else SQLITE) in run["text"]
        assert "resign" not in run["text"]
    answer = await agent.mp_system_execute(name="retrieval_digest", params={"query": "storage"})
    assert SQLITE in answer["text"]
    palace.remember("Newer than the summary", scope=BILLING)
    assert "stale summaries" in str(
        (await agent.mp_system_execute(name="health_check"))["symptoms"]
    )
    ran = {each["name"] for each in (await agent.mp_system_list())["systems"] if each["last_run"]}
    assert ran >= {"librarian", "synthesis", "review", "triage", "health"}
    assert [
        run["outcome"] for run in (await agent.mp_system_status(name="health_check"))["runs"]
    ] == ["done"]
    assert "users/ada" not in str(await agent.mp_system_status())
    assert "no system" in await agent.refusal("mp_system_execute", name="nonsense")
    palace.systems.configure("health", enabled=False)
    assert "switched off" in await agent.refusal("mp_system_execute", name="health_check")


async def test_workspace_notes_are_ingested_once(agent, palace, workspace):
    for _ in range(2):
        await agent.mp_system_execute(name="memory_ingest")
    assert palace.count(contains="The kiln is fired") == 1


async def test_schedules_and_tuning_values_change_under_either_name(agent, palace, open_palace):
    async def librarian(interval):
        await agent.mp_system_configure(path="librarian.schedules.digest.interval", value=interval)
        return next((s.enabled, s.every) for s in palace.systems.all() if s.name == "librarian")

    assert await librarian("weekly") == (True, timedelta(weeks=1))
    assert await librarian("manual") == (False, timedelta(weeks=1))
    assert (await agent.mp_system_execute(name="librarian"))["outcome"] == "done"
    await agent.mp_system_configure(path="decay.enabled", value=False)
    await agent.mp_system_configure(path="decay.archive_threshold", value=20)
    await agent.mp_config_update(path="wake_up_budget", value="300")
    assert palace.settings.wake_up_budget == open_palace().settings.wake_up_budget == 300
    assert await agent.mp_config_get(path="decay") == {
        "decay.enabled": False,
        "decay.archive_threshold": 20,
    }
    assert (await agent.mp_config_get())["forgetting.cold_below"] == 0.2
    (found,) = (await agent.mp_config_reference(filter="wake_up"))["settings"]
    assert (found["default"], found["plugin"], found["tunable"]) == (800, "core", True)


async def test_no_key_is_read_and_no_model_chosen(serve, open_palace):
    async with serve(open_palace(chat_api={"key": "hunter2"})) as client:
        agent = Agent(client)
        assert "hunter2" not in str(
            [await agent.mp_config_get(), await agent.mp_config_reference()]
        )
        for path in ("llm.anthropic_api_key", "llm.model", "disabled_plugins"):
            assert "no tool may" in await agent.refusal("mp_config_update", path=path, value="x")


@pytest.mark.parametrize("is_guest", [True, False])
async def test_what_is_the_whole_stores_is_closed_to_a_part_of_it(serve, palace, home, is_guest):
    async with serve(user="ada") if is_guest else serve(palace.within("users/ada")) as client:
        for tool, arguments in {
            "mp_config_get": {},
            "mp_config_reference": {},
            "mp_config_update": {"path": "wake_up_budget", "value": "1"},
            "mp_system_configure": {"path": "decay.enabled", "value": False},
            "mp_system_execute": {"name": "librarian"},
            "mp_system_list": {},
            "mp_system_status": {},
            "mp_search_reindex": {},
            "mp_onboarding_status": {},
            "mp_onboarding_init": {},
        }.items():
            assert "whole store" in await Agent(client).refusal(tool, **arguments)
    assert not (home / "config.toml").exists()


async def test_onboarding_levels_a_workspace_and_connects_no_host(
    agent, palace, workspace, tmp_path
):
    from click.testing import CliRunner

    from palace_cli import main

    async def cursor():
        return next(
            h for h in (await agent.mp_onboarding_status())["hosts"] if h["host"] == "cursor"
        )

    palace.remember(SQLITE, kind="decision")
    await agent.mp_onboarding_init(skip_agents=True)
    assert palace.count(contains="The kiln is fired") == 1
    assert not (workspace / "MEMORY.md").exists()
    await agent.mp_onboarding_init()
    assert SQLITE in (workspace / "MEMORY.md").read_text(encoding="utf-8")
    assert not (tmp_path / "user").exists()
    assert (await cursor())["state"] == "not set up"
    CliRunner().invoke(main, (await cursor())["command"].split()[1:])
    assert (await cursor())["state"] == "set up"
