"""Real models other than the default, from a folder and from the hub."""

import json
import os
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec

import numpy as np
import pytest

from palace_providers import parallel
from palace_providers.models.files import TOKENIZER
from palace_providers.models.onnx import MINILM, OnnxEmbedder
from palace_providers.models.profiles import Profile

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def folder(tmp_path, real_model):
    files, folder = OnnxEmbedder(MINILM).files, tmp_path / "mon modèle"
    (folder / "1_Pooling").mkdir(parents=True)
    shutil.copy(files.weights(), folder / "model.onnx")
    shutil.copy(files.find(TOKENIZER), folder)
    return folder


def write(path, content):
    path.write_text(json.dumps(content), encoding="utf-8-sig")


def vector(name, text, as_queries=False, **settings):
    return OnnxEmbedder(str(name), Profile(**settings)).embed([text], as_queries=as_queries)[0]


def test_a_folder_keeps_its_vectors_when_it_moves(open_palace, folder, tmp_path):
    with open_palace(embedding_model=str(folder), model_wait=120) as palace:
        palace.remember("The veterinarian prescribed antibiotics for our puppy")
        assert palace.catch_up()
        name = palace.status().model
    (tmp_path / "elsewhere").mkdir()
    moved = folder.rename(tmp_path / "elsewhere" / folder.name)
    palace = open_palace(embedding_model=str(moved), model_wait=120)
    assert palace.status().backlogs[f"model:{name}"] == 0
    assert len(palace.recall("sick dog medicine")) == 1
    strict = open_palace(embedding_model=str(moved), model_wait=120, embedding={"floor": 0.9})
    assert strict.recall("sick dog medicine") == []

    (moved / "model.onnx").unlink()
    (moved / "model.onnx").write_bytes(b"another model")
    assert OnnxEmbedder(str(moved)).name != name


def test_pooling_prefixes_and_length_come_from_its_files(folder):
    text = "one two three four five six seven eight nine ten"
    write(folder / "sentence_bert_config.json", {"max_seq_length": 8})
    write(folder / "config_sentence_transformers.json", {"prompts": {"query": "ask "}})
    states = OnnxEmbedder(MINILM).transformer("ask one two three four five")
    for config, expected in [
        ({"pooling_mode_mean_tokens": True}, states.mean(axis=0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, states[0]),
        ({"pooling_mode": "lasttoken"}, states[-1]),
        ({"pooling_mode_max_tokens": True}, states.max(axis=0)),
    ]:
        write(folder / "1_Pooling" / "config.json", config)
        assert np.array_equal(vector(folder, text, as_queries=True), expected)
    assert np.array_equal(vector(folder, text, pooling="cls", document_prefix="ask "), states[0])


def test_only_settings_that_change_vectors_change_their_name():
    def name(**settings):
        return OnnxEmbedder(MINILM, Profile(**settings)).name

    assert name(floor=0.5, query_prefix="q", english_only=False, pooling="mean") == MINILM
    assert len({MINILM, name(pooling="cls"), name(document_prefix="d"), name(max_tokens=64)}) == 4


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is not a model's folder"), ("models/../x", "whole path of a folder")]
)
def test_a_wrong_folder_is_named(open_palace, tmp_path, name, cause):
    [failure] = open_palace(embedding_model=name or str(tmp_path)).status().failures
    assert cause in failure.message


@pytest.mark.skipif(bool(find_spec("sentence_transformers")), reason="It is installed.")
def test_sentence_transformers_says_how_to_install_it(open_palace):
    [failure] = open_palace(embedding_model=f"sentence-transformers:{MINILM}").status().failures
    assert ".[sentence-transformers]" in failure.message


def test_a_cached_model_is_found_without_importing_the_hubs_client(real_model):
    program = (
        "import sys; from palace_providers.models.onnx import MINILM, OnnxEmbedder\n"
        "print(OnnxEmbedder(MINILM).is_installed(), 'huggingface_hub' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stdout.split() == [b"True", b"False"]


@pytest.mark.slow
def test_the_multilingual_model_recalls_across_languages(open_palace, downloaded):
    downloaded(OnnxEmbedder(MULTILINGUAL))
    palace = open_palace(embedding_model=MULTILINGUAL, model_wait=300)
    texts = ["我对花生过敏", "会议改到星期四下午", "The staging database runs on PostgreSQL"]
    palace.remember_many({"text": text} for text in texts)
    assert palace.catch_up()
    assert palace.recall("Which food allergy do I have?")[0].memory.text == texts[0]
    assert palace.recall("测试环境用什么数据库？")[0].memory.text == texts[2]


def test_a_vector_does_not_depend_on_the_texts_beside_it(real_model):
    texts = [f"Invoice {n} was paid. " * (n % 4 + 1) for n in range(7)] + ["Twice", "Twice"]
    together = OnnxEmbedder(MINILM).embed(texts, as_queries=False)
    assert np.array_equal(together, [vector(MINILM, text) for text in texts])


def test_texts_are_worked_on_side_by_side_and_a_fault_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(parallel, "CORES", 2)
    both = threading.Barrier(2, timeout=30)
    assert sorted(parallel.parallel_map(lambda text: both.wait(), ["a", "bb"])) == [0, 1]
    with pytest.raises(ValueError, match="two"):
        parallel.parallel_map(int, ["1", "two", "3"])


def test_a_folder_whose_weights_are_damaged_later_makes_no_more_vectors(open_palace, folder):
    with open_palace(embedding_model=str(folder), model_wait=120) as palace:
        palace.remember("I walked the dog")
        assert palace.catch_up()
    with (folder / "model.onnx").open("r+b") as file:
        file.seek(2_000_000)  # between the samples that name it
        file.write(bytes(1000))
    palace = open_palace(embedding_model=str(folder), model_wait=120)
    palace.remember("I bled the boiler")
    assert not palace.catch_up()
    assert [each.name for each in palace.repairs.symptoms() if each.is_problem] == ["damaged model"]


def test_a_bert_graph_is_built_once_and_again_if_it_is_damaged(real_reranker, tmp_path):
    program = (
        "import sys; from palace_providers.models.onnx import OnnxReranker\n"
        "print(*OnnxReranker(sys.argv[1]).score('pets', ['a dog']), 'onnx' in sys.modules)"
    )

    def score_and_whether_built():
        command = [sys.executable, "-c", program, real_reranker.name]
        variables = os.environ | {"HF_ASSETS_CACHE": str(tmp_path)}
        return subprocess.check_output(command, env=variables, text=True).split()

    score, built = score_and_whether_built()
    assert built == "True"
    assert score_and_whether_built() == [score, "False"]
    [graph] = tmp_path.glob("palace/*")
    with graph.open("r+b") as file:
        file.seek(100_000)
        file.write(bytes(1000))
    assert score_and_whether_built() == [score, "True"]
