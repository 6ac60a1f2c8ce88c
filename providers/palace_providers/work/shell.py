"""Reads a shell command and its output. Nothing is ever run."""

import re
from itertools import pairwise, takewhile

_HEREDOC = re.compile(r"""(?<!<)<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"])+)""")
_QUOTED = re.compile(r"'[^']*'|\"(?:[^\"\\]|\\.)*\"", re.DOTALL)
_INPUT = re.compile(
    rf"""((?:^|[;&|({{"'`]|\b(?:do|then|else|sudo) |bin/) *(?:echo|printf|yes) )"""
    rf"(?:{_QUOTED.pattern}|\\.|[^|;&\n>)])+",
    re.MULTILINE,
)
_HERE_STRING = re.compile(rf"<<< *(?:{_QUOTED.pattern}|\\.|[^|;&\s])+")
_LONGEST_QUOTED = 120
_PAGING = re.compile(
    r" 2>&1| 2> ?/dev/null"
    r"|\| *(?:head|tail|cat|tee|[ef]?grep)\b(?:'[^']*'|\"[^\"]*\"|[^|;&\n'\"])*"
)
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]")
_ASSIGNMENT = re.compile(r"^(?:\w+=\$\(|\w+=\S*\s*|(?:do|then|else|if|time|xargs) +|/\S*bin/)+")
_ONLY_LOOKS = re.compile(
    r"(?:ls|ll|cat|cd|pwd|echo|printf|[ef]?grep|rg|find|fd|head|tail|wc|which|type|tree|stat|file"
    r"|sort|uniq|cut|tr|awk|jq|nl|diff|du|sleep|true|test|for|while|done|fi|mkdir|touch|sed -n"
    r"|Get-\w+|Select-\w+|dir"
    r"|git (?:-C \S+ |--no-pager )?(?:status|diff|log|show|add|blame|grep|ls-\w+|rev-\w+|cat-file"
    r"|branch(?! -[dDmM])|reflog|check-ignore))(?:\s|$)|[#)}\[]|$"
)
CHECKS = re.compile(r"test|lint|\b(?:fmt|build|doc|check|vet)\b")
_RUNS_CODE = re.compile(
    rf"{CHECKS.pattern}|^\.|\b(?:run|exec|install|make|just|mise|npm|npx|pnpm|yarn|bun|node|deno"
    r"|tsc|jest|go|cargo|python[\d.]*|uv|tox|mypy|ruff|mvn|gradle|dotnet|ruby|rake|rspec|bundle"
    r"|php|mix|swift|cmake|ninja|gcc|clang|bazel|terraform|bash|sh|git|timeout|env|sudo)\b"
)
_LOGS = re.compile(r"[\s:-]logs?(?:-failed)?(?:\s|$)|\b(?:cat|tail|grep|journalctl|dmesg)\b")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FAILURE = re.compile(
    r"^[ \t]*(?:--- FAIL|FAIL(?:ED)?\b|panic:|Traceback \(most|(?:fatal|error)(?:\[\w+\])?: "
    r"|npm ERR!|CONFLICT |make.*\*\*\*|\w+Error: )"
    r"|\b[1-9]\d* (?:failed|failing)\b|\bERROR task failed|command not found",
    re.MULTILINE,
)
_COMPLAINS = (
    r"(?i:\b(?:error|failed|cannot|can't|could not|unable|not found|no such|denied|refused"
    r"|undefined|invalid|unknown|expected|want|should|missing|timed out)\b)"
)
_TELLING = (  # the most telling first
    re.compile(
        r"^(?:[\w.]*(?:Error|Exception)\b[^:]*: |E {3}|panic: |(?:fatal|error)(?:\[\w+\])?: "
        r"|CONFLICT |\S+\.\w+(?::\d+:\d+|\(\d+,\d+\)): )"
    ),
    re.compile(r"^(?:--- FAIL|FAILED |FAIL +\S|[✕✗●] )"),
    re.compile(rf"^\S+\.\w+:\d+: .*(?:{_COMPLAINS}|\(\w+\)$)"),
    re.compile(_COMPLAINS),
    re.compile(r"^\S+\.\w+:\d+: "),
)
_SAYS_NOTHING = re.compile(
    r"ERROR task failed|^FAIL\b\s*\S*\s*(?:[\d.]+s|\[.*\])?$|^exit status|^make.*\*\*\*"
    r"|^\d+ issues|\b(?:INFO|DEBUG|PASS|PASSED)\b|^=== |^# |^\[\S+\] \$ "
    r"|\{$|^(?:return|raise|throw|def|func|if) |^[\w.]+\(.*\);?$"  # the source that it quotes
)
_MESSAGE = re.compile(rf"(?:-[a-z]*m|--message)[ =]?({_QUOTED.pattern})", re.DOTALL)
_VARYING = re.compile(
    r"^\S+\.\w+[:(][\d:,)]+: |\S*[/\\]|\b0x\w+|\b[0-9a-f]{7,}\b|(?<![A-Za-z\d])\d+"
)
_COMMITTED = re.compile(r"^\[[^\]\n]+ ([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)
_MOST_LINES = 4
_LONGEST_LINE = 1000


def essence(command: str) -> str:
    """Without what it writes or feeds to a program, its comments, and what trims its output."""
    command = _documents_apart(command)[0].replace("\\\n", " ")
    # What a program is fed is often a password, and no guard can know every such program.
    command = _INPUT.sub(r"\1… ", _HERE_STRING.sub("<<<…", command))
    command = _QUOTED.sub(lambda q: q[0] if len(q[0]) <= _LONGEST_QUOTED else '"…"', command)
    lines = (line.strip() for line in _PAGING.sub(" ", command).split("\n"))
    return " ".join("; ".join(line for line in lines if line and line[0] != "#").split())


def _documents_apart(command: str) -> tuple[str, list[str]]:
    """The command without its here-documents, and their bodies."""
    lines, kept, bodies = iter(re.split(r"\r?\n", command)), [], []
    for line in lines:
        kept.append(_HEREDOC.sub("<<…", line))
        for dash, word in _HEREDOC.findall(line):
            delimiter = re.escape(re.sub(r"""['"\\]""", "", word))
            inside = re.compile(("(?!\t*" if dash else "(?!") + delimiter + r"""(?:\)|["']?$))""")
            bodies.append("\n".join(takewhile(inside.match, lines)))
    return "\n".join(kept), bodies


def steps(command: str) -> list[str]:
    """The programs that it runs, with their arguments, but for those that only look around."""
    hidden = _QUOTED.sub(lambda quoted: "x" * len(quoted[0]), command)
    cuts = [(0, 0), *(found.span() for found in _SEPARATOR.finditer(hidden)), (len(command), 0)]
    parts = (command[a[1] : b[0]].strip() for a, b in pairwise(cuts))
    return [part for part in parts if not _ONLY_LOOKS.match(_ASSIGNMENT.sub("", part))]


def program(step: str) -> tuple[str, ...]:
    """What stays the same when it is tried again with other options: `go test`, `npm run lint`."""
    first, *rest = _ASSIGNMENT.sub("", step).split() or [""]
    words = [word for word in rest if re.fullmatch(r"[a-z][\w:-]*", word)]
    return first, *words[: 2 if words[:1] in (["run"], ["exec"]) else 1]


def added_arguments(before: str, now: str) -> list[str]:
    """What a retry gives the last program of `before` that it was not given then."""
    last = steps(before)[-1]
    retries = (_ASSIGNMENT.sub("", step) for step in steps(now) if program(step) == program(last))
    added = ([word for word in step.split() if word not in last.split()] for step in retries)
    return min(added, key=len, default=[])


def kinds(command: str) -> set[str]:
    """What it is for. `pytest` and `make test:ci` are both "test"; otherwise, its programs."""
    programs = (" ".join(program(step)) for step in steps(command))
    return {found[0] if (found := CHECKS.search(each)) else each for each in programs}


def plain(output: str) -> str:
    return _COLOUR.sub("", output)


def hides_failure(command: str, output: str) -> bool:
    """In `make test | tail`, the exit code is that of `tail`. Errors in a log are not its own."""
    if "|" not in command or not _FAILURE.search(plain(output)):
        return False
    bare = _QUOTED.sub("x", _documents_apart(command)[0].replace("\\\n", " "))
    pipelines = re.split(r"&&|\|\||[;\n]", bare)
    piped = (step for each in pipelines for step in steps(each.rpartition("|")[0]))
    return any(_RUNS_CODE.search(" ".join(program(s))) and not _LOGS.search(s) for s in piped)


def telling_lines(output: str) -> list[str]:
    """The few lines that say what went wrong, the most telling first."""
    lines = [line.strip()[:_LONGEST_LINE] for line in plain(output).splitlines()]
    lines = [line for line in lines if any(map(str.isalpha, line))]
    lines = [line for line in lines if not _SAYS_NOTHING.search(line)]
    found: dict[str, str] = {}
    for pattern in _TELLING:
        # One kind of line must leave room for the next: a test's name, and then why it failed.
        most = min(len(found) + _MOST_LINES - 1, _MOST_LINES)
        for line in filter(pattern.search, lines):
            if len(found) < most:
                found.setdefault(signature(line), line)
    return list(found.values()) or list(dict.fromkeys(lines[-2:]))


def signature(line: str) -> str:
    """The same for one error, whatever its file, line numbers and times."""
    return " ".join(_VARYING.sub("", line[:_LONGEST_LINE]).split())


def commit_made(command: str, output: str) -> tuple[str, str] | None:
    """Its hash and message, if git says that it made one."""
    made = "commit" in command and _COMMITTED.search(output)
    if not made or "git init" in command:  # a trial, in a repository made for it
        return None
    subject = made[2].strip()
    given = _documents_apart(command)[1]
    given.append("\n\n".join(quoted[1:-1] for quoted in _MESSAGE.findall(command)))
    return made[1], next((text[text.find(subject) :] for text in given if subject in text), subject)
