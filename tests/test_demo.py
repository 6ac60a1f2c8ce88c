"""`make demo` marks its own answers truthfully."""

import runpy
from pathlib import Path

import pytest

DEMO = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples" / "demo.py"))


@pytest.fixture
def told(open_palace):
    palace = open_palace()
    DEMO["tell"](palace)
    return palace


def test_each_answer_is_in_the_story_once(told):
    answers = [answer for _, _, answer in DEMO["QUESTIONS"] if answer]
    assert {told.count(contains=answer) for answer in answers} == {1}


def test_a_miss_is_marked_as_one(told, capsys):
    for question, answer, mark in [
        ("E417", "clock has drifted", "right"),
        ("E417", "cargo bike", "MISS"),
        ("E417", None, "MISS"),
        ("volcano", "cargo bike", "MISS"),
        ("volcano", None, "right"),
    ]:
        assert DEMO["ask"](told, "Kind", question, answer) == (mark == "right")
        assert f"  {mark}  " in capsys.readouterr().out
