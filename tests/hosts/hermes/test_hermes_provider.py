"""The provider, under Hermes's own loader and memory manager."""

import json
import os

import pytest

pytestmark = pytest.mark.hosts


def tell(memory, text, answer="Noted."):
    memory.sync_all(text, answer)
    assert memory.flush_pending(timeout=30)


def search(memory, query):
    return memory.handle_tool_call("palace_recall", {"query": query})


def everything_about(memory, query):
    return memory.build_system_prompt() + memory.prefetch_all(query) + search(memory, query)


def test_callers_with_no_user_id_are_kept_apart(hermes, palace):
    palace.remember("The owner's locker is by the pool")
    keys = {"gym": "key-1", "station": "key-2", "office": None}

    def caller(place, session):
        given = {"platform": "api_server", "gateway_session_key": keys[place]}
        return hermes.make("manager", f"{place}-{session}", **given)

    for place in keys:
        tell(caller(place, 1), f"My locker is at the {place}")
    for place in keys:
        seen = everything_about(caller(place, 2), "Where is my locker?")
        assert [each for each in (*keys, "pool") if f"the {each}" in seen] == [place]
    assert len(hermes.run("children")) == 1


def test_a_direct_chat_stays_out_of_a_group(hermes, palace):
    def chat(session, user, chat_id, chat_type):
        given = {"user_id": user, "user_name": user, "chat_id": chat_id, "chat_type": chat_type}
        key = f"{chat_id}:{user}"
        return hermes.make("manager", session, platform="slack", gateway_session_key=key, **given)

    tell(chat("1", "Ada", "D1", "dm"), "My salary is 91,000")
    tell(chat("2", "Ada", "G1", "group"), "Salary reviews are in May")

    in_group = everything_about(chat("3", "Ada", "G1", "group"), "What is my salary?")
    assert "91,000" not in in_group
    assert "91,000" not in everything_about(chat("4", "Bo", "D2", "dm"), "What is Ada's salary?")
    assert "91,000" in chat("5", "Ada", "D1", "dm").prefetch_all("What is my salary?")
    assert ", Ada]" in chat("6", "Bo", "G1", "group").prefetch_all("When are salary reviews?")


def test_a_new_provider_each_turn_recalls_for_its_own_question_once(hermes, palace):
    palace.remember("Invoices go out on the 25th")
    palace.remember("Gardening tools are in the shed")

    def turn(question):
        memory = hermes.make("manager", "one-session")
        recalled = memory.prefetch_all(question)
        memory.queue_prefetch_all(question)
        memory.shutdown_all()
        return "25th" in recalled, "shed" in recalled

    assert turn("When do invoices go out?") == (True, False)
    assert turn("And my gardening tools?") == (False, True)
    assert turn("When do invoices go out?") == (False, False)  # it is still in the history


def test_a_scheduled_run_recalls_and_stores_nothing(hermes, palace):
    palace.remember("Backups go to the attic server")
    for given in ({"platform": "cron"}, {"agent_context": "flush"}):
        memory = hermes.make("manager", str(given), **given)
        assert "attic" in memory.prefetch_all("Check the backups")
        tell(memory, "Check the backups")
        memory.on_memory_write("add", "memory", "The backups are fine")
        memory.on_session_end([{"role": "user", "content": "Check the backups"}])
    assert palace.count() == 1


def test_the_history_gives_only_what_was_said(hermes, palace):
    palace.remember("The wifi is called Burrow")
    memory, history = hermes.make("manager", "s"), []
    for n in range(50):
        question = f"Wifi question {n}"
        sent = f"{question}\n{memory.prefetch_all(question)}\nA plugin's context"
        history += [
            {"role": "user", "content": question, "api_content": sent},
            {"role": "assistant", "content": f"Answer {n}"},
        ]
        memory.sync_all(question, f"Answer {n}", messages=history)
    assert memory.flush_pending(timeout=60)
    assert "Burrow" in history[0]["api_content"]

    memory.on_session_end(
        [
            {"role": "system", "content": "You are Hermes"},
            *history,
            {"role": "user", "content": "[IMPORTANT: The user has invoked a skill] Its steps"},
            {"role": "user", "content": "Carry on", "_empty_recovery_synthetic": True},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "tool", "content": "A tool's output"},
            {"role": "user", "content": "An interrupted turn"},
        ]
    )
    said = [message["content"] for message in history]
    stored = palace.list(kind="turn", order="written")
    assert [turn.text for turn in stored] == [*said, "An interrupted turn"]


def test_sessions_are_traced_through_compression_and_not_through_a_reset(hermes, palace):
    sessions = hermes.make("sessions")
    for session, parent, ending in (("a", None, "compression"), ("b", "a", "compression")):
        sessions.create_session(session, "cli", parent_session_id=parent)
        sessions.end_session(session, ending)
    sessions.create_session("c", "cli", parent_session_id="b")
    tell(hermes.make("manager", "a"), "Hello")

    resumed = hermes.make("manager", "c")
    resumed.on_session_end([{"role": "user", "content": "Hello"}])
    assert palace.tally("session") == {"a": 2}

    resumed.on_session_switch("d", parent_session_id="c", reset=True, reason="new_session")
    tell(resumed, "Hello")
    assert palace.tally("session") == {"a": 2, "d": 2}


def test_built_in_writes_and_delegations_are_followed(hermes, palace):
    memory = hermes.make("manager", "s")
    operations = [
        {"action": "add", "content": "The shell is zsh"},
        {"action": "add", "content": "The editor is vim"},
        {"action": "replace", "old_text": "zsh", "content": "The shell is fish"},
        {"action": "remove", "old_text": "vim"},
    ]
    memory.notify_memory_tool_write('{"success": true}', {"operations": operations})
    memory.on_delegation("Count the files", "There are 12", child_session_id="child")
    memory.shutdown_all()

    assert [note.text for note in palace.list(kind="note")] == ["The shell is fish"]
    assert palace.count(kind="turn", contains="There are 12") == 1


def test_the_working_folder_is_the_project_and_can_be_excluded(start_hermes, palace, tmp_path):
    (folder := tmp_path / "garden").mkdir()
    memory = start_hermes(folder).make("manager", "s")
    tell(memory, "Sow the beans")
    palace.pause(folder)
    tell(memory, "Off the record", "Understood.")
    assert palace.tally("scope") == {"projects/garden": 2}


@pytest.mark.skipif(os.name == "nt", reason="It stops a process with a signal.")
def test_a_child_that_hangs_and_is_killed_loses_nothing(hermes, palace):
    memory = hermes.make("manager", "s")
    tell(memory, "The key is under the mat", "One.")
    before = hermes.run("children")

    hermes.run("signal_children", "suspend")
    memory.on_delegation("Find the spare", "It is in the shed")
    assert memory.prefetch_all("Where is the key?") == ""
    hermes.run("signal_children", "kill")

    tell(memory, "The alarm is in the hall", "Two.")
    assert "under the mat" in search(memory, "key")
    memory.shutdown_all()
    assert palace.count() == 5
    assert hermes.run("children") != before


def test_before_initialize_there_are_tools_and_no_memories(hermes, home):
    provider = hermes.make("provider")
    assert "palace_recall" in [tool["name"] for tool in provider.get_tool_schemas(new_keyword=1)]
    assert provider.backup_paths() == [str(home)]
    assert "error" in json.loads(provider.handle_tool_call("palace_recent", {}))
    assert not home.exists()


def test_hermes_carries_on_when_palace_cannot_start(hermes, hermes_home, home, tmp_path):
    home.write_text("a file, not a folder", encoding="utf-8")
    memory = hermes.make("manager", "s")
    assert memory.build_system_prompt() + memory.prefetch_all("Anything?") == ""
    assert "palace doctor" in json.loads(search(memory, "anything"))["error"]

    moved = json.dumps({"command": [str(tmp_path / "gone")], "tools": []})
    (hermes_home / "plugins" / "palace" / "palace.json").write_text(moved, encoding="utf-8")
    provider = hermes.make("provider")
    assert "palace setup hermes" in provider.unavailable_reason()
    assert provider.get_tool_schemas() == []
