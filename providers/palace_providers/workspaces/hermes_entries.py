"""Takes in the entries of Hermes's own memory, as if Hermes had mirrored them.

`Palace.ingest` would keep them as a file's passages, beside the copies that Hermes does mirror.
"""

from palace_core import IngestReport, InvalidInputError, Memory, Palace, Receipt, Remark
from palace_core.plugin import STATES
from palace_providers.workspaces import formats, known, lines, writing
from palace_providers.workspaces.formats import Target
from palace_providers.workspaces.known import Workspace, source_of

_MIRRORED = "mirror:hermes"
"""The tag by which Hermes's later edits find an entry."""


def ingest(palace: Palace, workspace: Workspace, report: IngestReport) -> None:
    for target in formats.targets(workspace):
        source = source_of(workspace.folder / target.name)
        try:
            if target.has_entries and (workspace.folder / target.name).parent.is_dir():
                with known.locked(palace):
                    _follow(palace.acting_as("import"), workspace, target, source, report)
        except (InvalidInputError, OSError) as error:
            report.skipped.append(Remark(source, str(error)))


def _follow(
    palace: Palace, workspace: Workspace, target: Target, source: str, report: IngestReport
) -> None:
    file = writing.read(workspace, target.name)
    kind = "preference" if "user" in target.topics else "note"
    copies = palace.list(kind=kind, tags=_MIRRORED, state=STATES)
    # Everyone who talks to Hermes shares these files. What was mirrored for a guest is theirs.
    guests = {copy.text for copy in copies if copy.scope != palace.scope}
    wanted = [entry for entry in formats.entries(lines.theirs(file.text)) if entry not in guests]
    receipts = palace.remember_many(
        {"text": entry, "kind": kind, "tags": _MIRRORED, "source": source} for entry in wanted
    )
    report.files += file.content is not None
    for receipt in receipts:
        _count(palace, receipt, source, report)
    kept = {receipt.memory.id for receipt in receipts if receipt.memory}
    for copy in copies:
        is_ours = copy.source == source and copy.standing == "advisory"
        if is_ours and copy.id not in kept and copy.state in ("active", "archived"):
            palace.forget(copy.id)
            report.forgotten += 1


def _count(palace: Palace, receipt: Receipt, source: str, report: IngestReport) -> None:
    memory = receipt.memory
    if receipt.outcome != "duplicate" or memory is None:
        report.added += memory is not None
        report.notices += [Remark(source, finding.message) for finding in receipt.findings]
    elif memory.state != "forgotten":
        report.unchanged += 1
    elif _left_with_its_entry(palace, memory):
        palace.restore(memory.id)
        report.restored += 1


def _left_with_its_entry(palace: Palace, memory: Memory) -> bool:
    forgettings = [event for event in palace.events(memory.id) if event.type == "forgotten"]
    return forgettings[-1].actor == "import"
