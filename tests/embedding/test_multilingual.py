"""A store that is not in English moves to another model. Here a fake stands in for that model."""

import threading
import time

import pytest

from palace_core import Palace, UnavailableError
from palace_core.testing import FakeEmbedder
from palace_providers.models.multilingual import is_foreign_prose
from palace_providers.models.profiles import MINILM

GERMAN = ["Der Mietvertrag liegt in der grünen Mappe.", "Ich muss noch die Heizung entlüften."]
ENGLISH = [f"The shelf number {n} holds the old invoices." for n in range(40)]


class Remote(FakeEmbedder):
    """It has to be downloaded, which takes until `arrives` is set."""

    def __init__(self):
        super().__init__("remote")
        self.arrives, self.is_online, self.is_here, self.tries = threading.Event(), True, False, 0
        self.arrives.set()

    def is_installed(self):
        return self.is_here

    def install(self):
        self.tries += 1
        if not self.is_online:
            raise UnavailableError("remote could not be downloaded.")
        self.is_here = self.arrives.wait(30)


@pytest.fixture
def model(monkeypatch, real_model):
    monkeypatch.setenv("PALACE_MULTILINGUAL_MODEL", "remote:any")
    return Remote()


@pytest.fixture
def unset(home, model, clock):
    opened = []

    def unset(**options):
        defaults = {"plugins": [model], "background": False, "clock": clock, "model_wait": 120}
        opened.append(Palace.open(home, **defaults | options))
        return opened[-1]

    yield unset
    model.arrives.set()
    for palace in opened:
        palace.close()


def told(palace, texts):
    palace.remember_many({"text": text} for text in texts)
    return palace.catch_up()


def test_every_process_moves_once_and_says_so(unset, model, caplog):
    palace, other = unset(), unset()
    assert told(palace, GERMAN)
    assert "moving to the model remote:any" in caplog.text
    assert "meaning" in other.recall("Mietvertrag")[0].why
    for each in (palace, other, unset()):
        status = each.status()
        assert (status.model, status.next_model, status.failures) == ("remote", None, [])
        assert status.model_reason == "much of this store is not in English"
        assert not any(status.backlogs.values())
    assert told(palace, ENGLISH)
    assert (palace.status().model, model.tries) == ("remote", 1)


def test_a_linked_palace_is_read_with_the_new_model_too(unset, open_palace, tmp_path):
    open_palace(tmp_path / "shared").remember("The boiler was serviced in May")
    palace = unset(shared_palace=str(tmp_path / "shared"))
    assert palace.catch_up() and palace.recall("boiler")
    assert told(palace, GERMAN)
    assert palace.recall("boiler")[0].why["meaning"] > 0
    assert palace.recall("heating maintenance") == []  # which the earlier model would find


def test_the_background_makes_the_move_by_itself(unset):
    palace = unset(background=True)
    palace.remember_many({"text": text} for text in GERMAN)
    for _ in range(600):
        if (status := palace.status()).model == "remote" and not any(status.backlogs.values()):
            break
        time.sleep(0.05)
    assert "meaning" in palace.recall("Mietvertrag")[0].why
    assert palace.status().model == "remote"


def test_the_earlier_model_serves_during_the_download(unset, model):
    model.arrives.clear()
    palace = unset()
    told(palace, ["My dog is called Biscuit."])
    palace.remember_many({"text": text} for text in GERMAN)
    assert not palace.catch_up(timeout=0.2)
    assert palace.recall("What is the name of our pet?")[0].memory.text.endswith("Biscuit.")
    assert (palace.status().model, palace.status().next_model) == (MINILM, "remote")
    model.arrives.set()
    assert palace.catch_up()
    assert palace.status().model == "remote"


def test_an_offline_machine_carries_on_and_moves_later(unset, model, clock):
    model.is_online = False
    palace = unset()
    assert told(palace, GERMAN)
    assert palace.recall("Mietvertrag")
    status = palace.status()
    assert (status.model, [each.name for each in status.failures]) == (MINILM, ["download:remote"])
    assert model.tries == 1
    model.is_online = True
    clock.advance(minutes=11)
    assert palace.catch_up()
    assert (palace.status().model, palace.status().failures) == ("remote", [])


def test_nothing_is_downloaded_where_downloads_are_off(unset, model):
    palace = unset(download_models=False)
    assert told(palace, GERMAN)
    assert (palace.status().next_model, model.tries) == ("remote", 0)


@pytest.mark.parametrize("how", ["argument", "variable", "file"])
def test_a_chosen_model_stays_even_if_it_is_the_default(unset, home, monkeypatch, how):
    told(unset(), GERMAN)
    if how == "variable":
        monkeypatch.setenv("PALACE_EMBEDDING_MODEL", MINILM)
    if how == "file":
        (home / "config.toml").write_text(f'embedding_model = "{MINILM}"', encoding="utf-8")
    status = unset(**{"embedding_model": MINILM} if how == "argument" else {}).status()
    assert (status.model, status.model_reason) == (MINILM, None)


def test_a_few_foreign_texts_among_english_ones_change_nothing(unset, model):
    palace = unset()
    assert told(palace, ENGLISH + GERMAN)
    assert (palace.status().model, palace.status().next_model, model.tries) == (MINILM, None, 0)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("Soy alérgica al marisco y no como carne.", True),
        ("Ich wohne in Bremen.", True),
        ("Завтра встреча с бухгалтером", True),
        ("我对花生过敏", True),
        ("Tôi bị dị ứng với đậu phộng", True),
        ("We had crème brûlée at the café in São Paulo, a real déjà vu.", False),
        ("Lunch with José García and 王磊 on Friday", False),
        ("Translate this for me: Ich habe meinen Schlüssel verloren und komme nicht rein.", False),
        ("van hire per day", None),
        ("todo jest comment", None),
        ('labels = {"de": "Ich bin nicht da", "ru": "Меня нет"}', None),
        ("```\nDas ist nicht mein Code\n```", None),
        ("Danke!", None),
    ],
)
def test_what_counts_as_another_language(text, verdict):
    assert is_foreign_prose(text) is verdict
