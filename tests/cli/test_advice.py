"""A newcomer's likely slips are each answered with the next step."""

import pytest


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("help", "`palace --help`"),
        ("search boiler", "`palace recall`"),
        ("add boiler", "`palace remember`"),
        ("delete abc", "`palace forget`"),
        ("list --home elsewhere", "--home goes before the command"),
        ("config get --home=elsewhere", "--home goes before the command"),
        ("wake-up --debug", "--debug goes before the command"),
        ("list --nonsense", "No such option"),
    ],
)
def test_wrong_usage(run, line, advice):
    assert advice in run(*line.split(), code=2).stderr


@pytest.mark.parametrize("line", ["recall boiler", "list --kind decision"])
def test_an_empty_store_is_named(run, remember, home, line):
    assert f"{home} is empty" in run(*line.split()).stderr
    run("forget", remember("The cat is grey"))
    assert "is empty" not in run(*line.split()).stderr


def test_a_setting_that_needs_indexing_says_how(run):
    assert "palace reindex" in run("config", "set", "vector_index", "chroma").stderr
    assert run("config", "set", "recall_budget", "500").stderr == ""


def test_a_plain_import_points_to_restore(run, remember, tmp_path):
    remember("The cat is grey")
    run("export", file := tmp_path / "mine.tar.gz")
    second = ("--home", tmp_path / "second")
    assert "--restore" in run(*second, "import", file).stderr
    assert "Imported" in run(*second, "review").stdout
    assert run(*second, "import", file, "--restore").stderr == ""
    assert run(*second, "review").stdout == ""


def test_an_erasure_shows_the_words_that_it_kept(run, remember):
    new = remember("The office is in Ghent", "--supersedes", remember("The office is in Lyon"))
    assert "The office is in Lyon" in run("erase", new).stdout
