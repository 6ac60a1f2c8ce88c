"""WhatsApp, Telegram, and the files that come with an account's export."""

import json
import shutil

import pytest

OWN = "\u200e"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        path.write_text(text, encoding="utf-8")
        return path

    return write


def turns(palace):
    found = sorted(palace.list(kind="turn"), key=lambda turn: (turn.at, turn.position))
    return [(f"{turn.at:%Y-%m-%d %H:%M}", turn.speaker, turn.text) for turn in found]


def packed(folder):
    return shutil.make_archive(str(folder.parent / "export"), "zip", folder)


def test_whatsapp_in_each_locale(palace, write):
    stamps = [
        "3/25/24, 9:05\u202fPM -",
        "25/03/2024, 21:05 -",
        "25.03.24, 9:05 abends -",
        "25/3/2024, 9:05\xa0p.\xa0m. -",
        "25/03/2024 à 21:05 -",
        "25/03/24 21.05 -",
        "25-03-2024 21:05 -",
        "2024-03-25, 9:05 p.m. -",
        "2024/3/25 晚上9:05 -",
        "2024. 3. 25. 오후 9:05 -",
        "٢٥\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م -",
        "25/3/2567 21:05 -",
        "[25.3.2024 klo 21.05.07]",
        "[3/25/24, 9:05:07 PM]",
        "[2024-03-25 21:05:07]",
    ]
    for number, stamp in enumerate(stamps):
        path = write(f"{number}.txt", f"{stamp} Ada: Hi: {number}\nagain\n{stamp} Bo: Yes {number}")
    assert palace.ingest(path.parent).skipped == []
    assert sorted(turns(palace)) == sorted(
        ("2024-03-25 21:05", *said)
        for n in range(len(stamps))
        for said in (("Ada", f"Hi: {n}\nagain"), ("Bo", f"Yes {n}"))
    )


def test_whatsapp_leaves_out_a_deleted_message_in_other_languages(palace, write):
    said = ["Se eliminó este mensaje.", "Mensagem apagada", "Se eliminó este mensaje por error"]
    palace.ingest(write("WhatsApp.txt", "\n".join(f"25/3/24, 9:05 - Ada: {t}" for t in said)))
    assert [text for *_, text in turns(palace)] == said[2:]


def test_whatsapp_leaves_out_its_own_words_and_a_zip_is_the_same_chat(palace, write):
    lines = [
        f"[25/03/2024, 00:01:00] Trip: {OWN}Messages and calls are end-to-end encrypted.",
        f"{OWN}[25/03/2024, 00:02:00] ~\u202fAda: The hut {OWN}image omitted",
        f"{OWN}[25/03/2024, 00:02:00] Bo: {OWN}<attached: 00000012-PHOTO.jpg>",
        *[f"[25/03/2024, 12:03:00 AM] Bo: yes {OWN}<This message was edited>"] * 2,
    ]
    folder = write("_chat.txt", "\r\n".join(lines)).parent
    assert palace.ingest(packed(folder)).left_out == {"no text": 2}
    assert palace.ingest(folder).added == 0
    yes = ("2024-03-25 00:03", "Bo", "yes")
    assert turns(palace) == [("2024-03-25 00:02", "Ada", "The hut"), yes, yes]
    assert {turn.headings for turn in palace.list(kind="turn")} == {("Trip",)}


@pytest.mark.parametrize(
    ("later", "day"),
    [
        ("13/03/2024, 10:00 - Bo: <Media omitted>", "2024-03-05"),
        ("05/13/2024, 10:00 - Bo: <Medien ausgeschlossen>", "2024-05-03"),
        ('01/04/2024, 10:00 - Bo changed the subject to "Plan: B"', "2024-03-05"),
        ("05/03/2024, 10:00 - Bo: IMG-20240503-WA0001.jpg (file attached)", "2024-05-03"),
    ],
)
def test_the_file_settles_day_and_month(palace, write, later, day):
    palace.ingest(write("WhatsApp Chat.txt", f"05/03/2024, 09:00 - Ada: Hi\n{later}"))
    assert turns(palace) == [(f"{day} 09:00", "Ada", "Hi")]


def test_dates_that_stay_ambiguous_are_asked_about(open_palace, write):
    path = write("WhatsApp Chat.txt", "05/03/2024, 09:00 - Ada: Hi")
    [skipped] = open_palace().ingest(path).skipped
    assert "line 1, 05/03/2024, 09:00, 2024-03-05 or 2024-05-03?" in skipped.reason
    palace = open_palace(whatsapp={"date_order": "month-first"})
    palace.ingest(path)
    assert turns(palace) == [("2024-05-03 09:00", "Ada", "Hi")]


def test_a_programs_log_is_no_chat(palace, write):
    palace.ingest(write("a.txt", "[2024-03-25 21:05:07] INFO: up\n[2024-03-25 21:05:08] db: down"))
    assert [each.kind for each in palace.list()] == ["document"]


def message(id, sender, text, **more):
    at = {"date": "2024-03-25T23:05:00", "date_unixtime": str(1711400700 + id)}
    return {"id": id, "type": "message", **at, "from": sender, "text": text} | more


LINK = {"type": "text_link", "text": "map", "href": "https://example.com/m"}
TRIP = {
    "name": "Trip\0",
    "type": "private_group",
    "id": 5,
    "messages": [
        message(1, None, "", type="service"),
        message(2, "Ada", ["See <the>\n", LINK]),
        message(3, "Ada", "Closed", forwarded_from="Hut"),
        message(4, "Bo", "", photo="a.jpg"),
    ],
}
SAID = [
    ("2024-03-25 21:05", "Ada", "See <the>\nmap (https://example.com/m)"),
    ("2024-03-25 21:05", "Ada", "Forwarded from Hut: Closed"),
]


@pytest.mark.parametrize("is_account", [False, True])
def test_telegram_as_json(palace, write, is_account):
    codes = {"id": 777000, "messages": [message(9, "Telegram", "Login code: 12345")]}
    account = {"personal_information": {"phone_number": "1"}, "chats": {"list": [codes, TRIP]}}
    palace.ingest(write("result.json", account if is_account else TRIP))
    assert turns(palace) == SAID
    assert {each.headings for each in palace.list()} == {("Trip\ufffd",)}


def test_telegram_that_is_cut_short_gives_what_is_there(palace, write):
    report = palace.ingest(write("result.json", json.dumps(TRIP)[:-30]))
    assert turns(palace) == SAID and "damaged" in report.notices[0].reason


def test_telegram_as_html_is_the_same_chat(palace, write):
    at = '<div class="pull_right date details" title="25.03.2024 23:05:0{} UTC+02:00">23:05</div>'
    page = f"""<div class="page_header"><div class="text bold">\nTrip\n</div></div>
    <div class="message service" id="message-1"><div class="body details">25 March</div></div>
    <div class="message default clearfix" id="message2"><div class="body">{at.format(2)}
    <div class="from_name">\nAda\n</div>
    <div class="text">\nSee &lt;the&gt;<br><a href="https://example.com/m">map</a>\n</div></div></div>
    <div class="message default clearfix joined" id="message3"><div class="body">{at.format(3)}
    <div class="forwarded body"><div class="from_name">Hut <span>1.1.2024</span></div>
    <div class="text">Closed</div></div></div></div>"""
    write("css/style.css", "body {}")
    write("lists/contacts.html", "<p>Ada's number</p>")
    palace.ingest(write("messages.html", page).parent)
    assert turns(palace) == SAID and palace.count() == 2
    assert palace.ingest(write("result.json", TRIP)).added == 0


@pytest.mark.parametrize("is_zipped", [False, True])
def test_an_export_gives_chats_and_memories_and_no_account_files(palace, write, is_zipped):
    said = [{"uuid": "m", "sender": "human", "text": "Hello"}]
    folder = write("conversations.json", [{"uuid": "c", "chat_messages": said}]).parent
    write("users.json", [{"full_name": "Ada"}])
    write("a_new_kind.json", [{"ip_address": "192.0.2.1"}])
    write(f"file-0123456789abcdefgh-Soup {'0a' * 16}.md", "An attachment from Notion")
    write("light_metadata-000/login_history.json", {"login_events": [{"ip_address": "192.0.2.1"}]})
    memory = {
        "conversations_memory": "**Work**\n\nAda bakes.\n\n**Home**\n\nAda has a cat.",
        "project_memories": {"p": "The shop uses rye."},
        "memory_files": [{"path": "/bo.md", "content": "Bo is her brother."}],
    }
    write("memories.json", [memory])
    assert palace.ingest(packed(folder) if is_zipped else folder).skipped == []
    assert {each.text for each in palace.list()} == {
        *("Hello", "**Work**\n\nAda bakes.", "**Home**\n\nAda has a cat."),
        *("The shop uses rye.", "Bo is her brother."),
    }
    write("mine.md", "My own note")
    assert palace.ingest(folder).added == 1


def test_a_chat_log_in_an_unknown_format_is_reported_and_other_json_is_read(palace, write):
    said = [{"sender_name": "Ada", "timestamp_ms": n, "content": "Hi"} for n in (1, 2)]
    write("a.json", {"participants": [], "messages": said})
    write("b.jsonl", "\n".join(json.dumps({"role": r, "content": "Hi"}) for r in ("user", "ai")))
    quotes = write("quotes.json", [{"author": name, "text": "Be brief"} for name in ("Ada", "Bo")])
    skipped = palace.ingest(quotes.parent).skipped
    assert ["chat log" in each.reason for each in skipped] == [True, True]
    assert [each.source for each in palace.list()] == [str(quotes)]


def test_a_request_to_forget_among_people_hides_nothing(palace, write):
    said = [
        ("Ada", "My door code is on the fridge."),
        ("Ben", "Good to know."),
        ("Ada", "Please forget what I said about my door code."),
    ]
    lines = [f"25/03/2024, 21:0{n} - {who}: {text}" for n, (who, text) in enumerate(said)]
    palace.ingest(write("chat.txt", "\n".join(lines)))
    palace.catch_up()
    assert [turn[1:] for turn in turns(palace)] == said
