"""The middleware, the tools and the retriever, under the real `create_agent`."""

import asyncio
import re
import subprocess
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ModelCallLimitMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnablePassthrough
from langgraph.checkpoint.memory import InMemorySaver

from palace_core import APPLICATION_STATE, Conversation, InvalidInputError, Palace
from palace_langchain import PalaceMiddleware, PalaceRetriever, PalaceStore, palace_tools

FACT = "My greyhound is called Biscuit."
QUESTION = "What is my greyhound called?"

TELLER = f"""
import asyncio, sys
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from palace_langchain import PalaceMiddleware

model = GenericFakeChatModel(messages=iter(["Noted."]))
agent = create_agent(model, middleware=[PalaceMiddleware()])
told = {{"messages": [("user", {FACT!r})]}}
asyncio.run(agent.ainvoke(told)) if sys.argv[1] == "async" else agent.invoke(told)
"""


@dataclass
class Context:
    user_id: str


def ask(agent, text, mode="sync", context=None, **configurable):
    arguments = {"messages": [("user", text)]}, {"configurable": configurable}
    if mode == "async":
        return asyncio.run(agent.ainvoke(*arguments, context=context))
    return agent.invoke(*arguments, context=context)


def turns(palace):
    return [(m.speaker, m.text) for m in palace.list(kind="turn", order="written")]


@pytest.fixture(params=["sync", "async"])
def mode(request):
    return request.param


def test_a_fact_reaches_the_model_in_a_new_conversation_and_process(model, mode, palace):
    subprocess.run([sys.executable, "-c", TELLER, mode], check=True)
    agent = create_agent(model, middleware=[PalaceMiddleware()])
    ask(agent, "How do I prune roses?", mode, thread_id="between")
    ask(agent, QUESTION, mode, thread_id="new")
    assert FACT in model.system
    assert turns(palace)[:2] == [("user", FACT), ("assistant", "Noted.")]


@pytest.mark.parametrize("way", ["configurable", "dataclass", "dict", "server"])
def test_users_a_b_a_see_only_their_own(palace, model, mode, way):
    palace.remember("The owner's greyhound is called Duke.")
    agent = create_agent(model, palace_tools(palace), middleware=[PalaceMiddleware(palace)])

    def seen_by(user, text):
        model.will_call("palace_recall", query="greyhound")
        who = {
            "configurable": {"user_id": user},
            "dataclass": {"context": Context(user)},
            "dict": {"context": {"user_id": user}},
            "server": {"langgraph_auth_user": SimpleNamespace(identity=user)},
        }[way]
        found = ask(agent, text, mode, **who)["messages"][2].text
        return [set(re.findall("Biscuit|Comet|Duke", each)) for each in (model.system, found)]

    seen_by("a", FACT)
    assert seen_by("b", "My greyhound is called Comet.") == [set(), {"Comet"}]
    assert seen_by("a", QUESTION) == [{"Biscuit"}, {"Biscuit"}]


def test_the_constructor_outranks_the_call_and_an_empty_user_is_not_the_owner(palace, model):
    palace.remember(FACT)
    pinned = create_agent(model, middleware=[PalaceMiddleware(palace, user_id="a")])
    ask(pinned, "Hello there.", user_id="b")
    assert palace.tally("scope", kind="turn") == {"users/a": 2}
    ask(create_agent(model, middleware=[PalaceMiddleware(palace)]), QUESTION, user_id="")
    assert model.system == ""
    assert palace.count(kind="turn") == 2


def test_project_and_thread_come_from_the_call(palace, model):
    agent = create_agent(model, middleware=[PalaceMiddleware(palace)])
    ask(agent, FACT, project="kennel", thread_id=7)
    assert {(m.scope, m.session) for m in palace.list()} == {("projects/kennel", "7")}


def test_fifty_turns_store_only_new_words_and_leave_the_thread_alone(palace, model):
    palace.remember(FACT)
    saver = InMemorySaver()
    agent = create_agent(
        model, system_prompt="Be brief.", middleware=[PalaceMiddleware(palace)], checkpointer=saver
    )
    expected = []
    for n in range(50):
        said, answer = f"Walk {n} with my greyhound." if n % 10 else "Yes.", f"Logged walk {n}."
        model.replies.append(AIMessage(f"{answer}\n{model.system[9:] if n else ''}"))
        ask(agent, said, thread_id="t")
        expected += [("user", said), ("assistant", answer)]
    assert turns(palace) == expected
    assert palace.count() == 101
    assert FACT in model.system
    assert "Walk 48" not in model.system


def test_nothing_of_palace_is_saved_with_the_thread(palace, model):
    palace.remember(FACT)
    saver = InMemorySaver()
    agent = create_agent(model, middleware=[PalaceMiddleware(palace)], checkpointer=saver)
    ask(agent, QUESTION, thread_id="t")
    assert FACT in model.system
    saved = repr(list(saver.list(None)))
    assert QUESTION in saved
    assert "Biscuit" not in saved


def test_the_users_system_message_is_kept(palace, model):
    palace.remember(FACT)
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    for prompt in ("Be brief.", SystemMessage([block])):
        agent = create_agent(model, system_prompt=prompt, middleware=[PalaceMiddleware(palace)])
        ask(agent, QUESTION)
        assert model.system.startswith("Be brief.")
        assert FACT in model.system
    assert model.requests[-1][0].content[0] == block
    assert prompt.content == [block]
    assert not palace.list(contains="Be brief")


def test_it_recalls_once_a_turn_and_stores_no_tool_output(palace, model, mode, monkeypatch):
    palace.remember(FACT)
    prompts, context = [], Conversation.briefing

    def counted(self, prompt, **options):
        prompts.append(prompt)
        return context(self, prompt, **options)

    def weather() -> str:
        """Today's weather."""
        return "Drizzle."

    monkeypatch.setattr(Conversation, "briefing", counted)
    agent = create_agent(
        model, [weather], middleware=[PalaceMiddleware(palace)], checkpointer=InMemorySaver()
    )
    model.will_call("weather")
    model.will_call("weather")
    ask(agent, QUESTION, mode, thread_id="t")
    assert [FACT in request[0].text for request in model.requests] == [True] * 3
    ask(agent, "And the roses?", mode, thread_id="t")
    assert prompts == [QUESTION, "And the roses?"]
    assert not palace.list(contains="Drizzle")


def test_a_summary_is_not_captured_and_what_it_replaced_is_recalled(palace, model):
    summariser = type(model)(replies=[AIMessage("They chatted.") for _ in range(9)])
    summarising = SummarizationMiddleware(summariser, trigger=("messages", 4), keep=("messages", 1))
    agent = create_agent(
        model, middleware=[PalaceMiddleware(palace), summarising], checkpointer=InMemorySaver()
    )
    for text in (FACT, "It is raining.", QUESTION):
        ask(agent, text, thread_id="t")
    assert "They chatted." in model.requests[-1][1].text
    assert FACT in model.system
    assert not palace.list(contains="They chatted")


def test_a_middlewares_notice_is_not_captured_and_a_supplied_history_is(palace, model):
    limit = ModelCallLimitMiddleware(thread_limit=1, exit_behavior="end")
    agent = create_agent(
        model, middleware=[limit, PalaceMiddleware(palace)], checkpointer=InMemorySaver()
    )
    picture = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    history = [
        ("system", "Be brief."),
        HumanMessage([{"type": "text", "text": "Look."}, picture], name="Ada"),
        ("assistant", "A dog."),
        ("user", FACT),
    ]
    agent.invoke({"messages": history}, {"configurable": {"thread_id": "t"}})
    assert "limit" in ask(agent, "One.", thread_id="t")["messages"][-1].text
    ask(agent, "Two.", thread_id="t")
    assert turns(palace) == [
        ("Ada", "Look."),
        ("assistant", "A dog."),
        ("user", FACT),
        ("assistant", "Noted."),
        ("user", "One."),
        ("user", "Two."),
    ]


def test_a_streamed_answer_is_captured(palace):
    model = GenericFakeChatModel(messages=iter(["What a fine name."]))
    agent = create_agent(model, middleware=[PalaceMiddleware(palace)])
    assert len(list(agent.stream({"messages": [("user", FACT)]}, stream_mode="messages"))) > 1
    assert turns(palace) == [("user", FACT), ("assistant", "What a fine name.")]


def test_what_other_middleware_redacts_is_not_stored(palace, model):
    agent = create_agent(model, middleware=[PalaceMiddleware(palace), PIIMiddleware("email")])
    ask(agent, "Write to ada@example.com today.")
    assert turns(palace)[0] == ("user", "Write to [REDACTED_EMAIL] today.")
    assert not palace.list(contains="example.com")


def test_the_users_words_survive_a_failing_model(palace, model):
    model.replies.append(RuntimeError("overloaded"))
    with pytest.raises(RuntimeError, match="overloaded"):
        ask(create_agent(model, middleware=[PalaceMiddleware(palace)]), FACT)
    assert turns(palace) == [("user", FACT)]


def test_with_no_palace_the_stores_is_used(open_palace, tmp_path, home, model, mode):
    palace = open_palace(tmp_path / "other")
    store = PalaceStore(palace)
    store.put(("pets",), "dog", {"text": "The greyhound is called Comet."})
    agent = create_agent(model, palace_tools(), middleware=[PalaceMiddleware()], store=store)
    model.will_call("palace_remember", text=FACT)
    ask(agent, QUESTION, mode)
    assert palace.tally("kind") == {APPLICATION_STATE: 1, "turn": 2, "note": 1}
    assert "Comet" not in model.system
    assert not home.exists()


def test_a_store_that_cannot_be_opened_does_not_break_the_agent(home, model, caplog):
    home.write_text("not a folder", encoding="utf-8")
    model.will_call("palace_recall", query="greyhound")
    agent = create_agent(model, palace_tools(), middleware=[PalaceMiddleware()])
    *_, failure, answer = ask(agent, QUESTION)["messages"]
    assert (failure.status, answer.text) == ("error", "Noted.")
    assert "runs without memory" in caplog.text


def test_a_bad_tool_call_tells_the_model_what_to_do(palace, model, mode):
    model.will_call("palace_recall", qurey="greyhound")
    reply = ask(create_agent(model, palace_tools(palace)), QUESTION, mode)["messages"][2]
    assert reply.status == "error"
    assert "Did you mean 'query'?" in reply.text


def test_tool_sets_add_tools_that_work(palace):
    default, every = ({t.name for t in palace_tools(palace, sets=sets)} for sets in ((), "all"))
    assert default < every
    for tool in palace_tools(palace, sets="all"):
        assert "There is no argument" in tool.invoke({"nonsense": 1})


def test_async_calls_keep_palace_off_the_event_loop(open_palace, model, clock):
    threads = []

    def watched_clock():
        threads.append(threading.current_thread())
        return clock()

    palace = open_palace(clock=watched_clock)
    store, retriever = PalaceStore(palace), PalaceRetriever(palace)
    agent = create_agent(model, palace_tools(palace), middleware=[PalaceMiddleware(palace)])
    model.will_call("palace_recall", query="greyhound")
    for call in (
        agent.ainvoke({"messages": [("user", FACT)]}),
        store.aput(("a",), "k", {"n": 1}),
        store.asearch(("a",), query="n"),
        retriever.ainvoke("greyhound"),
    ):
        threads.clear()
        asyncio.run(call)
        assert threads
        assert threading.current_thread() not in threads


def test_the_retriever_serves_the_user_of_each_call(palace):
    palace.remember("The owner's greyhound is called Duke.", tags="pets")
    mine = palace.remember(FACT, scope="users/a").memory
    PalaceStore(palace).put(("pets",), "dog", {"text": "The greyhound Comet."})
    retriever = PalaceRetriever(palace)
    a, b = ({"configurable": {"user_id": user}} for user in "ab")

    assert ["Duke" in d.page_content for d in retriever.invoke("greyhound")] == [True]
    assert retriever.invoke("greyhound", filters={"tags": "cars"}) == []
    (item,) = retriever.invoke("greyhound", filters={"kind": APPLICATION_STATE})
    assert "Comet" in item.page_content

    (document,) = retriever.invoke("greyhound", a)
    assert (document.id, document.page_content) == (mine.id, FACT)
    assert document.metadata["scope"] == "users/a"
    assert [len(found) for found in retriever.batch(["greyhound"] * 2, [b, a])] == [0, 1]
    chain = RunnablePassthrough() | retriever
    assert [d.id for d in asyncio.run(chain.ainvoke("greyhound", a))] == [mine.id]
    assert retriever.invoke(" ") == []
    with pytest.raises(InvalidInputError, match="configurable"):
        retriever.invoke("greyhound", user_id="a")


@pytest.mark.parametrize("make", [PalaceMiddleware, PalaceRetriever, palace_tools])
def test_mistaken_arguments_are_refused(make, palace):
    with pytest.raises(InvalidInputError, match="user_id"):
        make(palace, user="a")
    with pytest.raises(InvalidInputError, match=r"Palace\.open"):
        make("some/folder")


def test_the_manuals_examples(model):
    page = Path(__file__).parents[2] / "docs/frameworks/langchain.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    names = {"model": model}
    for example in examples:
        exec(example, names)
    assert "Biscuit" in model.system
    assert names["best"].value == {"dish": "Mushroom risotto", "stars": 5}
    assert "Biscuit" in "".join(document.page_content for document in names["documents"])
    with Palace.open() as palace:
        assert palace.count(scope="users/ada") == 4
