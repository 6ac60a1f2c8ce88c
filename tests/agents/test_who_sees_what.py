"""Users, chats and projects map to scopes."""

import shutil
import subprocess

import pytest

from palace_core import Caller, Message

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="This needs git.")


def talk(palace, **who):
    return palace.conversation(Caller(**who))


def knows(chat, word):
    """Whether it is recalled by itself, and whether a search finds it."""
    return word in chat.recall(f"What did I say about {word}?") + chat.start(), word in search(
        chat, word
    )


def search(chat, word):
    return chat.call("palace_recall", {"query": word}).text


GUESTS = [
    {"platform": "telegram", "user": "1"},
    {"platform": "slack", "user": "1"},
    {"platform": "telegram", "user": "1/../2"},
    {"platform": "telegram", "user": "1", "chat": "team", "is_group": True},
    {"chat": "gateway-key-a"},
    {"chat": "gateway-key-b"},
    {},
]


def test_nothing_crosses_between_users_chats_and_the_owner(palace):
    words = ["apricot", "banana", "cherry", "damson", "elderberry", "fennel", "guava"]
    for who, word in zip(GUESTS, words, strict=True):
        talk(palace, **who).capture([Message("user", f"My pay is spent on {word}.")])
    for who, own in zip(GUESTS, words, strict=True):
        chat = talk(palace, session="later", **who)
        assert {word: knows(chat, word) for word in words} == {
            word: (word == own, word == own) for word in words
        }
        listed = chat.call("palace_recent", {}).data["memories"]
        assert len(listed) == 1


def test_tools_cannot_reach_another_user_by_id(palace):
    secret = talk(palace, user="ada").call("palace_remember", {"text": "Ada's pay"}).data["id"]
    for tool in ("palace_get", "palace_forget", "palace_history", "palace_restore"):
        reply = talk(palace, user="ben").call(tool, {"id": secret}, sets="manage")
        assert reply.is_error
        assert "There is no memory" in reply.text


def test_a_gateway_id_can_be_the_owner_but_not_in_a_group(open_palace):
    palace = open_palace(owner_ids=["telegram:42"])
    palace.remember("My pay is a mango.")
    owner = {"platform": "telegram", "user": "42"}
    assert knows(talk(palace, **owner), "mango") == (True, True)
    assert knows(talk(palace, **owner, chat="c", is_group=True), "mango") == (False, False)


def test_projects_are_apart_a_search_away_and_share_preferences(palace):
    billing, web = talk(palace, project="billing"), talk(palace, project="web")
    billing.call("palace_remember", {"text": "We chose quince.", "kind": "decision"})
    billing.call("palace_remember", {"text": "I like radish.", "kind": "preference"})
    assert knows(billing, "quince") == (True, True)
    assert knows(web, "quince") == knows(talk(palace), "quince") == (False, True)
    assert knows(web, "radish") == (True, True)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start", "--date", "2020-01-01T00:00")
    return folder


@needs_git
def test_a_project_keeps_its_identity(palace, tmp_path):
    def scope(folder):
        return talk(palace, folder=folder).palace.scope

    first = repository(tmp_path / "a" / "billing")
    assert scope(first / "src") == "projects/billing"
    git(first, "worktree", "add", tmp_path / "feature")
    git(tmp_path, "clone", first, "copy")
    assert scope(tmp_path / "feature") == "projects/billing"
    assert scope(repository(tmp_path / "b" / "billing")) == "projects/billing-2"
    shutil.rmtree(tmp_path / "feature")
    assert scope(first.rename(tmp_path / "renamed")) == "projects/billing"
    git(tmp_path, "clone", tmp_path / "renamed", "second")
    assert scope(tmp_path / "second") == "projects/billing"


def test_a_plain_folder_is_a_project_and_home_is_not(palace, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "old" / "thesis").mkdir(parents=True)
    assert talk(palace, folder=tmp_path).palace.scope == ""
    assert talk(palace, folder=tmp_path / "old" / "thesis").palace.scope == "projects/thesis"
    (tmp_path / "old").rename(tmp_path / "new")
    assert talk(palace, folder=tmp_path / "new" / "thesis").palace.scope == "projects/thesis"


def test_erasing_a_project_erases_its_path(palace, tmp_path, home):
    talk(palace, folder=tmp_path / "skunkworks").capture([Message("user", "Hello there.")])
    palace.erase_scope("projects/skunkworks")
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if b"skunkworks" in path.read_bytes()] == []
