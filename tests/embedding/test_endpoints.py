"""Embedding models behind an API, against a scripted server."""

from types import SimpleNamespace

import pytest
import tenacity
from click.testing import CliRunner

from palace_cli import main
from palace_core.testing import FakeEmbedder
from palace_providers.models.api import VENDORS

MEANINGS = {"puppy": "dog", "furnace": "boiler"}


def vectors(texts, width=64):
    plain = [" ".join(MEANINGS.get(word, word) for word in text.split()[-1:]) for text in texts]
    return FakeEmbedder(width=width).embed(plain, as_queries=False).tolist()


def openai(body, width=64):
    rows = [{"index": n, "embedding": row} for n, row in enumerate(vectors(body["input"], width))]
    return 200, {"data": rows[::-1]}


def minimax(body):
    done = {"status_code": 0, "status_msg": "success"}
    return 200, {"vectors": vectors(body["texts"]), "base_resp": done}


def failures(palace):
    return " ".join(failure.message for failure in palace.status().failures)


@pytest.fixture
def serve(api, open_palace):
    def serve(model, answer=openai, **options):
        api.answer = answer
        return open_palace(embedding_model=model, embedding_api=api.settings, **options)

    return serve


@pytest.mark.parametrize(
    ("vendor", "stored", "asked"),
    [
        *((vendor, {}, {"input": ["puppy"]}) for vendor in ("openai", "ollama", "lmstudio")),
        ("nvidia", {"input_type": "passage"}, {"input_type": "query"}),
        ("minimax", {"type": "db"}, {"type": "query", "texts": ["puppy"]}),
    ],
)
def test_recall_by_an_endpoints_vectors(serve, api, vendor, stored, asked):
    palace = serve(f"{vendor}:m:1b", minimax if vendor == "minimax" else openai)
    palace.remember_many([{"text": "I walked the dog"}, {"text": "I bled the boiler"}])
    assert palace.catch_up()
    assert [hit.memory.text for hit in palace.recall("puppy")] == ["I walked the dog"]
    (path, key, first), (_, _, last) = api.seen[0], api.seen[-1]
    assert (path, key, first["model"]) == ("/v1/embeddings", "Bearer sesame-42", "m:1b")
    assert (first | stored, last | asked) == (first, last)


def test_prefixes_come_from_the_family_or_the_settings(serve, api):
    palace = serve("ollama:nomic-embed-text:latest")
    palace.remember("dog")
    palace.catch_up()
    palace.recall("puppy")
    serve("ollama:nomic-embed-text:latest", embedding={"query_prefix": "q: "}).recall("puppy")
    serve("ollama:nomic-embed-text:latest", embedding={"document_prefix": ""}).catch_up()
    sent = [text for *_, body in api.seen for text in body["input"]]
    assert sent == ["search_document: dog", "search_query: puppy", "q: puppy", "dog"]


def test_a_change_of_model_resumes_where_it_failed(serve, api, open_palace, fake_model):
    texts = [f"Note number {n}" for n in range(100)]
    with open_palace(**fake_model) as palace:
        palace.remember_many({"text": text} for text in texts)
        assert palace.catch_up()

    def rationed(body):
        return openai(body) if len(api.seen) < 3 else (400, {"error": "out of credit"})

    with serve("openai:m", rationed) as palace:
        assert not palace.catch_up()
        assert "out of credit" in failures(palace)
        done = [text for *_, body in api.seen[:2] for text in body["input"]]
        assert palace.recall("number 99")[0].memory.text == "Note number 99"
    api.seen.clear()

    palace = serve("openai:m")
    assert palace.catch_up()
    assert sorted(done + [text for *_, body in api.seen for text in body["input"]]) == sorted(texts)
    assert failures(palace) == ""


@pytest.mark.parametrize(
    ("model", "status", "reply", "cause"),
    [
        ("openai:m", 401, {"error": "sesame-42 is wrong"}, "API key"),
        ("openai:m", 302, {}, "embedding_api.url"),
        ("openai:m", 200, {"data": []}, "one embedding for each"),
        ("openai:m", 200, [], "one embedding for each"),
        ("openai:m", 200, {"data": [{"embedding": "AAAA"}]}, "no vectors"),
        ("openai:m", 200, {"data": [{"embedding": []}]}, "one vector for each"),
        ("minimax:m", 200, {"base_resp": {"status_code": 1004, "status_msg": "sesame-42"}}, "1004"),
    ],
)
def test_a_failure_leaves_keywords(serve, open_palace, fake_model, model, status, reply, cause):
    palace = serve(model, lambda _: (status, reply))
    palace.remember("I bled the boiler")
    hits = palace.recall("boiler")
    assert len(hits) == 1
    assert cause in hits.notes[0]
    assert cause in failures(palace)
    assert "sesame" not in failures(palace)
    assert failures(open_palace(**fake_model)) == ""


def test_vectors_of_another_width_are_never_mixed_in(serve):
    with serve("openai:m") as palace:
        palace.remember("I bled the boiler")
        assert palace.catch_up()
    hits = serve("openai:m", lambda body: openai(body, width=32)).recall("boiler")
    assert len(hits) == 1
    assert "32 numbers, and gave 64" in hits.notes[0]


def test_a_key_and_an_address_alone_send_nothing(api, open_palace, fake_model, monkeypatch):
    for vendor, (_, variable) in VENDORS.items():
        monkeypatch.setitem(VENDORS, vendor, (api.settings["url"], variable))
        monkeypatch.setenv(variable or "UNUSED", "sesame-42")
    tables = {"embedding_api": api.settings, "rerank_api": api.settings, "rerank_model": "none"}
    for model in (fake_model, {"embedding_model": "text-embedding-3-small"}):
        palace = open_palace(**model, **tables)
        palace.remember("I bled the boiler")
        palace.catch_up()
        assert len(palace.recall("boiler", deep=True)) == 1
    assert api.seen == []


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(tenacity.nap, "time", SimpleNamespace(sleep=lambda _: None))


def refusing(reply, answer=openai):
    """Only the notes are refused, as when an allowance has room for a tiny text."""
    return lambda body: reply if "parcel" in str(body) else answer(body)


def parcels(palace, count=40):
    palace.remember_many({"text": f"The parcel numbered {n}"} for n in range(count))
    return palace


def symptoms(palace):
    return [each.name for each in palace.repairs.symptoms()]


@pytest.mark.parametrize(
    ("vendor", "reply"),
    [
        *(("openai", (status, {})) for status in (402, 408, 409, 429, 503, 529)),
        ("minimax", (200, {"base_resp": {"status_code": 1002, "status_msg": "rate limit"}})),
    ],
)
def test_a_busy_service_is_not_blamed_on_the_text(serve, api, no_backoff, vendor, reply):
    answer = minimax if vendor == "minimax" else openai
    palace = parcels(serve(f"{vendor}:m", refusing(reply, answer)), 1)
    assert not palace.catch_up()
    assert (symptoms(palace), len(api.seen) <= 3) == ([], True)
    api.answer = answer
    assert palace.catch_up()
    assert symptoms(palace) == []


def test_retry_after_holds_for_every_process_until_a_reindex(serve, api):
    assert not parcels(serve("openai:m", lambda _: (429, {}, ("Retry-After", "900")))).catch_up()
    other = serve("openai:m")
    assert not other.catch_up()
    assert "900 seconds" in other.recall("parcel").notes[0]
    assert len(api.seen) == 1
    assert other.reindex()


def test_a_short_rate_limit_is_waited_for_while_there_is_progress(serve, api, no_backoff):
    limit = 429, {}, ("retry-after-ms", "20")
    palace = serve("openai:m", lambda body: limit if len(api.seen) % 4 else openai(body))
    assert parcels(palace, 100).catch_up()
    assert symptoms(palace) == []
    api.answer = lambda _: limit
    palace.remember("One more")
    assert not palace.catch_up()


def test_reindex_tries_refused_texts_again_and_fails_if_any_is_left(serve, api, monkeypatch):
    palace = parcels(serve("openai:m", refusing((400, {}))), 1)
    assert palace.catch_up()
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "openai:m")
    monkeypatch.setenv("PALACE_EMBEDDING_API_URL", api.settings["url"])
    reindex = ["--home", str(palace.home), "reindex"]
    result = CliRunner().invoke(main, reindex)
    assert (result.exit_code, "found only by keywords: 1" in result.stderr) == (1, True)
    api.answer = openai
    assert CliRunner().invoke(main, reindex).exit_code == 0
    assert symptoms(palace) == []


def test_lm_studios_ids_get_their_familys_prefixes(serve, api):
    model = "lmstudio:text-embedding-nomic-embed-text-v1.5"
    palace = serve(model)
    palace.remember("dog")
    palace.catch_up()
    palace.recall("puppy")
    serve("lmstudio:text-embedding-mxbai-embed-large-v1").recall("puppy")
    sent = [text for *_, body in api.seen for text in body["input"]]
    assert sent[:2] == ["search_document: dog", "search_query: puppy"]
    assert sent[2].startswith("Represent this sentence")
    assert palace.status().model.startswith(f"{model}#")  # apart from vectors with no prefix
