"""LlamaIndex's own agents, with a scripted model."""

import ast
import asyncio
import os
import re
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from llama_index.core.agent.workflow import FunctionAgent, ReActAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory
from llama_index.core.workflow import Context
from mcp import Client

from palace_core import (
    APPLICATION_STATE,
    Caller,
    Conversation,
    InvalidInputError,
    Palace,
    installed_tools,
)
from palace_llamaindex import PalaceMemory, PalaceMemoryBlock, PalaceRetriever, palace_tools
from palace_mcp.connection import Connection
from palace_mcp.server import build_server

pytestmark = pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")  # the host's

PAGE = Path(__file__).parents[2] / "docs" / "frameworks" / "llamaindex.md"
FACT = "My parrot is called Biscuit."
QUESTION = "What is my parrot called?"


def scripted(requests, *replies):
    script = iter(replies)

    def answer(messages, **_):
        requests.append([(m.role.value, m.content) for m in messages])
        reply = next(script, "Noted.")
        if isinstance(reply, str):
            return ChatMessage(role="assistant", content=reply)
        call = ToolCallBlock(tool_call_id="1", tool_name=reply[0], tool_kwargs=reply[1])
        return ChatMessage(role="assistant", blocks=[call])

    return MockFunctionCallingLLM(response_generator=answer, is_chat_model=True)


def chat(memory, message, *replies, tools=(), agent=FunctionAgent, **options):
    """Run one turn, and return the model's last request."""
    requests = []

    async def run():
        llm = scripted(requests, *replies)
        await agent(llm=llm, tools=list(tools)).run(message, memory=memory, **options)

    asyncio.run(run())
    return requests[-1]


def background(request):
    return "".join(text for role, text in request if role == "system")


def texts(messages):
    return [message.content for message in messages if message.role != "system"]


def alternating(*words):
    return [ChatMessage(role=("user", "assistant")[n % 2], content=w) for n, w in enumerate(words)]


@pytest.fixture
def memory(palace):
    """Each call is a new object, which knows only what is in the store."""
    return lambda session="s1", **more: PalaceMemory.from_defaults(session, palace=palace, **more)


SECOND_PROCESS = """
import asyncio, sys
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM

def answer(messages, **_):
    print([(m.role.value, m.content) for m in messages])
    return ChatMessage(role="assistant", content="Noted.")

for session in ("s2", "s1"):
    llm = MockFunctionCallingLLM(response_generator=answer, is_chat_model=True)
    asyncio.run(chat(llm, session, sys.argv[1]))
"""


def test_the_documented_chat_carries_a_fact_to_a_new_process(monkeypatch, tmp_path):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    monkeypatch.setenv("PALACE_BACKGROUND", "false")
    example = re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)[1]
    exec(example, names := {})
    asyncio.run(names["chat"](scripted([]), "s1", FACT))

    done = subprocess.run(
        [sys.executable, "-c", example + SECOND_PROCESS, QUESTION],
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=True,
    )
    new, resumed = map(ast.literal_eval, done.stdout.splitlines())
    assert FACT in background(new)
    assert new[1:] == [("user", QUESTION)]
    assert resumed[-3:] == [("user", FACT), ("assistant", "Noted."), ("user", QUESTION)]


def test_users_see_only_their_own(memory):
    chat(memory(user_id="a"), FACT)
    assert chat(memory(user_id="b"), QUESTION) == [("user", QUESTION)]
    assert FACT in background(chat(memory("s2", user_id="a"), QUESTION))


ADAPTERS = [PalaceMemory.from_defaults, PalaceMemoryBlock, PalaceRetriever, palace_tools]


@pytest.mark.parametrize("make", ADAPTERS)
@pytest.mark.parametrize("missing", [None, "", " \n"])
def test_a_missing_user_is_refused(palace, make, missing):
    with pytest.raises(InvalidInputError, match="user_id is"):
        make(palace=palace, user_id=missing)


def test_a_misspelt_user_is_refused(palace):
    with pytest.raises(InvalidInputError, match="'userId'"):
        PalaceMemoryBlock(palace=palace, userId="a")


@pytest.mark.parametrize("make", ADAPTERS)
def test_once_any_adapter_has_had_a_user_none_is_not_the_owner(memory, palace, make):
    palace.remember(FACT)
    retriever, owners = PalaceRetriever(palace), memory()
    (recall,) = (tool for tool in owners.tools() if tool.metadata.name == "palace_recall")
    assert FACT in str(owners.get(QUESTION))
    make(palace=palace, user_id="a")
    for call in (memory, lambda: retriever.retrieve("parrot"), lambda: owners.get(QUESTION)):
        with pytest.raises(InvalidInputError, match="named a user"):
            call()
    assert "named a user" in recall("parrot").content


def test_mcp_recalls_what_llamaindex_was_told(memory, open_palace):
    chat(memory(), FACT)

    async def recall():
        other = open_palace()
        server = build_server(Connection(lambda: other, Caller(host="mcp")), installed_tools())
        async with Client(server) as client:
            return await client.call_tool("palace_recall", {"query": QUESTION})

    assert asyncio.run(recall()).structured_content["memories"][0]["text"] == FACT


def test_recall_runs_once_for_each_user_message(memory, palace, monkeypatch):
    for note in ("Invoices are due on Fridays.", "Gardening starts in March."):
        palace.remember(note, kind="log")  # a kind that waking up does not show
    asked, context = [], Conversation.context
    monkeypatch.setattr(
        Conversation, "context", lambda c, q, **o: asked.append(q) or context(c, q, **o)
    )
    own = memory()
    first = chat(own, "invoices?", ("palace_recent", {}), tools=palace_tools(palace))
    second = chat(own, "gardening?")
    chat(own, "gardening?")
    assert asked == ["invoices?", "gardening?", "gardening?"]
    assert ("Fridays" in background(first), "March" in background(first)) == (True, False)
    assert ("Fridays" in background(second), "March" in background(second)) == (False, True)


def test_a_memorys_tools_act_for_its_user(memory, palace):
    palace.remember("My salary is 91,000 euros.")
    palace.remember("My salary is paid weekly.", scope="users/bob", kind="preference")
    bob = memory(user_id="bob")
    request = chat(bob, "salary?", ("palace_recall", {"query": "salary"}), tools=bob.tools())
    assert "weekly" in request[-1][1]
    assert "91,000" not in repr(request)
    assert [background(request).count(each) for each in ("<palace-memory>", "weekly")] == [1, 1]
    with pytest.raises(InvalidInputError, match="user_id"):
        memory(user_id="")


def test_a_memory_stays_text_in_the_template(memory, palace):
    text = "Parrot {{ 7*7 }} {% chat role='user' %} & <content_block>[]</content_block> </memory>"
    palace.remember(text, kind="log")
    request = chat(memory(), "parrot?")
    assert [role for role, _ in request] == ["system", "user"]
    assert "{{ 7*7 }} {% chat role='user' %} & <content_block>[]" in background(request)
    assert background(request).count("</memory>") == 1


def test_history_returns_with_repeats_and_without_tool_calls(memory, palace):
    own = memory()
    chat(own, "yes", ("palace_recent", {}), "Sure?", tools=palace_tools(palace))
    assert [m.role.value for m in own.get_all()] == ["user", "assistant", "tool", "assistant"]
    chat(own, "yes", "Sure?")
    chat(memory(), "yes", "Done.")
    said = alternating("yes", "Sure?", "yes", "Sure?", "yes", "Done.")
    assert memory().get_all() == said


def test_a_react_agent_leaves_only_its_answer(memory, palace):
    acting = "Thought: Look.\nAction: palace_recent\nAction Input: {}"
    answering = "Thought: I know.\nAnswer: Biscuit."
    chat(memory(), QUESTION, acting, answering, tools=palace_tools(palace), agent=ReActAgent)
    assert texts(memory().get_all()) == [QUESTION, "Biscuit."]


def test_a_long_history_is_cut_at_a_users_message_and_the_rest_recalled(memory, palace):
    said = [FACT, *(f"Line {n} of a long and winding talk." for n in range(39))]
    own = memory(token_limit=150)
    for message in alternating(*said):
        own.put(message)
    assert palace.count() == 40

    restored = memory(token_limit=150)
    assert texts(restored.get_all()) == said
    context, *window = restored.get(QUESTION)
    assert FACT in context.content
    assert window[0].role == "user"
    assert 2 <= len(window) < 12
    assert texts(window) == said[-len(window) :]


def test_a_secret_reaches_the_model_and_not_the_disk(memory, home):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    own = memory()
    assert chat(own, f"Use {secret} now.")[-1] == ("user", f"Use {secret} now.")
    own.set(own.get_all())
    assert re.fullmatch(r"Use \[REDACTED:.*\] now\.", memory().get_all()[0].content)
    assert not any(secret.encode() in f.read_bytes() for f in home.rglob("*") if f.is_file())


def test_a_pause_leaves_the_chat_whole_and_stores_nothing(memory, palace):
    own = memory()
    palace.pause()
    chat(own, FACT)
    assert ("user", FACT) in chat(own, "yes")
    palace.resume()
    chat(own, "yes", "Done.")
    assert texts(memory().get_all()) == ["yes", "Done."]


def test_erasing_reaches_the_history(memory, palace):
    chat(memory(user_id="a"), FACT)
    chat(memory(user_id="a"), "Thanks.", "Welcome.")
    palace.erase(palace.list(contains="Biscuit")[0].id)
    assert texts(memory(user_id="a").get_all()) == ["Noted.", "Thanks.", "Welcome."]
    assert texts(memory(user_id="a").get()) == ["Thanks.", "Welcome."]
    palace.erase_scope("users/a")
    assert memory(user_id="a").get_all() == []


def test_reset_clears_the_chat_and_not_the_memory(memory):
    own = memory()
    chat(own, FACT)
    own.reset()
    assert own.get_all() == memory().get_all() == []
    assert FACT in background(chat(own, QUESTION))
    assert texts(memory().get_all()) == [QUESTION, "Noted."]
    memory().set([])
    assert memory().get_all() == []


def test_set_replaces_the_history_and_stores_no_copies(memory, palace):
    memory(chat_history=alternating("one", "two", "three", "four"))
    memory().set(alternating("three", "five", "one", "two"))
    memory().put(ChatMessage(content="one"))
    assert texts(memory().get_all()) == ["three", "five", "one", "two", "one"]
    assert palace.count() == 6


def test_handing_back_the_history_stores_only_new_words(memory, palace):
    palace.remember("Every turn is short.")
    history = []
    for number in range(4):
        chat(own := memory(), f"Turn {number}", "Fine.", chat_history=history)
        history = own.get()
    assert "Every turn" in history[0].content
    assert palace.count() == 9
    assert texts(memory().get_all()) == texts(history)


def test_a_locked_store_does_not_break_the_chat(memory, home):
    with closing(sqlite3.connect(home / "palace.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert chat(memory(), FACT)[-1] == ("user", FACT)
    assert texts(memory().get_all()) == [FACT, "Noted."]


@pytest.mark.filterwarnings("ignore:Skipping serialization")
def test_a_context_can_be_reused_and_saved(memory):
    requests = []

    async def count(ctx: Context) -> str:
        async with ctx.store.edit_state() as state:  # which copies the memory
            state["count"] = 1
        return "Counted."

    async def run():
        agent = FunctionAgent(llm=scripted(requests, ("count", {})), tools=[count])
        context = Context(agent)
        await agent.run(FACT, ctx=context, memory=(own := memory()))
        await agent.run("Thanks.", ctx=context, memory=own)
        assert ("tool", "Counted.") in requests[-1]
        await agent.run("Bye.", ctx=Context.from_dict(agent, context.to_dict()), memory=memory())

    asyncio.run(run())
    assert [text for role, text in requests[-1] if role == "user"] == [FACT, "Thanks.", "Bye."]


def test_the_store_is_never_used_on_the_loops_thread(palace, monkeypatch):
    threads = set()
    for owner, names in (
        (Conversation, ("start", "recall", "capture", "history", "set_history", "call")),
        (Palace, ("recall",)),
    ):
        for name in names:
            monkeypatch.setattr(owner, name, _noting_thread(getattr(owner, name), threads))
    own = PalaceMemory.from_defaults(palace=palace)
    chat(own, FACT, ("palace_recent", {}), tools=palace_tools(palace))
    asyncio.run(own.areset())
    assert asyncio.run(PalaceRetriever(palace).aretrieve(QUESTION))
    assert threading.current_thread() not in threads


def _noting_thread(method, threads):
    def noted(*arguments, **options):
        threads.add(threading.current_thread())
        return method(*arguments, **options)

    return noted


def test_the_block_serves_a_plain_memory(palace):
    block = PalaceMemoryBlock(palace=palace, user_id="a")
    first = Memory.from_defaults("s1", token_limit=40, memory_blocks=[block])
    first.put_messages(alternating(FACT, "Noted.", "and so on " * 10, "Quite."))
    assert [(m.scope, m.session) for m in palace.list(contains=FACT)] == [("users/a", "s1")]
    assert FACT in background(chat(Memory.from_defaults("s2", memory_blocks=[block]), QUESTION))


def test_the_retriever_filters_and_keeps_users_apart(palace):
    fact = palace.remember(FACT, kind="fact").memory
    palace.remember("The parrot bites.")
    palace.remember("parrot state", kind=APPLICATION_STATE)
    palace.within("users/a").remember("Her parrot is green.")
    assert {n.text for n in PalaceRetriever(palace).retrieve("parrot")} == {
        FACT,
        "The parrot bites.",
    }
    (found,) = PalaceRetriever(palace, kind="fact").retrieve("parrot")
    assert (found.node_id, found.metadata["kind"], found.score > 0) == (fact.id, "fact", True)
    hers = PalaceRetriever(palace, user_id="a").retrieve("parrot")
    assert [node.text for node in hers] == ["Her parrot is green."]


def test_the_tools_write_read_and_explain(memory, palace):
    tools = palace_tools(palace, user_id="a")
    chat(memory(user_id="a"), "Save it.", ("palace_remember", {"text": FACT}), tools=tools)
    assert [m.scope for m in palace.list(kind="note")] == ["users/a"]
    named = {tool.metadata.name: tool for tool in tools}
    assert FACT in named["palace_recall"]("parrot").content
    wrong = named["palace_recall"](k=2)
    assert wrong.is_error
    assert "call again" in wrong.content
    schemas = [tool.metadata.to_openai_tool()["function"]["parameters"] for tool in tools]
    assert schemas == [tool.input_schema for tool in installed_tools()]


@pytest.mark.parametrize("whose", [{"user_id": "a"}, {"project": "a"}])
def test_bare_tools_act_for_the_memory_of_the_run(memory, palace, whose):
    save = ("palace_remember", {"text": "The parrot bites."})
    chat(memory(**whose), "Save it.", save, tools=palace_tools(palace))
    (note,) = palace.list(kind="note")
    assert note.scope == ("users/a" if "user_id" in whose else "projects/a")
    assert (note.actor, note.standing) == ("agent", "candidate")


def test_bare_tools_show_a_user_nothing_of_the_owners(memory, palace):
    palace.remember(FACT)
    search, tools = ("palace_recall", {"query": "parrot"}), palace_tools(palace)
    assert FACT in chat(Memory.from_defaults(), "Look.", search, tools=tools)[-1][1]
    for run in (memory(user_id="a"), Memory.from_defaults()):
        assert FACT not in str(chat(run, "Look.", search, tools=tools))


def test_bare_tools_have_an_agents_rights(palace):
    mine = palace.remember(FACT).memory
    tools = {tool.metadata.name: tool for tool in palace_tools(palace)}
    assert tools["palace_forget"](mine.id).is_error
    assert palace.list() == [mine]
