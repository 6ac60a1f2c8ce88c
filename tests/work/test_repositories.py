"""A repository's history, and one project however it is reached."""

import re
import shutil
from datetime import UTC, datetime

import pytest

from palace_core import Caller, Message


@pytest.fixture
def commits(palace, agent):
    """The first lines of those that are in use, after a host has worked in the repository."""

    def commits():
        agent().capture([Message("user", "Carry on")], just_said=True)
        assert palace.catch_up()
        found = palace.list(kind="commit", state="active")
        return sorted(memory.text.split("\n")[0] for memory in found)

    return commits


@pytest.fixture
def project(agent):
    return lambda folder: agent(None, folder).palace.scope


def test_history_is_kept_current_without_duplicates(palace, app, git, commit, commits):
    commit(app, "Begin")
    git(app, "switch", "-c", "topic")
    commit(app, "Round half up\n\nThe bank does.\n\nSigned-off-by: T <t@example.invalid>", "é.py")
    assert commits() == ["Begin", "Round half up"]
    assert re.fullmatch(
        r"Round half up\n\nThe bank does.\n\(\w{7} on branch topic: é.py\)",
        palace.recall("bank")[0].memory.text,
    )
    git(app, "switch", "main")
    commit(app, "Add fares", "b.txt")
    assert commits() == ["Add fares", "Begin", "Round half up"]
    git(app, "rebase", "main", "topic")
    assert commits() == ["Add fares", "Begin", "Round half up"]
    git(app, "commit", "--amend", "-m", "Round half to even")
    assert commits() == ["Add fares", "Begin", "Round half to even"]
    assert palace.count(kind="commit") == 3
    git(app, "reset", "--hard", "main")
    assert commits() == ["Add fares", "Begin"]


def test_a_forgotten_commit_stays_forgotten(palace, app, git, commit, commits):
    commit(commit(app, "Begin"), "Oops")
    commits()
    palace.forget(palace.list(contains="Oops")[0].id)
    git(app, "commit", "--amend", "--no-edit")
    assert commits() == ["Begin"]


def test_a_commit_seen_in_a_log_and_in_git_is_one(palace, app, log, commit, commits):
    commit(app, "Add fares\n\nThey were missing.")
    command = "git commit -m \"$(cat <<'EOF'\nAdd fares\n\nThey were missing.\nEOF\n)\""
    palace.ingest(log().user("Commit").run(command, "[main 1234abc] Add fares").path)
    assert commits() == ["Add fares"]


def test_only_the_newest_are_taken_in(app, git, commits):
    git(app, "init", "-b", "main")
    entry = "commit refs/heads/main\ncommitter t <t@example.invalid> {0} +0000\ndata 5\n{0:05}\n"
    git(app, "fast-import", given="".join(map(entry.format, range(1200))).encode())
    assert commits() == [f"{number:05}" for number in range(200, 1200)]


def test_no_commits_and_no_git_fail_nothing(palace, app, git, commit, commits, monkeypatch):
    git(app, "init")
    assert commits() == []
    commit(app, "Begin")
    monkeypatch.setenv("PATH", "")
    assert commits() == []
    assert not palace.status().failures


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("https://git.example.invalid/team/app", True),
        ("https://me:pw@GIT.example.invalid/team/app.git/", True),
        ("ssh://git@git.example.invalid:2222/team/app.git", True),
        ("https://git.example.invalid/others/app.git", False),
    ],
)
def test_clones_go_by_their_origin(tmp_path, app, git, commit, project, other, is_same):
    git(commit(app, "Begin"), "remote", "add", "origin", "git@git.example.invalid:team/app.git")
    git(tmp_path, "clone", app, clone := tmp_path / "clone")
    git(clone, "remote", "set-url", "origin", other)
    assert (project(app) == project(clone)) is is_same


def test_a_removed_worktree_keeps_its_project(tmp_path, app, git, commit, project):
    git(commit(app, "Begin"), "worktree", "add", tree := tmp_path / "fares")
    assert project(app) == "projects/app"
    git(app, "worktree", "remove", tree)
    assert project(tree) == project(tree / "src") == "projects/app"
    assert project(tmp_path / ".codex" / "worktrees" / "1a2b" / "app") == "projects/app"
    assert project(tmp_path / "app-web") == "projects/app-web"


def test_another_repository_at_an_old_path_is_another_project(tmp_path, app, commit, project):
    assert project(commit(app, "Begin")) == "projects/app"
    shutil.move(app, moved := tmp_path / "moved")
    assert project(commit(app, "Something else")) == "projects/app-2"
    assert project(moved) == "projects/app"
    assert project(app) == "projects/app-2"


@pytest.mark.parametrize("has_log", [True, False])
def test_a_projects_notes_are_its_own(palace, tmp_path, app, log, has_log):
    folder = tmp_path / "projects" / re.sub(r"[^A-Za-z0-9]", "-", str(app))
    (note := folder / "memory" / "deploying.md").parent.mkdir(parents=True)
    note.write_text("Deploy with make ship.", encoding="utf-8")
    if has_log:
        shutil.move(log().user("Add pears").path, folder)
    palace.ingest(folder.parent)
    assert palace.tally("scope", contains="make ship") == {"projects/app": 1}
    note.unlink()
    assert palace.ingest(folder.parent).forgotten == 1


@pytest.mark.parametrize("is_everywhere", [True, False])
def test_commits_made_in_a_pause_stay_out(open_palace, app, git, commit, is_everywhere):
    now = [0]
    palace = open_palace(clock=lambda: datetime.fromtimestamp(1_700_000_000 + now[0], UTC))
    commit(commit(commit(app, "Begin"), "Plan layoffs"), "Add fares")  # at 120, 240 and 360
    git(app, "rebase", "--force-rebase", "HEAD~2")
    for now[0], switch in ((200, palace.pause), (300, palace.resume)):
        switch(None if is_everywhere else app)
    palace.conversation(Caller(session="s", folder=app)).capture([Message("user", "Carry on")])
    assert palace.catch_up()
    assert [m.text.split("\n")[0] for m in palace.list(kind="commit")] == ["Add fares", "Begin"]
