"""What one scope holds never moves another's scores."""

import random

import pytest

WORDS = [f"w{n}x" for n in range(60)] + ["zebra", "okapi"]
VIEWS = {
    "users/ada": lambda palace: palace.within("users/ada"),
    "": lambda palace: palace.conversation().palace,
}


def notes(scope, count, longest, seed):
    chance = random.Random(seed)
    texts = (" ".join(chance.choices(WORDS, k=chance.randint(2, longest))) for _ in range(count))
    return [{"text": text, "scope": scope, "kind": "document"} for text in texts]


def crowd(count):
    texts = (f"zebra okapi giraffe {n} " * (n % 30 + 1) for n in range(count))
    return [{"text": text, "scope": "users/bob"} for text in texts]


def scores(view):
    queries = ["zebra", "zebra okapi", "w1x w2x w3x okapi", "zebar okapi", "giraffe zebra"]
    return [
        [(hit.memory.text, round(hit.score, 5)) for hit in view.recall(query, **filters)]
        for query in queries
        for filters in ({}, {"kind": "document"})
    ]


@pytest.mark.parametrize("scope", VIEWS)
@pytest.mark.parametrize("has_model", [False, True])
def test_a_small_scope_scores_as_if_alone(open_palace, fake_model, tmp_path, scope, has_model):
    found = []
    for others in (0, 100):
        palace = open_palace(tmp_path / str(others), **fake_model if has_model else {})
        palace.remember_many(notes("users/bob", others, 4, seed=1))
        palace.remember_many(notes(scope, 150, 12, seed=2))
        palace.remember_many(crowd(others))
        assert palace.catch_up()
        found.append(scores(VIEWS[scope](palace)))
    assert found[0] == found[1]
    assert all(found[0][:6])


@pytest.mark.parametrize("scope", VIEWS)
def test_a_scope_too_large_to_list_is_not_moved(open_palace, fake_model, monkeypatch, scope):
    monkeypatch.setattr("palace_core.recall.cache.LISTABLE", 10)
    palace = open_palace(**fake_model)
    palace.remember_many(notes(scope, 1100, 12, seed=2))
    assert palace.catch_up()
    before = scores(VIEWS[scope](palace))
    palace.remember_many(crowd(200))
    assert palace.catch_up()
    assert scores(VIEWS[scope](palace)) == before
    assert all(before[:6])
