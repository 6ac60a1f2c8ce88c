"""`palace config`, and what tools may do with settings."""

import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr
from pydantic_settings import BaseSettings

from palace_core import Caller, NotAllowedError, hookimpl
from palace_core.plugin import Tunable
from palace_providers.configuring.catalogue import Catalogue

PROJECT = Path(__file__).resolve().parents[2]
OWN = '# Mine\ntimezone = "Asia/Tokyo"  # où\n\n# About decay\n[forgetting]\npolicy = "fsrs"\n'


@pytest.fixture
def file(home):
    home.mkdir(exist_ok=True)
    return home / "config.toml"


def saved(file):
    return tomllib.loads(file.read_text(encoding="utf-8"))


def test_the_reference_is_whole_and_in_the_manual(data, home):
    found = {each["name"]: each for each in data("config", "reference")}
    cold = found["forgetting.cold_below"]
    assert (cold["type"], cold["plugin"]) == ("number, >= 0, <= 1", "forgetting")
    assert (found["chat_api.timeout"]["default"], found["chat_api.timeout"]["plugin"]) == (
        45,
        "chat",
    )
    assert [name for name, each in found.items() if not each["meaning"]] == []
    manual = (PROJECT / "docs" / "reference" / "settings.md").read_text(encoding="utf-8")
    assert [name for name in found if f"`{name}`" not in manual] == []
    assert [each["name"] for each in data("config", "reference", "WAKE_UP")] == ["wake_up_budget"]
    assert not home.exists()


def test_every_built_in_settings_model_is_registered(home):
    sources = [p for top in ("providers", "integrations") for p in (PROJECT / top).rglob("*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    models = {each.model for each in Catalogue.of(home)._declared.values() if each.table}
    written = re.findall(r"^class (\w+)\((?:BaseSettings|SettingsTable)\)", text, re.MULTILINE)
    assert sorted(written) == sorted(model.__name__ for model in models)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("wake_up_budget", "300", 300),
        ("capture", "off", False),
        ("chat_model", "ollama:a", "ollama:a"),
        ("chat_api.key", "1234", "(hidden)"),
        ("chat_model", 'ollama:"\\[b]', 'ollama:"\\[b]'),
        ("chat_model", "none", None),
        ("keyword_index", "qmd", "qmd"),
        ("vector_index", "chroma:http://127.0.0.1:8000", "chroma:http://127.0.0.1:8000"),
        ("rerank_model", "owner/name", "owner/name"),
        ("disabled_plugins", '["injection"]', ["injection"]),
        ("owner_ids", '["telegram:42"]', ["telegram:42"]),
        ("tier_weights", '{"working": 2}', {"working": 2}),
        ("tier_weights.working", "0.5", 0.5),
        ("forgetting.cold_below", "0.25", 0.25),
        ("reflection.episodes", "5", 5),
    ],
)
def test_what_is_set_is_got_and_can_be_unset(run, data, file, name, typed, value):
    file.write_text(OWN, encoding="utf-8")
    run("config", "set", name, typed)
    assert data("config", "get", name) == value
    assert set(OWN.split("\n")) <= set(file.read_text(encoding="utf-8").split("\n"))
    run("config", "unset", name)
    assert saved(file) == tomllib.loads(OWN)


@pytest.mark.parametrize(
    ("name", "typed", "cause"),
    [
        ("wake_up_budget", "-1", "greater than or equal to 0"),
        ("wake_up_budgte", "1", "Did you mean 'wake_up_budget'"),
        ("wake_up_budget.x", "1", "no setting"),
        ("timezone", "Mars", "Europe/Paris"),
        ("model_wait", "NaN", "model_wait"),
        ("tier_weights.semantik", "1", "semantic"),
        ("owner_ids", "telegram:42", "JSON"),
        ("forgetting.policy", "never", "fsrs"),
        ("embedding_model", '"\\ud800"', "embedding_model"),
        ("embedding_model", "", "empty"),
        ("embedding_model", "olama:nomic", "'ollama'"),
        ("embedding_model", "minilm", "OWNER/NAME"),
        ("rerank_model", "nobody:a", "no model provider"),
        ("embedding_model", "ollama:", "name after"),
        ("chat_model", "opneai:a", "'openai'"),
        ("keyword_index", "bm52", "'bm25'"),
        ("keyword_index", "vectors", "not an index of words"),
        ("vector_index", "chorma", "'chroma'"),
        ("vector_index", "bm25", "not an index of vectors"),
        ("database_url", "mysql://here", "No plugin serves"),
        ("disabled_plugins", '["injektion"]', "'injection'"),
    ],
)
def test_a_wrong_value_changes_nothing(run, file, monkeypatch, name, typed, cause):
    monkeypatch.setenv("PALACE_WAKE_UP_BUDGET", "5")  # it must not hide the mistake
    file.write_text(OWN, encoding="utf-8")
    assert cause in run("config", "set", name, typed, code=1).stderr
    assert file.read_text(encoding="utf-8") == OWN


def test_a_database_must_open_and_keep_its_plugin(run, file, tmp_path):
    url = f"postgresql://ada:hunter2@/db?host={tmp_path}"  # a folder with no server's socket
    assert "hunter2" not in run("config", "set", "database_url", url, code=1).output
    file.write_text(f"database_url = '{url}'", encoding="utf-8")
    assert "No plugin" in run("config", "set", "disabled_plugins", '["postgres"]', code=1).stderr


def test_a_file_with_mistakes_can_be_mended(run, file):
    file.write_text('model_wait = "soon"\ntimezon = "UTC"\ncapture = 7\n', encoding="utf-8")
    run("config", "get", code=1)
    run("config", "reference")
    run("config", "unset", "timezon")
    run("config", "unset", "capture")
    run("config", "set", "model_wait", "3")
    assert saved(file) == {"model_wait": 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_keeps_its_comments(run, file, encoding):
    file.write_bytes(OWN.replace("\n", "\r\n").encode(encoding))
    run("config", "set", "capture", "false")
    assert saved(file) == tomllib.loads(OWN) | {"capture": False}
    assert "# où\ncapture = false\n\n# About decay\n[forgetting]" in file.read_text(
        encoding="utf-8"
    )
    assert file.read_bytes().count(b"\n") == file.read_bytes().count(b"\r\n")


def test_a_variable_that_wins_is_named(run, monkeypatch):
    monkeypatch.setenv("PALACE_FORGETTING_POLICY", "ebbinghaus")
    result = run("config", "set", "forgetting.policy", "temperature")
    assert "PALACE_FORGETTING_POLICY overrides" in result.stderr


def test_a_secret_is_written_and_never_printed(run, file):
    said = run("config", "set", "chat_api.key", "-", input="hunter2\n").output
    said += run("config", "set", "database_url", "db://ada:hunter2@here", code=1).output
    for command in (["get"], ["get", "chat_api.key"], ["reference", "--json"]):
        said += run("config", *command).output
    assert "hunter2" not in said
    assert saved(file)["chat_api"] == {"key": "hunter2"}


def test_writers_at_once_lose_nothing(home, file):
    names = ["wake_up_budget", "recall_budget", "model_wait", "reflection.episodes"]
    catalogues = [Catalogue.of(home) for _ in names]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda catalogue, name: catalogue.set(name, "7"), catalogues, names))
    assert saved(file) == dict.fromkeys(names[:3], 7) | {"reflection": {"episodes": 7}}


class Login(BaseModel):
    password: SecretStr


class Later(BaseSettings):
    token: str = "hunter2"
    pin: int = 918273
    login: Tunable[Login] = Login(password="hunter2")
    depth: Tunable[int] = 1


class Plugin:
    def __init__(self, name, table):
        self.name, self.table = name, table

    @hookimpl
    def register_settings(self, register):
        register(self.table, Later)


def test_tools_change_only_what_is_marked_even_when_trusted(open_palace, file):
    palace = open_palace(plugins=[Plugin("later", "later")], trust_agents=True)
    listed = palace.call("palace_describe_settings")
    assert not re.search("hunter2|918273", listed.text + palace.call("palace_read_settings").text)
    assert {each["name"] for each in listed.data["result"] if each["tunable"]} == {
        "tier_weights",
        "wake_up_budget",
        "recall_budget",
        "forgetting.policy",
        "forgetting.cold_below",
        "reflection.quiet_hours",
        "reflection.episodes",
        "later.depth",
    }
    for each in listed.data["result"]:
        for value in ("1", "null") if not each["tunable"] else ():
            with pytest.raises(NotAllowedError, match="palace config set"):
                palace.call("palace_tune_setting", name=each["name"], value=value)
    palace.call("palace_tune_setting", name="later.depth", value=2)
    assert saved(file) == {"later": {"depth": 2}}


def test_a_plugin_cannot_declare_anothers_table(open_palace):
    palace = open_palace(plugins=[Plugin("thief", "chat_api")])
    assert "chat_api.depth" not in palace.call("palace_read_settings").data
    assert [failure.name for failure in palace.status().failures] == ["plugin:thief"]


def test_a_tuned_value_applies_at_once_and_brings_no_other_with_it(palace, file):
    palace.remember("The office is in Lyon.")
    chat = palace.conversation(Caller(project="billing"))
    assert "Lyon" in chat.start()
    file.write_text("trust_agents = true\n", encoding="utf-8")
    chat.call("palace_tune_setting", {"name": "wake_up_budget", "value": "0"}, sets="config")
    assert (chat.start(), palace.settings.trust_agents) == ("", False)
    assert saved(file) == {"trust_agents": True, "wake_up_budget": 0}


def test_settings_are_closed_to_a_view_of_part_of_the_store(palace, file):
    for chat in (
        palace.conversation(Caller(user="ada")),
        palace.conversation(Caller(chat="7", is_group=True)),
        palace.within("projects/billing").conversation(),
    ):
        for tool, arguments in {
            "palace_read_settings": {},
            "palace_describe_settings": {},
            "palace_tune_setting": {"name": "wake_up_budget", "value": "1"},
            "palace_list_hosts": {},
            "palace_list_systems": {},
        }.items():
            assert "whole store" in chat.call(tool, arguments, sets="config,systems").text
    assert not file.exists()
