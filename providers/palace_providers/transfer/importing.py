"""Finds the importer for a path, and gives it a view to write through."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from palace_core import ImportReport, InvalidInputError, NotFoundError, PalaceError
from palace_core.archives import is_archive
from palace_core.model import Standing, outranks
from palace_core.plugin import Importer, View, boundary, unpacked
from palace_providers.transfer import loading, native

_MAC_LITTER = ("__MACOSX", "._", ".DS_Store")


def import_from(view: View, given: str | os.PathLike[str], restore: bool) -> ImportReport:
    backend, path = view.backend, Path(given).expanduser().absolute()
    backend.require_no_transaction("import")
    if restore:
        view.require_trust("restore an export")
    if not os.path.exists(path):  # noqa: PTH110 - it does not raise for an impossible name
        raise NotFoundError(f"There is no file or folder {path}. Check its name.")
    importers: list[Importer] = [
        *backend.plugins.registered("register_importers", config=backend.config).values()
    ]
    with ExitStack() as stack:
        for place in _places(path, backend.home, stack):
            if loading.is_export(place):
                return native.bring(view, _writer(view, restore), place, restore)
            for importer in importers:
                if _recognises(view, importer, place):
                    return _run(view, importer, place, restore)
    known = ", ".join([native.NAME, *(importer.name for importer in importers)])
    raise InvalidInputError(
        f"{path} is in no format that can be imported. The known ones: {known}. "
        "For notes and chat logs, use ingest."
    )


def _places(path: Path, home: Path, stack: ExitStack) -> Iterator[Path]:
    """The path, then what it unpacks to, then the one thing that is in there."""
    yield path
    if is_archive(path):
        yield (folder := stack.enter_context(unpacked(path, home=home)))
        while folder.is_dir():
            inside = [each for each in folder.iterdir() if not each.name.startswith(_MAC_LITTER)]
            if len(inside) != 1:
                break
            yield (folder := inside[0])


def _recognises(view: View, importer: Importer, path: Path) -> bool:
    with boundary() as fault:
        return importer.recognises(path)
    view.backend.plugins.fail(importer.name, fault)
    return False


def _writer(view: View, restore: bool) -> View:
    ceiling: Standing = "authoritative" if restore else "candidate"
    if not restore and outranks(ceiling, view.standing):
        ceiling = view.standing
    return replace(view, actor="import", ceiling=ceiling, serves_a_model=not view.sees_hidden)


def _run(view: View, importer: Importer, path: Path, restore: bool) -> ImportReport:
    report = ImportReport(importer.name, _newest_serial(view))
    with boundary() as fault:
        importer.bring(_writer(view, restore).palace, path, report)
    if isinstance(fault.error, PalaceError):
        raise fault.error
    if fault:
        raise PalaceError(
            f"The importer {importer.name} crashed: {fault}. What came in before that is kept, "
            "and it is safe to import again."
        ) from fault.error
    return report


def _newest_serial(view: View) -> int:
    store, every = view.store, view.query(order="written")
    last = store.serials(replace(every, offset=max(store.count(every) - 1, 0)))
    return max(last, default=0)
