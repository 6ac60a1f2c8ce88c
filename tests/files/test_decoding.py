import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palace_core.decoding import decode
from palace_core.errors import InvalidInputError

RUSSIAN = "Мы переехали в новый офис в прошлом году, и теперь дорога занимает меньше времени.\n"
JAPANESE = "来週の会議は東京の本社で行います。資料は金曜日までに準備してください。\n"
CHINESE = "我们下周在北京开会，请大家在星期五之前准备好所有的材料和报告。\n"


@pytest.mark.parametrize("text", ["Café in Zürich 🎉\n", RUSSIAN, "Meeting at nine: " + JAPANESE])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_reads_unicode(text: str, encoding: str, mark: str) -> None:
    assert decode((mark + text).encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "é",
        "Café crème à 5 €.\n",
        "„Spaß“",
        "Größe: 3 m³",
        "¿Qué año? ¡Sí!",
        "informações",
        "It’s “fine” — naïve…",
        "hääyö",
        "« Été »",
        "Søren, señor, crème brûlée, Zürich, São João. " * 50,
    ],
)
def test_reads_western_text(text: str) -> None:
    assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (RUSSIAN * 3, "cp1251"),
        (RUSSIAN * 3, "koi8-r"),
        (JAPANESE * 3, "shift_jis"),
        (JAPANESE * 3, "euc_jp"),
        (CHINESE * 3, "gbk"),
        ("Příliš žluťoučký kůň úpěl ďábelské ódy.", "cp1250"),
        ("Zażółć gęślą jaźń.", "cp1250"),
        ("Pijamalı hasta yağız şoföre çabucak güvendi.", "cp1254"),
    ],
)
def test_reads_other_legacy_encodings(text: str, encoding: str) -> None:
    assert decode(text.encode(encoding)) == text


def test_normalises_line_ends_and_accents() -> None:
    assert decode("a\r\nb\rcafe\u0301\n".encode()) == "a\nb\ncafé\n"


def test_a_stray_nul_costs_one_character_and_padding_none() -> None:
    assert decode(b"Shop\0 opens at six\n" + bytes(500)) == "Shop\ufffd opens at six\n"


def test_a_file_that_is_cut_short_is_read() -> None:
    assert decode("来週の東京".encode()[:-1]) == "来週の東\ufffd"


@pytest.mark.parametrize("text", ["", "\x1b[31mred\x1b[0m\n", "page\x0cpage"])
def test_keeps_what_only_looks_binary(text: str) -> None:
    assert decode(text.encode()) == text


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"%PDF-1.7\nplain so far", "pdf"),
        (b"\x89PNG\r\n\x1a\n", "png"),
        (bytes(64), "NUL"),
        (b"some\x00ordinary words\x00and then\x00some more of them", "NUL"),
        (random.Random(1).randbytes(4_000), "NUL"),
        (random.Random(1).randbytes(4_000).replace(b"\x00", b""), "octet-stream"),
    ],
    ids=range(6),
)
def test_refuses_binary_data(raw: bytes, cause: str) -> None:
    with pytest.raises(InvalidInputError, match=cause):
        decode(raw)


@settings(derandomize=True, deadline=None)
@given(st.binary(max_size=60))
def test_any_bytes_give_clean_text_or_a_refusal(raw: bytes) -> None:
    try:
        text = decode(raw)
    except InvalidInputError:
        return
    assert b"\r" not in text.encode("utf-8")
    assert unicodedata.is_normalized("NFC", text)
