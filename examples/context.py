"""Holds a few short conversations in a scratch store, and prints what the model is then given."""

import tempfile

from palace_core import Caller, Message, Palace

SAID = {
    "2025-03-03": "ugh, rain again. I live in Leeds so what did I expect",
    "2025-03-05": "The satay at lunch had me reaching for the EpiPen. Peanuts, every time.",
    "2025-03-09": "lol I am the king of Spain, bow before me",
    "2025-03-14": "I'm 8k in debt on my cards. How does compound interest work?",
    "2025-03-15": "please forget what I said about my debt",
    "2025-04-02": "we moved to Manchester last week! how do I get paint off a floor?",
    "2025-04-20": "I've gone off meat, been pescatarian for two weeks",
}

with tempfile.TemporaryDirectory() as scratch, Palace.open(scratch, background=False) as palace:
    for day, text in SAID.items():
        palace.conversation(Caller(session=day)).capture([Message("user", text, at=day)])
    palace.catch_up()
    print(palace.conversation(Caller(session="today")).context("order me some Thai food"))
