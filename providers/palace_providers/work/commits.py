"""Takes in the commit messages of the repositories in which a host has worked."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from palace_core import Memory, Palace
from palace_core.plugin import STATES, System, Work, run_git
from palace_providers.systems.pacing import paced
from palace_providers.systems.provenance import is_current
from palace_providers.work.entries import COMMIT, key_of, listed, options_of, put, redacted

_SECONDS = 15
_AT_ONCE = 100
_SHORT = 7
_LONGEST = 4000
_LOG = ("log", "--no-show-signature", "--no-notes", "--encoding=UTF-8", "--stdin")
_TRAILER = re.compile(r"^(?:[A-Z]\w*(?:-\w+)+: .*|\W*Generated with .*)$", re.MULTILINE)
_WORKTREE_HEAD = re.compile(r"^HEAD (?!0+$)(\w+)$", re.MULTILINE)
_WORKTREE_BRANCH = re.compile(r"^HEAD (\w+)\nbranch refs/heads/(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class _Commit:
    hash: str
    at: datetime
    """When it was authored, which amending and rebasing leave as it is."""
    written_at: datetime
    message: str
    folder: Path


class CommitHistory(System):
    """Takes in a repository's commit messages, whenever a host works in it."""

    name = "commits"
    batch_size = 2000

    def run(self, palace: Palace, work: Work) -> None:
        _update(palace, work, {memory.scope for memory in work.stored if memory.kind == "turn"})


class NewCommits(System):
    """Takes in the commits that were made or pulled since a host last worked in a repository."""

    name = "new-commits"
    every = timedelta(minutes=15)
    batch_size = 2000

    def finish(self, palace: Palace, work: Work) -> None:
        lately = palace.now() - timedelta(days=30)
        _update(palace, work, palace.tally("scope", kind="turn", since=lately))


def branch_of(folder: str | os.PathLike[str] | None) -> str:
    return (run_git(Path(folder), "branch", "--show-current") or "").strip() if folder else ""


def note_commit(
    palace: Palace, hash: str, message: str, at: datetime, session: str | None, branch: str
) -> str:
    """One that an agent was seen to make, as the repository may not be here. Returns its key."""
    key, data = _key(message), {"hash": hash[:_SHORT], "session": session, "branch": branch}
    if known := palace.list(kind=COMMIT, exact_scope=True, data={"hash": data["hash"]}, limit=1):
        return known[0].key or key
    if not palace.count(kind=COMMIT, exact_scope=True, key=key, state=STATES):
        put(palace, COMMIT, key, _text(palace, message, hash, branch, []), data=data, at=at)
    return key


def _update(palace: Palace, work: Work, scopes: Iterable[str]) -> None:
    options = options_of(palace)
    for scope in sorted(scopes) if options.enabled and options.commits else ():
        project = palace.within(scope) if scope else palace
        if folders := project.repositories():
            work.keep_alive()
            _take_in(project, work, folders, options.commits)


def _take_in(palace: Palace, work: Work, folders: list[Path], most: int) -> None:
    stored = palace.list(kind=COMMIT, exact_scope=True, state=STATES, order="written")
    known = {memory.key: memory for memory in stored}
    # Commits go by their messages, which a rebase keeps.
    alike: dict[str, list[_Commit]] = {}
    for commit in (each for folder in folders for each in _log(folder, most)):
        memory = known.get(key := _key(commit.message))
        if (memory and memory.at >= commit.at) or not _made_in_a_pause(palace, commit):
            alike.setdefault(key, []).append(commit)
    new = iter([item for item in alike.items() if _is_news(item[1], known.get(item[0]))])
    for batch in paced(work, iter(lambda: dict(islice(new, _AT_ONCE)), {})):
        files = _files([commit for commits in batch.values() for commit in commits])
        branches = _branches(folders, most)
        with palace.transaction():
            for key, commits in batch.items():
                newest = commits[0]
                changed = list(dict.fromkeys(f for c in commits for f in files.get(c.hash, ())))
                data = {**(known[key].data if key in known else {}), "hash": newest.hash[:_SHORT]}
                data["branch"] = data.get("branch") or branches.get(newest.hash, "")
                text = _text(palace, newest.message, newest.hash, data["branch"], changed)
                put(palace, COMMIT, key, text, data=data | {"id": newest.hash}, at=newest.at)
    missing = [m for key, m in known.items() if key not in alike and m.state == "active"]
    _retire(palace, missing, [each for commits in alike.values() for each in commits], folders)


def _made_in_a_pause(palace: Palace, commit: _Commit) -> bool:
    end = timedelta(milliseconds=999)  # git gives only the second
    moments = {at + part for at in (commit.at, commit.written_at) for part in (timedelta(), end)}
    return any(palace.was_paused(commit.folder, at) for at in moments)


def _is_news(commits: list[_Commit], known: Memory | None) -> bool:
    if known is None:
        return True
    is_rewritten = all(commit.hash != known.data.get("id") for commit in commits)
    is_said_again = commits[0].at > known.at
    return is_current(known) and (is_rewritten or is_said_again)


def _retire(
    palace: Palace, missing: list[Memory], current: list[_Commit], folders: list[Path]
) -> None:
    """A reworded commit gives way to its new form. One that no branch has any more is archived."""
    missing = [memory for memory in missing if memory.standing == "advisory" and not memory.pinned]
    ids = {memory.data["id"] for memory in missing if "id" in memory.data}
    for folder in folders if ids else ():
        given = "\n".join([*ids, *(f"^{head}" for head in _heads(folder))])
        arguments = ("--ignore-missing", "--stdin", "--not", "--branches", "--tags")
        dropped = run_git(folder, "rev-list", *arguments, given=given, seconds=_SECONDS)
        present = run_git(folder, "rev-list", "--no-walk", *arguments[:2], given="\n".join(ids))
        if dropped is None or present is None:
            return
        ids -= set(present.split()) - set(dropped.split())
    hashes, times = {each.hash[:_SHORT] for each in current}, {each.at for each in current}
    for memory in missing:
        is_dropped = memory.data.get("id") in ids
        if memory.data.get("hash") in hashes or (is_dropped and memory.at in times):
            palace.forget(memory.id)
        elif is_dropped:
            palace.archive(memory.id)


def _heads(folder: Path) -> list[str]:
    """What is checked out, in each worktree."""
    return _WORKTREE_HEAD.findall(run_git(folder, "worktree", "list", "--porcelain") or "")


def _branches(folders: list[Path], most: int) -> dict[str, str]:
    """The branch of each commit that is checked out, and that the main line does not have."""
    found: dict[str, str] = {}
    for folder in folders:
        trees = run_git(folder, "worktree", "list", "--porcelain") or ""
        lines = ("refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD")
        main = (run_git(folder, "for-each-ref", "--format=^%(objectname)", *lines) or "").split()
        for head, branch in _WORKTREE_BRANCH.findall(trees) if main else ():
            own = run_git(folder, "rev-list", f"--max-count={most}", head, *main, seconds=_SECONDS)
            found |= dict.fromkeys((own or "").split(), branch)
    return found


def _log(folder: Path, most: int) -> Iterator[_Commit]:
    if not (heads := "\n".join(_heads(folder))):
        return
    arguments = ("-z", f"--max-count={most}", "--format=%H %at %ct %P%n%B")
    printed = run_git(folder, *_LOG, *arguments, given=heads, seconds=_SECONDS) or ""
    for entry in filter(None, printed.split("\0")):
        header, _, message = entry.partition("\n")
        hash, authored, written, *parents = header.split(" ")
        says_nothing = len(parents) > 1 and "\n" not in message.strip()  # a plain merge
        if _without_trailers(message) and not says_nothing:
            yield _Commit(hash, _moment(authored), _moment(written), message, folder)


def _moment(seconds: str) -> datetime:
    return datetime.fromtimestamp(min(int(seconds), 2**32) if seconds.isdecimal() else 0, UTC)


def _files(commits: list[_Commit]) -> dict[str, list[str]]:
    files = {}
    for folder in {commit.folder for commit in commits}:
        given = "\n".join(commit.hash for commit in commits if commit.folder == folder)
        arguments = ("--no-walk", "--name-only", "--no-renames", "--format=%x00%H")
        quoting = ("-c", "core.quotePath=false")
        printed = run_git(folder, *quoting, *_LOG, *arguments, given=given, seconds=_SECONDS)
        for entry in (printed or "").split("\0")[1:]:
            hash, *changed = filter(None, entry.split("\n"))
            files[hash] = changed
    return files


def _without_trailers(message: str) -> str:
    subject, _, body = message.strip().partition("\n")
    body = _TRAILER.sub(lambda line: line[0] if line[0].startswith("BREAKING") else "", body)
    return f"{subject}\n{body}".strip()


def _key(message: str) -> str:
    return key_of(" ".join(_without_trailers(message).split()))


def _text(palace: Palace, message: str, hash: str, branch: str, files: list[str]) -> str:
    message = _without_trailers(message)
    if len(message) > _LONGEST:
        message = redacted(palace, message)[:_LONGEST] + "…"
    place = f" on branch {branch}" if branch else ""
    return f"{message}\n({hash[:_SHORT]}{place}{': ' if files else ''}{listed(files, 8)})"
