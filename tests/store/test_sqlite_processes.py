"""Many processes on one file, and real faults of the disk, each made in a process of its own."""

import os
import sqlite3
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

posix = pytest.mark.skipif(os.name == "nt", reason="This needs fork, uids or resource limits.")

PRELUDE = """
import os, sys
from palace_core import Palace, StoreError

home = sys.argv[1]

def open_palace(folder=home, background=False):
    return Palace.open(folder, embedding_model="none", timezone="UTC", background=background)

def refusal(act):
    try:
        act()
    except StoreError as error:
        return str(error)
    raise AssertionError("It was not refused.")
"""

LIMIT_FILES = """
import resource

def limit_files(size=resource.getrlimit(resource.RLIMIT_FSIZE)[1]):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
"""


@pytest.fixture
def start(home):
    started = []

    def start(script, *, setup=""):
        command = [sys.executable, "-B", "-c", PRELUDE + setup + textwrap.dedent(script), home]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(command, encoding="utf-8", **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def finish(process):
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    return output


def assert_whole(home):
    with closing(sqlite3.connect(home / "palace.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        logged = connection.execute("SELECT subject FROM events WHERE type = 'stored'").fetchall()
        assert sorted(logged) == sorted(connection.execute("SELECT id FROM memories"))


def test_processes_and_threads_race_to_create_a_store(start, open_palace, home):
    script = """
        from concurrent.futures import ThreadPoolExecutor

        def create(folder):
            with open_palace(folder) as palace:
                palace.remember("same")
                palace.remember(os.urandom(8).hex(), key="k")

        open_palace(f"{home}/warm-{os.getpid()}").close()
        print(flush=True)
        while name := sys.stdin.readline().strip():
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(create, [f"{home}/{name}/nested"] * 3))
            print(flush=True)
    """
    racers = [start(script) for _ in range(4)]
    for name in [*"abcde", ""]:
        for racer in racers:
            assert racer.stdout.readline(), racer.stderr.read()
        for racer in racers:
            print(name, file=racer.stdin, flush=True)
    for racer in racers:
        finish(racer)
    for name in "abcde":
        palace = open_palace(home / name / "nested")
        assert (palace.count(), palace.latest("note", "k").revision) == (2, 12)
        assert_whole(palace.home)


def test_threads_race_to_create_a_store(open_palace):
    together = threading.Barrier(8)

    def create(number):
        together.wait()
        return open_palace().remember(f"note {number}").outcome

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(create, range(8))) == ["stored"] * 8
    assert open_palace().count() == 8


def test_a_killed_writer_keeps_its_receipts_and_nothing_else(start, palace, home):
    writer = start("""
        palace = open_palace()
        palace.remember("acknowledged", key="k")
        with palace.transaction():
            palace.remember("half written " * 300_000, key="k")
            print(flush=True)
            sys.stdin.readline()
    """)
    assert writer.stdout.readline()
    writer.kill()
    assert palace.remember("after", key="k").memory.revision == 2
    assert [memory.text for memory in palace.list(history=True)] == ["after", "acknowledged"]
    assert_whole(home)


@posix
def test_a_palace_that_is_open_survives_a_fork(start, open_palace, home):
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
        palace = open_palace(background=True)
        children = []
        for child in range(3):
            palace.remember(f"parent {child}")
            if pid := os.fork():
                children.append(pid)
                continue
            for n in range(10):
                palace.remember(f"child {child} note {n}")
            palace.close()
            os._exit(0)
        palace.close()
        assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    """
    finish(start(script))
    assert open_palace().count() == 33
    assert_whole(home)


@posix
def test_a_full_disk_refuses_the_write_and_loses_nothing(start, open_palace, home):
    script = """
        palace = open_palace()
        first = palace.remember("A walrus", key="k").memory
        big = "word " * 200_000
        limit_files(300_000)
        assert "Free some space" in refusal(lambda: palace.remember(big, key="k"))
        refusal(lambda: palace.remember_many([{"text": "small"}, {"text": big}]))
        limit_files(1)
        refusal(lambda: palace.forget(first.id))
        refusal(lambda: palace.erase(first.id))
        assert palace.list(history=True) == [hit.memory for hit in palace.recall("walrus")]
        assert palace.list(history=True) == [first]
        limit_files()
        palace.remember("A heron", key="k")
    """
    finish(start(script, setup=LIMIT_FILES))
    assert open_palace().latest("note", "k").revision == 2
    assert_whole(home)


@posix
def test_a_transaction_that_the_disk_broke_takes_no_more_writes(start, open_palace):
    script = """
        import faulthandler
        faulthandler.dump_traceback_later(30, exit=True)
        palace = open_palace()

        def carry_on():
            with palace.transaction():
                palace.remember("before")
                limit_files(300_000)
                refusal(lambda: palace.remember("word " * 700_000))
                limit_files()
                refusal(lambda: palace.remember("after"))

        assert "rolled back" in refusal(carry_on)
        palace.remember("later")
    """
    finish(start(script, setup=LIMIT_FILES))
    assert [memory.text for memory in open_palace().list()] == ["later"]


@posix
def test_a_store_that_had_no_room_to_be_created_is_created_later(start, open_palace):
    finish(start("limit_files(40_000); refusal(open_palace)", setup=LIMIT_FILES))
    assert open_palace().remember("A walrus").outcome == "stored"


@posix
def test_a_read_only_store_is_read_and_refuses_writes(start):
    if os.geteuid() == 0 and sys.platform != "linux":
        pytest.skip("Root may write anywhere, and can give that up only on Linux.")
    script = """
        import ctypes, logging, pathlib
        logging.disable()  # an index warns that it cannot lock its files

        # Root gives up CAP_DAC_OVERRIDE. As another user, it might not reach Palace's own code.
        if os.geteuid() == 0:
            libc, header = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0)
            capabilities = (ctypes.c_uint32 * 6)()
            assert libc.capget(header, capabilities) == 0
            for effective_or_permitted in (0, 1):
                capabilities[effective_or_permitted] &= ~0b10
            assert libc.capset(header, capabilities) == 0

        folder = pathlib.Path(home)
        with open_palace() as palace:
            first = palace.remember("A walrus").memory
            palace.catch_up()
            palace.remember("A heron")
        paths = [folder, *folder.rglob("*")]
        before = {path: path.read_bytes() for path in paths if path.is_file()}
        try:
            for path in paths:
                path.chmod(0o555)
            with open_palace() as palace:
                assert [len(palace.recall(word)) for word in ("walrus", "heron")] == [1, 1]
                assert palace.status().memories == {"active": 2}
                assert "read-only" in refusal(lambda: palace.remember("An otter"))
                refusal(lambda: palace.erase(first.id))
                assert palace.export(folder.parent / "all.tar.gz").memories == 2
            assert "PALACE_HOME" in refusal(lambda: open_palace(folder / "new"))
            assert before == {p: p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        finally:
            for path in paths:
                path.chmod(0o700)
    """
    finish(start(script))


@posix
@pytest.mark.parametrize("was_killed", [False, True])
def test_a_store_opens_on_a_full_disk_and_is_written_once_there_is_room(start, was_killed):
    ending = "os._exit(0)" if was_killed else "palace.close()"  # which leaves it in the WAL
    finish(start(f"palace = open_palace(); palace.remember('A walrus'); {ending}"))
    script = """
        import logging
        logging.disable()
        limit_files(0)
        palace = open_palace()
        assert [hit.memory.text for hit in palace.recall("walrus")] == ["A walrus"]
        assert "Free some space" in refusal(lambda: palace.remember("An otter"))
        print(flush=True), input()
        assert [memory.text for memory in palace.list(order="written")] == ["A walrus", "A heron"]
        limit_files()
        assert palace.remember("An otter").outcome == "stored"
    """
    reader = start(script, setup=LIMIT_FILES)
    reader.stdout.readline()
    finish(start("open_palace().remember('A heron')"))
    reader.stdin.write("\n")
    finish(reader)
