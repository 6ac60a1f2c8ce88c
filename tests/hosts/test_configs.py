"""Edits to a config keep everything else in it."""

import json
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core import InvalidInputError
from palace_hosts.config_entries import hook_command, shell_words
from palace_hosts.configs import jsonc, toml
from palace_hosts.differences import differences

ENTRY = {"command": "C:\\Users\\Zoë\\palace.exe", "args": ["mcp"]}
HANDWRITTEN = [
    "{}",
    '{"a":1}',
    '{ "a": 1, }\n',
    '{\n    "a": 1 // why\n}\n',
    '{\r\n\t"a": [1, 2,], /* why */\r\n\t// "b": 2\r\n}\r\n',
    "// mine\n{\n  // nothing yet\n}\n",
    "\ufeff{a: 'it\\'s', $b: 0x1F, c: .5, d: +1, url: 'http://x/*y*/'}",
    '{\n  "servers": {\n    "other": {"command": "x"}\n  },\n  "z": null\n}\n',
    '{\n  "servers": {\n    // "old": {}\n  }\n}\n',
    '{\n  "a": 1 /* over\n  two lines */\n}',
    '{\n  "a": 1\n  , "b": 2 }',
]


@pytest.mark.parametrize("text", HANDWRITTEN)
def test_put_adds_one_value_and_drop_gives_the_same_text_back(text):
    path, before = ("servers", "palace"), jsonc.read(text)
    edited = jsonc.put(text, path, ENTRY)
    assert jsonc.read(edited) == before | {"servers": before.get("servers", {}) | {"palace": ENTRY}}
    assert jsonc.put(edited, path, ENTRY) == edited
    assert jsonc.drop(edited, path) == text
    assert jsonc.drop(text, path) == text


def test_what_is_added_follows_the_style_of_the_file():
    edited = jsonc.put('{\r\n\t"a": 1 // why\r\n}\r\n', ("b", "c"), 2)
    assert edited == '{\r\n\t"a": 1, // why\r\n\t"b": {\r\n\t\t"c": 2\r\n\t}\r\n}\r\n'


def test_json5_spellings_are_read():
    text = "{a: 'it\\'s \\ud83d\\ude00', b: 0x1F, c: .5, d: -Infinity, e: 'x\\\ny'}"
    assert jsonc.read(text) == {"a": "it's 😀", "b": 31, "c": 0.5, "d": -float("inf"), "e": "xy"}


def test_true_replaces_one():
    assert jsonc.put('{"a": 1}', ("a",), True) == '{"a": true}'


def test_dropping_keeps_the_comments_beside_a_value():
    text = '{\n  // above\n  "a": 1, // beside\n  "b": 2\n}'
    assert jsonc.drop(text, ("a",)) == '{\n  // above\n  // beside\n  "b": 2\n}'


@pytest.mark.parametrize(
    "text",
    ['{"a": 1', '{"a": 1 "b": 2}', "[]", "{} {}", "{,}", '{"a": nope}', "{/* ", "{a:" + "[" * 5000],
    ids=range(8),
)
def test_what_cannot_be_parsed_is_refused_with_its_place(text):
    with pytest.raises(InvalidInputError, match=r"Line 1, column \d+"):
        jsonc.put(text, ("a",), 1)


@pytest.mark.parametrize(
    ("text", "cause"), [('{"a": [1]}', "should be an object"), ('{"a": {}, "a": {}}', "2 times")]
)
def test_an_edit_that_would_lose_or_hide_a_value_is_refused(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        jsonc.put(text, ("a", "b"), 1)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.dictionaries(st.text(), VALUES, min_size=1, max_size=4),
    VALUES,
    st.sampled_from([None, 0, 2, "\t"]),
    st.booleans(),
    st.data(),
)
def test_strict_json_stays_strict_and_agrees_with_the_standard_library(
    document, value, indent, escaped, data
):
    text = json.dumps(document, indent=indent, ensure_ascii=escaped)
    key = data.draw(st.sampled_from(list(document)))
    assert jsonc.read(text) == document
    assert json.loads(jsonc.put(text, (key,), value)) == document | {key: value}
    assert json.loads(jsonc.drop(text, (key,))) == {k: v for k, v in document.items() if k != key}
    added = jsonc.put(text, ("a new key", 0), value)
    assert json.loads(added) == document | {"a new key": [value]}
    assert jsonc.drop(added, ("a new key", 0)) == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "m"',
        '# top\r\nmodel = "m" # why\r\n',
        "[servers]\n",
        '[servers.other]\ncommand = "x"\n\n# about the next\n[profiles.a]\nb = 1\n',
        "[servers.a]\nx = 1\n[other]\n[servers.b]\nx = 2\n",
        'servers.other.command = "x"\n',
        'note = """\n[not.a.table]\n"""\n',
    ],
)
def test_a_toml_table_is_appended_and_cut_again(text):
    path, before = ("servers", "palace"), tomllib.loads(text)
    edited = toml.put(text, path, ENTRY)
    assert edited.startswith(text)
    assert tomllib.loads(edited)["servers"] == before.get("servers", {}) | {"palace": ENTRY}
    assert toml.put(edited, path, ENTRY) == edited
    assert tomllib.loads(toml.put(edited, (*path, "args"), ["x"]))["servers"]["palace"] == (
        ENTRY | {"args": ["x"]}
    )
    assert toml.drop(edited, path).rstrip() == text.rstrip()


def test_an_inline_toml_table_is_edited_in_place():
    text = 'servers = { other = { command = "x" } } # mine\n'
    edited = toml.put(text, ("servers", "palace"), ENTRY)
    assert tomllib.loads(edited)["servers"] == {"other": {"command": "x"}, "palace": ENTRY}
    dropped = toml.drop(edited, ("servers", "palace"))
    assert tomllib.loads(dropped) == tomllib.loads(text)
    assert "# mine" in dropped


def test_cutting_a_toml_table_keeps_the_comment_of_the_next():
    text = "[s.palace]\na = 1\n[s.palace.env]\nB = 2\n# about palace2\n[s.palace2]\nc = 3\n"
    assert toml.drop(text, ("s", "palace")) == "# about palace2\n[s.palace2]\nc = 3\n"


def test_a_diff_hides_what_stays_and_a_variable_that_goes():
    before = '{"pin": "1234", "palace": {"command": "old", "env": {"DB": "hunter2"}}}'
    assert "1234" not in str(differences(before, '{"pin": "1234"}'))
    assert "hunter2" not in str(differences(before, '{"pin": "1234"}'))
    assert differences(before, before.replace("old", "new")) == [
        '- {...: "old", ...}}}',
        '+ {...: "new", ...}}}',
    ]


def test_a_windows_hook_is_quoted_only_where_it_must_be():
    plain, odd = ["C:\\bin\\palace.exe", "hook"], ["C:\\Jo O'Neil $x\\palace.exe", "hook"]
    assert hook_command(plain, windows=True, takes_args=True) == {
        "command": "C:/bin/palace.exe hook"
    }
    assert hook_command(odd, windows=True, takes_args=True) == {"command": odd[0], "args": ["hook"]}
    line = hook_command(odd, windows=True, takes_args=False)["command"]
    assert line == "& 'C:\\Jo O''Neil $x\\palace.exe' 'hook'"
    assert shell_words(line, windows=True) == odd
