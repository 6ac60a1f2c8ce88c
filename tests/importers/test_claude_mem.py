import sqlite3
from contextlib import closing

import pytest

STORE = """
CREATE TABLE sdk_sessions (content_session_id, memory_session_id, project, platform_source);
CREATE TABLE user_prompts (content_session_id, prompt_text, created_at);
CREATE TABLE session_summaries (memory_session_id, project, request, next_steps, notes, created_at);
CREATE TABLE observations (
    memory_session_id, project, type, title, narrative, facts, files_modified, created_at);
INSERT INTO sdk_sessions VALUES ('s', 'm', 'orchard/worktree', 'claude');
INSERT INTO user_prompts VALUES ('s', 'Fix the sorter', '2026-03-01T09:00:00.000Z'),
    ('s', '<task-notification>Done</task-notification>', '2026-03-01T09:01:00.000Z');
INSERT INTO session_summaries VALUES ('m', 'orchard', 'Fix it', 'Plums', NULL, '2026-03-01T10:00Z');
INSERT INTO observations VALUES
    ('m', 'orchard/worktree', 'bugfix', 'Sorter fixed', 'It skipped the last pear.',
        '["Weights are grams"]', '["sort.py"]', '2026-03-01T09:30:00.000Z'),
    ('m', 'orchard', 'change', 'Damaged', '', '["cut', '[]', '2026-03-01T09:31:00.000Z');
"""


@pytest.fixture
def store(tmp_path):
    (folder := tmp_path / ".claude-mem").mkdir()
    with closing(sqlite3.connect(folder / "claude-mem.db")) as database:
        database.executescript(STORE)
    return folder


def test_it_comes_into_its_project(palace, bring, store):
    report = bring(palace, store)
    assert report.added == {"observations": 1, "summaries": 1, "prompts": 1}
    assert report.skipped == {
        "observations": {"Its facts is not valid.": 1},
        "prompts": {"No person wrote it.": 1},
    }
    memories = palace.list()
    assert [each.text for each in memories] == [
        "Request: Fix it\nNext steps: Plums",
        "Sorter fixed\nIt skipped the last pear.\n- Weights are grams\nFiles changed: sort.py",
        "Fix the sorter",
    ]
    places = {(each.scope, each.session, each.standing, each.at.month) for each in memories}
    assert places == {("projects/orchard", "s", "advisory", 3)}


def test_the_hosts_own_log_adds_no_prompt_again(palace, store, write):
    palace.import_from(store, wait=False)
    said = {"type": "user", "sessionId": "s", "cwd": "/srv/orchard"}
    log = write("s.jsonl", said | {"message": {"content": "Fix the sorter"}})
    report = palace.ingest(log, wait=False)
    assert (report.added, report.unchanged) == (0, 1)


def test_prompts_wait_while_capture_is_off(open_palace, store):
    report = open_palace(capture=False).import_from(store, wait=False)
    assert report.skipped["prompts"]["Capture is off or paused."] == 1
    assert open_palace().import_from(store, wait=False).added == {"prompts": 1}


def test_a_damaged_database_is_named(palace, write):
    report = palace.import_from(write("claude-mem.db", "Not a database, " * 20), wait=False)
    assert not report.added and "claude-mem.db: It cannot be read" in str(report.skipped)
