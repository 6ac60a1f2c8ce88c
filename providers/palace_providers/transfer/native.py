"""Imports Palace's own export. Unlike another system's, it keeps its ids and its log."""

from pathlib import Path

from palace_core import ImportReport
from palace_core.plugin import START, View
from palace_core.write import spool
from palace_providers.transfer import erasures, loading, marks
from palace_providers.transfer.merging import Merge
from palace_providers.transfer.staging import staging

NAME = "palace"


def bring(caller: View, writer: View, folder: Path, restore: bool) -> ImportReport:
    backend, report = caller.backend, ImportReport(NAME)
    with staging() as staged:
        loading.load(folder, staged, report)
        spool.drain(backend)
        is_empty = backend.store.head() == START
        departed = erasures.honour(caller, staged, report, restore)
        Merge(writer, staged, report, departed, restore).run(is_empty)
        for hook in backend.plugins.implementations("after_import").values():
            hook(view=writer, report=report)
        # Last, as the export's own memories may share a sentence with what it erased.
        if caller.is_trusted and marks.reaches_everything(caller):
            marks.take_in(backend.store, staged, restore)
    backend.callbacks.after_commit()
    return report
