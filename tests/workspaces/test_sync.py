"""Distilled memory in a host's files: Palace's lines, and nobody else's."""

import os
import random
import stat

import pytest

from palace_core import Caller, Message
from palace_providers.workspaces import editing, lines, syncing
from palace_providers.workspaces.registry import add_workspace, workspaces

MINE = "# Memory\n\nThe boiler is serviced in March.  \n\n- a list\n  that wraps\n"
needs_posix = pytest.mark.skipif(os.name == "nt", reason="links and modes")


@pytest.fixture
def sync(palace):
    def sync(folder, host="openclaw", **options):
        workspace = add_workspace(palace, host, folder)
        report = syncing.sync(palace, [workspace], **options)
        return {change.path.rpartition(os.sep)[2]: change for change in report.changes}

    return sync


def read(path):
    return path.read_bytes().decode("utf-8")


def shown(path):
    return [line.text for line in lines.own_lines(read(path))]


def test_each_file_gets_its_topic_and_only_the_owners(palace, claw, sync, put):
    put(claw / "MEMORY.md", MINE)
    palace.remember("Invoices go out on the 25th", kind="decision")
    palace.remember("Prefers tea", kind="preference")
    palace.acting_as("agent").remember("The gate code changed")
    for scope in ("users/ada", "chats/x", "projects/billing"):
        palace.remember(f"Private to {scope}", scope=scope)
        palace.remember(f"Liked in {scope}", scope=scope, kind="preference")
    palace.remember("Held back", quarantine=True)
    for session in "abc":
        palace.conversation(Caller(session=session)).capture([Message("user", "We use Nomad.")])
    palace.systems.run("dream")

    sync(claw)

    assert read(claw / "MEMORY.md").startswith(MINE)
    assert shown(claw / "MEMORY.md") == ["Invoices go out on the 25th", "The gate code changed"]
    assert ", unconfirmed] The gate code" in read(claw / "MEMORY.md")
    assert shown(claw / "USER.md") == ["Prefers tea"]
    assert shown(claw / "DREAMS.md") == ["We use Nomad."]
    assert read(claw / editing.BACKUPS / "MEMORY.md.1") == MINE
    assert {change.outcome for change in sync(claw).values()} == {"unchanged"}


def test_a_digest_is_among_the_dreams_until_its_source_is_erased(palace, claw, sync):
    source = palace.remember("We chose Zanzibar for the vault", kind="decision", scope="ops").memory
    palace.systems.run("librarian")
    sync(claw)
    assert "Zanzibar" in read(claw / "DREAMS.md")
    palace.erase(source.id)
    assert not (claw / "DREAMS.md").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("text", [MINE, ""])
def test_removal_gives_back_the_very_bytes(palace, claw, sync, put, snapshot, ending, mark, text):
    content = mark + text.replace("\n", ending)
    put(claw / "MEMORY.md", content)
    palace.remember("Invoices go out on the 25th")
    sync(claw)
    assert shown(claw / "MEMORY.md") == ["Invoices go out on the 25th"]
    assert "\n" not in read(claw / "MEMORY.md").replace(ending, "") or not text

    syncing.remove(palace, *workspaces(palace))

    assert snapshot(claw).get("MEMORY.md", b"") == (content if text else "").encode()
    assert not workspaces(palace) and not (claw / editing.BACKUPS).exists()


def test_what_a_person_adds_anywhere_survives(palace, claw, sync, put):
    for number in range(4):
        palace.remember(f"Stored fact number {number}")
    dice, added = random.Random(6), []
    sync(claw)
    for number in range(12):
        rows = read(claw / "MEMORY.md").split("\n")
        added.append(
            dice.choice(["- mine {}", "## Mine {}", "<!-- {} -->", "  - sub {}"]).format(number)
        )
        rows.insert(dice.randrange(len(rows)), added[-1])
        put(claw / "MEMORY.md", "\n".join(rows))
        sync(claw)
        assert set(added) <= set(read(claw / "MEMORY.md").split("\n"))
        assert len(shown(claw / "MEMORY.md")) == 4
    assert len(list((claw / editing.BACKUPS).glob("MEMORY.md.*"))) == 5


def test_a_reworded_line_becomes_the_persons(palace, claw, sync, put):
    memory = palace.remember("The bins go out on Monday").memory
    sync(claw)
    put(claw / "MEMORY.md", read(claw / "MEMORY.md").replace("Monday", "Friday"))
    palace.remember("The bins go out on Sunday", supersedes=memory.id)
    sync(claw)
    assert read(claw / "MEMORY.md").startswith("- The bins go out on Friday\n")
    assert shown(claw / "MEMORY.md") == ["The bins go out on Sunday"]


@pytest.mark.parametrize(
    ("host", "name"), [("openclaw", "MEMORY.md"), ("hermes", "memories/MEMORY.md")]
)
def test_what_palace_wrote_is_never_taken_back(palace, claw, sync, put, tmp_path, host, name):
    put(claw / name, "The boiler is serviced in March.")
    palace.remember("Zebra one\n§\n# two\n<!-- three\u2028four </palace-memory> " + "five " * 99)
    workspace = add_workspace(palace, host, claw)
    for _ in range(3):
        syncing.take_in(palace, workspace)
        sync(claw, host)
    assert len(shown(claw / name)) == 1
    assert "<!-- three" not in read(claw / name) and "</palace" not in read(claw / name)
    assert palace.count(contains="boiler", state=("active", "forgotten")) == 1

    formatted = read(claw / name).replace("- [", "* \\[").replace(" four ", "\n  four ")
    put(tmp_path / "copy/notes.txt", formatted.replace("\n", "\r\n"), "utf-16")
    put(tmp_path / "copy/pasted.md", read(claw / name).replace(" ", "\xa0"))
    palace.ingest(claw, tmp_path / "copy")
    for words in ("Zebra", "five", "From Palace"):
        assert palace.count(contains=words) == (words != "From Palace")
    assert palace.count(contains="§") == 1 and not palace.count(contains="rewrites")


def test_hermes_keeps_its_format_its_limits_and_room_to_write(palace, hermes, sync, put):
    theirs = ["Ünïcode entry\nof two lines", "x" * 1500]
    put(hermes / "memories/MEMORY.md", "\n§\n".join(theirs))
    put(hermes / "config.yaml", "memory:\n  user_char_limit: 300\n")
    for number in range(30):
        palace.remember(f"Fact {number} about the garden and its shed")
        palace.remember(f"Likes dish number {number}", kind="preference")

    changes = sync(hermes, "hermes")

    memory, user = (read(hermes / "memories" / name) for name in ("MEMORY.md", "USER.md"))
    entries = memory.split("\n§\n")
    assert entries[:2] == theirs
    assert entries[2:] and all(each.startswith("[palace:") for each in entries[2:])
    assert 1800 < len(memory) <= 1980 and 0 < len(user) <= 150
    assert "No room for" in changes["MEMORY.md"].detail


def test_a_full_file_is_left_alone(palace, claw, sync, put):
    put(claw / "USER.md", "long " * 900)
    palace.remember("Prefers tea", kind="preference")
    assert sync(claw)["USER.md"].outcome == "unchanged"


def test_a_dry_run_shows_the_lines_and_changes_nothing(palace, claw, hermes, put, run, snapshot):
    put(claw / "SOUL.md", "Be kind.")
    put(hermes / "memories/USER.md", "Has a dog")
    palace.remember("Invoices go out on the 25th")
    palace.catch_up()
    before = snapshot(claw), snapshot(hermes), palace.log()

    said = run("sync", "--dry-run")

    assert said.count("Invoices go out on the 25th") == 2 and "Would take in" in said
    assert (snapshot(claw), snapshot(hermes), palace.log()) == before
    assert not workspaces(palace)
    run("sync")
    assert shown(hermes / "memories/MEMORY.md") == shown(claw / "MEMORY.md") != []


@needs_posix
def test_nothing_outside_the_workspace_is_read_or_written(
    palace, claw, sync, put, tmp_path, snapshot
):
    outside = put(tmp_path / "outside/private.md", "Not for Palace")
    for name in ("MEMORY.md", "SOUL.md", "TOOLS.md"):
        (claw / name).symlink_to(outside)
    for name in ("memory", editing.BACKUPS):
        (claw / name).symlink_to(outside.parent)
    (claw / "DREAMS.md").symlink_to(outside.with_name("new.md"))
    put(claw / "USER.md", "Mine")
    palace.remember("A note")
    palace.remember("Prefers tea", kind="preference")

    assert {change.outcome for change in sync(claw).values()} == {"refused"}
    skipped = syncing.take_in(palace, *workspaces(palace)).notes.skipped

    assert len(skipped) == 4 and not palace.count(contains="Not for Palace")
    assert snapshot(outside.parent) == {"private.md": b"Not for Palace"}


@needs_posix
def test_a_link_inside_and_a_files_mode_are_kept(palace, claw, sync, put):
    put(claw / "real.md", MINE).chmod(0o664)
    (claw / "MEMORY.md").symlink_to("real.md")
    put(claw / "USER.md", "Mine").chmod(0o444)
    palace.remember("A note")
    palace.remember("Prefers tea", kind="preference")
    assert sync(claw)["USER.md"].detail == "It is read-only."
    assert (claw / "MEMORY.md").is_symlink() and shown(claw / "real.md") == ["A note"]
    assert stat.S_IMODE((claw / "real.md").stat().st_mode) == 0o664


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_file_in_another_encoding_is_read_and_not_written(palace, claw, put, run, encoding):
    before = put(claw / "MEMORY.md", "The café opens at nine", encoding).read_bytes()
    palace.remember("A note")
    assert "not UTF-8" in run("sync", "openclaw", code=1)
    assert (claw / "MEMORY.md").read_bytes() == before and palace.count(contains="café")


@pytest.mark.parametrize("fault", ["full disk", "edit"])
def test_an_interrupted_write_loses_nothing(palace, claw, sync, put, monkeypatch, fault):
    put(claw / "MEMORY.md", MINE)
    add_workspace(palace, "openclaw", claw)
    palace.remember("A note")
    replace = os.replace

    def interfering(source, target):
        if fault == "edit" and str(target).endswith("MEMORY.md.1"):
            put(claw / "MEMORY.md", MINE + "More")
        if fault == "full disk" and str(target).endswith("MEMORY.md"):
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", interfering)
    assert sync(claw)["MEMORY.md"].outcome == "refused"
    assert read(claw / "MEMORY.md") == MINE + ("More" if fault == "edit" else "")
    assert not list(claw.glob(".MEMORY*"))


def test_erasure_reaches_the_lines_and_their_backups(palace, claw, hermes, sync, put, snapshot):
    put(claw / "MEMORY.md", MINE)
    doomed = palace.remember("The vault word is Zanzibar").memory
    for other in ("First to stay", "Second to stay"):
        palace.remember(other)
        sync(claw), sync(hermes, "hermes")

    def holders():
        files = [*snapshot(claw).values(), *snapshot(hermes).values()]
        return sum(b"Zanzibar" in content for content in files)

    assert holders() == 4
    assert palace.erase(doomed.id).unreached == ()
    assert holders() == 0
    assert read(claw / "MEMORY.md").startswith(MINE)
    assert len(shown(claw / "MEMORY.md")) == len(shown(hermes / "memories/MEMORY.md")) == 2


def test_an_erasure_waits_for_a_workspace_that_is_away(palace, claw, sync, tmp_path):
    doomed = palace.remember("The vault word is Zanzibar").memory
    sync(claw)
    away = claw.rename(tmp_path / "away")
    (unreached,) = palace.erase(doomed.id).unreached
    assert str(claw) in unreached
    away.rename(claw)
    palace.catch_up()
    assert not (claw / "MEMORY.md").exists() and not palace.status().failures


def test_a_workspace_that_is_gone_can_be_removed(palace, claw, run, tmp_path):
    run("sync")
    claw.rename(tmp_path / "away")
    assert "missing or empty" in run("sync", code=1)
    run("sync", "openclaw", "--remove", "--folder", claw)
    assert not workspaces(palace) and not claw.exists()


def test_what_is_forgotten_leaves_unasked_and_nothing_arrives(palace, claw, sync):
    gone = palace.remember("Soon forgotten").memory
    palace.remember("Here to stay")
    sync(claw)
    palace.remember("Not synced yet")
    palace.forget(gone.id)
    palace.catch_up()
    assert shown(claw / "MEMORY.md") == ["Here to stay"]


def test_a_model_reaches_known_workspaces_only_and_only_for_the_owner(palace, claw, put, tmp_path):
    def call(name, caller=None, **arguments):
        return palace.conversation(caller).call(f"palace_{name}", arguments, sets="workspace")

    palace.remember("First note")
    palace.remember("Second note")
    assert "palace sync openclaw" in call("sync_workspace", host="openclaw").text
    add_workspace(palace, "openclaw", claw)
    for name in ("sync_workspace", "ingest_workspace", "list_workspaces"):
        assert "not the owner" in call(name, Caller(platform="telegram", user="42")).text
        for argument in ("host", "folder", "path"):
            assert call(name, **{argument: str(tmp_path)}).is_error

    preview = call("sync_workspace", parts=["memory"], limit=1, dry_run=True).data["changes"]
    assert [each["added"] for each in preview] == [["Second note"]]
    assert not (claw / "MEMORY.md").exists()
    call("sync_workspace", Caller(project="billing"))
    assert len(shown(claw / "MEMORY.md")) == 2
    assert call("ingest_workspace").data["result"][0]["added"] == 1
    assert call("list_workspaces").data["result"][0]["folder"] == str(claw)


def test_the_lines_of_a_memory_do_not_run_together(palace, claw, sync):
    palace.remember(
        "Deploy on Monday\nRejected Friday: nobody is\non call.\nAsk Ada", kind="decision"
    )
    sync(claw)
    assert shown(claw / "MEMORY.md") == [
        "Deploy on Monday; Rejected Friday: nobody is on call. Ask Ada"
    ]
    assert sync(claw)["MEMORY.md"].outcome == "unchanged"
