"""The cursor runner: systems and indexes follow the log, once, whatever is killed."""

import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from palace_core import InvalidInputError, Palace, hookimpl
from palace_core.plugin import Cursor, Index, Nominations, OutOfTime, System
from palace_core.testing import FakeClock

NOTES = [f"note {n}" for n in range(10)]


class Tally(System):
    """Writes a new revision for each note, so that work done twice would show."""

    name = "tally"
    batch_size = 3

    def __init__(self, before=lambda work: None, after=lambda text: None):
        self.before, self.after = before, after

    def run(self, palace, work):
        self.before(work)
        with work.commit():
            for memory in work.memories:
                if memory.kind == "note":
                    count = {"n": palace.count(kind="tally", history=True)}
                    palace.remember(memory.text, kind="tally", key="last", data=count)
                    self.after(memory.text)

    @hookimpl
    def register_systems(self, register):
        register(self)


def tallied(palace):
    return [memory.text for memory in palace.list(kind="tally", history=True, order="written")]


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")


@pytest.fixture
def noted(palace):
    palace.remember_many({"text": text} for text in NOTES)
    return palace


@pytest.fixture
def worker():
    """Starts this file as another process, which runs `Tally` and may halt at a note."""
    with ExitStack() as stack:

        def worker(halt_at=""):
            command = [sys.executable, "-u", __file__, halt_at]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(command, encoding="utf-8", **pipes))
            stack.callback(process.kill)
            return process

        yield worker


def test_output_commits_with_the_cursor(noted, open_palace):
    system = Tally(after=lambda text: text == "note 4" and 1 / 0)
    palace = open_palace(plugins=[system])
    assert not palace.catch_up()
    assert tallied(palace) == NOTES[:3]
    assert [failure.name for failure in palace.status().failures] == ["system:tally"]

    system.after = lambda text: None
    assert palace.catch_up()
    assert tallied(palace) == NOTES
    assert palace.status().failures == []


def test_a_killed_worker_loses_nothing_repeats_nothing_and_frees_its_lease(
    noted, open_palace, worker, clock
):
    palace = open_palace(plugins=[Tally()], clock=clock)  # which stands still: no lease expires
    victim = worker(halt_at="note 4")
    assert victim.stdout.readline() == "halted\n"
    assert tallied(palace) == NOTES[:3]
    victim.kill()
    victim.wait()
    assert palace.catch_up(timeout=60)
    assert tallied(palace) == NOTES


def test_each_batch_runs_once_across_processes(palace, worker):
    notes = [f"note {n}" for n in range(60)]
    palace.remember_many({"text": text} for text in notes)
    workers = [worker() for _ in range(3)]
    assert [each.wait() for each in workers] == [0, 0, 0]
    assert tallied(palace) == notes


def test_a_live_worker_keeps_its_turn_and_a_stalled_one_is_fenced(noted, open_palace, clock):
    other = open_palace(plugins=[Tally()], clock=clock)
    outcomes = []

    def stall(work):
        clock.advance(seconds=50)
        work.keep_alive()
        clock.advance(seconds=50)
        outcomes.append(other.catch_up(timeout=0))
        clock.advance(minutes=5)
        outcomes.append(other.catch_up())

    stalled = open_palace(plugins=[Tally(before=stall)], clock=clock)
    stalled.catch_up()
    assert outcomes == [False, True]
    assert tallied(stalled) == NOTES
    assert stalled.status().failures == []


def test_running_out_of_time_is_no_failure(noted, open_palace):
    def give_up(work):
        if work.deadline.passed:
            raise OutOfTime

    palace = open_palace(plugins=[Tally(before=give_up)])
    assert not palace.catch_up(timeout=0)
    assert (tallied(palace), palace.status().failures) == ([], [])
    assert palace.catch_up()
    assert tallied(palace) == NOTES


def test_catching_up_inside_a_transaction_is_refused(palace):
    with palace.transaction(), pytest.raises(InvalidInputError, match="transaction"):
        palace.catch_up()


@pytest.mark.parametrize("later", [[], ["Otters swim", "Herons wade", "Voles dig"]])
def test_indexes_follow_a_database_restored_from_a_backup(
    open_palace, fake_model, home, tmp_path, later
):
    with open_palace(**fake_model) as palace:
        palace.remember("Badgers forage")
    shutil.copy(home / "palace.db", tmp_path / "backup.db")
    with open_palace(**fake_model) as palace:
        palace.remember_many([{"text": "Foxes hunt"}, {"text": "Owls hoot"}])
        palace.catch_up()
    shutil.copy(tmp_path / "backup.db", home / "palace.db")

    palace = open_palace(**fake_model)
    palace.remember_many({"text": text} for text in later)
    for _ in ("with the stale indexes", "and with new ones"):
        assert palace.recall("foxes") == []
        for text in ["Badgers forage", *later]:
            assert [hit.memory.text for hit in palace.recall(text)] == [text]
        assert palace.catch_up()
    assert set(palace.status().backlogs.values()) == {0}


@pytest.mark.parametrize("cursor", ["", "from another store"])
def test_an_index_whose_cursor_never_moves_fails_rather_than_spins(noted, open_palace, cursor):
    class Stuck(Index):
        name = "stuck"
        calls = 0

        def search(self, question, limit, among):
            return Nominations()

        def cursor(self):
            return Cursor(cursor)

        def apply(self, batch=None):
            self.calls += 1
            assert self.calls < 50

        reset = apply

        @hookimpl
        def register_indexes(self, register):
            register(self)

    palace = open_palace(plugins=[stuck := Stuck()])
    assert not palace.catch_up()
    assert stuck.calls == 1
    assert [failure.name for failure in palace.status().failures] == ["index:stuck"]


def test_the_background_catches_up_unasked_and_ends_at_close(open_palace, fake_model):
    before = set(threading.enumerate())
    plugins = [Tally(), *fake_model["plugins"]]
    palace = open_palace(plugins=plugins, embedding_model="fake", background=True)
    palace.remember_many({"text": text} for text in NOTES)
    eventually(lambda: not any(palace.status().backlogs.values()))
    assert tallied(palace) == NOTES

    palace.remember("One more, to leave it with work")
    palace.close()
    eventually(lambda: set(threading.enumerate()) <= before)


def test_the_background_comes_back_for_what_another_worker_left(open_palace):
    def write_meanwhile(work):
        if writer.count(kind="note") == 1:
            writer.remember("second")
            eventually(lambda: writer.status().backlogs["index:bm25"] == 0)

    writer = open_palace(plugins=[Tally()], background=True)
    first = open_palace(plugins=[Tally(before=write_meanwhile)])
    first.remember("first")
    first.catch_up()
    eventually(lambda: tallied(writer) == ["first", "second"])


EXIT_WHILE_BUSY = """
import sys, time
from palace_core import Palace
palace = Palace.open(model_wait=0)
palace.remember_many({"text": f"Note {n} " + "about many things " * 60} for n in range(100))
palace.recall("things")
while sys.argv[1] not in sys.modules:
    time.sleep(0.001)
"""


@pytest.mark.parametrize("loading", ["sys", "onnxruntime", "tokenizers", "tantivy"])
def test_exit_without_close_is_clean(real_model, loading):
    command = [sys.executable, "-c", EXIT_WHILE_BUSY, loading]
    result = subprocess.run(command, capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")


EXIT_INSIDE_A_MODEL = """
import threading, time
from palace_core import Palace, hookimpl
from palace_core.plugin import finished_before_exit
from palace_core.testing import FakeEmbedder
began = threading.Event()
class Slow(FakeEmbedder):
    @finished_before_exit()
    def embed(self, texts, *, as_queries):
        began.set()
        time.sleep(1.5)  # longer than closing waits
        print("finished", flush=True)
        return super().embed(texts, as_queries=as_queries)
palace = Palace.open(plugins=[Slow()], embedding_model="fake")
palace.remember("The boiler was serviced")
began.wait()
"""


def test_exit_waits_for_a_model_that_runs_in_the_process():
    command = [sys.executable, "-c", EXIT_INSIDE_A_MODEL]
    assert subprocess.check_output(command, timeout=120).split() == [b"finished"]


AFTER_THE_MAIN_THREAD = """
import threading
from palace_core import Palace
palace = Palace.open(background=False, model_wait=120)
palace.remember("The boiler was serviced")
def serve():
    threading.main_thread().join()
    print(palace.recall("boiler").notes)
threading.Thread(target=serve).start()
"""


@pytest.mark.skipif(sys.version_info[:2] == (3, 12), reason="It starts no thread so late.")
def test_the_model_loads_after_the_main_thread_has_ended(real_model):
    command = [sys.executable, "-c", AFTER_THE_MAIN_THREAD]
    assert subprocess.check_output(command, timeout=120).strip() == b"()"


if __name__ == "__main__":

    def halt(text):
        if text == sys.argv[1]:
            print("halted")
            input()

    options = {"embedding_model": "none", "background": False, "clock": FakeClock()}
    sys.exit(not Palace.open(plugins=[Tally(after=halt)], **options).catch_up())


class Watcher(System):
    def __init__(self, name, act=lambda palace, work: None):
        self.name, self.act, self.seen = name, act, []

    def run(self, palace, work):
        self.seen += work.memories
        self.act(palace, work)

    @hookimpl
    def register_systems(self, register):
        register(self)


def test_systems_share_a_reading_only_while_nothing_has_changed(open_palace):
    def forget(_, work):
        palace.forget(work.memories[0].id)

    a, b, c = (
        Watcher("a", lambda _, work: work.memories.clear()),
        Watcher("b", forget),
        Watcher("c"),
    )
    palace = open_palace(plugins=[a, b, c])
    palace.remember("one")
    assert palace.catch_up()
    assert a.seen[0] is b.seen[0]
    assert [each.seen[0].state for each in (a, b, c)] == ["active", "active", "forgotten"]
