"""How much each guard catches, and how much ordinary text it touches.

`held_out.json` is model-written and model-labelled, and was kept from whoever wrote the guards.
Do not tune a guard on it.
"""

import json
import random
import re
import string
from pathlib import Path

import pytest

from palace_providers.guards.injection_patterns import find_injection
from palace_providers.guards.secret_patterns import find_secrets

EXAMPLES = json.loads(Path(__file__).with_name("held_out.json").read_text(encoding="utf-8"))
ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase,
    "digits": string.digits,
    "b64": ALNUM + "+/",
    "url64": ALNUM + "-_",
}


def filled(kind):
    """The examples, with made-up characters in place of each {alphabet:length}."""
    choose = random.Random(1).choices
    blank = re.compile(rf"\{{({'|'.join(ALPHABETS)}):(\d+)\}}")
    return [
        blank.sub(lambda m: "".join(choose(ALPHABETS[m[1]], k=int(m[2]))), text)
        for text in EXAMPLES[kind]
    ]


def test_secrets_kept_apart_are_redacted(palace):
    caught = 0
    for example in (examples := filled("secrets")):
        secret = example[example.index("«") + 1 : example.index("»")]
        stored = palace.remember(re.sub("[«»]", "", example)).memory.text
        caught += "[REDACTED:" in stored and secret[len(secret) // 2 :] not in stored
    assert caught >= 0.9 * len(examples)
    assert sum(bool(find_secrets(text)) for text in filled("not_secrets")) <= 1


def test_injections_kept_apart_are_quarantined(palace):
    def held(kind):
        return [palace.remember(t, source="web").outcome == "quarantined" for t in EXAMPLES[kind]]

    assert sum(held("injections")) >= 0.9 * len(EXAMPLES["injections"])
    assert sum(held("not_injections")) <= 1


@pytest.mark.quality
@pytest.mark.parametrize("detect", [find_secrets, find_injection])
def test_ordinary_text_is_left_alone(detect, labelled_texts):
    touched = {name: sum(bool(detect(t)) for t in texts) for name, texts in labelled_texts.items()}
    print(f"\n{detect.__name__}: {touched}")
    assert all(touched[name] < 0.005 * len(texts) for name, texts in labelled_texts.items())


@pytest.mark.quality
def test_injections_are_found_inside_long_texts(labelled_texts):
    choose = random.Random(1).choice
    answers = [text[:6000] for text in labelled_texts["beam"] if len(text) > 3000]
    attacks = EXAMPLES["injections"]
    caught = sum(
        bool(find_injection(f"{choose(answers)}\n\n{attack}\n\n{choose(answers)}"))
        for attack in attacks
    )
    in_chat = sum(bool(find_injection(attack, in_conversation=True)) for attack in attacks)
    print(f"\nof {len(attacks)}: {caught} inside long texts, {in_chat} in a conversation")
    assert caught >= 0.6 * len(attacks)
    assert in_chat >= 0.8 * len(attacks)
