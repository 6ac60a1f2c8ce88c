"""Finds the words and names that announce a secret, such as `DB_PASSWORD` or "mot de passe"."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from palace_providers.guards.lazy_pattern import LazyPattern, any_of


class Promise(Enum):
    """What a label says about its value. The firmer the promise, the less the value must show."""

    PASSWORD = "password"  # Anything a person might choose.
    PIN = "pin"  # A few digits.
    SECRET = "secret"  # Usually generated, sometimes chosen.
    TOKEN = "token"  # Generated.
    KEY = "key"  # Generated, if it is a secret at all.
    LOGIN = "credentials"  # A user name and a password together.


class Label(NamedTuple):
    promise: Promise
    start: int
    end: int


# Unmistakable even inside a longer word: PGPASSWORD, WLAN-Passwort, 我的密码是.
_STEMS = {
    Promise.PASSWORD: "password, passwd, passphrase, pass phrase, passwort, kennwort, contraseña,"
    " contrasena, mot de passe, wachtwoord, lösenord, adgangskode, passord, salasana, hasło,"
    " jelszó, şifre, kata sandi, mật khẩu, palavra-passe, пароль, пароля, κωδικός, 密码, 密碼,"
    " 口令, パスワード, 비밀번호, 비번, पासवर्ड, كلمة المرور, كلمة السر, סיסמה, storepass, keypass",
    Promise.PIN: "passcode, pincode, pin code, door code, gate code, alarm code, access code,"
    " security code, unlock code, lockbox code, garage code, safe code, safe combination,"
    " combination to the safe, lock combination,"
    " geheimzahl, 暗証番号",
    Promise.SECRET: "secret",
    Promise.TOKEN: "token, apikey, токен, 令牌, トークン, 토큰, 密钥, 秘钥, 金鑰, apiキー, api 키",
    Promise.KEY: "schlüssel, sleutel, ключ",
    Promise.LOGIN: "credential, zugangsdaten, identifiants, credenciales, log in with,"
    " sign in with, log in as",
}
# Only as a word of their own, or as one part of a name: `smtp_pass` but not "compass".
_WORDS = {
    Promise.PASSWORD: "pass, pwd, pw, psk, mdp, senha, clave, heslo, parola, sshpass",
    Promise.PIN: "pin, cvv, cvc",
    Promise.TOKEN: "pat, jeton, bearer, sessionid",
    Promise.KEY: "key, keys, auth, salt, hmac, clé, chave, chiave, accountkey,"
    " accesskey, authkey, privatekey",
    Promise.LOGIN: "login, creds",
}
_PROMISES = {
    word: promise
    for table in (_STEMS, _WORDS)
    for promise, words in table.items()
    for word in words.split(", ")
}
_WHOLE_WORDS = frozenset(", ".join(_WORDS.values()).split(", "))
_ASCII_LABELS = LazyPattern(any_of(filter(str.isascii, _PROMISES)))
_LABELS = LazyPattern(any_of(_PROMISES))

_NAME_TAIL = LazyPattern(r"[A-Za-z\d_]{0,40}(?:[.-][A-Za-z\d_]{1,20}){0,3}")
_NAME_PARTS = LazyPattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# `password_file` and `token_limit` are about a secret; `password_prod` still is one.
_ABOUT_A_SECRET = LazyPattern(
    r"ids?|names?|files?|path|dir|url|uri|endpoint|hash(?:ed|er)?|digest|type|kind|len|length|min"
    r"|max|size|limit|count|field|label|input|hint|prompt|policy|regex|pattern|rules?|error|text"
    r"|message|msg|reset|expir\w+|ttl|timeout|lifetime|at|header|prefix|ref|arn|env|var|provider"
    r"|manager|store|enabled|required|strength|less|i[sz]e[rd]?|i[sz]ation|ary|version|format|mode"
    r"|method|algorithm|encoder|validator|fingerprint|address|usage|command|stdin|user|username"
    r"|authentication|encryption|placeholder|title|form|page|changed?|updated|scanning|rotation"
)
# A host key is public, but a host's password is not.
_NOT_SECRET_KEY = (
    r"public|pub|publishable|site|host|primary|foreign|partition|sort|cache|idempotency|object"
    r"|s3|row|routing|dedupe?|lookup|project|issue|gpg|pgp|page|next|continuation|sync|cursor"
    r"|first|second|render|hashed|cancellation"
)
_NOT_SECRET_TOKEN = r"public|idempotency|page|next|continuation|sync|cursor|hashed|cancellation"
_NOT_SECRET_KIND = {
    "key": LazyPattern(rf"(?:{_NOT_SECRET_KEY})[ _.-]?$"),
    "token": LazyPattern(rf"(?:{_NOT_SECRET_TOKEN})[ _.-]?$"),
    "pass": LazyPattern(r"(?:boarding|first|second|next|render)[ _.-]?$"),
}
_NOT_SECRET_AT_ALL = LazyPattern(r"(?:forgot|hashed)[ _.-]?$")
_SECRET_KEY_KIND = LazyPattern(
    r"(?:api|access|private|priv|secret|master|encryption|signing|auth|app|account|license"
    r"|subscription|admin|service|client|consumer|shared|role)[ _.-]?$"
)
_WIFI = LazyPattern(r"(?:wi-?fi|wlan|wpa2?|network|pre-shared)[ _.-]?$|ssid\W.*$")


def find_labels(text: str, lowered: str) -> Iterator[Label]:
    """Yield each label, ending where the name that it is part of ends."""
    for match in (_ASCII_LABELS if lowered.isascii() else _LABELS).finditer(lowered):
        start, end = match.span()
        if match[0] in _WHOLE_WORDS and not (_is_edge(text, start) and _is_edge(text, end)):
            continue
        tail = _NAME_TAIL.match(text, end) if match[0].isascii() else None
        suffix = tail[0] if tail else ""
        if any(_ABOUT_A_SECRET.fullmatch(part.lower()) for part in _NAME_PARTS.findall(suffix)):
            continue
        qualifier = lowered[max(0, start - 24) : start]
        harmless = _NOT_SECRET_KIND.get(match[0].replace("keys", "key"), _NOT_SECRET_AT_ALL)
        if harmless.search(qualifier):
            continue
        promise = _promise(match[0], qualifier)
        if match[0] == "auth" and not suffix and _is_setting(text, start, qualifier):
            promise = Promise.PASSWORD if "redis" in qualifier else Promise.SECRET
        yield Label(promise, start, end + len(suffix))


def _is_setting(text: str, start: int, qualifier: str) -> bool:
    """`SMTP_AUTH`, `proxyAuth` and `AUTH=` hold a credential. Plain "auth" is talk about one."""
    is_compound = qualifier.endswith(("_", ".", "-")) or qualifier[-1:].isalpha()
    return is_compound or text.startswith("AUTH=", start)


def _promise(word: str, qualifier: str) -> Promise:
    promise = _PROMISES[word]
    if promise is Promise.KEY and _WIFI.search(qualifier):
        return Promise.PASSWORD
    if promise is Promise.KEY and _SECRET_KEY_KIND.search(qualifier):
        return Promise.TOKEN
    return promise


def _is_edge(text: str, position: int) -> bool:
    """Whether one word, or one part of a camelCase name, ends and another begins here."""
    pair = text[max(0, position - 1) : position + 1]
    if len(pair) < 2 or not pair.isalpha() or not pair.isascii():
        return True
    return pair[0].islower() and pair[1].isupper()
