"""Secrets that give themselves away, by a vendor's prefix or by the syntax around them."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from palace_providers.guards.lazy_pattern import LazyPattern, any_of
from palace_providers.guards.secret_values import (
    could_be_password,
    is_location,
    is_placeholder,
    looks_like_password,
    looks_random,
)

Span = tuple[str, int, int]
"""A secret's kind, start and end."""

_VENDOR_TOKENS = {
    "jwt": r"eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]++){1,3}",
    "anthropic_key": r"sk-ant-[\w-]{20,}",
    "openai_key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
    "aws_key": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b|ABSK[A-Za-z\d+/]{60,}=*",
    "github_token": r"gh[pousr]_\w{20,}|github_pat_\w{22,}",
    "gitlab_token": r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|agent)-[\w-]{18,}(?:\.\w+)*",
    "slack_token": r"(?:xoxe\.)?(?:xox[a-z]|xapp)-[\w%-]{16,}",
    "stripe_key": r"[sr]k_(?:live|test|prod)_\w{16,}|whsec_[\w+/]{20,}=*",
    "google_key": r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}[\w-]|1//0[\w-]{30,}",
    "huggingface_token": r"(?:hf|api_org)_[A-Za-z\d]{28,}",
    "npm_token": r"npm_[A-Za-z\d]{30,}",
    "palace_token": r"palace_[\da-f]{64}",
    "pypi_token": r"pypi-[\w-]{40,}",
    "sendgrid_key": r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    "telegram_token": r"(?:bot)?\d{8,10}:(?:AA[\w-]{30,}|[\w-]{35}(?![\w-]))",
    "discord_token": r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    "vault_token": r"hv[sbr]\.[\w-]{20,}",
    "private_key": r"AGE-SECRET-KEY-1[A-Z\d]{40,}|[xyz]prv\w{100,}|LS0tLS1CRUdJTiB(?:QUklW"
    r"|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[\w+/]{40,}=*",
    "api_key": r"(?:sk|xai|pplx|nvapi|csk|tvly|fc|key|xkeysib|xsmtpsib|PMAK|NRAK|NRII|sq0atp|sq0csp"
    r"|FLWSECK|dckr_pat|sk_|gsk_|r8_|lsv2_|pcsk_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|lin_api_|ntn_"
    r"|secret_|sbp_|sb_secret_|figd_|glsa_|glc_|sntry[su]_|pscale_(?:tkn|pw|oauth)_|rubygems_"
    r"|nfp_|rnd_|pul|tskey|phx_|bkua_|CFPAT|CCIPAT_|sq[upa]_|re_|fw_|jina_|napi_|vc[pk]_|fo1_"
    r"|HRKU|pat-(?:na|eu)\d|waka_|ops_|cfut_|wandb_v1_|rpa_|apify_api_)(?:(?<=_)|[-_])[\w-]{20,}=*"
    r"|(?:ATATT|ATCTT|ATBB|AKCp|cmVmdGtu|EAA[A-Z]|AAAAAAAAAAAAAAAAAAAAA)[\w=%-]{28,}"
    r"|(?:dapi|SK)[\da-f]{32}(?:-\d)?\b|[\da-f]{32}-us\d\d?\b|LTAI\w{16,}|AKID\w{28,}|oy2\w{43}"
    r"|(?:dp\.(?:pt|st|ct|sa)|sl|sk(?=\.eyJ)|dt0c01|pat\w{14}|\w{14}\.atlasv1)\.[\w.-]{38,}[\w-]"
    r"|[\w~.]{3}\dQ~[\w~.-]{30,}[\w~-]|fm2_[\w+/]{40,}=*",
}
_LONG_RUNS = LazyPattern(r"[!-~]{20,}")
_PATH = LazyPattern(r"(?i:port)/.*|\$\w+/.*|[a-z_.-]*(?:/[a-z_.-]*)*(?:/|\.git)")
_PEM_HEADER = LazyPattern(
    r"-{4,5} ?BEGIN [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+"
)
# Line breaks come real, escaped or flattened to spaces, and code adds quotes around them.
_PEM_GAP = r"""(?:[\s"'>#,]|\\+[rn]?|\+(?=\s))"""
_PEM_BODY = LazyPattern(
    rf"(?:{_PEM_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{{0,80}}+){{0,4}}"
    rf"(?:{_PEM_GAP}*+[A-Za-z\d+/=]{{16,}}+)++"
    rf"(?:(?:{_PEM_GAP}++[A-Za-z\d+/=.…]++){{0,600}}+"
    rf"{_PEM_GAP}*+-{{4,5}} ?END [A-Z\d ]{{1,44}}-{{4,5}}"
    rf"|{_PEM_GAP}++[A-Za-z\d+/]++=++)?"
)


class _Syntax(NamedTuple):
    """A place where a secret goes. The pattern's last matched group holds the value."""

    kind: str
    hints: tuple[str, ...]  # The pattern runs only if the lower-cased text holds one of these.
    pattern: LazyPattern
    accepts: Callable[[str], bool] = could_be_password


def _is_token(value: str) -> bool:
    return looks_random(value, 12) and not is_placeholder(value) and not is_location(value)


def _is_header_credential(value: str) -> bool:
    return looks_like_password(value) or (len(value) >= 12 and value.endswith("="))


def _is_url_password(value: str) -> bool:
    """With a slash it could also be a path, as in `git@host:team/repo@main`."""
    if "/" not in value:
        return could_be_password(value)
    return not (is_placeholder(value) or _PATH.fullmatch(value))


def _is_filled_in(value: str) -> bool:
    return not is_placeholder(value)


_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`;|-][^\s"'`;|]{0,200}+))"""
_LITERAL = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})')"""
_SAME_COMMAND = r"\b(?:[^\n|;]|(?<=\\)\n){0,200}?\s"
_PASSWORD_FLAGS = (
    (("mysql", "mariadb"), "-p"),
    (("sshpass", "7z"), "-p ?"),
    (("mongo", "docker login", "podman login", "az login", "oc login", "registry login"), "-p "),
    (("redis-cli",), "-a "),
    (("sqlcmd", "mosquitto_", "ipmitool", "zip"), "-P ?"),
    (("ldapsearch", "ldapmodify", "ldapadd", "add-generic-password"), "-w "),
    (("ssh-keygen",), "-N "),
    (("smbclient",), r"-U [^\s%]{1,60}%"),
    (("net user",), r"(?=\S{1,100} /add)"),
    (("openssl",), r"-pass(?:in|out)? pass:"),
    (("secret set",), "(?:-b|--body|--value)[ =]"),
    (("secretsmanager",), "--secret-string[ =]"),
    (("create secret",), r"--from-literal[ =][\w.-]{1,60}="),
    (("secrets set",), r"\w{1,60}="),
)
_READS_A_SECRET = (
    r"(?:sudo(?: -\w+){0,3} -[a-z]?S|--password-stdin|--with-token|--passphrase-fd"
    r"|secret (?:set|put|create))\b"
)
_SYNTAXES = (
    _Syntax(
        "password",
        ("sudo -", "--password-stdin", "--with-token", "--passphrase-fd", "secret "),
        LazyPattern(
            rf"""(?:echo(?: -\w+)?|printf(?: ["']?%s(?:\\n)?["']?)?) {_ARGUMENT} ?\|"""
            rf"[^\n|;&]{{0,200}}?{_READS_A_SECRET}"
            rf"|{_READS_A_SECRET}[^\n|;&]{{0,200}}?<<< ?{_ARGUMENT}"
        ),
    ),
    _Syntax(
        "password",
        ("://",),
        # People do not escape a password, so it runs to the last @ that a host has not followed.
        LazyPattern(
            r"""(?:(?<!http)(?<!https)://(?!localhost:)[\w-]*+:(?=\d+/[^\s?]*@)"""
            r"""|://(?![A-Za-z]:[/\\]|\[)[^\s:/"']{0,100}+:(?!\d+[/?#]))"""
            r"""((?:(?!://|@[\w-]+(?:\.[\w-]+)+[:/?]|@[\w-]+:\d)[^\s"']){1,200})"""
            r"@(?!sha256:)[\w\[$<{]"
        ),
        _is_url_password,
    ),
    _Syntax("token", ("://",), LazyPattern(r"://([\w-]{16,200}+):?@"), _is_token),
    _Syntax(
        "password",
        ("@tcp(", "jdbc:oracle", "sqlplus"),
        LazyPattern(r"\w:([^\s:]{1,100})@tcp\(|(?:thin:|sqlplus )\w{1,60}/([^\s/]{1,100})@"),
    ),
    _Syntax(
        "webhook",
        ("hook",),
        LazyPattern(
            r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|/api/webhooks|/hooks/catch"
            r"|office\.com/webhook(?:b2)?|/bot/v2/hook|/hooks|/webhooks?)/([\w/@-]{12,})"
        ),
        lambda path: _is_filled_in(path) and looks_random(path, 12),
    ),
    _Syntax(
        "token",
        ("sig=", "signature=", "code="),
        LazyPattern(r"(?i)[?&;](?:sig|(?:x-amz-|x-goog-)?signature|code)=([\w%+/=-]{20,})"),
        _is_token,
    ),
    _Syntax(
        "authorization",
        ("authorization",),
        LazyPattern(
            r"""(?i)authorization["'\]]{0,2} {0,3}[:=,] {0,3}["'`]?"""
            r"(?:[a-z-]{3,12} )?([\w.~+/=:|%-]{8,})"
        ),
        _is_header_credential,
    ),
    _Syntax(
        "authorization",
        ("bearer ", "basic "),
        LazyPattern(r"(?:[Bb]earer|Basic) ([\w.~+/=|%-]{15,}[\w=])"),
        _is_token,
    ),
    _Syntax(
        "password",
        ("curl", "wget", "http "),
        LazyPattern(
            r"""\s(?:-[uUa] ?|--(?:user|proxy-user|auth)[ =])["']?[^\s:"']{0,100}+:([^\s"'`]++)"""
        ),
        lambda value: could_be_password(value) and not value.isdigit(),  # Not `-u 1000:1000`.
    ),
    _Syntax(
        "token", ("curl",), LazyPattern(r"""\s(?:-u|--user) ["']?([\w-]{16,200}+):"""), _is_token
    ),
    *(
        _Syntax(
            "password",
            commands,
            LazyPattern(rf"(?:{'|'.join(commands)})\w{{0,8}}{_SAME_COMMAND}{flag}{_ARGUMENT}"),
        )
        for commands, flag in _PASSWORD_FLAGS
    ),
    _Syntax(
        "password",
        ("identified ", "password '", "password n'"),
        LazyPattern(
            rf"(?:(?i:identified (?:with \w{{1,40}} )?by|with (?:\w{{1,12}} )?password)|PASSWORD)"
            rf" {_LITERAL}|IDENTIFIED BY (\w++)"
        ),
    ),
    _Syntax(
        "password",
        ("machine ", "requirepass", "masterauth", "htpasswd", "chpasswd", "securestring"),
        LazyPattern(
            r"\blogin\s{1,9}\S{1,100}\s{1,9}password\s{1,9}(\S++)"
            rf"|(?:requirepass|masterauth) {_ARGUMENT}(?=\s*+$|\n)"
            rf"|htpasswd -\w?\w?b\w?\w? \S{{1,200}} \S{{1,60}} {_ARGUMENT}"
            r"""|echo ["']?\w{1,40}:([^\s"']{1,100})["']? ?\| ?(?:sudo )?chpasswd"""
            rf"|ConvertTo-SecureString (?:-String )?{_LITERAL}"
        ),
    ),
    _Syntax(
        "password",
        (":5432:",),
        LazyPattern(r"(?m):5432:[\w*-]{1,63}:[\w*-]{1,63}:(\S++)"),
    ),
    _Syntax(
        "password",
        ("auth(", "auth=", "auth =", "login(", "credential(", "credentials(", "getconnection("),
        LazyPattern(
            r"(?i)(?:(?:auth(?: ?= ?)?|login|credentials?)\(|getConnection\([^,\n]{1,200}, ?)"
            rf"""["'][^"'\n]{{1,100}}["'], ?{_LITERAL}\)"""
        ),
    ),
    _Syntax(
        "recovery_phrase",
        ("seed", "mnemonic", "recovery phrase", "recovery words"),
        LazyPattern(
            r"(?i:seed(?: phrase| words)?|mnemonic(?: phrase)?|recovery (?:phrase|words))"
            r"""(?:[\w ]{0,30}?(?:"? ?[:=]| is| are))\s{0,3}["']?"""
            r"((?:(?!(?:the|and|for|with|your|was|are|not) )[a-z]{3,8} ){11,23}[a-z]{3,8})\b"
        ),
    ),
    _Syntax(
        "recovery_code",
        ("backup code", "recovery code", "recovery key", "license key", "product key"),
        LazyPattern(
            r"(?i)(?:(?:backup|recovery) codes?|(?:recovery|license|product) key)"
            r"[\w ]{0,30}?(?::| is| are)\s{1,3}"
            r"((?:(?=[a-z-]{0,20}\d)[a-z\d]{4,}+(?:-[a-z\d]{4,}+)*+(?:,?\s)?)+)(?<![,\s])"
        ),
        lambda codes: len(codes) >= 8,
    ),
    _Syntax(
        "password",
        ("app password", "app-specific password", "app_password"),
        LazyPattern(
            r"""(?i:app(?:-specific)?[ _]password)[\w ]{0,30}?(?:[:=]| is) ?["']?"""
            r"((?:[a-z]{4}[ -]){3}[a-z]{4})\b(?! [a-z])"
        ),
    ),
)
_COOKIE_HEADER = LazyPattern(r"""(?i)(?:cookie["']?(?::| =)|--cookie| -b(?= )) ?["']?([^\n"']++)""")
_COOKIES = LazyPattern(r"(?<![\w.-])([\w.-]++)=([^\s;,]++)")
_SESSION_COOKIE = LazyPattern(r"(?i)sess|sid|auth|token|jwt|remember|login")


def find_formatted_secrets(text: str, lowered: str) -> Iterator[Span]:
    """Yield the secrets that need no label, the most specific kinds first."""
    if "private" in lowered:
        yield from _private_keys(text)
    yield from _vendor_tokens(text)
    if "cookie" in lowered or " -b " in lowered:
        yield from _cookies(text)
    if not _any_hint().search(lowered):
        return
    for syntax in _SYNTAXES:
        if not any(map(lowered.__contains__, syntax.hints)):
            continue
        for match in syntax.pattern.finditer(text):
            group = match.lastindex or 0
            if syntax.accepts(match[group]):
                yield syntax.kind, *match.span(group)


@cache
def _any_hint() -> LazyPattern:
    return LazyPattern(any_of(hint for syntax in _SYNTAXES for hint in syntax.hints))


@cache
def _vendor_pattern() -> LazyPattern:
    tokens = "|".join(f"(?P<{kind}>{shape})" for kind, shape in _VENDOR_TOKENS.items())
    # A token starts a word or follows an escape, so no run of letters is scanned twice.
    return LazyPattern(rf"(?a)(?:(?<![\w-])|(?<=\\[nt])|(?<=%3D)|(?<=%20))(?:{tokens})")


def _vendor_tokens(text: str) -> Iterator[Span]:
    for run in _LONG_RUNS.finditer(text):
        for match in _vendor_pattern().compiled.finditer(text, *run.span()):
            kind, token = match.lastgroup or "api_key", match[0]
            # The catch-all prefixes also start ordinary names, such as "sk-learn-...".
            generated = looks_random(token) if kind == "api_key" else len(set(token)) > 8
            if generated and not is_placeholder(token):
                yield kind, *match.span()


def _private_keys(text: str) -> Iterator[Span]:
    for header in _PEM_HEADER.finditer(text):
        body = _PEM_BODY.match(text, header.end())
        if body and "xxxxxxxx" not in body[0].lower():
            yield "private_key", header.start(), body.end()


def _cookies(text: str) -> Iterator[Span]:
    for header in _COOKIE_HEADER.finditer(text):
        for cookie in _COOKIES.compiled.finditer(text, *header.span(1)):
            name, value = cookie.groups()
            if _is_token(value) or (_SESSION_COOKIE.search(name) and looks_like_password(value)):
                yield "cookie", *cookie.span(2)
