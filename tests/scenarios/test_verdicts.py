"""What a person has corrected, rejected or settled stays so."""

from itertools import permutations

import pytest

from palace_core import Caller, Message, PalaceError

WRONG = "The office is in Lyon. Parking is behind the bakery."
RIGHT = WRONG.replace("Lyon", "Ghent")


def texts(palace, **filters):
    return sorted(memory.text for memory in palace.list(**filters))


@pytest.fixture
def sync(palace, tmp_path):
    (notes := tmp_path / "notes").mkdir()

    def sync(**files):
        for path in notes.iterdir():
            path.unlink()
        for name, text in files.items():
            (notes / f"{name}.md").write_text(text, encoding="utf-8")
        palace.ingest(notes, allow_empty=True)
        return texts(palace)

    return sync


def test_a_correction_follows_its_file(palace, sync):
    sync(a=WRONG)
    palace.correct(palace.list()[0].id, RIGHT)
    assert sync(a=WRONG) == [RIGHT]
    assert sync(a=f"{WRONG} Bikes go in the shed.") == [f"{RIGHT} Bikes go in the shed."]
    assert sync(b=f"{WRONG} Bikes go in the shed.") == [f"{RIGHT} Bikes go in the shed."]
    assert sync() == []
    assert sync(c=f"Welcome aboard. {WRONG}") == [f"Welcome aboard. {RIGHT}"]
    assert sync(a=WRONG) == [RIGHT]
    assert sync(a=WRONG.replace("Lyon", "Oslo")) == [WRONG.replace("Lyon", "Oslo")]


def test_a_forgotten_passage_stays_away_when_its_paragraph_grows(palace, sync):
    sync(a=WRONG)
    palace.forget(palace.list()[0].id)
    assert sync(a=f"{WRONG} Bikes go in the shed.") == ["Bikes go in the shed."]


def test_the_rejected_side_leaves_its_turn_and_the_rest_stays(palace):
    said = [
        "We decided to run the workers with 4 threads.",
        "We decided to run the workers with 16 threads. The lobby has a piano.",
    ]
    for session, text in zip("ab", said, strict=True):
        palace.conversation(Caller(session=session)).capture([Message("user", text)])
        palace.systems.run("reflection")
    palace.catch_up()
    (waiting,) = palace.review()
    palace.reject(waiting.id)
    palace.catch_up()
    question = "how many threads do the workers run with?"
    assert [hit.excerpt for hit in palace.recall(question)] == said[:1]
    given = palace.conversation(Caller(session="c")).context(question)
    assert "4 threads" in given and "16 threads" not in given
    assert palace.recall("piano")[0].excerpt == "The lobby has a piano."
    palace.restore(waiting.id)
    assert texts(palace, kind="turn") == sorted(said)


@pytest.fixture
def three(palace):
    return [palace.remember(text).memory for text in ("red", "green", "blue")]


@pytest.mark.parametrize("blue_doubts", [0, 1])
@pytest.mark.parametrize(
    "verdicts", [*permutations(["approve", "reject"]), ("approve",) * 2, ("reject",) * 2]
)
@pytest.mark.parametrize("step", [1, -1])
def test_three_values_end_as_one(palace, three, blue_doubts, verdicts, step):
    palace.dispute(three[1].id, three[0].id)
    palace.dispute(three[2].id, three[blue_doubts].id)
    approved = [three[0]]
    for verdict in verdicts:
        if waiting := palace.review()[::step]:
            getattr(palace, verdict)(waiting[0].id)
            approved += [waiting[0]] * (verdict == "approve")
    assert (texts(palace), palace.review()) == ([approved[-1].text], [])


@pytest.mark.parametrize("verdict", ["approve", "reject"])
@pytest.mark.parametrize("corrected", [0, 1])
def test_a_conflict_outlives_a_correction_of_either_side(palace, three, verdict, corrected):
    palace.forget(three[2].id)
    palace.dispute(three[1].id, three[0].id)
    sides = three[:2]
    sides[corrected] = palace.correct(sides[corrected].id, "amber").memory
    (waiting,) = palace.review()
    assert (waiting.id, waiting.conflicts_with) == (sides[1].id, sides[0].id)
    getattr(palace, verdict)(waiting.id)
    assert texts(palace) == [sides[verdict == "approve"].text]


def test_a_forgotten_loser_does_not_return_beside_the_winner(palace, three):
    palace.dispute(three[1].id, three[0].id)
    palace.forget([three[0].id, three[2].id])
    palace.approve(three[1].id)
    palace.restore(three[0].id)
    assert texts(palace) == ["green"]


@pytest.mark.parametrize("first", ["approve", "reject"])
@pytest.mark.parametrize("second", ["approve", "reject"])
def test_a_second_verdict_is_refused(palace, three, first, second):
    palace.dispute(three[1].id, three[0].id)
    getattr(palace, first)(three[1].id)
    before = texts(palace)
    with pytest.raises(PalaceError):
        getattr(palace, second)(three[1].id)
    assert texts(palace) == before


@pytest.mark.parametrize("key", [None, "k"])
def test_restoring_a_wording_undoes_the_others(palace, key):
    wordings = [palace.remember("one", key=key).memory]
    for text in ("two", "three"):
        wordings.append(palace.correct(wordings[-1].id, text).memory)
    for number in (0, 2, 1, 0):
        palace.restore(wordings[number].id)
        assert texts(palace) == [wordings[number].text]
        assert not key or palace.latest("note", key).id == wordings[number].id


def test_a_typo_is_no_reversal(palace):
    typo = palace.remember("We chose Postgers", kind="decision").memory
    palace.correct(typo.id, "We chose Postgres")
    log = palace.call("palace_changelog", type="decision").text
    assert "Postgres" in log and "Postgers" not in log and "Superseded" not in log


def test_a_correction_outlives_a_bare_rename_and_new_markup(palace, sync, tmp_path):
    sync(a=WRONG)
    palace.correct(palace.list()[0].id, RIGHT)
    (tmp_path / "notes/a.md").rename(tmp_path / "notes/b.md")
    palace.ingest(tmp_path / "notes")
    assert texts(palace) == [RIGHT]
    (text,) = sync(b="- The office is in **Lyon**.\n- Parking is behind the bakery.")
    assert "Ghent" in text and "Lyon" not in text
