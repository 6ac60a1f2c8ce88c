"""Whose run it is, and which of its words are new."""

from types import SimpleNamespace

import pytest
from langchain.agents import create_agent

from palace_core import InvalidInputError
from palace_langchain import PalaceMiddleware, PalaceRetriever, palace_tools

PAY = "My salary is 91,000 euros."


@pytest.mark.parametrize(
    ("options", "configurable", "context"),
    [
        *(({}, {name: "eve"}, None) for name in ("userId", "user", "USER-ID", "uesr_id", "uid")),
        ({}, {}, SimpleNamespace(userID="eve")),
        *(({}, {"user_id": missing}, None) for missing in (None, "", " \t", "\u200b")),
        ({}, {"userId": None}, None),
        ({}, {}, SimpleNamespace(user_id=None)),
        ({"require_user": True}, {}, None),
    ],
)
def test_a_run_whose_user_is_in_doubt_gets_no_memory(palace, model, options, configurable, context):
    palace.remember(PAY)
    tools, middleware = palace_tools(palace, **options), PalaceMiddleware(palace, **options)
    agent = create_agent(model, tools, middleware=[middleware])
    model.will_call("palace_recall", query="salary")
    asked = {"messages": [("user", "What is the salary?")]}
    messages = agent.invoke(asked, {"configurable": configurable}, context=context)["messages"]
    assert (model.system, messages[2].status, palace.count()) == ("", "error", 1)
    (failure,) = palace.status().failures
    assert "user_id" in failure.message


def test_other_names_are_no_near_miss_and_user_id_settles_it(palace):
    palace.remember(PAY)
    retriever = PalaceRetriever(palace)
    assert retriever.invoke("salary", {"configurable": {"user_role": "admin"}})
    assert not retriever.invoke("salary", {"configurable": {"user": "Eve", "user_id": "7"}})
    with pytest.raises(InvalidInputError, match="'userId'"):
        retriever.invoke("salary", {"configurable": {"userId": "7"}})


@pytest.mark.parametrize("make", [PalaceMiddleware, PalaceRetriever, palace_tools])
@pytest.mark.parametrize("missing", [None, "", " "])
def test_a_missing_user_is_refused_when_an_adapter_is_made(palace, make, missing):
    for given in (palace, None):
        with pytest.raises(InvalidInputError, match="user_id is"):
            make(given, user_id=missing)


def test_once_any_adapter_has_had_a_user_none_is_not_the_owner(open_palace, model):
    palace = open_palace(owner_ids=["me"])
    palace.remember(PAY)
    retriever = PalaceRetriever(palace)
    agent = create_agent(model, palace_tools(palace), middleware=[PalaceMiddleware(palace)])
    assert retriever.invoke("salary")
    PalaceRetriever(open_palace()).invoke("salary", {"configurable": {"user_id": "eve"}})

    with pytest.raises(InvalidInputError, match="named a user"):
        retriever.invoke("salary")
    model.will_call("palace_recall", query="salary")
    messages = agent.invoke({"messages": [("user", "What is the salary?")]})["messages"]
    assert (model.system, messages[2].status, palace.count()) == ("", "error", 1)
    assert retriever.invoke("salary", {"configurable": {"user_id": "me"}})


@pytest.mark.parametrize("thread_id", [None, "t"])
def test_separate_runs_may_repeat_each_other(palace, model, thread_id):
    agent = create_agent(model, middleware=[PalaceMiddleware(palace, thread_id=thread_id)])
    told = ["I live in Paris", "I live in Rome", "I live in Paris"]
    for text in told:
        agent.invoke({"messages": [("user", text)]})
    assert [m.text for m in palace.list(order="written")] == [
        text for each in told for text in (each, "Noted.")
    ]


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_a_resent_history_adds_nothing_and_is_not_shown_again(palace, model, keeps_ids):
    palace.remember("Prefers honey in tea.", kind="preference")
    agent, history = create_agent(model, middleware=[PalaceMiddleware(palace)]), []
    for text in ("I keep bees in Kent", "yes", "yes", "Which honey do bees make?"):
        history = agent.invoke({"messages": [*history, ("user", text)]})["messages"]
        history = history if keeps_ids else [(each.type, each.text) for each in history]
    assert palace.count(kind="turn") == 8
    assert [model.system.count(w) for w in ("<palace-memory>", "in tea", "Kent")] == [1, 1, 0]


@pytest.mark.asyncio
async def test_recall_and_capture_are_events_of_the_run_with_no_text(palace, model):
    palace.remember(PAY)
    agent = create_agent(model, middleware=[PalaceMiddleware(palace)])
    run = agent.astream_events({"messages": [("user", "What is the salary?")]})
    events = [(e["name"], e["data"]) async for e in run if e["event"] == "on_custom_event"]
    assert [(name, data.get("memories", data.get("stored"))) for name, data in events] == [
        ("palace.recall", 1),
        ("palace.capture", 1),
        ("palace.capture", 1),
    ]
    assert all(isinstance(value, int | float) for _, data in events for value in data.values())
