"""The two stores give the same answers."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
import pytest

from palace_core import Area, Event, Memory, hookimpl, limits
from palace_core.plugin import Condition, Embedder, Query
from palace_providers.evaluation.scoring import evaluate, read_histories
from palace_providers.stores.postgres import open_store
from palace_providers.stores.sqlite.store import SqliteStore

pytestmark = pytest.mark.postgres

ODD = [
    *("a", "A", "ab", "a b", "a\0", "a\0b", "\0", "\1", "\2", "\3", "\1\2\2", "a\1\3\3\4", "\x7f"),
    *("é", "e\u0301", "ß", "İ", "🏰", "\uffff", "\ufeff", "\u202e", "\U0010fffe", "\r\n", "日本"),
    *("%s", "?", "_", "\\", "\\u0000", "'", '"', "{a,b}", "NULL", "1", "$1"),
]
VALUES = [*ODD, "\ud800", None, True, False, 0, 1, 1.0, 2**70, 1e-300, [1], {"a": "a"}, []]


def test_odd_strings_are_kept_and_found_alike(database_url, tmp_path):
    draw, now = random.Random(1).choice, datetime(2025, 1, 1, tzinfo=UTC)
    memories = [
        Memory(
            id=f"m{n}",
            text=text + draw(ODD),
            at=now,
            recorded_at=now,
            scope=f"{draw(ODD[:6])}/{draw(ODD)}",
            tags=tuple({draw(ODD), draw(ODD)}),
            data={"a": draw(VALUES), draw(ODD): {"b": draw(VALUES)}},
            importance=draw([0.1, 1 / 3, 1]),
            **{name: draw(ODD) for name in ("kind", "key", "speaker", "session", "source")},
        )
        for n, text in enumerate(ODD * 5)
    ]
    queries = [Query(areas=(Area(scope),)) for scope in ODD[:6]]
    for odd in ODD:
        queries += [
            Query(**{name: odd}) for name in ("contains", "key", "session", "source_prefix")
        ]
        queries += [Query(tags=[odd]), Query(kinds=[odd]), Query(speaker=odd)]
        if "\0" not in odd:  # SQLite 3.40 cuts a string in a list there
            queries += [Query(kinds=[odd, "a"]), Query(without_kinds=[odd])]
    queries = [query for query in queries if "\0" not in "".join(query.tags)]
    for value in VALUES:
        queries += [Query(data=(Condition(("a",), op, value),)) for op in ("$eq", "$ne", "$gt")]
    queries += [Query(data=(Condition(("a",), "$lte", 1),), limit=1, offset=n) for n in range(20)]

    def answers(store):
        with store.transaction():
            for m in memories:
                event = Event(
                    id=m.id, type="stored", subject=m.id, scope="", actor="person", at=now
                )
                store.add(m, event, None)
            store.put_marks({odd: odd for odd in ODD})
        assert store.memories(Query(order="written")) == memories
        yield from (store.serials(replace(query, order="written")) for query in queries)
        for facet in ("scope", "kind", "tag", "source"):
            yield list(store.tally(Query(), facet).items())
        yield from (list(store.marks_under(odd).items()) for odd in ODD)

    with (
        closing(SqliteStore(tmp_path / "palace.db")) as sqlite,
        closing(open_store(database_url)) as postgres,
    ):
        expected = list(answers(sqlite))
        assert list(answers(postgres)) == expected
    assert sum(map(bool, expected)) > 0.8 * len(expected)


def test_odd_text_comes_back_as_it_does_from_sqlite(node, palace):
    def kept(palace):
        for odd in (*ODD, "\ud800", "\ud83c\udff0"):
            receipt = palace.remember(f"x{odd}y", data={"a": odd})
            memory = palace.get(receipt.memory.id)
            yield memory.text, memory.data, receipt.outcome, palace.count(contains=f"{odd}y")

    assert list(kept(node("a"))) == list(kept(palace))


def test_the_longest_names_fit_in_the_indexes(node):
    palace, draw = node("a"), random.Random(1).randrange
    stem = "".join(chr(draw(0x20000, 0x2A000)) for _ in range(limits.NAME_CHARACTERS - 1))
    fields = ("scope", "kind", "key", "tags", "speaker", "session", "source", "external_id")
    kept = {
        name: palace.remember("note", **dict.fromkeys(fields, name)).memory
        for name in (stem + "a", stem + "b")
    }
    for name, memory in kept.items():
        for field in fields[:-1]:
            assert palace.list(**{field: name}) == [memory], field
    assert palace.erase_scope(stem + "a").ids == (kept[stem + "a"].id,)


def test_drift_from_the_log_is_found_and_mended(node, postgres_server):
    palace = node("a")
    palace.forget(palace.remember("one", tags="t", lines=(1, 2)).memory.id)
    kept = palace.remember("two", tags="t").memory
    assert palace.repairs.symptoms() == []
    postgres_server.sql("UPDATE palace.memories SET state = 'active'", "palace")
    assert "log drift" in [symptom.name for symptom in palace.repairs.symptoms()]
    assert palace.repairs.apply() is None
    assert (palace.repairs.symptoms(), palace.list(tags="t")) == ([], [kept])


def test_export_and_import_move_a_palace_there_and_back(node, palace, open_palace, tmp_path):
    def contents(palace):
        states = ["active", "archived", "superseded", "forgotten", "quarantined"]
        memories = palace.list(state=states, history=True, order="written")
        return [(memory, palace.events(memory.id)) for memory in memories]

    first = palace.remember("A walrus \1 🏰", key="k", tags="t", data={"a": "\0\ud800"}).memory
    palace.remember("Two walruses", key="k", derived_from=first.id)
    palace.forget(palace.remember("Hidden", scope="users/ada", session="s").memory.id)
    palace.graph.link("Ada", "knows", "Bob")
    palace.erase(palace.remember("The safe is behind the painting.").memory.id)
    expected = contents(palace)
    assert {memory.state for memory, _ in expected} == {"active", "superseded", "forgotten"}

    for number, target in enumerate((node("a"), open_palace(tmp_path / "back"))):
        file = palace.export(tmp_path / f"{number}.tar.gz").path
        target.import_from(file, restore=True)
        assert contents(target) == expected
        assert [hit.memory.text for hit in target.recall("walruses")] == ["Two walruses"]
        assert [link.object for link in target.graph.links("Ada")] == ["Bob"]
        again = target.acting_as("import").remember("The safe is behind the painting.")
        assert again.outcome == "rejected"
        palace = target


class EmbeddedOnce(Embedder):
    """The real model, which is asked about each text only once."""

    def __init__(self, model):
        self.name, self.floor, self.coverage = model.name, model.floor, model.coverage
        self.is_installed = model.is_installed
        self._vector = cache(lambda text, asks: model.embed([text], as_queries=asks)[0])

    def embed(self, texts, *, as_queries):
        return np.stack([self._vector(text, as_queries) for text in texts])

    @hookimpl
    def register_models(self, register):
        register("once", lambda _: self)


@pytest.mark.quality
@pytest.mark.long
@pytest.mark.long
def test_recall_on_locomo_agrees(shared, real_model, postgres_server):
    from palace_providers.models.onnx import OnnxEmbedder

    model = EmbeddedOnce(OnnxEmbedder(real_model["embedding_model"]))
    options = real_model | {"plugins": [model], "embedding_model": "once"}
    found, questions = {"sqlite": 0, "postgres": 0}, 0
    for history in read_histories(shared / "datasets" / "locomo.jsonl"):
        for store, url in (("sqlite", None), ("postgres", postgres_server.new_database())):
            result = evaluate([history], database_url=url, **options)
            print(f"\n{store}: {result.overall}", end="")
            assert result.notes == []
            found[store] += result.overall.recall_at_10 * result.overall.questions
        questions += result.overall.questions
        rows = postgres_server.sql("SELECT count(*) FROM palace.vectors", url.rpartition("/")[2])
        assert rows[0][0] > 0.9 * len(history.memories)
    sqlite, postgres = (total / questions for total in found.values())
    print(f"\nrecall@10 of {questions} questions: SQLite {sqlite:.4f}, PostgreSQL {postgres:.4f}")
    assert sqlite >= 0.80
    assert postgres == pytest.approx(sqlite, abs=0.005)
