"""`palace eval`: LoCoMo's own form, and the history of results."""

import json

import pytest

from palace_core import InvalidInputError
from palace_providers.evaluation.scoring import read_histories


def conversation(**changes):
    turn = {"speaker": "Ada", "dia_id": "D10:5", "text": "Look!", "blip_caption": "a red kayak"}
    sessions = {
        "speaker_a": "Ada",
        "session_10_date_time": "12:05 am on 1 June, 2023",
        "session_10": [turn],
        "session_2_date_time": "1:56 pm on 8 May, 2023",
        "session_2": [{"speaker": "Bo", "dia_id": "D2:1", "text": "Rent is due"}],
        "session_11_date_time": "1:00 pm on 2 June, 2023",
    }
    qa = [
        {"question": "kayak rent?", "category": 1, "evidence": ["D:2:1; D10:05", "D9:9"]},
        {"question": "When is rent due?", "answer": 2023, "category": 2, "evidence": ["D"]},
        {"question": "Bo's kayak?", "category": 5, "evidence": ["D10:5"]},
    ]
    return {"sample_id": "conv-1", "conversation": sessions | changes, "qa": qa}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "locomo10.json"
    path.write_text(json.dumps([conversation()], indent=2), encoding="utf-8-sig")
    return path


def test_locomo_is_read_as_its_authors_publish_it(file):
    (history,) = read_histories(file)
    assert [(m.id, m.speaker, m.session, m.at, m.text) for m in history.memories] == [
        ("D2:1", "Bo", "session_2", "2023-05-08T13:56:00+00:00", "Rent is due"),
        (
            "D10:5",
            "Ada",
            "session_10",
            "2023-06-01T00:05:00+00:00",
            "Look! [shares photo: a red kayak]",
        ),
    ]
    assert [(q.kind, q.evidence) for q in history.questions] == [
        ("multi-hop", ["D2:1", "D10:5"]),
        ("temporal", []),
    ]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (conversation(session_2_date_time="May"), "conversation 2: the time of session_2, 'May'"),
        (conversation(session_2="hello"), "conversation 2: session_2 is not a list"),
        (conversation(session_2=[{"text": "hello"}]), "conversation 2: .*session_2.*dia_id"),
        ({"memories": [], "questions": []}, "one history a line"),
    ],
)
def test_a_fault_in_locomo_is_named(file, second, said):
    file.write_text(json.dumps([conversation(), second]), encoding="utf-8")
    with pytest.raises(InvalidInputError, match=said):
        read_histories(file)


def test_the_trend_follows_a_set_through_moves_edits_and_damage(run, data, file, home):
    assert "not been evaluated" in run("eval", file, "--history").stderr
    assert "change@10" not in run("eval", file).stdout
    kept = home / "evaluations.jsonl"
    first = json.loads(kept.read_text(encoding="utf-8"))
    first["overall"]["recall_at_10"] = 0.25
    kept.write_text(json.dumps(first) + '\n{"at": "20', encoding="utf-8")

    moved = file.rename(file.with_name("moved.json"))
    assert run("eval", moved).stdout.splitlines()[-1].split()[-2:] == ["+0.750", "none"]
    moved.write_text(json.dumps([conversation()] * 2), encoding="utf-8")
    assert run("eval", moved).stdout.splitlines()[-1].split()[-2] == "edited"
    assert [each["overall"]["questions"] for each in data("eval", moved, "--history")] == [1, 2]

    file.write_text(json.dumps([conversation()] * 3), encoding="utf-8")
    assert len(data("eval", file.rename(file.with_name("other.json")))["history"]) == 1
    assert "kayak" not in kept.read_text(encoding="utf-8")


def test_a_result_that_cannot_be_kept_is_still_shown(run, file, home):
    (home / "evaluations.jsonl").mkdir(parents=True)
    done = run("eval", file)
    assert "overall" in done.stdout
    assert "not kept" in done.stderr
