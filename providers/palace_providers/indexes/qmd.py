"""QMD's keyword search, if `keyword_index` is "qmd". Its models would embed again, so none runs."""

from __future__ import annotations

import csv
import hashlib
import json
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from palace_core import UnavailableError
from palace_core.plugin import (
    RECALLABLE,
    TERMS_VERSION,
    Batch,
    Config,
    Index,
    Nominations,
    Query,
    Question,
    SettingsTable,
    Site,
    hookimpl,
    make_private_folder,
    setting,
    terms_of,
    time_left,
    write_atomically,
)
from palace_providers.indexes.folder import LocalIndex, Manifest
from palace_providers.indexes.scoring import best_matches
from palace_providers.processes import run

_MAX_TERMS = 16
"""QMD wants every word of a query to match, so each term takes a process of its own."""
_AT_ONCE = 4
_CACHED_TERMS = 256
_DATABASE = "index.sqlite"
_VOCABULARY = "vocabulary"
_SERIAL = re.compile(r"/(\d+)\.md")
_DAMAGE = re.compile("SQLITE_(CORRUPT|NOTADB)|malformed|not a database")


class QmdSettings(SettingsTable):
    """The table `[qmd]`."""

    command: str = setting("qmd", "QMD's program: a name on PATH, or a path.")
    timeout: float = setting(60, "Seconds to wait for one run of QMD.", gt=0, le=3600)


class QmdIndex(LocalIndex):
    """QMD indexes files, so each memory's terms are a file. The user's own setup is not used."""

    name = "qmd"

    def __init__(self, site: Site, settings: QmdSettings) -> None:
        super().__init__(site, f"2/{TERMS_VERSION}")
        self._settings = settings
        self._found: tuple[Manifest | None, dict[str, set[int]]] = None, {}

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        self._program()
        if (manifest := self._folder.current()) is None:
            return Nominations()
        terms = {_word(term, manifest): term for term in question.terms}
        inside = Query(areas=question.areas, states=RECALLABLE, searchable=True)
        folder = self._folder.path(manifest)
        # QMD's own scores count the words of every scope, so its finds are scored here.
        found: dict[int, tuple[Counter[str], int]] = {}
        for serial in self._store.serials(replace(inside, serials=self._holders(manifest, terms))):
            with suppress(FileNotFoundError):
                words = _file(folder, serial).read_text(encoding="ascii").split()
                if counts := Counter(terms[word] for word in words if word in terms):
                    found[serial] = counts, len(words)
        average = sum(length for _, length in found.values()) / max(len(found), 1)
        return best_matches(found, self._store.count(inside), lambda n: n / average, limit, among)

    def apply(self, batch: Batch) -> None:
        self._program()
        manifest = self._folder.current() or self._folder.begin()
        if (changed := batch.changed) or manifest.size == 0:
            folder = self._folder.path(manifest)
            make_private_folder(folder / "memories")
            vocabulary = self._vocabulary(manifest)
            for serial in changed:
                _file(folder, serial).unlink(missing_ok=True)
            for memory in batch.memories:
                if memory.serial in changed and memory.belongs_in_indexes:
                    words = [_word(term, manifest) for term in terms_of(memory.keyword_text)]
                    vocabulary.update(words)
                    _file(folder, memory.serial).write_text(" ".join(words), encoding="ascii")
            write_atomically(folder / _VOCABULARY, " ".join(vocabulary).encode())
            # JSON is YAML. It is written each time, since the folder may have moved.
            collection = {"path": str(folder / "memories"), "pattern": "*.md"}
            setup = json.dumps({"collections": {"palace": collection}}, ensure_ascii=False)
            write_atomically(folder / "palace.yml", setup.encode())
            self._run(manifest, self._settings.timeout, "update")
            manifest = replace(manifest, size=len(_serials(folder)))
        self._folder.save(manifest, batch.cursor)

    def serials(self) -> set[int]:
        manifest = self._folder.current()
        return _serials(self._folder.path(manifest)) if manifest else set()

    def _unload(self) -> None:
        self._found = None, {}

    def _holders(self, manifest: Manifest, words: Collection[str]) -> set[int]:
        """Those that may hold any. A recall asks several times, so answers are kept for a while."""
        seen, found = self._found
        if seen != manifest or len(found) > _CACHED_TERMS:
            found = {}
        if new := set(words) - found.keys():
            asked = [*new & self._vocabulary(manifest)]
            if len(asked) > _MAX_TERMS:  # it is quicker to read every file
                return _serials(self._folder.path(manifest))
            ask = partial(self._ask, manifest, time_left(self._settings.timeout))
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                found = found | dict(zip(asked, pool.map(ask, asked), strict=True))
            self._found = manifest, found
        return {serial for word in words for serial in found.get(word, ())}

    def _ask(self, manifest: Manifest, seconds: float, word: str) -> set[int]:
        output = self._run(manifest, seconds, "search", word, "--all", "--format", "csv")
        rows = csv.DictReader(output.splitlines(keepends=True))
        try:
            if "file" not in (rows.fieldnames or ()):
                raise ValueError
            return {int(_SERIAL.findall(row["file"])[0]) for row in rows}
        except (IndexError, TypeError, ValueError, csv.Error):
            raise UnavailableError("QMD's answer could not be read. Palace knows 2.8.") from None

    def _vocabulary(self, manifest: Manifest) -> set[str]:
        """Every word ever written, which saves running QMD for those that it cannot know."""
        if manifest.size == 0:
            return set()
        folder = self._folder.path(manifest)
        with suppress(FileNotFoundError, UnicodeError):
            if (folder / _DATABASE).stat().st_size:  # QMD would make an empty one, and say nothing
                return set((folder / _VOCABULARY).read_text(encoding="ascii").split())
        self._folder.abandon(manifest)
        raise UnavailableError("Its files are damaged, and will be rebuilt.")

    def _program(self) -> str:
        if program := shutil.which(self._settings.command):
            return str(Path(program).absolute())
        raise UnavailableError(
            f"The command {self._settings.command} is not installed. "
            "Run: npm install -g @tobilu/qmd"
        )

    def _run(self, manifest: Manifest, seconds: float, *arguments: str) -> str:
        folder = self._folder.path(manifest)
        own = {"QMD_CONFIG_DIR": folder, "XDG_CACHE_HOME": folder, "INDEX_PATH": folder / _DATABASE}
        variables = {name: str(path) for name, path in own.items()} | {"NO_COLOR": "1"}
        try:
            ran = run([self._program(), "--index", "palace", *arguments], variables, seconds)
        except subprocess.TimeoutExpired:
            raise UnavailableError("QMD did not answer in time.") from None
        if ran.returncode:
            if _DAMAGE.search(ran.stderr):
                self._folder.abandon(manifest)
            cause = " ".join(ran.stderr.split())[-300:] or f"exit code {ran.returncode}"
            raise UnavailableError(f"QMD failed: {cause}")
        return ran.stdout


def _word(term: str, manifest: Manifest) -> str:
    """QMD takes a query only on its command line, which others can read, so it gets a keyed hash.

    That is also a form that it will not split, stem, read as syntax or find inside another.
    """
    key = manifest.generation.encode()
    return f"{hashlib.blake2b(term.encode(), key=key, digest_size=8).hexdigest()}zq0"


def _file(folder: Path, serial: int) -> Path:
    return folder / "memories" / f"{serial}.md"


def _serials(folder: Path) -> set[int]:
    return {int(path.stem) for path in (folder / "memories").glob("[0-9]*.md")}


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register(QmdIndex.name, QmdSettings)


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site, config: Config) -> None:
    if config.settings.keyword_index == QmdIndex.name and not site.is_replica:
        register(QmdIndex(site, config.table(QmdIndex.name, QmdSettings)))
