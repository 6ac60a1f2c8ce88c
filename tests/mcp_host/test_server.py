"""The tool list and the session guard, with the SDK's client in this process."""

import threading

import anyio
import pytest
from mcp import Client, MCPError

from palace_core import Caller, hookimpl, installed_tools
from palace_core.plugin import LazyPalace
from palace_core.testing import FakeEmbedder
from palace_mcp.connection import Connection
from palace_mcp.server import build_server

pytestmark = pytest.mark.anyio

FACT = "The staging database lives in Oslo."


@pytest.fixture(params=["auto", "legacy"])
def serve(request):
    def serve(open_palace, sets=(), tools=None, **caller):
        connection = Connection(LazyPalace(open_palace), Caller(host="mcp", **caller), sets)
        return Client(build_server(connection, tools or installed_tools(sets)), mode=request.param)

    return serve


@pytest.fixture
async def client(serve, open_palace, clock):
    palace = open_palace(clock=clock)
    palace.remember(FACT)
    async with serve(lambda: palace) as client:
        yield client


async def is_woken(client):
    result = await client.call_tool("palace_recall", {"query": "gardening"})
    assert (FACT in result.content[0].text) == ("wake_up" in result.structured_content)
    return "wake_up" in result.structured_content


async def test_the_default_list_is_small_and_has_room_to_grow(client):
    listed = await client.list_tools()
    size = len(listed.model_dump_json(by_alias=True, exclude_none=True))
    assert len(listed.tools) <= 12
    assert size / len(listed.tools) * 12 <= 8000


async def test_every_schema_is_a_plain_object(serve, open_palace):
    async with serve(open_palace, sets=["all"]) as client:
        tools = (await client.list_tools()).tools
    assert [t.input_schema for t in tools] == [t.input_schema for t in installed_tools("all")]
    for tool in tools:
        assert tool.input_schema["type"] == "object"
        assert not {"anyOf", "oneOf", "allOf", "$ref"} & tool.input_schema.keys()


async def test_other_sets_are_served_only_when_asked_for(serve, open_palace):
    class Shredder:
        @hookimpl
        def register_tools(self, register):
            register(lambda: "Gone.", name="shred", toolset="office", effect="destroys")

    palace = open_palace(plugins=[Shredder()])
    async with serve(lambda: palace) as client:
        with pytest.raises(MCPError, match="no tool 'shred'"):
            await client.call_tool("shred")
    async with serve(lambda: palace, ["office"], palace.conversation().tools("office")) as client:
        assert (await client.call_tool("shred")).content[0].text == "Gone."
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert hints["palace_recall"].read_only_hint is True
    assert hints["palace_remember"].read_only_hint is False
    assert hints["palace_remember"].destructive_hint is False
    assert hints["shred"].destructive_hint is True


async def test_the_context_comes_again_only_after_a_long_silence(client, clock):
    assert await is_woken(client)
    for _ in range(3):
        clock.advance(minutes=29)
        assert not await is_woken(client)
    clock.advance(minutes=30)
    assert await is_woken(client)
    assert not await is_woken(client)


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("call_tool", "palace_wake_up"),
        ("read_resource", "palace://startup"),
        ("get_prompt", "session-start"),
    ],
)
async def test_context_that_was_asked_for_is_not_repeated(client, method, name):
    asked = await getattr(client, method)(name)
    assert FACT in asked.model_dump_json()
    assert '"wake_up"' not in asked.model_dump_json()
    assert not await is_woken(client)


async def test_the_resource_and_prompt_are_listed_and_others_refused(client):
    assert [r.uri for r in (await client.list_resources()).resources] == ["palace://startup"]
    assert [p.name for p in (await client.list_prompts()).prompts] == ["session-start"]
    with pytest.raises(MCPError, match="Use palace://startup"):
        await client.read_resource("palace://other")
    with pytest.raises(MCPError, match="Use session-start"):
        await client.get_prompt("other")
    assert await is_woken(client)


async def test_an_error_says_what_to_do(client):
    result = await client.call_tool("palace_recall", {"k": 3})
    assert result.is_error
    assert "query" in result.content[-1].text
    assert "call again" in result.structured_content["error"]


async def test_a_cancelled_call_leaves_the_context_due(open_palace):
    class Stall:
        @hookimpl
        def register_tools(self, register):
            register(lambda: anyio.from_thread.run_sync(scope.cancel), name="x", toolset="default")

    palace = open_palace(plugins=[Stall()])
    palace.remember(FACT)
    connection = Connection(lambda: palace, Caller(host="mcp"))
    with anyio.CancelScope() as scope:
        await connection.call("x", {})
    assert FACT in (await connection.call("palace_recent", {}))[0]


async def test_the_list_needs_no_store_and_the_model_then_warms(serve, open_palace):
    may_open, warmed = threading.Event(), threading.Event()

    class Watched(FakeEmbedder):
        def embed(self, texts, *, as_queries):
            warmed.set()
            return super().embed(texts, as_queries=as_queries)

    def open_slowly():
        assert may_open.wait(30)
        return open_palace(plugins=[Watched()], embedding_model="fake")

    async with serve(open_slowly) as client:
        assert (await client.list_tools()).tools
        may_open.set()
        assert await anyio.to_thread.run_sync(warmed.wait, 30)


async def test_a_store_that_cannot_open_gives_errors_until_it_can(serve, open_palace, home):
    home.write_text("in the way", encoding="utf-8")
    async with serve(open_palace) as client:
        assert (await client.list_tools()).tools
        failed = await client.call_tool("palace_recent")
        assert failed.is_error
        assert str(home) in failed.content[0].text
        with pytest.raises(MCPError, match="home"):
            await client.read_resource("palace://startup")
        home.unlink()
        assert not (await client.call_tool("palace_recent")).is_error


async def test_each_caller_has_its_own_context(serve, palace):
    palace.conversation(Caller(user="ada")).palace.remember(FACT)
    async with serve(lambda: palace, user="bo") as bo, serve(lambda: palace, user="ada") as ada:
        assert not await is_woken(bo)
        assert await is_woken(ada)
