"""The built-in indexes, and how recall gets by when one cannot."""

import random
import subprocess
import sys

import numpy as np
import pytest

from palace_core.embedding.codec import unit
from palace_core.testing.contracts import IndexContract
from palace_core.testing.contracts.index import NOTES, Bench
from palace_providers.indexes import sign_codes
from palace_providers.indexes.bm25 import Bm25Index
from palace_providers.indexes.sign_codes import SignCodes


def texts(hits):
    return [hit.memory.text for hit in hits]


class TestBm25(IndexContract):
    name = "bm25"


class TestScan(IndexContract):
    name = "scan"


class TestVectors(IndexContract):
    name = "vectors"


DAMAGE = {
    "deleted": lambda content: None,
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: random.Random(0).randbytes(len(content)),
    "zeroed end": lambda content: content[:-200] + bytes(len(content[-200:])),
}


@pytest.mark.parametrize("then", ["recall", "write"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "files", ["*/**/manifest.json", "bm25/*/meta.json", "bm25/*/*.term", "vectors/*/*/codes"]
)
def test_damaged_files_heal(open_palace, fake_model, tmp_path, files, damage, then):
    home = tmp_path / "workspace"  # which an error message must not pass off as a lack of space
    with open_palace(home, **fake_model) as palace:
        receipts = palace.remember_many({"text": text} for text in NOTES)
        palace.catch_up()
    paths = list((home / "indexes").glob(files))
    assert paths
    for path in paths:
        content = DAMAGE[damage](path.read_bytes())
        path.unlink() if content is None else path.write_bytes(content)

    palace = open_palace(home, **fake_model)
    if then == "recall":
        assert texts(palace.recall("herons")) == [NOTES[2]]
    else:
        palace.remember("voles hide")
    assert palace.catch_up()
    assert palace.recall("herons").notes == ()
    assert palace.status().failures == []
    for name in ("bm25", "vectors"):
        for memory in (receipt.memory for receipt in receipts):
            assert Bench(palace, name).search(memory.text, limit=1) == [memory.serial]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot delete an open file.")
@pytest.mark.parametrize("files", ["bm25/*/meta.json", "vectors/*/*/codes"])
def test_a_file_deleted_under_an_open_palace_heals(open_palace, fake_model, home, files):
    palace = open_palace(**fake_model)
    palace.remember_many({"text": text} for text in NOTES)
    palace.catch_up()
    palace.recall("herons")
    next((home / "indexes").glob(files)).unlink()
    palace.remember("voles hide")
    assert palace.catch_up()
    assert texts(palace.recall("herons")) == [NOTES[2]]


def test_scan_takes_over_with_the_same_hits(palace, open_palace):
    draw = random.Random(0)
    words = [f"w{n}x" for n in range(150)]
    palace.remember_many(
        {"text": " ".join(draw.choices(words, k=draw.randint(3, 20)))} for _ in range(300)
    )
    palace.catch_up()
    scanning = open_palace(disabled_plugins=["bm25"])
    for query in (" ".join(draw.sample(words, 3)) for _ in range(10)):
        expected = texts(palace.recall(query, k=5))
        assert len(expected) == 5
        assert texts(scanning.recall(query, k=5)) == expected


def test_the_unindexed_tail_of_another_process_is_found(palace):
    old = palace.remember("herons wade slowly").memory
    palace.catch_up()
    code = (
        "import sys, palace_core\n"
        "palace = palace_core.Palace.open(background=False, embedding_model='none')\n"
        "palace.remember('herons nest high'); palace.forget(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", code, old.id], check=True)
    assert texts(palace.recall("herons")) == ["herons nest high"]
    assert palace.status().backlogs["index:bm25"] == 2


def test_the_one_bit_shortlist_holds_the_exact_top_ten():
    draw = np.random.default_rng(0)
    # As with sentences: few underlying topics, some noise, and a part that all have in common.
    topics = draw.standard_normal((5050, 40)) @ draw.standard_normal((40, 384))
    vectors = unit((topics + draw.normal(3, 4, topics.shape)).astype(np.float32))
    stored, queries = vectors[:5000], vectors[5000:]
    centre = stored.mean(axis=0)
    codes = SignCodes(centre)
    codes = codes.extended(codes.records((list(range(1, 5001)), stored, np.ones(5000, int)), []))
    for query in queries:
        exact = np.argsort(-(unit(stored - centre) @ (query - centre)))[:10] + 1
        assert set(exact.tolist()) <= codes.nearest(query, 150, None).keys()


@pytest.mark.parametrize("width", [7, 384, 1000])
@pytest.mark.parametrize("count", [0, 15, 16, 203])
def test_a_scan_in_blocks_and_threads_counts_every_differing_bit(monkeypatch, width, count):
    monkeypatch.setattr(sign_codes, "_BLOCK", 16)
    vectors = np.random.default_rng(0).standard_normal((count + 1, width), np.float32)
    vectors[-1] = -vectors[0]  # every bit differs
    query, *_ = coded = SignCodes(np.zeros(width, np.float32)).encode(vectors)
    expected = ((vectors[1:] > 0) != (vectors[0] > 0)).sum(axis=1)
    assert sign_codes._distances(coded[1:].T, query).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("error", "is_kept"),
    [
        (ValueError("An IO error occurred: 'Zugriff verweigert (os error 5)'"), True),
        (ValueError('IoError { io_error: Os { code: 24, message: "Trop de fichiers" } }'), True),
        (OSError(28, "磁盘空间不足"), True),
        (MemoryError(), True),
        (ValueError("Datei nicht gefunden (os error 2)"), False),
        (ValueError("Data corrupted: 'no space left.idx'"), False),
    ],
)
def test_only_damage_discards_an_index(palace, open_palace, home, monkeypatch, error, is_kept):
    def fail(*_):
        raise error

    palace.remember("A walrus")
    palace.catch_up()
    monkeypatch.setattr(Bm25Index, "_open", fail)
    assert texts(open_palace().recall("walrus")) == ["A walrus"]
    assert (home / "indexes" / "bm25" / "manifest.json").exists() == is_kept
