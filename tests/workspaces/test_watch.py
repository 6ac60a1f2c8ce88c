"""The watcher, its control, and the entries that start it."""

import os
import plistlib
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest
import watchfiles

from palace_core import ConflictError
from palace_providers.watching import processes
from palace_providers.watching import watcher as watching
from palace_providers.watching.watcher import Job, Watcher
from palace_providers.workspaces.registry import add_workspace


@pytest.fixture(autouse=True)
def _quick_ticks(monkeypatch):
    monkeypatch.setattr(watching, "_TICK_MS", 50)
    monkeypatch.setattr(watching, "_QUIET_MS", 20)


@pytest.fixture
def notes(tmp_path, put):
    return put(tmp_path / "notes/kept.md", "Kept").parent.resolve()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "The watcher never got there."
        time.sleep(0.02)


def holds(palace, *texts):
    eventually(lambda: sorted(m.text for m in palace.list()) == sorted(texts))


@contextmanager
def watched(palace, job):
    watcher, running = Watcher(palace, job), processes.Running(palace, job)

    def work():
        with running.alone():
            for passes in watcher.run(running):
                running.note(passes, watcher.polls)

    thread = threading.Thread(target=work)
    thread.start()
    try:
        eventually(lambda: running.state.last_pass)
        yield running.state
    finally:
        running.set()
        thread.join()


@pytest.mark.parametrize(
    "way", ["notified", "fallback", pytest.param("polling", marks=pytest.mark.slow)]
)
def test_it_follows_edits_deletions_and_a_drive_that_goes_away(
    palace, notes, put, monkeypatch, way
):
    def no_watches_left(*_, **__):
        raise OSError("OS file watch limit reached.")

    if way == "fallback":
        monkeypatch.setattr(watchfiles, "watch", no_watches_left)
    job = Job((notes,), polls=way == "polling", interval=3600 if way == "notified" else 0.05)
    with watched(palace, job) as state:
        (kept,) = palace.list()
        assert state.polls == (way != "notified")
        put(notes / "new/deep/a.md", "First")
        put(notes / "b.md", "Café", "utf-16")
        holds(palace, "Kept", "First", "Café")
        put(notes / "new/deep/.a.md.tmp", "Second").replace(notes / "new/deep/a.md")
        (notes / "b.md").unlink()
        holds(palace, "Kept", "Second")

        away = notes.rename(notes.with_name("away"))
        eventually(lambda: "Cannot find" in state.problems.get(str(notes), ""))
        holds(palace, "Kept", "Second")
        away.rename(notes)
        eventually(lambda: not state.problems)
        put(notes / "c.md", "Back")
        holds(palace, "Kept", "Second", "Back")
    assert palace.get(kept.id).state == "active"


def test_a_named_file_is_followed_through_an_editors_renames(palace, notes, put):
    with watched(palace, Job((notes / "kept.md",), interval=3600)):
        for text in ("One", "Two", "Three"):
            put(notes / "draft", text).replace(notes / "kept.md")
            holds(palace, text)


def test_a_store_inside_the_folder_prompts_no_pass(open_palace, notes, put, monkeypatch):
    palace, passes = open_palace(notes / "store"), []
    once = Watcher.once
    monkeypatch.setattr(Watcher, "once", lambda *given: passes.append(1) or once(*given))
    with watched(palace, Job((notes,), interval=3600)):
        palace.remember("A write to the store")
        put(notes / ".git/index", "Busy")
        time.sleep(0.4)
    assert len(passes) == 1


def test_workspaces_are_watched_and_synced_without_an_echo(palace, claw, put):
    add_workspace(palace, "openclaw", claw)
    palace.remember("A note")
    with watched(palace, Job(syncs=True, interval=3600)):
        assert "A note" in (claw / "MEMORY.md").read_text(encoding="utf-8")
        put(claw / "memory/dreaming/rem/1.md", "A dream")
        holds(palace, "A note", "Always use pnpm.", "A dream")
        put(claw / "SOUL.md", "Be kind.")
        holds(palace, "A note", "Always use pnpm.", "A dream", "Be kind.")


def test_status_stop_and_no_second_watcher(palace, notes, claw, run):
    assert run("watch", "--status", "--json") == []
    with watched(palace, Job((notes,))), watched(palace, Job((claw,))):
        with pytest.raises(ConflictError), processes.Running(palace, Job((notes,))).alone():
            pass
        assert str(notes) in run("watch", "--status")
        run("watch", "--stop", notes)
        assert [each["paths"] for each in run("watch", "--status", "--json")] == [[str(claw)]]
        run("watch", "--stop")
        assert "No watcher" in run("watch", "--status")


def test_one_pass_reports_each_path_and_leaves_the_sources_alone(palace, notes, put, run, snapshot):
    put(notes / "broken.md", "---\ntitle: [\n---\nBody", "cp1252")
    before = snapshot(notes)
    read, failed = run("watch", "--once", notes, notes / "gone", "--scope", "n", "--json", code=1)
    assert read["added"] == palace.count(scope="n") > 1 and "Cannot find" in failed["error"]
    assert "nothing new" in run("watch", "--once", notes, "--scope", "n")
    assert snapshot(notes) == before


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["status"], "Did you mean --status?"),
        ([""], "is not a path"),
        ([], "Found no workspace"),
        (["--scope", "a"], "need a path"),
        ([".", "--scope", "a//b"], "is not a scope"),
        ([".", "--interval", "nan"], "above 0"),
        ([".", "--sync"], "is for workspaces"),
    ],
)
def test_bad_input_is_named(run, arguments, said, notes, monkeypatch):
    monkeypatch.chdir(notes)
    assert said in run("watch", *arguments, code=1)


@pytest.fixture
def entry(run, tmp_path, put):
    folder = put(tmp_path / "nötes & $HOME 5%h 'x'/a.md", "Served").parent.resolve()

    def entry(manager):
        said = run("watch", folder, "--tag", "a b", "--service", manager)
        return said[: said.rindex("Save it as")]

    entry.folder = folder
    return entry


def test_the_launchd_entrys_command_does_the_job(entry, palace, run):
    job = plistlib.loads(entry("launchd").encode())
    assert (
        job["ProgramArguments"][:4] == [sys.executable, "-P", "-m", "palace_cli"] or os.name == "nt"
    )
    assert job["KeepAlive"] == {"SuccessfulExit": False}
    run(*job["ProgramArguments"][4:], "--once")
    assert [(m.text, m.tags) for m in palace.list()] == [("Served", ("a b",))]


def test_the_task_scheduler_entry_is_xml_in_any_encoding(entry):
    text = entry("task-scheduler")
    arguments = ElementTree.fromstring(text).find(".//{*}Arguments").text
    assert text.isascii() and arguments.endswith(f'"--tag=a b" "{entry.folder}"')


def test_systemd_accepts_its_entry(entry, tmp_path, put):
    unit = put(tmp_path / "palace-watch.service", text := entry("systemd"))
    assert "nötes & $$HOME 5%%h 'x'\"\n" in text
    if not shutil.which("systemd-analyze"):
        pytest.skip("This needs systemd.")
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["stop", "terminate", "kill"])
def test_the_command_as_a_process(palace, notes, put, run, ending):
    command = [sys.executable, "-m", "palace_cli", "watch", str(notes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert "1 memory added" in process.stdout.readline()
            put(notes / "a.md", "Later")
            holds(palace, "Kept", "Later")
            assert run("watch", "--status", "--json")[0]["paths"] == [str(notes)]
            run("watch", "--stop") if ending == "stop" else getattr(process, ending)()
            code = process.wait(60)
        finally:
            process.kill()
    assert (code == 0) == (ending == "stop" or (ending == "terminate" and os.name != "nt"))
    assert run("watch", "--status", "--json") == []
