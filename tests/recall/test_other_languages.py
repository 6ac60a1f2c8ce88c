"""Keywords and dates outside English, with no model."""

from datetime import UTC, datetime

import pytest

from palace_core.plugin import query_terms, terms_of
from palace_providers.queries.periods import find_period

NOW = datetime(2025, 6, 18, 12, tzinfo=UTC)
NOTES = {
    "Die Rechnungen liegen bei der Buchhaltung": ["Rechnung", "Wo ist die Rechnung?"],
    "Wir haben ein altes Haus gekauft": ["alte Häuser"],
    "Compré las entradas para los conciertos": ["concierto", "¿cuándo compramos la entrada?"],
    "Les chevaux sont dans la prairie": ["cheval", "où est le cheval ?"],
    "As reuniões foram adiadas para sexta": ["adiada", "o que foi adiado?"],
    "Ho prenotato le camere per agosto": ["prenotare camera"],
    "Kupiłem nowe książki dla dzieci": ["książka"],
    "Kitapları masanın üstüne koydum ve çıktım": ["kitaplar"],
    "Ключи от новой квартиры у соседки": ["новый ключ", "где ключи от квартир?"],
    "Τα κλειδιά είναι στο γραφείο": ["κλειδί γραφείου"],
    "وضعت المفاتيح في السيارة": ["سيارة", "بالسيارة"],
    "שמתי את המפתחות במכונית": ["מכונית", "המכונית"],
    "The van hire receipts are in the drawer": ["van hire", "receipt"],
}


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_word_finds_its_other_forms_in_a_store_of_many_languages(palace, is_indexed):
    palace.remember_many({"text": text} for text in NOTES)
    if is_indexed:
        palace.catch_up()
    found = {
        query: [hit.memory.text for hit in palace.recall(query)]
        for queries in NOTES.values()
        for query in queries
    }
    assert found == {query: [text] for text, queries in NOTES.items() for query in queries}


def test_function_words_find_nothing(palace):
    palace.remember("Die Rechnung ist nicht in der Mappe")
    assert palace.recall("Warum ist die Katze nicht in der Küche?") == []


@pytest.mark.parametrize(
    "text", ["van hire", "MIT license", "todo comment", "pour over", "die cast"]
)
def test_english_keeps_words_that_other_languages_have_too(text):
    assert query_terms(text) == [term for term in terms_of(text) if not term.endswith("~")]
    assert len(query_terms(text)) == 2


@pytest.mark.parametrize(
    ("query", "first", "end"),
    [
        ("Что было в Мае 2024 года?", "2024-05-01", "2024-06-01"),
        ("встреча 14 апреля", "2025-04-14", "2025-04-15"),
        ("Was war am 3. März 2024?", "2024-03-03", "2024-03-04"),
        ("Was haben wir im Dezember gemacht?", "2024-12-01", "2025-01-01"),
        ("Was war am 3. April?", "2025-04-03", "2025-04-04"),
        ("¿qué pasó el 5 de mayo de 2023?", "2023-05-05", "2023-05-06"),
        ("gastos en enero", "2025-01-01", "2025-02-01"),
        ("du 14 au 16 février 2025", "2025-02-14", "2025-02-17"),
        ("le 1er mars", "2025-03-01", "2025-03-02"),
        ("o que fiz em março de 2025", "2025-03-01", "2025-04-01"),
        ("maggio 2025", "2025-05-01", "2025-06-01"),
        ("co było w kwietniu", "2025-04-01", "2025-05-01"),
        ("Was habe ich gestern gesagt?", "2025-06-17", "2025-06-18"),
        ("ayer", "2025-06-17", "2025-06-18"),
        ("qu'est-ce que j'ai fait hier", "2025-06-17", "2025-06-18"),
        ("что решили на прошлой неделе", "2025-06-09", "2025-06-16"),
        ("notes from 2025-04-14/15", "2025-04-14", "2025-04-16"),
        ("2025-04-28/05-02", "2025-04-28", "2025-05-03"),
        ("2024-12-30/2025-01-02", "2024-12-30", "2025-01-03"),
        ("Rechnung vom 14.04.2025", "2025-04-14", "2025-04-15"),
    ],
)
def test_dates(query, first, end):
    period = find_period(query, NOW)
    assert (str(period.start.date()), str(period.end.date())) == (first, end)


@pytest.mark.parametrize(
    "query",
    [
        "the Mars 2020 rover",
        "2 mayo sandwiches",
        "dinner with Julio",
        "Was ist hier los?",
        "non ci vado mai",
        "parlo a Marco",
        "version 1.2.2025.4",
        "31. Februar 2025 ist nicht",
    ],
)
def test_what_only_looks_like_a_date(query):
    assert find_period(query, NOW) is None


def test_a_month_alone_lists_what_happened_in_it(palace):
    palace.remember("Wir haben den Vertrag unterschrieben", at="2025-05-13")
    palace.remember("Wir haben ein Boot gekauft", at="2025-08-02")
    (hit,) = palace.recall("Was ist im Mai 2025 passiert?")
    assert "Vertrag" in hit.memory.text
