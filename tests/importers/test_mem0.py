"""mem0's formats, as its SDKs 2.2.1 (Python) and 3.3.1 (JavaScript) and OpenMemory write them."""

import json
import zipfile

import pytest

from palace_core import Caller, InvalidInputError

TEA = {
    "id": "7f165f7e",
    "memory": "Prefers jasmine tea from the café",
    "hash": "0c6f",
    "metadata": {"topic": "drinks"},
    "created_at": "2025-03-01T09:00:00-08:00",
    "updated_at": None,
    "user_id": "ada",
    "categories": ["food"],
}
IN_JAVASCRIPT = {k.replace("_at", "At").replace("_id", "Id"): v for k, v in TEA.items()}
OPENMEMORY = {
    "user": {"id": "u1", "user_id": "ada"},
    "apps": [],
    "categories": [{"id": "c1", "name": "food"}],
    "memories": [
        TEA | {"user_id": "u1", "memory": None, "content": TEA["memory"], "category_ids": ["c1"]},
        {"id": "gone", "user_id": "u1", "content": "Deleted there", "state": "deleted"},
    ],
}


@pytest.fixture
def bring(palace, tmp_path):
    def bring(content, into=palace, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        (path := tmp_path / "export.json").write_text(text, encoding=encoding)
        return into.import_from(path)

    return bring


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ([TEA], "utf-8-sig"),
        ({"results": [TEA]}, "utf-16"),
        ([{"count": 1, "next": None, "previous": None, "results": [TEA]}], "cp1252"),
        ({"status": "success", "command": "list", "data": [TEA]}, "utf-8"),
        (f"{json.dumps(TEA)}\n{json.dumps(TEA)}\n", "utf-8"),
        ({"results": [IN_JAVASCRIPT]}, "utf-8"),
        (OPENMEMORY, "utf-8"),
        (json.dumps({"results": [TEA, TEA]})[:-30], "utf-8"),
    ],
)
def test_each_form_gives_the_same_memory_once(bring, palace, content, encoding):
    assert bring(content, encoding=encoding).added == {"memories": 1}
    assert not bring(content, encoding=encoding).added
    (tea,) = palace.list()
    assert (tea.text, tea.scope, tea.tags) == (TEA["memory"], "users/ada", ("food",))
    assert (tea.at.isoformat(), tea.data) == (
        "2025-03-01T17:00:00+00:00",
        {"metadata": TEA["metadata"]},
    )


def test_openmemorys_archive(palace, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "memories_export_ada.zip", "w") as archive:
        archive.writestr("memories.json", json.dumps(OPENMEMORY))
        archive.writestr("memories.jsonl.gz", b"")
    assert palace.import_from(path).skipped == {"memories": {"It was deleted.": 1}}


def test_it_reaches_its_user_alone_and_a_later_wording_replaces_it(bring, palace):
    later = TEA | {"memory": "Prefers oolong tea", "updated_at": "2025-04-01T00:00:00Z"}
    for export in ([TEA], [later], [TEA]):
        bring(export)
    given = {u: palace.conversation(Caller(user=u)).context("Which tea?") for u in ("ada", None)}
    assert ("oolong" in given["ada"], "jasmine" in given["ada"], given[None]) == (True, False, "")


def test_whose_each_memory_is(bring, open_palace):
    palace = open_palace(owner_ids=["me"])
    users = ["../x", 0, "me", None]
    bring([TEA | {"id": n, "user_id": user} for n, user in enumerate(users)], palace)
    bring([TEA], palace.within("users/ada"))
    assert palace.tally("scope") == {"": 2, "users/..%2Fx": 1, "users/0": 1, "users/ada": 1}


def test_bad_and_expired_records_do_not_stop_the_rest(bring, palace):
    bad = [3, {"id": "a"}, TEA | {"id": "b", "user_id": "x" * 5000}]
    report = bring({"results": [*bad, TEA | {"expiration_date": "2025-03-02"}]})
    assert (report.added.total(), report.skipped["memories"].total()) == (1, 3)
    assert [each.state for each in palace.list()] == ["archived"]
    assert bring({"results": []}).format == "mem0"
    with pytest.raises(InvalidInputError, match="no format"):
        bring({"id": 1, "name": "something else"})
