"""The manual's examples run, and its links and tables are whole."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from palace_core import installed_tools, plugin
from palace_core.recall.signals import SIGNALS
from scripts import reference

PROJECT = Path(__file__).resolve().parents[1]
README = PROJECT / "README.md"
MANUAL = [*sorted(PROJECT.glob("*.md")), *sorted(PROJECT.glob("docs/**/*.md"))]
PAGES = [README, *sorted((PROJECT / "docs").glob("*.md"))]
PAGES += sorted(PROJECT.glob("docs/guides/*.md"))


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "example",
    [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(r"```python\n(.*?)```", read(page), re.DOTALL))
    ],
)
def test_an_example_runs(example, monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    done = subprocess.run([sys.executable, "-c", example], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def links(text):
    """Each as its path, which is empty for the same page, and its anchor."""
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(text))


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.relative_to(PROJECT).as_posix())
def test_links_lead_to_files_and_headings(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(read(page))
        if not (target := page.parent / path if path else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_in_the_readmes_table_or_in_an_index_that_is():
    def linked(page, text):
        return {(page.parent / path).resolve() for path, _ in links(text)}

    reached = linked(README, read(README).partition("## Manual")[2])
    for index in [page for page in reached if page.name == "README.md"]:
        reached |= linked(index, read(index))
    assert set(MANUAL) - reached == {README}


def test_the_reference_matches_the_code():
    written = {page.name: read(page) for page in reference.FOLDER.iterdir()}
    assert written == reference.pages(), "Run `make docs`."


def test_every_signal_is_described():
    text = read(PROJECT / "docs" / "recall.md")
    assert [signal.name for signal in SIGNALS if f"`{signal.name}" not in text] == []


def test_the_names_for_plugins_are_those_that_the_manual_promises():
    table = read(PROJECT / "docs" / "plugins.md").partition("| For | Names |")[2].split("\n\n")[0]
    assert sorted(re.findall(r"`(\w+)`", table)) == sorted(plugin.__all__)


def test_the_tools_that_the_manual_names_exist():
    packages = {path.name for path in PROJECT.glob("*/palace_*")} | {"palace_core"}
    named = {name for page in MANUAL for name in re.findall(r"`(palace_[a-z_]+)`", read(page))}
    assert "palace_recall" in named
    others = packages | {"palace_path", "palace_tools"}  # MemPalace's setting, and a function
    assert named - others - {tool.name for tool in installed_tools("all")} == set()


def test_the_commands_that_the_manual_names_exist():
    listed = read(reference.FOLDER / "cli.md") + read(reference.FOLDER / "tools.md")
    command = r"`palace ([a-z][a-z-]*)(?: ([a-z][a-z-]*))?"
    real = set(re.findall(command, listed))
    groups = {first for first, second in real if second}
    named = {words for page in MANUAL for words in re.findall(command, read(page))}
    assert ("config", "set") in named
    assert {(first, second) for first, second in named if first in groups and second} <= real
    assert {first for first, _ in named} <= {first for first, _ in real}


def test_no_page_has_a_blank_left_to_fill():
    assert [page.name for page in PAGES if "@@" in read(page)] == []
