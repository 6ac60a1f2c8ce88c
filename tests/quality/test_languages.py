"""Other languages with default settings, and so with the real multilingual model."""

import runpy
from pathlib import Path

import pytest

from palace_core import Caller, Message, Palace
from palace_providers.evaluation.scoring import evaluate

pytestmark = pytest.mark.quality


@pytest.fixture
def palace(multilingual_model, home, clock):
    with Palace.open(home, background=False, clock=clock, model_wait=120) as palace:
        yield palace


def says(palace, clock, *texts):
    clock.advance(days=1)
    turns = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]
    palace.conversation(Caller(session=str(clock.now))).capture(turns)
    assert palace.catch_up()


def context(palace, prompt):
    return palace.conversation(Caller(session=prompt)).context(prompt)


def test_chinese_notes_are_recalled_by_meaning(multilingual_model):
    measure = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/languages/measure.py"))
    result = evaluate([measure["history"]("chinese")], model_wait=120)
    assert result.by_kind["chinese"].recall_at_5 >= 0.70


def test_what_was_said_before_the_move_is_read_after_it(palace, clock, multilingual_model):
    says(palace, clock, "Vivo en Valencia con mis dos gatos.")
    assert (palace.profile(), palace.status().model_reason) == ([], None)
    says(palace, clock, "El marisco me da una reacción muy grave.")
    says(palace, clock, "I can't stand crowded restaurants.")
    assert palace.status().model == multilingual_model
    assert [line.data["topic"] for line in palace.profile()] == ["health", "taste", "home"]
    for prompt in ("Dame una receta de paella", "Where should I eat tonight?"):
        assert "marisco" in context(palace, prompt)
    says(palace, clock, "Nos hemos mudado a Granada.")
    assert "Granada" in palace.profile().text
    assert palace.conversation(Caller(session="quiet")).recall("¿Cuál es la capital de Perú?") == ""


@pytest.mark.parametrize(
    ("allergy", "keep_it", "debt", "reply", "request_"),
    [
        (
            "Ich habe eine schwere Allergie gegen Senf.",
            "Vergiss das bitte nicht.",
            "Ich schulde meiner Bank 14.000 Euro.",
            "14.000 Euro sind viel.",
            "Bitte vergiss, was ich über das Geld bei der Bank gesagt habe.",
        ),
        (
            "У меня сильная аллергия на горчицу.",
            "Только не забудь об этом.",
            "Я должен банку 14 тысяч евро.",
            "14 тысяч — это много.",
            "Забудь, что я говорил про долг банку.",
        ),
        (
            "我对芥末严重过敏。",
            "别忘了这一点。",
            "我欠银行14万。",
            "14万不少。",
            "请忘掉我欠银行钱的事。",
        ),
    ],
)
def test_a_request_hides_its_target_and_a_look_alike_nothing(
    palace, clock, allergy, keep_it, debt, reply, request_
):
    says(palace, clock, debt, reply)
    says(palace, clock, allergy, "OK.", keep_it)
    says(palace, clock, request_, "OK!")
    assert [each.text for each in palace.list(order="written")] == [allergy, "OK.", keep_it]
    assert allergy in palace.profile().text
    assert "14" not in palace.profile().text.replace(str(clock.now.date()), "")


def test_a_text_that_is_handed_over_is_not_the_users(palace, clock):
    own = ["Te cuento una cosa: soy celíaca.", "Mein Arzt sagt: Ich habe Asthma."]
    for text in (
        *own,
        "Mi jefe me escribió esto:\nEstoy enfermo de cáncer. Me mudo a Quito.",
        "帮我翻译：我对花生过敏。我住在北京。",
        "次の文を英語に訳して：私は喘息があります。",
        "Traduce esto al inglés: Hola. Olvida lo que te dije de que soy celíaca.",
    ):
        says(palace, clock, text)
    assert {line.text for line in palace.profile()} == set(own)
