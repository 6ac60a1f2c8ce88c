"""The three levels: the index, components with their summaries and changelogs, and search."""

from dataclasses import dataclass
from typing import Annotated, Literal

from palace_compat.open_palace.sessions import role_of
from palace_core import Context, Conversation, Hits, Palace, Receipt
from palace_providers.features import basics, components, control, decisions
from palace_providers.systems import validator

Folder = Literal["projects", "knowledge", "skills", "relationships"]
Address = Annotated[str, "A component's address, such as projects/billing"]
EntryType = Literal["operation", "decision"]

_TYPES = {folder: type for type, folder in components.FOLDERS.items()}
_RISKS = {
    "duplicate": ("duplicate", "warning"),
    "near-duplicate": ("duplicate", "warning"),
    "contradiction": ("contradiction", "error"),
    "stale-override": ("stale_override", "error"),
    "unsupported": ("hallucination", "warning"),
}


@dataclass(frozen=True)
class Alternative:
    """An option that was turned down."""

    option: str
    rejected_because: str


def mp_index_get(personal: Palace) -> Context:
    """Read the master index, which has a line for each component."""
    return components.index(personal)


def mp_index_search(
    personal: Palace, query: str, scope: Annotated[str | None, "Not used"] = None
) -> Context:
    """Find the lines of the master index that have these words."""
    return components.index(personal, query)


def mp_component_list(personal: Palace, type: Folder | None = None) -> list[str | None]:
    """List the addresses of the components."""
    return [each.key for each in components.list_components(personal, type and _TYPES[type])]


def mp_component_create(personal: Palace, type: Folder, key: str, summary: str) -> Receipt:
    """Add a component, with its summary and its line in the index."""
    return components.create_component(personal, _TYPES[type], key, summary)


def mp_component_load(conversation: Conversation, key: Address) -> Context:
    """Read a component's summary and latest entries, and keep the summary in every wake-up."""
    return components.load_component(conversation.personal, key, role_of(conversation))


def mp_component_unload(conversation: Conversation, key: Address) -> str:
    """Take a component's summary out of the wake-up again."""
    return components.unload_component(conversation.personal, key, role_of(conversation))


def mp_summary_get(personal: Palace, key: Address) -> components.Summary | None:
    """Read a component's summary."""
    return components.read_summary(personal, key)


def mp_summary_update(personal: Palace, key: Address, content: str) -> Receipt:
    """Replace a component's summary."""
    return components.write_summary(personal, key, content)


def mp_summary_verify(personal: Palace, key: Address) -> Receipt:
    """Record that a component's summary is still right today."""
    return components.verify_summary(personal, key)


def mp_changelog_record(
    conversation: Conversation,
    scope: Address,
    type: EntryType,
    summary: str,
    agent: str | None = None,
    action: str | None = None,
    target: str | None = None,
    decision: str | None = None,
    rationale: str | None = None,
    alternatives: list[Alternative] | None = None,
    details: str | None = None,
) -> Receipt:
    """Log something that was done, or a decision with its reasons and rejected alternatives."""
    view = components.place(conversation.personal, _scope(scope))
    agent = agent or conversation.caller.agent
    rejected = [decisions.Rejected(a.option, a.rejected_because) for a in alternatives or ()]
    rest = [action and f"Action: {action}", target and f"Target: {target}", details]
    if type == "decision":
        text = _lines(decision, summary, *rest)
        return decisions.record_decision(view, text, rationale, rejected, agent=agent)
    reasons = [rationale, *(f"Rejected {each.option}: {each.because}" for each in rejected)]
    return decisions.log_operation(view, _lines(summary, decision, *rest, *reasons), agent)


def _scope(scope: str | None) -> str | None:
    return None if scope == "global" else scope


def _lines(*parts: str | None) -> str:
    return "\n".join(dict.fromkeys(filter(None, parts)))


def mp_changelog_query(
    personal: Palace,
    scope: str | None = None,
    type: EntryType | None = None,
    agent: str | None = None,
    limit: int = 20,
) -> list[decisions.Entry]:
    """List decisions and operations, newest first."""
    return decisions.changelog(personal, _scope(scope), type, by=agent, limit=limit)


def mp_validate_write(
    personal: Palace, scope: Address, content: str, type: Literal["changelog", "summary"]
) -> dict[str, object]:
    """Check a text for duplicates and contradictions. Nothing is stored."""
    kind = "decision" if type == "changelog" else "summary"
    risks = []
    for finding in validator.findings_for(components.place(personal, _scope(scope)), content, kind):
        is_held = finding.action in ("reject", "quarantine")
        name, severity = _RISKS.get(finding.kind, (finding.kind, "error" if is_held else "info"))
        risk = {"type": name, "severity": severity, "description": finding.message}
        risks.append(risk | {"conflicting_entry_id": finding.memory_id})
    return {"passed": all(risk["severity"] != "error" for risk in risks), "risks": risks}


def mp_raw_search(
    personal: Palace, query: str, scope: str | None = None, limit: int = 20
) -> Hits | Context:
    """Search everything stored, or one component."""
    return basics.recall(components.place(personal, _scope(scope)), query, limit)


mp_search_reindex = control.reindex
mp_search_status = control.search_status

READERS = (
    mp_index_get,
    mp_index_search,
    mp_component_list,
    mp_summary_get,
    mp_changelog_query,
    mp_validate_write,
    mp_raw_search,
    mp_search_status,
)
