import tarfile
from collections import defaultdict
from itertools import count

import pytest

from palace_core.model import CURRENT
from palace_core.store import Query


@pytest.fixture
def new(open_palace, tmp_path, clock):
    """Opens another empty palace. Its clock moves at every reading, so events have an order."""
    numbers = count()

    def ticking():
        clock.advance(seconds=1)
        return clock()

    return lambda **more: open_palace(tmp_path / f"p{next(numbers)}", **{"clock": ticking} | more)


@pytest.fixture
def ours(new):
    return new()


@pytest.fixture
def theirs(new):
    return new()


@pytest.fixture
def exported(tmp_path):
    numbers = count()
    return lambda palace: palace.export(tmp_path / f"e{next(numbers)}.tar.gz").path


@pytest.fixture
def carry(exported):
    def carry(source, target, restore=False):
        return target.import_from(exported(source), restore=restore, wait=False)

    return carry


@pytest.fixture
def unpacked(exported):
    def unpacked(palace):
        file = exported(palace)
        with tarfile.open(file) as archive:
            archive.extractall(file.with_suffix(""), filter="data")
        return file.with_suffix("") / "palace-export"

    return unpacked


@pytest.fixture
def contents():
    """Every memory with its events, once the store has been found to keep its own rules."""

    def contents(palace):
        store = palace.view.backend.store
        memories = store.memories(Query(order="written"))
        keys = defaultdict(list)
        for memory in memories:
            assert memory.superseded_by != memory.id
            if memory.state in (*CURRENT, "superseded"):
                assert bool(memory.superseded_at) == (memory.state == "superseded")
            if memory.revision:
                keys[memory.scope, memory.kind, memory.key].append(memory)
            elif memory.key and memory.state in CURRENT:
                assert memory.conflicts_with
        for versions in keys.values():
            numbers = [each.revision for each in versions]
            assert len(numbers) == len(set(numbers))
            assert [m.revision for m in versions if m.state in CURRENT] in ([], [max(numbers)])
        for unique in (
            [(m.scope, m.external_id) for m in memories if m.external_id],
            [(m.scope, m.session, m.position) for m in memories if m.session],
        ):
            assert len(unique) == len(set(unique))
        assert store.astray() == 0
        return [(memory, store.events_of(memory.serial)) for memory in memories]

    return contents
