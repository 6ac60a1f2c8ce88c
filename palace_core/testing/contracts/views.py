"""`within(scope)` holds on every public method."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import pytest

from palace_core import (
    Area,
    Caller,
    InvalidInputError,
    Memory,
    Message,
    NotAllowedError,
    NotFoundError,
    Palace,
)
from palace_core.plugin import Query, Store
from palace_core.services.graph import Graph
from palace_core.testing.contracts.base import SUSPECT, Fixtures, keep, listed, recalled, texts

Test = TypeVar("Test", bound=Callable[..., None])

_BY_ID = (
    "history",
    "neighbours",
    "events",
    "resolve",
    "forget",
    "archive",
    "restore",
    "pin",
    "unpin",
    "approve",
    "reject",
    "erase",
)
_REACH_NO_MEMORY = {"open", "home", "scope", "settings", "config", "now", "ask", "assemble"}
_REACH_NO_MEMORY |= {"embedder", "embed", "has_chat_model", "redact", "service"}
_COVERED: set[str] = set()


def _covers(*methods: str) -> Callable[[Test], Test]:
    _COVERED.update(methods)
    return lambda test: test


def _outside(store: Store) -> list[Memory]:
    return store.memories(Query(areas=(Area(without=("users/ada",)),), order="written"))


class Views(Fixtures):
    @_covers("repairs")
    def test_a_view_cannot_repair_the_store(self, palace: Palace) -> None:
        assert palace.repairs.symptoms() == []
        with pytest.raises(NotAllowedError):
            palace.within("users/ada").repairs.symptoms()

    @pytest.fixture
    def strangers(self, palace: Palace, store: Store) -> Iterator[list[Memory]]:
        """Memories above and beside users/ada, which the test must leave as they are."""
        for view in (palace, palace.within("users"), palace.within("users/adam")):
            keep(view, "A walrus", tags="theirs", session="s")
            keep(view, "Their value", key="k", external_id="m1")
            keep(view.acting_as("agent"), "Their proposal", key="k")
            keep(view.acting_as("agent"), SUSPECT)
            view.graph.link("Bob", "knows", "Cy")
        before = _outside(store)
        yield before
        assert _outside(store) == before

    @pytest.fixture
    def ada(self, palace: Palace, strangers: list[Memory]) -> Palace:
        return palace.within("users/ada")

    def test_every_public_method_is_accounted_for(self) -> None:
        public = {name for each in (Palace, Graph) for name in dir(each) if name[0] != "_"}
        assert public == _COVERED | _REACH_NO_MEMORY, "Test a new method here, with @_covers."

    @_covers("get", "correct", *_BY_ID)
    def test_an_id_outside_is_like_one_that_never_was(
        self, ada: Palace, strangers: list[Memory]
    ) -> None:
        acts: list[Callable[[str], object]] = [
            *(getattr(ada, method) for method in _BY_ID),
            lambda id: ada.correct(id, "mine"),
            lambda id: ada.remember("mine", supersedes=id),
            lambda id: ada.remember("mine", derived_from=id),
        ]
        ids = ["nosuchid", *(memory.id for memory in strangers)]
        for act in acts:
            messages = set()
            for each in ids:
                with pytest.raises(NotFoundError) as raised:
                    act(each)
                messages.add(str(raised.value).replace(each, ""))
            assert len(messages) == 1
        assert not any(ada.get(each, include_forgotten=True) for each in ids)
        assert ada.count() == 0

    @_covers("remember", "remember_many", "transaction", "latest", "rollback")
    def test_duplicates_keys_and_positions_are_its_own(self, ada: Palace) -> None:
        assert ada.latest("note", "k") is None
        with pytest.raises(NotFoundError):
            ada.rollback("note", "k", 1)
        with ada.transaction():
            turn = keep(ada, "A walrus", session="s")
            value = keep(ada, "Their value", key="k", external_id="m1", expected_revision=0)
        assert (turn.scope, turn.position, value.revision) == ("users/ada", 0, 1)
        ada.remember_many([{"text": "relative", "scope": "users/adam"}])
        assert ada.tally("scope") == {"users/ada": 2, "users/ada/users/adam": 1}

    @_covers("similar", "check", "dispute")
    def test_a_write_is_compared_only_with_what_is_inside(
        self, ada: Palace, strangers: list[Memory]
    ) -> None:
        assert ada.check("Not a walrus", validate=True) == ()
        mine = keep(ada, "My walrus")
        assert list(ada.similar("walrus")) == [mine]
        for pair in ((mine.id, strangers[0].id), (strangers[0].id, mine.id)):
            with pytest.raises(NotFoundError):
                ada.dispute(*pair)

    @_covers("stream")
    def test_a_stream_stays_inside(self, ada: Palace) -> None:
        mine = keep(ada, "My walrus")
        assert [*ada.stream(history=True)] == [mine]
        assert [*ada.stream(scope="users")] == []

    @_covers("recall", "list", "count", "tally", "review", "status", "catch_up", "reindex")
    def test_reads_see_only_what_is_inside(self, ada: Palace, palace: Palace) -> None:
        mine = keep(ada.acting_as("agent"), "My walrus", tags="mine", session="s")
        for upkeep in (None, ada.catch_up, ada.reindex):
            assert upkeep is None or upkeep()
            assert recalled(ada, "walrus", history=True) == ["My walrus"]
            assert recalled(ada, "walrus", exact=True) == ["My walrus"]
        assert len(palace.recall("walrus")) >= 4
        assert ada.list(history=True) == ada.review() == [mine]
        assert ada.list(state="quarantined") == ada.list(scope="users") == []
        assert (ada.count(), ada.tally("tag")) == (1, {"mine": 1})
        assert (ada.status().memories, ada.status().to_review) == ({"active": 1}, 1)

    def test_other_scopes_do_not_crowd_out_its_hits(self, palace: Palace) -> None:
        palace.remember_many({"text": f"walrus walrus {n}", "scope": "busy"} for n in range(600))
        mine = keep(palace, "Once, long ago and far away, I saw a walrus", scope="quiet")
        palace.catch_up()
        assert [hit.memory for hit in palace.within("quiet").recall("walrus", k=1)] == [mine]

    @_covers("graph", "entity", "add_entity", "link", "links")
    def test_its_graph_is_its_own(self, ada: Palace) -> None:
        assert ada.graph.entity("Bob") is None
        with pytest.raises(NotFoundError):
            ada.graph.links("Bob")
        assert ada.graph.add_entity("Bob", aliases=["Rob"]).memory.scope == "users/ada"
        link = ada.graph.link("Rob", "knows", "Cy")
        assert link.memory.scope == "users/ada"
        assert ada.graph.links("Cy", history=True) == [link]

    @_covers("entities", "merge", "invalidate", "timeline", "precursors", "blind_spots")
    def test_it_walks_and_changes_only_its_own_graph(self, ada: Palace, palace: Palace) -> None:
        graph = ada.graph
        assert (graph.entities(), graph.timeline()) == ([], [])
        with pytest.raises(NotFoundError, match="none yet"):
            graph.invalidate("Bob", "knows", "Cy")
        palace.within("users/ada/inner").graph.link("Rain", "causes", "Mud")
        assert ada.within("other").graph.blind_spots() == []
        graph.link("Bob", "knows", "Cy")
        graph.link("Bob", "caused by", "Di")
        assert [each.name for each in graph.precursors("Bob")] == ["Di"]
        assert len(graph.invalidate("Bob", "knows", "Cy")) == 1
        assert graph.merge("Cy", "Bob").memory.scope == "users/ada"

    @_covers("mentions", "mentioned_in")
    def test_its_mentions_are_its_own(self, ada: Palace, strangers: list[Memory]) -> None:
        walrus = ada.graph.add_entity("Walrus")
        mine = keep(ada, "Bob saw a walrus")
        assert ada.graph.mentions("walrus") == [mine]
        assert ada.graph.mentioned_in(mine.id) == [walrus]
        with pytest.raises(NotFoundError):
            ada.graph.mentioned_in(strangers[0].id)

    @_covers("ingest")
    def test_ingest_stays_inside(
        self, ada: Palace, palace: Palace, tmp_path_factory: pytest.TempPathFactory
    ) -> None:
        folder: Path = tmp_path_factory.mktemp("notes")
        (folder / "a.md").write_text("An otter floats.", encoding="utf-8")
        for name in ("one", "two"):
            ada.within(name).ingest(folder)
        (folder / "a.md").write_text("A heron stands.", encoding="utf-8")
        ada.within("one").ingest(folder)
        assert listed(palace, scope="users/ada/one") == ["A heron stands."]
        assert listed(palace, scope="users/ada/two") == ["An otter floats."]

    @_covers("export", "import_from", "back_up")
    def test_it_exports_and_imports_only_its_own(
        self, ada: Palace, strangers: list[Memory], palace: Palace, tmp_path: Path
    ) -> None:
        mine = keep(ada, "mine", scope="cache")
        assert ada.export(tmp_path / "ada.tar.gz").memories == 1
        with pytest.raises(NotAllowedError):
            ada.back_up(tmp_path / "backup")

        palace.export(file := tmp_path / "all.tar.gz")
        with Palace.open(tmp_path / "other", embedding_model="none", background=False) as other:
            other.import_from(file, restore=True, wait=False)
            other.erase(strangers[0].id)
            other.forget(strangers[1].id)
            other.forget(mine.id)
            keep(other, "new", scope="users/adam", supersedes=strangers[-1].id)
            other.export(file)
        assert ada.import_from(file, restore=True, wait=False).erased == []
        assert ada.tally("scope") == {"users/ada/users/adam": 1}
        assert ada.list()[0].supersedes is None

    @_covers("within", "acting_as", "erase_scope", "close")
    def test_no_view_of_a_view_is_wider(self, ada: Palace, palace: Palace) -> None:
        for way_out in ("..", "../adam", "/users", "x/../.."):
            for act in (ada.within, ada.erase_scope, lambda s: ada.remember("x", scope=s)):
                with pytest.raises(InvalidInputError):
                    act(way_out)
        assert ada.within("x", also_read=[Area(), "users"]).count() == 0
        assert ada.acting_as("system").count() == 0
        assert ada.erase_scope("users").ids == ()
        ada.close()
        assert palace.count() > 0

    def test_what_it_also_reads_it_cannot_change(
        self, palace: Palace, strangers: list[Memory]
    ) -> None:
        ada = palace.within("users/ada", also_read=[Area(without=("users",))])
        shared = strangers[0]
        assert (ada.get(shared.id), set(ada.tally("scope"))) == (shared, {""})
        for change in (ada.forget, ada.archive, ada.restore, ada.approve, ada.erase):
            with pytest.raises(NotAllowedError):
                change(shared.id)
        with pytest.raises(NotAllowedError):
            ada.remember("mine", supersedes=shared.id)
        assert keep(ada, "mine", derived_from=shared.id).scope == "users/ada"
        ada.graph.add_entity("Bob", aliases=["Rob"])

    @_covers("wake_up", "conversation", "pause", "resume", "was_paused", "user_settings")
    def test_an_agent_in_it_stays_in_it(self, ada: Palace, palace: Palace) -> None:
        assert ada.wake_up().text == ""
        for caller in (Caller(), Caller(project="p"), Caller(user="adam")):
            chat = ada.conversation(caller)
            assert chat.start() == chat.recall("walrus") == ""
            assert chat.call("palace_recall", {"query": "walrus"}).data["memories"] == []
        assert ada.conversation(Caller(user="adam")).capture([Message("user", "Hello")]) == 1
        assert ada.list()[0].scope == "users/ada/users/adam"
        for switch in (partial(ada.pause, "."), palace.within("projects/p").pause):
            with pytest.raises(NotAllowedError):
                switch()
        ada.pause()
        assert ada.user_settings.paused and ada.was_paused(".", palace.now())
        assert palace.status().paused == []
        assert not palace.within("users/adam").was_paused(".", palace.now())

    @_covers("profile", "supersede")
    def test_its_profile_is_its_own(
        self, palace: Palace, ada: Palace, strangers: list[Memory]
    ) -> None:
        old, new = (keep(ada, text, kind="preference") for text in ("Tabs", "Spaces"))
        with pytest.raises(NotFoundError):
            ada.supersede(strangers[0].id, new.id)
        with pytest.raises(NotFoundError):
            ada.supersede(old.id, strangers[0].id)
        assert ada.supersede(old.id, new.id).superseded_by == new.id
        assert (ada.profile(), palace.profile()) == ([new], [])

    @_covers("record_use", "seen_by")
    def test_it_notes_the_use_of_only_what_it_reads(
        self, palace: Palace, ada: Palace, store: Store, strangers: list[Memory]
    ) -> None:
        mine, theirs = keep(ada, "mine").id, strangers[0].id
        before = store.head()
        assert ada.record_use([mine, theirs]) == [mine]
        assert [event.type for event in ada.events(mine)] == ["stored", "used"]
        assert [event.type for event in ada.log()] == ["stored"]
        assert (store.backlog(before), store.changed_since(before)) == (0, set())
        with pytest.raises(NotFoundError):
            ada.record_use([theirs], "wrong")
        with pytest.raises(NotFoundError):
            ada.seen_by("librarian", theirs)
        lent = keep(palace, "lent", scope="users/ada/lent").id
        assert ada.within("cache", also_read="lent").record_use([lent], "useful") == [lent]

    @_covers("log", "call")
    def test_its_log_and_its_tools_are_its_own(self, ada: Palace) -> None:
        mine = ada.call("palace_remember", text="mine").data["id"]
        ada.forget(mine)
        assert [(e.type, e.subject) for e in ada.log()] == [("forgotten", mine), ("stored", mine)]
        assert [e.type for e in ada.log(limit=1, offset=1, since="2000-01-01")] == ["stored"]
        assert ada.log(until="2000-01-01") == ada.log(without_kind="note") == []
        assert ada.call("palace_recent").data["memories"] == []

    @_covers("init", "trust", "project_store", "beside", "repositories")
    def test_it_links_no_store_and_reads_none_outside(
        self, palace: Palace, ada: Palace, tmp_path: Path
    ) -> None:
        (project := tmp_path / "billing").mkdir()
        store = palace.init(project)
        with Palace.open(store.folder, embedding_model="none", background=False) as theirs:
            note = keep(theirs, "A narwhal")
        assert recalled(palace.beside(project), "narwhal") == ["A narwhal"]
        for view in (ada.beside(project), palace.beside(project).within("users/ada")):
            assert (view.recall("narwhal"), view.get(note.id)) == ([], None)
        assert ada.project_store(project) is None
        assert ada.repositories() == []
        for act in (ada.init, ada.trust, partial(ada.trust, revoke=True)):
            with pytest.raises(NotAllowedError):
                act(project)

    @_covers("tokens")
    def test_only_the_owner_has_tokens(self, palace: Palace, ada: Palace) -> None:
        secret = palace.tokens.create("laptop", "users/ada", read_only=True)
        token = palace.tokens.verify(secret)
        assert token and (token.scope, token.read_only) == ("users/ada", True)
        for view in (ada, palace.acting_as("agent"), palace.remote()):
            with pytest.raises(NotAllowedError):
                view.tokens.all()
        assert (palace.tokens.revoke("laptop"), palace.tokens.verify(secret)) == (token, None)

    @_covers("state")
    def test_a_scope_has_its_own_state_until_it_is_erased(
        self, palace: Palace, ada: Palace
    ) -> None:
        adam = palace.within("users/adam")
        for number, view in enumerate((palace, ada, adam)):
            view.state("mine")["count"] = [number]
        assert ada.state("mine").read() == {"count": [1]}
        palace.erase_scope("users/ada")
        kept = [view.state("mine").get("count") for view in (palace, ada, adam)]
        assert kept == [[0], None, [2]]

    @_covers("remote")
    def test_a_remote_view_reaches_no_further(self, ada: Palace) -> None:
        keep(ada.remote(), "My walrus")
        assert recalled(ada.remote(read_only=True), "walrus") == ["My walrus"]
        with pytest.raises(NotAllowedError):
            ada.remote(read_only=True).remote().remember("Another")

    @_covers("systems")
    def test_it_runs_no_system(self, ada: Palace) -> None:
        with pytest.raises(NotAllowedError):
            ada.systems.all()

    def test_history_stops_at_its_edge(self, palace: Palace) -> None:
        ada = palace.within("users/ada")
        mine = keep(ada, "mine")
        keep(palace, "theirs", supersedes=mine.id)
        assert texts(ada.history(mine.id)) == ["mine"]

    def test_erasure_reaches_derived_memories_and_names_only_its_own(self, palace: Palace) -> None:
        ada = palace.within("users/ada")
        mine = keep(ada, "The same long sentence.")
        keep(palace, "A summary", derived_from=mine.id, source="theirs.md")
        copy = keep(palace, mine.text, scope="users/bob")
        erasure = ada.erase(mine.id)
        assert (erasure.ids, erasure.sources, erasure.also_in) == ((mine.id,), (), ())
        assert palace.list() == [copy]
        keep(palace.acting_as("import"), mine.text, scope="users/cy")

    def test_it_lifts_no_fingerprint_outside(self, palace: Palace, importer: Palace) -> None:
        palace.erase(keep(palace, "Erased for everyone").id)
        keep(palace.within("users/ada"), "Erased for everyone")
        assert importer.remember("Erased for everyone", scope="users/bob").outcome == "rejected"
