"""Runs writers and followers, kills them, starts them again, and prints what each one reported.

A worker is killed at a seeded call to the database or the disk, not after a time, so that a busy
machine is tested in the same places as an idle one. Workers are forked, which makes a life cheap.
"""

import gc
import json
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
import uuid
import warnings
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count
from multiprocessing.connection import wait

from palace_core import Caller, Message, NotFoundError, Palace, StoreError, hookimpl
from palace_core.plugin import Deadline, System
from palace_core.testing import FakeEmbedder

WRITERS, FOLLOWERS = 8, 3
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
ACTS = {"note": 6, "revise": 4, "together": 3, "capture": 3, "forget": 2, "erase": 0.3}
EFFECTS = {
    *("execute", "executemany", "commit", "add_document", "wait_merging_threads"),
    *("open", "write", "fsync", "replace", "unlink", "mkdir", "rmdir", "flock"),
}


class Tally(System):
    """Its output is never a duplicate, so that work done twice would show."""

    name = "tally"
    batch_size = 10

    def run(self, palace, work):
        notes = {memory.id for memory in work.memories if memory.kind == "note"}
        ids = [e.subject for e in work.events if e.type == "stored" and e.subject in notes]
        with work.commit():
            if ids:
                palace.remember(uuid.uuid4().hex, kind="tally", data={"ids": ids}, searchable=False)

    @hookimpl
    def register_systems(self, register):
        register(self)


DAY = "2025-01-01"
"""With no date, a retry under a clock that is a day out would be the same thing said again."""


def open_palace(home, url, skew=timedelta()):
    return Palace.open(
        home,
        database_url=url,
        plugins=[FakeEmbedder(width=64), Tally()],
        embedding_model="fake",
        background=False,
        timezone="UTC",
        clock=lambda: datetime.now(UTC) + skew,
    )


def light_fuse(chance, effects):
    """Die just after one of the next `effects`, or a moment later, inside whatever follows it."""
    left, delay = chance.randint(1, effects), chance.choice([0, chance.uniform(0, 0.003)])

    def burn(frame, event, function):
        nonlocal left
        if event == "c_return":
            left -= function.__name__ in EFFECTS
        elif event == "return":  # psycopg's are written in Python
            left -= frame.f_code.co_qualname in ("Connection.execute", "Cursor.executemany")
        if left == 0:
            sys.setprofile(None)
            timer = threading.Timer(delay, os.kill, (os.getpid(), KILL))
            timer.start() if delay else timer.run()

    sys.setprofile(burn)


def perform(palace, act, word):
    """Returns the receipts. Each act is one that a client may repeat if it got no answer."""
    text = f"The parcel {word} has arrived"
    if act == "note":
        return [palace.remember(text, at=DAY)]
    if act == "revise":
        return [palace.remember(text, key="latest", external_id=word)]
    if act == "together":
        with palace.transaction():
            return [palace.remember(f"{text} in part {part}", at=DAY) for part in "abc"]
    if act == "capture":
        conversation = palace.conversation(Caller(session=word.partition("x")[0]))
        conversation.capture([Message("user", text)])
        return []
    receipt = palace.remember(text, external_id=word)
    if receipt.memory and receipt.memory.state != "forgotten":  # else an earlier try did it
        getattr(palace, act)(receipt.memory.id)
    return []


def write(palace, report, chance, seed, name, first):
    doomed = first + chance.randint(0, 2)
    for number in count(first):
        word = f"{name}x{number}"
        (act,) = random.Random(f"{seed} {word}").choices(list(ACTS), list(ACTS.values()))
        report({"began": act, "word": word})
        if number == doomed:
            light_fuse(chance, 120 if act == "erase" else 25)
        receipts = perform(palace, act, word)
        if number == doomed and chance.random() < 0.2:  # with the answer on its lips
            os.kill(os.getpid(), KILL)
        stored = [
            (r.outcome, r.memory and r.memory.id, r.memory and r.memory.text) for r in receipts
        ]
        report({"acknowledged": act, "word": word, "receipts": stored})


def follow(palace, report, chance):
    upkeep = palace._engine.upkeep
    doomed = chance.choice(["index:bm25", "index:vectors", "model:fake", "system:tally"])
    if chance.random() < 0.1:
        upkeep.reset_indexes()
    for turn in count():
        for follower in upkeep.followers():
            report({"began": follower.name})
            # Where it has work to do, if it can find any.
            if follower.name == doomed and (turn > 3 or follower.backlog()):
                light_fuse(chance, 30)
                doomed = None
            follower.catch_up(Deadline(2), wait=False)
        time.sleep(0.05)


def live(pipe, home, url, seed, name, life, first):
    chance = random.Random(f"{seed} {name} {life}")
    # A wrong clock takes over the leases of workers that are still alive.
    skew = timedelta(hours=chance.choice([0, 0, 0, -30, 30]))
    try:
        pipe.send({"began": "open"})
        if chance.random() < (0.5 if life == 0 else 0.03):  # the first lives create the store
            light_fuse(chance, 40)
        palace = open_palace(home, url, skew)
        if name.startswith("w"):
            write(palace, pipe.send, chance, seed, name, first)
        else:
            follow(palace, pipe.send, chance)
    except (StoreError, NotFoundError) as error:
        sys.setprofile(None)
        pipe.send({"refused": str(error)})
        time.sleep(0.2)


def warm_up(url):
    """Import and compile everything once, here."""
    if url:
        import palace_providers.stores.postgres.store  # noqa: F401
    with tempfile.TemporaryDirectory() as folder, open_palace(folder, None) as palace:
        for act in ACTS:
            perform(palace, act, f"warmx{act}")
        palace.catch_up()
    gc.collect()
    gc.freeze()


def storm(homes, url, seed, kills):
    """Until writers have been killed that often, and followers an eighth as often. Then all are."""
    owed = Counter(w=kills, f=kills // 8)
    warm_up(url)
    processes = multiprocessing.get_context("fork" if hasattr(os, "fork") else "spawn")
    names = [*(f"w{n}" for n in range(WRITERS)), *(f"f{n}" for n in range(FOLLOWERS))]
    lives, done, doing, running = dict.fromkeys(names, 0), dict.fromkeys(names, 0), {}, {}

    def start(name):
        ours, theirs = processes.Pipe(duplex=False)
        home = homes[names.index(name) % len(homes)]
        arguments = (theirs, home, url, seed, name, lives[name], done[name])
        running[ours] = name, processes.Process(target=live, args=arguments, daemon=True)
        running[ours][1].start()
        theirs.close()
        lives[name] += 1

    for name in names:
        start(name)
    while running:
        ready = wait(running, timeout=300)
        assert ready, f"Every worker is stuck: {doing}"
        for pipe in ready:
            name, process = running[pipe]
            try:
                news = pipe.recv()
            except (EOFError, OSError):
                process.join()
                del running[pipe]
                pipe.close()
                ending = {0: "left", KILL: "killed"}.get(abs(process.exitcode), "crashed")
                news = {ending: doing.get(name, "open")}
                owed[name[0]] -= ending == "killed"
                if +owed and ending != "crashed":
                    start(name)
                else:
                    owed.clear()
                    for _, other in running.values():
                        other.kill()
            doing[name] = news.get("began", doing.get(name))
            done[name] += "acknowledged" in news
            if "began" not in news or "word" in news:
                print(json.dumps({"worker": name, **news}), flush=True)


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside numpy's idle threads
    storm(**json.loads(sys.stdin.read()))
