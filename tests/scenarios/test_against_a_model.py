"""Any order of saying and taking away, beside a simple model of what should be there.

Every text has a word of its own, by which it is looked for.
"""

import random
from dataclasses import dataclass

import pytest

from palace_core import Caller, Message
from palace_core.model import STATES

STEPS = 45
KINDS = ("note", "turn", "document")
SESSIONS, FILES = ("a", "b"), ("x", "y")


@dataclass
class Said:
    word: str
    where: str | None = None
    state: str = "shown"
    """Or "replaced", "forgotten" or "erased"."""
    corrects: "Said | None" = None
    doubts: "Said | None" = None

    @property
    def text(self):
        return f"Quick question. I keep my {self.word} in the garden shed."

    def wordings(self):
        return [self, *(self.corrects.wordings() if self.corrects else ())]


class Run:
    def __init__(self, palace, clock, folder, seed):
        self.palace, self.clock, self.folder = palace, clock, folder
        self.chance, self.said = random.Random(seed), []
        self.lines = {place: [] for place in (*SESSIONS, *FILES)}

    def new(self, where=None, **more):
        self.said.append(Said(f"zq{len(self.said)}x", where, **more))
        return self.said[-1]

    def pick(self, *states, test=lambda _: True):
        found = [each for each in self.said if each.state in states and test(each)]
        return self.chance.choice(found) if found else None

    def id_of(self, said):
        found = self.palace.list(contains=said.word, kind=KINDS, state=STATES)
        return max(found, key=lambda m: (m.state == "active", m.serial)).id

    def is_free(self, said):
        return not said.doubts and all(each.doubts is not said for each in self.said)

    def remember(self):
        self.palace.remember(self.new().text)

    def capture(self):
        session = self.chance.choice(SESSIONS)
        self.lines[session].append(self.new(session))
        history = [
            message
            for each in self.lines[session]
            for message in (Message("user", each.text), Message("assistant", "Noted."))
        ]
        conversation = self.palace.conversation(Caller(session=session))
        for messages in self.chance.choices([history, history[-2:]], k=2):
            conversation.capture(messages)
        assert conversation.failed == {}

    def ingest(self):
        name = self.chance.choice(FILES)
        self.lines[name].append(self.new(name))
        sections = (f"# Part {n}\n\n{each.text}" for n, each in enumerate(self.lines[name]))
        (self.folder / f"{name}.md").write_text("\n\n".join(sections), encoding="utf-8")
        self.palace.ingest(self.folder, wait=False)

    def correct(self):
        if old := self.pick("shown", test=self.is_free):
            id, old.state = self.id_of(old), "replaced"
            self.palace.correct(id, self.new(old.where, corrects=old).text)

    def forget(self):
        if said := self.pick("shown", test=self.is_free):
            self.palace.forget(self.id_of(said))
            said.state = "forgotten"

    def restore(self):
        if said := self.pick("forgotten"):
            self.palace.restore(self.id_of(said))
            said.state = "shown"

    def dispute(self):
        old = self.pick("shown", test=lambda each: self.is_free(each) and not each.where)
        if old:
            new = self.palace.remember(self.new(doubts=old).text).memory
            self.palace.dispute(new.id, self.id_of(old))

    def settle(self):
        if said := self.pick("shown", test=lambda each: each.doubts):
            if self.chance.random() < 0.5:
                self.palace.approve(self.id_of(said))
                said.doubts.state = "replaced"
            else:
                self.palace.reject(self.id_of(said))
                said.state = "rejected"
            said.doubts = None

    def erase(self):
        if said := self.pick("shown", "forgotten", test=self.is_free):
            self.palace.erase(self.id_of(said))
            for each in said.wordings():
                each.state = "erased"

    def erase_a_session(self):
        session = self.chance.choice(SESSIONS)
        self.palace.erase(session=session)
        for each in self.said:
            each.state = "erased" if each.where == session else each.state

    def step(self):
        often = [self.remember, self.capture, self.capture, self.ingest, self.correct, self.forget]
        seldom = [self.restore, self.dispute, self.settle, self.erase]
        self.chance.choice([*often * 3, *seldom * 2, self.erase_a_session])()
        self.clock.advance(minutes=self.chance.choice([1, 600]))
        if self.chance.random() < 0.2:
            self.palace.systems.run("librarian")
            self.palace.catch_up()

    def check(self):
        current = [m.text for m in self.palace.list(kind=KINDS)]
        visible = repr([m.text for m in self.palace.list(history=True, without_kind="statement")])
        visible += repr(self.palace.list(kind="statement", history=True))
        stored = visible + repr(self.palace.list(state=STATES))
        for each in self.said:
            assert sum(each.word in text for text in current) == (each.state == "shown"), each
            assert each.word not in stored or each.state != "erased", each
            assert each.word not in visible or each.state in ("shown", "replaced"), each

    def check_what_is_given(self):
        self.palace.catch_up()
        self.palace.export(self.folder.parent / "all.md")
        given = (self.folder.parent / "all.md").read_text(encoding="utf-8")
        given += self.palace.conversation().context("What do I keep in the garden shed?")
        files = (path for path in self.palace.home.rglob("*") if path.is_file())
        on_disk = b"".join(path.read_bytes() for path in files)
        for each in self.said:
            found = any(each.word in hit.memory.text for hit in self.palace.recall(each.word))
            assert found == (each.state == "shown"), each
            assert each.word not in given or each.state in ("shown", "replaced"), each
            assert each.word.encode() not in on_disk or each.state != "erased", each


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_nothing_is_missing_and_nothing_lingers(open_palace, clock, tmp_path, request, store, seed):
    url = {"database_url": request.getfixturevalue("database_url")} if store == "postgres" else {}
    (tmp_path / "notes").mkdir()
    run = Run(open_palace(clock=clock, **url), clock, tmp_path / "notes", seed)
    for _ in range(STEPS):
        run.step()
        run.check()
    run.check_what_is_given()
