"""Loading plugins, and the hooks that act."""

import ast
import re
from importlib.metadata import entry_points
from itertools import permutations
from pathlib import Path
from types import SimpleNamespace

import pytest

import palace_core
from palace_core import Finding, hookimpl
from palace_core.plugin import Signal


def plugin(name, **hooks):
    return SimpleNamespace(name=name, **{hook: hookimpl(call) for hook, call in hooks.items()})


def failures(palace):
    return {failure.name: failure.message for failure in palace.status().failures}


def crash():
    raise RuntimeError("out of order")


def assert_works(palace):
    palace.remember("The boiler was serviced")
    assert palace.catch_up()
    assert palace.recall("boiler")[0].memory.text == "The boiler was serviced"


def test_installed_plugins_that_fail_are_named_and_the_rest_work(install, open_palace):
    broken = {
        "missing": ("import no_such_library", "no_such_library"),
        "garbled": ("def (", "SyntaxError"),
        "exits": ("raise SystemExit(3)", "SystemExit"),
        "misspelt": ("@hookimpl\ndef after_comit(): ...", "after_comit"),
        "greedy": ("@hookimpl\ndef purge(everything): ...", "everything"),
    }
    for name, (code, _) in broken.items():
        install(name, code)
    install("sound", "@hookimpl\ndef check_write(): yield Finding('seen', 'Seen.', 'label')")

    palace = open_palace()
    assert failures(palace).keys() == {f"plugin:{name}" for name in broken}
    for name, (_, cause) in broken.items():
        assert cause in failures(palace)[f"plugin:{name}"]
    assert not palace.status().plugins.keys() & broken.keys()
    assert_works(palace)
    assert palace.list()[0].flags == ("seen",)


@pytest.mark.parametrize("what", ["indexes", "systems", "sources", "models"])
def test_a_plugin_that_raises_while_registering(open_palace, fake_model, what):
    bad = plugin("bad", **{f"register_{what}": lambda: crash()})
    palace = open_palace(plugins=[bad, *fake_model["plugins"]], embedding_model="fake")
    assert failures(palace) == {"plugin:bad": "RuntimeError: out of order"}
    assert_works(palace)


def test_a_plugin_with_a_misspelt_hook_is_left_out_whole(open_palace):
    bad = plugin("bad", check_write=lambda: crash(), purje=lambda: None)
    palace = open_palace(plugins=[bad, plugin("good", purge=lambda: None)])
    assert failures(palace).keys() == {"plugin:bad"}
    assert_works(palace)


def test_an_unknown_model_is_named_and_keywords_work(open_palace):
    palace = open_palace(embedding_model="nobody:nothing")
    assert "nobody:nothing" in "".join(failures(palace).values())
    assert_works(palace)


def test_any_plugin_can_be_disabled(open_palace):
    bad = plugin("bad", check_write=lambda: crash())
    palace = open_palace(plugins=[bad], disabled_plugins=["bm25", "bad"])
    assert not palace.status().plugins.keys() & {"bm25", "bad"}
    assert_works(palace)


def test_palaces_do_not_share_plugins(open_palace):
    open_palace(plugins=[plugin("bad", check_write=lambda: crash())])
    assert_works(open_palace())


def test_order_never_matters(open_palace, tmp_path, clock):
    def redactor(name, span):
        return plugin(
            name,
            check_write=lambda: [Finding(name, "Hidden.", "redact", span=span)],
            ranking_signals=lambda: [Signal("shared", span[1], lambda pool: [1] * len(pool))],
        )

    results = []
    for n, order in enumerate(
        permutations([redactor("a", (0, 5)), redactor("b", (3, 8)), redactor("c", (0, 5))])
    ):
        palace = open_palace(tmp_path / str(n), plugins=order, clock=clock)
        receipt = palace.remember("12345678 opens the gate")
        results.append((receipt.memory.text, receipt.findings, palace.recall("gate")[0].why))
    assert results[0][0] == "[REDACTED:a] opens the gate"
    assert results == [results[0]] * 6


def test_a_ranking_signal_reorders_hits_and_shows_in_why(open_palace):
    pinned = Signal("pinned", 50, lambda pool: pool.each(lambda memory: "pin" in memory.tags))
    palace = open_palace(plugins=[plugin("pins", ranking_signals=lambda: [pinned])])
    palace.remember("boiler service")
    palace.remember("Somebody mentioned a boiler at the long party", tags="pin")
    assert open_palace().recall("boiler service")[0].memory.tags == ()
    first = palace.recall("boiler service")[0]
    assert (first.memory.tags, first.why["pinned"]) == (("pin",), 50)
    assert first.score == pytest.approx(sum(first.why.values()))


@pytest.mark.parametrize("measure", [lambda _: crash(), lambda _: [], lambda _: [float("nan")]])
def test_a_broken_signal_is_left_out(open_palace, measure):
    palace = open_palace(plugins=[plugin("bad", ranking_signals=lambda: [Signal("x", 1, measure)])])
    assert_works(palace)
    assert failures(palace).keys() == {"signal:bad"}


def test_a_purge_that_fails_is_listed_and_retried_after_a_restart(open_palace):
    purged, spared = [], []
    other = plugin("other", purge=lambda ids: spared.extend(ids))
    with open_palace(plugins=[plugin("copier", purge=lambda: crash()), other]) as palace:
        memory = palace.remember("The boiler was serviced").memory
        assert palace.erase(memory.id).unreached == ("plugin copier: RuntimeError: out of order",)
        assert "copier" in failures(palace)["erasure"]
        assert palace.get(memory.id) is None

    palace = open_palace(plugins=[plugin("copier", purge=lambda ids: purged.extend(ids)), other])
    palace.catch_up()
    palace.catch_up()
    assert purged == spared == [memory.id]
    assert not failures(palace)


def test_a_plugin_that_did_not_load_is_asked_to_purge_once_it_does(open_palace):
    purged = []
    with open_palace(plugins=[plugin("copier", purje=lambda: None)]) as palace:
        memory = palace.remember("The boiler was serviced").memory
        assert "copier" in palace.erase(memory.id).unreached[0]
    open_palace(plugins=[plugin("copier", purge=lambda ids: purged.extend(ids))]).catch_up()
    assert purged == [memory.id]


def test_after_commit_sees_what_was_committed_in_order(open_palace):
    open_palace().remember("From before the plugin")
    seen = []
    palace = open_palace(plugins=[plugin("log", after_commit=lambda events: seen.extend(events))])
    with palace.transaction():
        memory = palace.remember("one").memory
        palace.forget(memory.id)
        assert seen == []
    with pytest.raises(RuntimeError), palace.transaction():
        palace.remember("rolled back")
        crash()
    palace.restore(memory.id)
    palace.erase(memory.id)
    assert [event.type for event in seen] == ["stored", "forgotten", "restored", "erased"]
    assert {event.subject for event in seen} == {memory.id}


def test_after_commit_gets_the_same_events_again_if_it_raises(open_palace):
    calls = []

    def fail_once(events):
        calls.append([event.subject for event in events])
        if len(calls) == 1:
            crash()

    palace = open_palace(plugins=[plugin("log", after_commit=fail_once)])
    one = palace.remember("one").memory.id
    assert failures(palace).keys() == {"hook:log"}
    two = palace.remember("two").memory.id
    assert calls == [[one], [one, two]]
    assert not failures(palace)


@pytest.mark.parametrize("seconds_taken", [0, 3600])
def test_after_commit_may_use_the_palace_without_being_entered_again(
    open_palace, clock, seconds_taken
):
    steps = []

    def echo(palace, events):
        for memory in (palace.get(event.subject) for event in events):
            steps.append(f"begin {memory.kind}")
            if memory.kind == "note" and len(steps) == 1:
                clock.advance(seconds=seconds_taken)
                palace.remember(f"Echo of {memory.text}", kind="echo")
                palace.catch_up()
            steps.append("end")

    palace = open_palace(plugins=[plugin("echo", after_commit=echo)], clock=clock)
    palace.remember("one")
    assert palace.catch_up()
    assert steps == ["begin note", "end", "begin echo", "end"]
    assert palace.list(kind="echo")[0].actor == "system"


PROJECT = Path(__file__).parents[1]


def imports_in(folder):
    """Each module, with each module or name that it imports."""
    for path in (PROJECT / folder).rglob("*.py"):
        module = ".".join(path.relative_to(PROJECT / folder).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{each.name}") for each in node.names)
            elif isinstance(node, ast.Import):
                yield from ((module, each.name) for each in node.names)


def test_built_in_plugins_and_integrations_use_only_what_the_manual_opens_to_all():
    manual = (PROJECT / "docs" / "plugins.md").read_text(encoding="utf-8")
    table = manual.partition("| For | Modules |")[2].split("\n\n")[0]
    modules = [f"palace_core.{name}." for name in ("plugin", *re.findall(r"`([\w.]+)`", table))]
    promised = {f"palace_core.{name}" for name in palace_core.__all__}
    used = [
        (module, name)
        for folder in ("providers", "integrations")
        for module, name in imports_in(folder)
        if name.startswith("palace_core.") and name not in promised
    ]
    assert used
    assert [
        (module, name)
        for module, name in used
        if not f"{name}.".startswith(tuple(modules)) or "._" in name
    ] == []


def test_no_provider_imports_a_plugin():
    plugins = {each.module for each in entry_points(group="palace")}
    assert "palace_providers.guards.secrets" in plugins
    assert [
        (module, name)
        for module, name in imports_in("providers")
        for plugin in plugins
        if not module.startswith(f"{plugin}.")
        if name == plugin or (name.rpartition(".")[0] == plugin and not find_module(name))
    ] == []


def find_module(name):
    return any((PROJECT / "providers").glob(name.replace(".", "/") + ".py"))
