"""Hermes's own files, as its own loader and memory tool find them."""

import pytest
from click.testing import CliRunner

from palace_cli import main

pytestmark = pytest.mark.hosts


def test_its_files_are_taken_in_when_it_starts(hermes, hermes_home, palace):
    (hermes_home / "memories").mkdir(exist_ok=True)
    (hermes_home / "memories/USER.md").write_text("Sails a ketch\n§\nHas a dog", encoding="utf-8")
    (hermes_home / "SOUL.md").write_text("Be kind.", encoding="utf-8")

    memory = hermes.make("manager", "first", agent_identity="default")

    prompt = memory.build_system_prompt()
    assert "Sails a ketch" in prompt and "Be kind" not in prompt
    assert palace.latest("soul", "default").text == "Be kind."


def test_its_memory_tool_works_on_after_a_sync(hermes, hermes_home, palace):
    store = hermes.make("built_in_memory")
    assert store.add("memory", "Hermes's own entry")["success"]
    for number in range(60):
        palace.remember(f"Fact {number} about the garden and its shed")

    assert CliRunner().invoke(main, ["sync", "hermes"]).exit_code == 0

    store.load_from_disk()
    prompt = store.format_for_system_prompt("memory")
    assert "Fact 59 about" in prompt and "BLOCKED" not in prompt
    assert store.add("memory", "A later entry")["success"]
    assert store.replace("memory", "own entry", "Its reworded entry")["success"]
    assert not list(hermes_home.glob("memories/*.bak*")), "Hermes took the file for a damaged one"
    assert CliRunner().invoke(main, ["sync", "hermes"]).exit_code == 0
    text = (hermes_home / "memories/MEMORY.md").read_text(encoding="utf-8")
    assert text.startswith("Its reworded entry\n§\nA later entry\n§\n[palace:")
    assert palace.count(contains="garden") == 60
