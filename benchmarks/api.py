"""Served calls a second with 32 clients, to the same calls in one process.

Run `python -m benchmarks.api`. Each client is one user, and in each round asks for a context, sends
the exchange and searches. Both sides start from copies of one store, and take turns.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.everyday import PEOPLE, fill
from benchmarks.measuring import processor_seconds
from benchmarks.served import CLIENTS, served
from palace_core import Caller, Message, Palace

Call = tuple[str, dict[str, Any]]
_HISTORY = 8
"""Sessions that each user has had before."""
_SETTLING = 3
"""Seconds for one side's upkeep to end before the other is timed."""


def _calls(user: int, part: int, rounds: int) -> Iterator[Call]:
    person, session = PEOPLE[user % len(PEOPLE)], f"part {part}"
    later, prompts = person["sessions"][_HISTORY:], person["prompts"]
    for number in range(part * rounds, (part + 1) * rounds):
        said = later[number % len(later)]["turns"]
        messages = [{"role": turn["role"], "text": turn["text"]} for turn in said]
        yield "context", {"session": session, "prompt": messages[0]["text"]}
        yield "turns", {"session": session, "messages": messages}
        yield "search", {"query": prompts[number % len(prompts)]["text"]}


def _directly(palace: Palace, user: int, route: str, body: dict[str, Any]) -> None:
    view = palace.within(f"users/{user}")
    conversation = view.conversation(Caller(session=body.get("session")))
    if route == "context":
        conversation.context(body["prompt"])
    elif route == "turns":
        conversation.capture(Message(**each) for each in body["messages"])
    else:
        view.recall(body["query"])
    assert not conversation.failed, conversation.failed


def _client(port: int, token: str, part: int, rounds: int, user: int) -> list[float]:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    seconds = []
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for route, body in _calls(user, part, rounds):
            began = time.perf_counter()
            connection.request(
                "POST", f"/v1/users/{user}/{route}", json.dumps(body).encode(), headers
            )
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status == 200, text
            seconds.append(time.perf_counter() - began)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="for each client in a part (3)")
    parser.add_argument("--parts", type=int, default=3, help="how often each side is timed (3)")
    options = parser.parse_args()
    wall, processor, latencies = Counter[str](), Counter[str](), list[float]()
    with tempfile.TemporaryDirectory() as folder:
        here, there = Path(folder, "here"), Path(folder, "there")
        with Palace.open(here, model_wait=600) as palace:
            token = palace.tokens.create("bench", None, app=True)
            for user in range(CLIENTS):
                fill(
                    palace.within(f"users/{user}"),
                    PEOPLE[user % len(PEOPLE)]["sessions"][:_HISTORY],
                )
            palace.catch_up()
            palace.systems.maintain()
        shutil.copytree(here, there)
        with served(there, {}) as (server, port), Palace.open(here) as palace:
            for part in range(options.parts + 1):
                rounds = options.rounds if part else 1
                began, used = time.perf_counter(), processor_seconds()
                for calls in zip(*(_calls(n, part, rounds) for n in range(CLIENTS)), strict=True):
                    for user, call in enumerate(calls):
                        _directly(palace, user, *call)
                took = {"one process": time.perf_counter() - began}
                time.sleep(_SETTLING)
                spent = {"one process": processor_seconds() - used}

                began, used = time.perf_counter(), processor_seconds(server.pid)
                with ThreadPoolExecutor(CLIENTS) as pool:
                    each = [*pool.map(partial(_client, port, token, part, rounds), range(CLIENTS))]
                took["served"] = time.perf_counter() - began
                time.sleep(_SETTLING)
                spent["served"] = processor_seconds(server.pid) - used
                if part:  # the first loads the models
                    wall.update(took)
                    processor.update(spent)
                    latencies += (seconds for client in each for seconds in client)

    print(f"{CLIENTS} clients, {len(latencies)} calls\n{'':14}{'a second':>10}{'CPU ms each':>13}")
    for side, seconds in wall.items():
        cost = 1000 * processor[side] / len(latencies)
        print(f"{side:14}{len(latencies) / seconds:10.1f}{cost:13.1f}")
    p50, p95 = (1000 * sorted(latencies)[int(share * len(latencies))] for share in (0.5, 0.95))
    print(f"Ratio {wall['one process'] / wall['served']:.2f}; p50 {p50:.0f} ms, p95 {p95:.0f} ms")


if __name__ == "__main__":
    main()
