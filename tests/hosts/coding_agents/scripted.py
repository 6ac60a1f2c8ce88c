"""A model on loopback that speaks the four APIs of the coding agents, and follows a script."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SHELLS = ("Bash", "bash", "shell", "run_shell_command", "exec_command")
Step = str | tuple[str, dict[str, Any]]
"""A reply, or the name and arguments of a tool. The name "shell" stands for the host's own."""


class Model(ThreadingHTTPServer):
    """It is also the hosts' proxy, and refuses to be one, so nothing leaves the machine."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: list[Step] = []
        self.requests: list[dict[str, Any]] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_step(self, request: dict[str, Any]) -> Step:
        """A request with no tools is the host's own, as for a title, and is not in the script."""
        self.requests.append(request)
        tools = json.dumps(request.get("tools", []))
        shell = next((name for name in SHELLS if f'"name": "{name}"' in tools), None)
        if not (shell and self.script):
            return "Aside"
        step = self.script.pop(0)
        if isinstance(step, str) or step[0] != "shell":
            return step
        if shell == "exec_command":
            return shell, {"cmd": step[1]["command"]}
        return shell, step[1] | ({} if shell == "shell" else {"description": "Run it"})


class _Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        speak = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if speak is None or not path.startswith("/"):
            self.send_error(404)
            return
        step = self.server.next_step(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in speak(step, f"{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if speak is _completions:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: object) -> None:
        pass


def _messages(step: Step, id: str) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 9, "output_tokens": 9}
    message = {"id": f"msg_{id}", "role": "assistant", "model": "m", "content": [], "usage": usage}
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    yield {"type": "message_start", "message": message | {"type": "message"}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step: Step, id: str) -> Iterator[dict[str, Any]]:
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content}
    else:
        call = {"name": step[0], "arguments": json.dumps(step[1])}
        item = {"type": "function_call", "call_id": f"call_{id}", **call}
    yield {"type": "response.created", "response": {"id": f"resp_{id}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{id}"}}


def _completions(step: Step, id: str) -> Iterator[dict[str, Any]]:
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    chunk = {"id": f"chat_{id}", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
    yield chunk | {"choices": [{"index": 0, "delta": delta | {"role": "assistant"}}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage}


def _gemini(step: Step, _: str) -> Iterator[dict[str, Any]]:
    is_text = isinstance(step, str)
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_APIS = {
    "/messages": _messages,
    "/responses": _responses,
    "/chat/completions": _completions,
    ":streamGenerateContent": _gemini,
}
