"""Whole turns of Hermes's agent, with a scripted model on loopback."""

import asyncio
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.hosts

FACT = "My sailing boat is called Petrel."


class Model(BaseHTTPRequestHandler):
    """Gives the replies in its server's `script`, then "Noted."."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in request:
            return self.send_error(404)
        self.server.requests.append(request)
        reply = self.server.script.pop(0) if self.server.script else {"content": "Noted."}
        reply = reply | {"role": "assistant"}
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in reply else "stop"}
        choice["delta" if request.get("stream") else "message"] = reply
        body = json.dumps({"id": "1", "created": 1, "model": "scripted", "choices": [choice]})
        kind = "application/json"
        if request.get("stream"):
            kind, body = "text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n"
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        return self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.script = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}


def recall_through_mcp(query):
    from mcp import Client, StdioServerParameters

    async def recall():
        arguments = ["-m", "palace_cli", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            return await client.call_tool("palace_recall", {"query": query})

    return [memory["text"] for memory in asyncio.run(recall()).structured_content["memories"]]


def test_a_fact_reaches_a_new_process_and_another_host(start_hermes, model, palace):
    first = start_hermes()
    agent = first.make("agent", base_url=model.url)
    model.script += [tool_call("memory", action="add", target="user", content="Likes rooibos tea")]
    history = agent.run_conversation(FACT)["messages"]
    agent.shutdown_memory_provider(history)
    first.exit()

    said = palace.list(without_kind=("outcome", "soul"))  # the end's report, and Hermes's SOUL.md
    assert {(memory.kind, memory.text) for memory in said} == {
        ("preference", "Likes rooibos tea"),
        ("turn", FACT),
        ("turn", "Noted."),
    }

    palace.remember("The gutters need clearing", kind="turn", speaker="user", session="between")
    model.requests.clear()
    model.script += [tool_call("palace_recall", query="rooibos")]
    agent = start_hermes().make("agent", base_url=model.url)
    history = agent.run_conversation("What is my boat called?")["messages"]
    agent.shutdown_memory_provider(history)

    system, question, _, tool_result = model.requests[-1]["messages"]
    assert "The gutters need clearing" in system["content"]
    assert (system["content"] + question["content"]).count(FACT) == 1
    assert "Likes rooibos tea" in json.loads(tool_result["content"])["result"]
    assert palace.count(contains="Petrel", without_kind="outcome") == 1
    assert FACT in recall_through_mcp("boat")


def test_compression_rotates_the_session_and_nothing_is_stored_twice(hermes, model, palace):
    agent = hermes.make("agent", base_url=model.url, session_id="before")
    said = [FACT, *(f"Filler {n}. " + "Lorem ipsum dolor. " * 1500 + "End." for n in range(6))]
    history = []
    for n, text in enumerate(said):
        model.script += [{"content": f"Answer {n}."}]
        history = agent.run_conversation(text, conversation_history=history)["messages"]

    model.script += [{"content": "A summary by the model."}]
    history, _ = agent._compress_context(history, None, force=True)
    assert "A summary by the model." in json.dumps(history)
    assert hermes.make("sessions").get_session("before")["ended_at"]

    history = agent.run_conversation("What is my boat called?", conversation_history=history)
    agent.shutdown_memory_provider(history["messages"])

    assert FACT in model.requests[-1]["messages"][-1]["content"]
    answers = [f"Answer {n}." for n in range(len(said))]
    expected = [*said, *answers, "What is my boat called?", "Noted."]
    assert sorted(memory.text for memory in palace.list(kind="turn")) == sorted(expected)
    report = palace.ingest(f"{os.environ['HERMES_HOME']}/state.db")
    assert (report.added, report.unchanged) == (0, len(expected))
    assert palace.tally("session") == {"before": len(expected)}
