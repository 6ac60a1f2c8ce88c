"""Settings: arguments, then variables, then config.toml."""

import pytest
from pydantic import model_validator
from pydantic_settings import BaseSettings

from palace_core import InvalidInputError, Palace, Settings, hookimpl
from palace_core.settings_tables import as_given, keys_of, pydantic_model
from palace_providers.models.api import Api
from palace_providers.models.profiles import Profile
from palace_providers.systems.fading.policy import Options


@pytest.fixture
def configure(home):
    def configure(content, encoding="utf-8"):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_bytes(content.encode(encoding))

    return configure


def settings(**arguments):
    with Palace.open(**arguments) as palace:
        return palace.settings


def test_precedence(configure, monkeypatch):
    assert settings().model_wait == 10
    configure("model_wait = 1\ntrust_agents = true")
    monkeypatch.setenv("PALACE_MODEL_WAIT", "")
    assert settings().model_wait == 1
    monkeypatch.setenv("PALACE_MODEL_WAIT", "2")
    assert settings().model_wait == 2
    assert settings(model_wait=3).model_wait == 3
    assert settings(model_wait=3).trust_agents


def test_an_argument_replaces_a_variable_whole(monkeypatch):
    monkeypatch.setenv("PALACE_TIER_WEIGHTS", '{"working": 2}')
    assert settings().tier_weights == {"working": 2}
    assert settings(tier_weights={"semantic": 3}).tier_weights == {"semantic": 3}


def test_the_folder_is_the_argument_then_the_variable_then_the_default(tmp_path, monkeypatch):
    def folder(*given):
        with Palace.open(*given) as palace:
            return palace.home

    assert folder(tmp_path / "given") == tmp_path / "given"
    assert folder() == tmp_path / "home"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PALACE_HOME", "")
    assert folder() == tmp_path / ".palace"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_the_file_is_read_however_it_was_saved(configure, encoding):
    configure('# Réglages\r\ntimezone = "Asia/Tokyo"\r\n', encoding)
    assert settings().timezone == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("background = true\ntimezone = Tokyo", "line 2"),
        ("background = true\nbackground = false\n", "line 2"),
        ('model_wait = "soon"', "model_wait"),
        ("model_wait = -1", "model_wait"),
        ("model_wait = nan", "model_wait"),
        ('timezone = "Mars/Olympus"', "Europe/Paris"),
        ('timezone = "Asia"', "Europe/Paris"),
        ("[timezone]\nname = 1", "timezone"),
        ('timezon = "UTC"', "Did you mean 'timezone'"),
        ("[tier_weights]\nsemantik = 2", "semantic"),
        ("[tier_weight]\nsemantic = 2", "Did you mean 'tier_weights'"),
        ("[palace]\ntrust_agents = true", "above"),
        ("[tier_weights]\nsemantic = 2\ntrust_agents = true", "trust_agents"),
        ("%PDF-1.7\n\xe2\xe3", "binary"),
        pytest.param("a = " + "[" * 5000, "Cannot read", id="deep"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(configure, home, content, cause):
    configure(content)
    with pytest.raises(InvalidInputError, match=r"config\.toml") as error:
        Palace.open()
    assert cause in str(error.value)
    assert [path.name for path in home.iterdir()] == ["config.toml"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PALACE_BACKGROUND", "perhaps"),
        ("PALACE_TIMEZONE", "../etc"),
        ("PALACE_DISABLED_PLUGINS", "bm25,scan"),
        ("PALACE_TIER_WEIGHTS", '{"working": -1}'),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInputError, match=name):
        Palace.open()


@pytest.mark.parametrize("arguments", [{"backgrond": False}, {"model_wait": "soon"}])
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(InvalidInputError, match=next(iter(arguments))):
        Palace.open(**arguments)


def test_a_database_url_that_nothing_serves_is_refused_without_its_password():
    with pytest.raises(InvalidInputError, match="nosuchdb") as error:
        Palace.open(database_url="nosuchdb://ada:hunter2@db/palace")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("table", [Settings, Api, Profile, Options])
def test_a_value_taken_without_pydantic_is_what_pydantic_would_make_of_it(table):
    values = [
        *(None, True, 0, 1, 8, -1, 0.5, 1e9, float("nan"), float("inf"), b"x", ("a",)),
        *("", "1", "none", "cls", "fsrs", "UTC", "a:b", "~/x", "http://localhost/v1/"),
        *([], ["a"], [1], {}, {"working": 2}, {"working": 101}, {"working": True}, {"other": 1}),
    ]
    for key in keys_of(table):
        taken = [(value, as_given(table, {key: value})) for value in values]
        assert 0 < sum(quick is not None for _, quick in taken) < len(values)
        for value, quick in taken:
            assert quick is None or vars(quick) == dict(pydantic_model(table)(**{key: value}))


def test_a_secret_setting_is_not_in_its_tables_repr():
    assert "hunter2" not in repr([Api(key="hunter2"), Settings(database_url="a://hunter2")])


class MirrorSettings(BaseSettings):
    least: int = 0
    most: int = 10

    @model_validator(mode="after")
    def _is_a_range(self):
        if self.least > self.most:
            raise ValueError("least is above most")
        return self


class Mirror:
    @hookimpl
    def register_systems(self, config):
        self.settings = config.table("mirror", MirrorSettings)


def test_a_plugins_table_has_the_same_precedence(configure, monkeypatch, open_palace):
    def most(**arguments):
        open_palace(plugins=[mirror := Mirror()], **arguments)
        return mirror.settings.most

    assert most() == 10
    configure("[mirror]\nmost = 1\n[not_installed]\nanything = 1")
    monkeypatch.setenv("PALACE_MIRROR_LEAST", "")
    assert most() == 1
    monkeypatch.setenv("PALACE_MIRROR_MOST", "2")
    assert most() == 2
    assert most(mirror={"most": 3}) == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [("mots = 1", "'most'"), ('most = "x"', "mirror.most"), ("least = 11", "least is above most")],
)
def test_a_plugins_broken_table_fails_that_plugin_alone(configure, open_palace, line, cause):
    configure(f"[mirror]\n{line}")
    (failure,) = open_palace(plugins=[Mirror()]).status().failures
    assert failure.name == "plugin:Mirror"
    assert cause in failure.message
    assert "config.toml" in failure.message
