"""Knows each system's store by its file names. The code that reads one is loaded when needed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from palace_core import ImportReport, Palace
from palace_core.plugin import Importer, hookimpl


@dataclass(frozen=True)
class _Predecessor(Importer):
    name: str
    find: Callable[[Path], Path | None]
    """The store that a path is, or holds."""

    def recognises(self, path: Path) -> bool:
        return self.find(path) is not None

    def bring(self, palace: Palace, path: Path, report: ImportReport) -> None:
        from palace_providers.importers.job import ImportJob

        reader = import_module(f"{__package__}.{self.name.replace('-', '_')}")
        reader.run(ImportJob(palace, report), self.find(path))
        for other in _PREDECESSORS:
            if other is not self and (store := other.find(path)):
                report.notices.append(
                    f"There is also a store of {other.name} here, in {store.name}. Import it too."
                )


def _holding(folders: Iterable[Path], *names: str) -> Path | None:
    return next((each for each in folders if any((each / name).exists() for name in names)), None)


def _open_palace(path: Path) -> Path | None:
    signs = ("index/master.md", "changelogs", "entities", "components", "scratch", "snapshot.yaml")
    for folder in (path / ".open-palace", path):
        # Any project may have folders called "components" and "entities".
        is_marked = folder.name == ".open-palace" or _holding([folder], signs[0], "access-log.yaml")
        if is_marked and _holding([folder], *signs):
            return folder
    return None


def _duckbot(path: Path) -> Path | None:
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(200).replace(b"\0", b"")  # whichever encoding it was saved in
        return path if head.lstrip(b"\xef\xbb\xbf\xff\xfe \r\n").startswith(_EXPORT) else None
    folders = [path, path / "data", *([path.parent] if path.name == "chroma" else [])]
    return _holding(folders, "chroma/chroma.sqlite3", "blocks.db", "quarantine.db")


def _mempalace(path: Path) -> Path | None:
    if path.name == "chroma":
        return None
    return _holding(
        [path / ".config" / "mempalace", path / ".mempalace", path],
        *(f"{place}{name}" for place in ("", "palace/") for name in _MEMPALACE_FILES),
        "identity.txt",
        "hallways.json",
    )


def _openempiric(path: Path) -> Path | None:
    if path.name == "user_events.jsonl":
        return path if path.is_file() else None
    for folder in (path / ".oem", path):
        if folder.name == ".oem" and folder.is_dir():
            return folder
    return _holding([path], "concept_registry.json", "user_events.jsonl")


def _claude_mem(path: Path) -> Path | None:
    places = (path, path / "claude-mem.db", path / ".claude-mem" / "claude-mem.db")
    return next((each for each in places if each.name == "claude-mem.db" and each.is_file()), None)


_EXPORT = b"# Brain Export"
_MEMPALACE_FILES = ("chroma.sqlite3", "lancedb", "knowledge_graph.sqlite3")
_PREDECESSORS = (
    _Predecessor("open-palace", _open_palace),
    _Predecessor("duckbot", _duckbot),
    _Predecessor("mempalace", _mempalace),
    _Predecessor("openempiric", _openempiric),
    _Predecessor("claude-mem", _claude_mem),
)


@hookimpl
def register_importers(register: Callable[[Importer], None]) -> None:
    for importer in _PREDECESSORS:
        register(importer)
