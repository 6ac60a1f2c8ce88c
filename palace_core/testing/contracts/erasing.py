"""Erasure, and the fingerprints that it leaves."""

from collections.abc import Sequence

import pytest

from palace_core import InvalidInputError, NotAllowedError, Palace, hookimpl
from palace_core.plugin import Query, Store
from palace_core.testing.contracts.base import (
    SUSPECT,
    Fixtures,
    Opener,
    keep,
    listed,
    recalled,
    reread,
)
from palace_core.testing.fakes import FakeEmbedder

PRIVATE = "The safe is behind the quokka painting."


class _Mirror:
    def __init__(self) -> None:
        self.reachable = False
        self.purged: list[str] = []

    @hookimpl
    def purge(self, ids: Sequence[str]) -> None:
        if not self.reachable:
            raise OSError("the mirror is unplugged")
        self.purged += ids


class Erasing(Fixtures):
    def test_erasure_covers_revisions_and_what_was_derived(
        self, palace: Palace, agent: Palace, store: Store
    ) -> None:
        origin = keep(palace, "origin")
        first = keep(palace, "one", key="k", derived_from=origin.id, tags="t")
        second = keep(palace, "two", key="k")
        proposal = keep(agent, SUSPECT, key="k")
        summary = keep(palace, "A short summary.", key="s", scope="far", derived_from=first.id)
        rewritten = keep(palace, "A short summary. And more.", key="s", scope="far")
        digest = palace.forget(keep(palace, "digest", derived_from=rewritten.id).id)
        targets = [first, second, proposal, summary, rewritten, digest]
        assert sorted(palace.erase(second.id).ids) == sorted(memory.id for memory in targets)
        assert store.memories(Query()) == [origin]
        assert [store.events_of(memory.serial)[-1].type for memory in targets] == ["erased"] * 6
        assert keep(palace, "anew", key="k").revision == 1

    def test_nothing_of_it_is_left(self, connect: Opener, store: Store) -> None:
        palace = connect(plugins=[FakeEmbedder()], embedding_model="fake")
        other = connect()
        named = ("scope", "kind", "key", "tags", "speaker", "session", "source", "external_id")
        memory = keep(palace, PRIVATE, data={"quokka": 1}, **dict.fromkeys(named, "quokka"))
        keep(palace, "A walrus")
        assert palace.catch_up()
        assert recalled(other, "quokka") == [PRIVATE]
        assert store.vectors("fake", [memory.serial])

        erasure = palace.erase(memory.id)
        assert (erasure.unreached, erasure.sources) == ((), ("quokka",))
        assert (recalled(other, "quokka"), recalled(other, "walrus")) == ([], ["A walrus"])
        assert store.vectors("fake", [memory.serial]) == {}
        assert "quokka" not in repr((store.events(), store.marks_under("")))

    def test_erasing_a_scope_spares_its_neighbours(self, palace: Palace, store: Store) -> None:
        for scope in ("users", "users/ada", "users/ada/x", "users/adam"):
            keep(palace, f"in {scope}", scope=scope)
        inside = palace.forget(keep(palace, "hidden", scope="users/ada").id)
        keep(palace, "derived", derived_from=inside.id)
        with pytest.raises(InvalidInputError, match="empty"):
            palace.erase_scope("")
        with pytest.raises(NotAllowedError):
            palace.acting_as("agent").erase_scope("users")
        assert len(palace.erase_scope("users/ada").ids) == 4
        assert listed(palace) == ["in users", "in users/adam"]
        assert {event.scope for event in store.events()} == {None, "", "users", "users/adam"}
        assert palace.erase_scope("users/ada").ids == ()

    @pytest.mark.parametrize("actor", ["system", "import"])
    def test_only_a_person_lifts_the_fingerprint(self, palace: Palace, actor: str) -> None:
        palace.erase(keep(palace, PRIVATE).id)
        writer = palace.acting_as(actor)
        keep(palace.acting_as("agent"), PRIVATE, scope="a")
        refused = writer.remember(PRIVATE.upper(), scope="b", external_id="m1")
        assert (refused.outcome, refused.memory) == ("rejected", None)
        assert [finding.kind for finding in refused.findings] == ["erased"]
        keep(palace, PRIVATE)
        keep(writer, PRIVATE, scope="b")

    def test_an_erased_sentence_is_cut_from_its_file(
        self, palace: Palace, importer: Palace
    ) -> None:
        palace.erase(keep(importer, PRIVATE, source="a.md").id)
        edited = f"A first line.\n{PRIVATE}\nA last line."
        memory = keep(importer, edited, source="a.md")
        assert (memory.text, memory.flags) == ("A first line.\nA last line.", ("erased",))
        assert importer.remember(edited, source="a.md").outcome == "duplicate"

    def test_a_scopes_fingerprints_hold_only_there(self, palace: Palace, importer: Palace) -> None:
        keep(palace, PRIVATE, scope="users/ada")
        palace.erase_scope("users/ada")
        assert importer.remember(PRIVATE, scope="users/ada/x").outcome == "rejected"
        keep(importer, PRIVATE, scope="users/bob")

    def test_forgotten_copies_go_and_others_are_named(self, palace: Palace) -> None:
        hidden = palace.forget(keep(palace, PRIVATE).id)
        memory = keep(palace, PRIVATE)
        quoting = keep(palace, f"Ada said so. {PRIVATE}")
        erasure = palace.erase(memory.id)
        assert (set(erasure.ids), erasure.also_in) == ({hidden.id, memory.id}, (quoting.id,))

    @pytest.mark.parametrize("key", [None, "k"])
    def test_a_predecessor_is_named_and_does_not_revive(self, palace: Palace, key: str) -> None:
        old = keep(palace, "old")
        erasure = palace.erase(keep(palace, "new", key=key, supersedes=old.id).id)
        assert erasure.predecessors == (old.id,)
        assert (listed(palace), listed(palace, as_of=palace.now())) == ([], [])
        palace.erase(keep(palace, "newer", supersedes=old.id).id)
        palace.restore(old.id)
        assert listed(palace) == ["old"]

    def test_a_correction_takes_its_earlier_wordings(self, palace: Palace) -> None:
        former = keep(palace, "old")
        first = keep(palace, PRIVATE, supersedes=former.id)
        second = palace.correct(first.id, "Reworded once").memory
        third = palace.correct(second.id, "Reworded twice").memory if second else None
        assert second and third
        erasure = palace.erase(third.id)
        assert set(erasure.ids) == {first.id, second.id, third.id}
        assert (erasure.predecessors, listed(palace, history=True)) == ((former.id,), ["old"])

    def test_a_correction_outlives_the_wrong_wording(self, palace: Palace) -> None:
        wrong = keep(palace, PRIVATE)
        palace.correct(wrong.id, "Reworded")
        assert (palace.erase(wrong.id).ids, listed(palace)) == ((wrong.id,), ["Reworded"])

    def test_a_correction_that_waits_takes_nothing_with_it(self, palace: Palace) -> None:
        held = palace.acting_as("agent").correct(keep(palace, "mine").id, "Reworded").memory
        assert held and palace.erase(held.id).ids == (held.id,)

    def test_a_predecessor_keeps_its_dates_under_a_new_successor(self, palace: Palace) -> None:
        old = keep(palace, "old", at="2020-01-01")
        palace.erase(keep(palace, "new", at="2021-01-01", supersedes=old.id).id)
        ended = reread(palace, old)
        newer = keep(palace, "newer", at="2022-01-01", supersedes=old.id)
        now = reread(palace, old)
        assert (now.valid_until, now.superseded_at) == (ended.valid_until, ended.superseded_at)
        assert now.superseded_by == newer.id

    def test_a_chain_closes_over_an_erased_link(self, palace: Palace) -> None:
        first = keep(palace, "first")
        second = keep(palace, "second", supersedes=first.id)
        third = keep(palace, "third", supersedes=second.id)
        palace.erase(second.id)
        assert (reread(palace, first).superseded_by, listed(palace)) == (third.id, ["third"])

    def test_a_revision_with_derived_is_not_dropped(self, palace: Palace) -> None:
        keep(palace, "derived", derived_from=keep(palace, "one", key="k").id)
        keep(palace, "two", key="k")
        head = keep(palace, "three", key="k", keep_revisions=1)
        assert listed(palace, key="k", history=True) == ["one", "three"]
        palace.erase(head.id)
        assert listed(palace, history=True) == []

    @pytest.mark.parametrize("later", [[], ["The handbook. It was rewritten."]])
    def test_only_revisions_that_hold_it_go(self, palace: Palace, later: list[str]) -> None:
        ada = palace.within("users/ada")
        origin = keep(ada, PRIVATE)
        keep(palace, "The handbook.", key="h")
        keep(palace, "The handbook. Ada has a safe.", key="h", derived_from=origin.id)
        for text in ("The handbook. Ada has a safe. Bob has none.", *later):
            keep(palace, text, key="h")
        erasure = ada.erase(origin.id)
        assert (erasure.ids, erasure.outside, erasure.predecessors) == ((origin.id,), 2, ())
        assert listed(palace, history=True) == ["The handbook.", *later]
        assert listed(palace) == later
        assert palace.latest("note", "h") == (palace.list()[0] if later else None)

    @pytest.mark.parametrize("family", ["users", "chats", "tenants/a/users"])
    def test_one_users_erasure_is_not_anothers(
        self, palace: Palace, importer: Palace, family: str
    ) -> None:
        palace.forget(keep(palace, PRIVATE, scope=f"{family}/bob").id)
        memory = keep(palace, PRIVATE, scope=f"{family}/ada/x")
        erasure = palace.erase(memory.id)
        assert (erasure.ids, erasure.also_in) == ((memory.id,), ())
        keep(importer, PRIVATE, scope=f"{family}/cy")
        assert importer.remember(PRIVATE, scope=f"{family}/ada/x").outcome == "rejected"

    def test_its_heading_leaves_the_pieces_under_it(self, connect: Opener, store: Store) -> None:
        palace = connect(plugins=[FakeEmbedder()], embedding_model="fake")
        top = keep(palace, "# Quokka\n\nIt is here.", source="a.md", headings=["Quokka"])
        under = keep(palace, "A walrus", source="a.md", headings=["Quokka", "Zoo"])
        assert palace.catch_up()
        before = store.vectors("fake", [under.serial])
        palace.erase(top.id)
        assert palace.catch_up()
        assert reread(palace, under).headings == ("Zoo",)
        assert store.vectors("fake", [under.serial])[under.serial] != before[under.serial]
        assert (recalled(palace, "quokka"), recalled(palace, "walrus")) == ([], ["A walrus"])

    def test_a_copy_out_of_reach_is_named_and_tried_again(self, connect: Opener) -> None:
        mirror = _Mirror()
        palace = connect(plugins=[mirror])
        memory = keep(palace, PRIVATE)
        (unreached,) = palace.erase(memory.id).unreached
        assert "unplugged" in unreached
        assert palace.count() == 0
        mirror.reachable = True
        connect(plugins=[mirror]).catch_up()
        assert mirror.purged == [memory.id]
