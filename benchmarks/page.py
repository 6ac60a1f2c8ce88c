"""Times each view of the page in Chromium, with 1,000 memories and with 100,000.

python -m benchmarks.page
"""

import os
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Thread
from typing import Any

from playwright.sync_api import sync_playwright

from benchmarks.places import CACHE
from palace_core import Caller, Message, Palace
from palace_core.model import CHANGEABLE, new_id
from palace_providers.statements.topics import TOPICS, tier_of
from palace_web.server import Server, listen

SIZES = (1_000, 100_000)
ROUNDS = 9
SLOWEST = 2
VIEWS = {
    "Profile": "profile",
    "Activity": "activity",
    "Search": "search",
    "Browse": "browse",
    "Browse, the last page by importance": "browse?order=important&page=99999",
    "Browse, forgotten in one project": "browse?state=forgotten&scope=projects/p1",
    "Conversations": "conversations",
    "One conversation": "conversation?scope=projects/p1&session=s1",
    "Sources": "sources",
    "Review": "review?queue=candidates",
    "Decisions": "decisions",
    "Graph": "graph",
    "Wake-up": "wake?who=projects/p1",
    "Charts": "charts",
    "Status": "status",
}
# Shares that fill the first page of each view in the small store too.
KINDS = {"turn": 62, "document": 12, "note": 14, "statement": 6, "decision": 6}
WORDS = [f"word{number}" for number in range(2000)]
SESSION = 40
OPTIONS: dict[str, Any] = {"embedding_model": "none", "background": False, "timezone": "UTC"}

_OPEN = """async (address) => {
  const main = document.querySelector("main");
  const start = performance.now();
  await new Promise((done) => {
    const check = () => main.ariaBusy === "false" && (watch.disconnect(), done());
    const watch = new MutationObserver(check);
    watch.observe(main, { attributeFilter: ["aria-busy"] });
    location.hash = address;
  });
  main.offsetHeight; // laid out too
  return main.querySelector(".empty") ? null : performance.now() - start;
}"""


def memories(size: int) -> Iterator[dict[str, Any]]:
    chance, start = random.Random(0), datetime.now(UTC) - timedelta(days=700)
    for number, kind in enumerate(chance.choices([*KINDS], [*KINDS.values()], k=size)):
        session, text = number // SESSION, " ".join(chance.choices(WORDS, k=20))
        fields: dict[str, Any] = {"kind": kind, "text": text, "standing": "advisory"}
        fields["scope"] = f"projects/p{session % 20}" if session % 5 else ""
        fields["at"] = fields["recorded_at"] = start + timedelta(days=690 * number / size)
        if kind == "turn":
            speaker = ("user", "assistant")[number % 2]
            fields |= {"session": f"s{session}", "position": number, "speaker": speaker}
        elif kind == "document":
            fields["source"] = f"/notes/file{session}.md"
        elif kind == "statement":
            topic = chance.choice(TOPICS)
            fields |= {"tier": tier_of(topic), "data": {"topic": topic}, "speaker": "user"}
            if number % 3 == 0:
                fields["text"] = f"My colleague Name{number % 3000} works at Firm{number % 40}."
        elif kind == "note":
            fields["standing"] = "candidate" if number % 3 == 0 else "authoritative"
            fields["state"] = "forgotten" if number % 4 == 1 else "active"
        yield fields


def build(size: int) -> Path:
    """Once. Rows go straight into the store, as the guards are not what this measures."""
    folder = CACHE / f"page-{size}"
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        with Palace.open(folder, **OPTIONS) as palace:
            for system in palace.systems.all():
                palace.systems.configure(system.name, enabled=False)
            view, first = palace._view, palace.remember("The first memory").memory
            assert first
            with palace.transaction():
                for fields in memories(size):
                    memory = replace(first, id=new_id(), **fields)
                    state = {name: v for name in CHANGEABLE if (v := getattr(memory, name))}
                    view.store.add(memory, view.event("stored", memory, **state), None)
                for number in range(max(size // 500, 20)):
                    palace.graph.link(f"Service{number}", "uses", f"Tool{number % 7}")
            palace.catch_up()
            chat = palace.conversation(Caller(project="p1", session="today"))
            for prompt in WORDS[:20]:
                chat.recall(f"What did we decide about {prompt}?")
                chat.capture([Message("user", f"What did we decide about {prompt}?")])
        (folder / "built").touch()
    return folder


@contextmanager
def served(size: int) -> Iterator[Server]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Palace.open(shutil.copytree(build(size), Path(folder, "copy")), **OPTIONS) as palace,
        listen(palace, 0) as server,
    ):
        start = time.perf_counter()
        server.catalogue.relations()
        print(f"{size:,} memories are read at launch in {time.perf_counter() - start:.2f} s")
        Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


def main() -> int:
    with ExitStack() as stack:
        servers = [stack.enter_context(served(size)) for size in SIZES]
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        pages = [browser.new_page() for _ in servers]
        for page, server in zip(pages, servers, strict=True):
            page.goto(f"{server.url}#status")
            page.wait_for_selector("main[aria-busy=false]")
        times: dict[str, list[list[float]]] = {name: [[], []] for name in VIEWS}
        for _ in range(ROUNDS):
            for name, address in VIEWS.items():
                # In turn, so that a busy moment on the machine slows both alike.
                for page, server, taken in zip(pages, servers, times[name], strict=True):
                    # An agent has written since the last view, so no answer can be an old one.
                    server.catalogue.palace.remember(new_id(), validate=False)
                    server.catalogue.palace.catch_up()
                    taken.append(page.evaluate(_OPEN, address))
                    assert taken[-1], f"{name} is empty, or has failed."
    ratios = []
    print(f"| View | {SIZES[0]:,} | {SIZES[1]:,} | Ratio |\n|---|---|---|---|")
    for name, taken in times.items():
        small, large = map(min, taken)  # a busy machine only ever adds to a time
        ratios.append(large / small)
        print(f"| {name} | {small:.0f} ms | {large:.0f} ms | {large / small:.2f} |")
    return int(max(ratios) > SLOWEST)


if __name__ == "__main__":
    sys.exit(main())
