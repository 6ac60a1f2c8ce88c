"""A query need not be worded, or spelt, as the memory is."""

import pytest

from palace_core.recall.speakers import in_first_person, only_addresses

NOTES = [
    "The deployment runs on Fridays.",
    "Invoices are kept in the billing database.",
    "The kitchen tap drips.",
    "We meet in the library.",
]


def texts(hits):
    return [hit.memory.text for hit in hits]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("deploymnet", 0),
        ("databse", 1),
        ("Invoicces", 1),
        ("kitchem", 2),
        ("where is the librery", 3),
    ],
)
def test_a_typo_is_forgiven(palace, indexed, typed, meant):
    palace.remember_many({"text": text} for text in NOTES)
    if indexed:
        palace.catch_up()
    assert texts(palace.recall(typed)) == [NOTES[meant]]


def test_no_guess_is_made_for_a_known_word_an_identifier_or_a_strict_search(palace):
    palace.remember_many({"text": text} for text in ["The trail is steep.", "The trial is long."])
    palace.remember("Set retry_limit to 3 on the database.")
    assert texts(palace.recall("trail")) == ["The trail is steep."]
    assert palace.recall("databse", strict=True) == palace.recall("databse2") == []


def test_a_guess_shows_nothing_from_another_scope(palace):
    palace.remember("The database is full.", scope="users/bob")
    hits = palace.within("users/ada").recall("databse")
    assert (hits, hits.notes) == ([], palace.within("users/ada").recall("zebraish").notes)


def test_a_guess_is_never_a_stop_word(palace):
    palace.remember("It is what it is, and it drips.")
    assert palace.recall("Italy") == []


@pytest.mark.parametrize("indexed", [True, False])
def test_a_scope_is_searched_as_if_it_were_the_whole_store(open_palace, tmp_path, indexed):
    def answers(palace):
        ada = palace.within("users/ada")
        ada.remember_many({"text": text} for text in NOTES)
        if indexed:
            palace.catch_up()
        queries = ("databse", "billing library on Fridays", "kitchen zebra giraffe")
        return [[(hit.memory.text, hit.why) for hit in ada.recall(query)] for query in queries]

    crowded = open_palace(tmp_path / "crowded")
    theirs = (f"The databse of zebra billing, part {number}" for number in range(30))
    crowded.remember_many({"text": text, "scope": "users/bob"} for text in theirs)
    alone = answers(open_palace(tmp_path / "alone"))
    assert all(alone[:2])
    assert answers(crowded) == alone


def test_irregular_forms_match(palace):
    palace.remember_many({"text": text} for text in ["She won twice.", "It won't start."])
    palace.remember("The children bought it.")
    assert texts(palace.recall("win")) == ["She won twice."]
    assert texts(palace.recall("what did the child buy")) == ["The children bought it."]


def test_words_side_by_side_count_for_more(palace):
    together, apart = "Our pottery class is fun.", "Our class is fun: pottery."
    palace.remember_many({"text": text, "at": "2025-01-01"} for text in (together, apart))
    hits = palace.recall("the pottery class")
    assert texts(hits) == [together, apart]
    assert hits[0].why["word_pairs"] > 0
    assert "word_pairs" not in hits[1].why


def test_a_greeting_is_not_about_the_person_greeted(palace):
    greeting, news = "Thanks, Ada! The bike is red.", "Ada lost the bike."
    palace.remember("Hello, my bike is here.", speaker="Ada", session="a")
    palace.remember(greeting, speaker="Ben", session="b")
    palace.remember(news, speaker="Ben", session="c")
    why = {hit.memory.text: hit.why["keywords"] for hit in palace.recall("Ada's bike")}
    assert why[news] > 2 * why[greeting]


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("Hey Ada! It rained.", True),
        ("Good to see you, Ada.", True),
        ("Ada, it rained.", True),
        ("I went with Ada.", False),
        ("Thanks, Ada. Ada's bike is back.", False),
    ],
)
def test_what_counts_as_a_form_of_address(text, addresses):
    assert only_addresses(text, "ada") is addresses


def test_the_model_is_asked_in_the_speaker_s_own_person():
    asked = in_first_person("Did ada lend Ada Byron’s bike to Adam (a+b)?", ["Ada Byron", "a+b"])
    assert asked == "Did I lend my bike to Adam (I)?"


def test_the_turn_that_raises_a_subject_at_first_hand_leads(palace):
    for speaker, text in [("Ada", "I love my kayak."), ("Ben", "You love your kayak.")]:
        palace.remember(text, speaker=speaker, session="s")
    first, second = palace.recall("kayak")
    assert first.memory.speaker == "Ada"
    assert first.why.keys() - second.why.keys() == {"raises_it", "firsthand"}
