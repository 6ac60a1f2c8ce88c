"""Git's ignore rules, for a walk that decides on each folder before it enters it.

A pattern here matches a path itself and never the paths below it. That is how git works, and
it is what makes negation and nested files come out as they do there.
"""

import re
import stat
from dataclasses import dataclass, replace
from pathlib import Path

_TOKEN = re.compile(r"\\.|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]\\])*+\]|\*+|.", re.DOTALL)
_CLASS_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_WITHOUT_TRAILING_SPACES = re.compile(r"(?: *+(?:\\.|[^ ]))*+", re.DOTALL)
_IGNORES_CASE = re.compile(r"^[ \t]*ignorecase[ \t]*=[ \t]*true\b", re.IGNORECASE | re.MULTILINE)
_NAMED_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


@dataclass(frozen=True)
class _Pattern:
    segments: tuple[re.Pattern[str] | None, ...]
    """One for each name in a path. None stands for `**`: any number of names."""
    depth: int
    """How many leading parts of a path lie above the folder that the pattern belongs to."""
    anchored: bool
    negated: bool
    folders_only: bool

    def matches(self, parts: tuple[str, ...], is_folder: bool) -> bool:
        if self.folders_only and not is_folder:
            return False
        names = parts[self.depth :] if self.anchored else parts[-1:]
        reached = {0}
        for segment in self.segments:
            if segment is None:
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {i + 1 for i in reached if i < len(names) and segment.fullmatch(names[i])}
            if not reached:
                return False
        return len(names) in reached


@dataclass(frozen=True)
class IgnoreRules:
    """The patterns in force in one folder. Paths are absolute and free of links.

    Reading them raises OSError if an ignore file exists but cannot be read.
    """

    patterns: tuple[_Pattern, ...] = ()
    ignores_case: bool = False

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """What a folder inherits from its repository, less whatever ignores the folder itself."""
        lineage = [*reversed(root.parents), root]
        tops = [index for index, folder in enumerate(lineage) if (folder / ".git").exists()]
        rules = cls()
        if not tops:
            return rules
        for parent in lineage[tops[-1] : -1]:
            rules = rules.entering(parent)
            child = lineage[len(parent.parts)]
            if rules.ignores(child, is_folder=True):
                kept = (rule for rule in rules.patterns if not rule.matches(child.parts, True))
                rules = replace(rules, patterns=tuple(kept))
        return rules

    def entering(self, folder: Path) -> "IgnoreRules":
        """The rules inside a folder. A repository starts afresh, even within another one."""
        rules = self
        if git_folder := _git_folder(folder):
            ignores_case = bool(_IGNORES_CASE.search(_read(git_folder / "config")))
            excludes = _read(git_folder / "info" / "exclude")
            rules = IgnoreRules((), ignores_case)._extended(excludes, folder)
        ignore_file = folder / ".gitignore"
        # Git does not follow a .gitignore that is a link.
        return rules if ignore_file.is_symlink() else rules._extended(_read(ignore_file), folder)

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        parts = path.parts
        for pattern in reversed(self.patterns):
            if pattern.matches(parts, is_folder):
                return not pattern.negated
        return False

    def _extended(self, text: str, folder: Path) -> "IgnoreRules":
        flags = re.DOTALL | (re.IGNORECASE if self.ignores_case else re.NOFLAG)
        lines = text.replace("\r\n", "\n").split("\n")
        parsed = (_parse(line, len(folder.parts), flags) for line in lines)
        return replace(self, patterns=(*self.patterns, *filter(None, parsed)))


def _read(path: Path) -> str:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return ""
        return path.read_bytes().decode("utf-8-sig", "surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _git_folder(folder: Path) -> Path | None:
    """Where the repository that starts in this folder keeps its settings."""
    marker = folder / ".git"
    if marker.is_dir():
        return marker
    # In a worktree or a submodule, .git is a file that points there.
    pointer = _read(marker)
    if not pointer.startswith("gitdir:") or "\x00" in pointer:
        return None
    git_folder = folder / pointer.removeprefix("gitdir:").strip()
    return git_folder / _read(git_folder / "commondir").strip()


def _parse(line: str, depth: int, flags: re.RegexFlag) -> _Pattern | None:
    """None for a comment, a blank line or a malformed pattern, which git also passes over."""
    trimmed = _WITHOUT_TRAILING_SPACES.match(line)
    if not trimmed or line.startswith("#"):
        return None
    body = trimmed[0].removeprefix("!")
    glob = body.removesuffix("/")
    if not glob:
        return None
    names = _split_names(glob.removeprefix("/"))
    if _is_globstar(names[-1]):
        names.append("*")  # "docs/**" matches what is inside docs, but not docs itself.
    try:
        segments = tuple(
            None if _is_globstar(name) else re.compile(_translate(name), flags) for name in names
        )
    except ValueError:
        return None
    return _Pattern(segments, depth, "/" in glob, line.startswith("!"), body.endswith("/"))


def _split_names(glob: str) -> list[str]:
    """A slash separates names even when escaped, but not inside a class."""
    names = [""]
    for token in _TOKEN.findall(glob):
        if token in ("/", "\\/"):
            names.append("")
        else:
            names[-1] += token
    return names


def _is_globstar(name: str) -> bool:
    return len(name) > 1 and not name.strip("*")


def _translate(glob: str) -> str:
    """The regular expression for one name."""
    between_stars = [""]
    for token in _TOKEN.findall(glob):
        if token in ("[", "\\"):
            raise ValueError("unfinished class or escape")
        if token.startswith("*"):
            between_stars.append("")
        elif token.startswith("["):
            between_stars[-1] += _translate_class(token[1:-1])
        else:
            between_stars[-1] += "." if token == "?" else re.escape(token[-1])
    first, *rest = between_stars
    # Atomic groups keep a pattern with many stars from backtracking exponentially.
    middle = "".join(f"(?>.*?{literal})" for literal in rest[:-1])
    return f"{first}{middle}.*{rest[-1]}" if rest else first


def _translate_class(members: str) -> str:
    negation = "^" if members.startswith(("!", "^")) else ""
    translated = ""
    for name, low, high in _CLASS_MEMBER.findall(members[len(negation) :]):
        if name and name not in _NAMED_CLASSES:
            raise ValueError("unknown character class")
        translated += _NAMED_CLASSES[name] if name else re.escape(low)
        if high > low:
            translated += f"-{re.escape(high)}"
    return f"[{negation}{translated}]"
