"""DuckBot's twelve core tools, `learn` and `active_memory`."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from palace_core import Context, Conversation, Hits, Memory, Palace, Receipt, Reply
from palace_core.plugin import ToolRegistrar, shorten
from palace_providers.features import basics, browsing
from palace_providers.features.browsing import Tier
from palace_providers.systems import forgetting, reflection, skills
from palace_providers.systems.file_names import distinct

SET = "duckbot"

Unused = Annotated[bool, "Accepted, and has no effect"]

_PRIORS = {"procedural": 1.5, "semantic": 1.2, "episodic": 1.0, "working": 0.8}
_ACTIVE_MEMORY: dict[str, tuple[str, dict[str, str], dict[str, str]]] = {
    # The tool that does it, its names for the arguments, and the defaults that differ.
    "memory_query": ("brain_recall", {"tier_filter": "tier"}, {}),
    "memory_store": ("brain_remember", {}, {"tier": "semantic"}),
    "memory_recent": ("palace_newest", {"k": "limit"}, {}),
    "memory_forget": ("palace_forget_matching", {}, {}),
}


def brain_wake_up(
    palace: Palace,
    personal: Palace,
    query: str | None = None,
    k: int = 8,
    include_blocks: bool = True,
    include_graph: bool = True,
    include_fsrs_review: bool = True,
) -> Context:
    """Load the main memories, blocks, entities and due reviews. Use at the start."""
    return browsing.overview(
        palace, personal, query, k, include_blocks, include_graph, include_fsrs_review
    )


def _recalling(description: str, *, whole: bool) -> Any:
    def recall(
        palace: Palace,
        query: str,
        k: int = 5,
        tier: Tier | None = None,
        min_importance: float = 0,
        rerank: Unused = False,
        decay: Annotated[bool, "Favour what has faded least"] = False,
        tier_priors: Annotated[bool, "Favour rules, then facts"] = False,
        fsrs: Annotated[bool, "The same as decay"] = False,
        tier_priors_overrides: dict[str, float] | None = None,
    ) -> Hits | Context:
        weights = (_PRIORS if tier_priors else {}) | (tier_priors_overrides or {})
        return browsing.search(
            palace,
            query,
            k,
            tier=tier,
            min_importance=min_importance,
            tier_weights=weights or None,
            favour_fresh=decay or fsrs,
            whole=whole,
        )

    recall.__doc__ = description
    return recall


def brain_remember(
    palace: Palace,
    text: str,
    source: str | None = None,
    tier: Tier | None = None,
    kind: Literal["skill_candidate"] | None = None,
    summary: Annotated[str | None, "Of a skill candidate: when to use it"] = None,
    importance: Annotated[float, "Above 0.5 shows at every wake-up"] = 0.5,
    trust_level: Annotated[Literal["full", "standard"], "Guards check both"] = "full",
    facts: Annotated[list[str] | None, "Facts drawn from the text"] = None,
    source_path: Annotated[str | None, "The same as source"] = None,
    force_tier: Annotated[Tier | None, "The same as tier"] = None,
    metadata: dict[str, Any] | None = None,
) -> Receipt:
    """Save a memory, or propose a skill."""
    with palace.transaction():
        if kind == "skill_candidate":
            description = summary or shorten(text.strip().partition("\n")[0], 40)
            receipt = skills.stamp_skill(palace, distinct(description, text), description, text)
        else:
            receipt = palace.remember(
                text,
                source=source or source_path or None,
                tier=tier or force_tier,
                importance=importance,
                data=metadata,
            )
        if receipt.memory is None or receipt.memory.state == "quarantined":
            return receipt
        origin = receipt.memory.id
        drawn = [palace.remember(fact, kind="fact", derived_from=origin) for fact in facts or ()]
    findings = [replace(f, message=f"Of a fact: {f.message}") for r in drawn for f in r.findings]
    return replace(receipt, findings=(*receipt.findings, *findings))


def brain_reflect(
    conversation: Conversation, lookback_days: int = 7, max_chunks: int = 200
) -> list[Memory]:
    """Draw decisions, failures and the like from recent episodes."""
    return reflection.reflect_on_recent(conversation, lookback_days, max_chunks)


def brain_fsrs_review(palace: Palace, tier: Tier | None = None, k: int = 10) -> object:
    """List the memories that are due for review, weakest first."""
    return forgetting.due_reviews(palace, k, tier)


def brain_decay_status(palace: Palace, tier: Tier | None = None, k: int = 50) -> object:
    """Show how far memories have faded, weakest first."""
    return forgetting.due_reviews(palace, k, tier, include_fresh=True)


def brain_skills_list(palace: Palace, include_promoted: bool = False, k: int = 50) -> object:
    """List the skill candidates."""
    return skills.skills(palace, None if include_promoted else "candidate", k)


def brain_skills_suggest(palace: Palace, query: str, k: int = 5) -> Hits:
    """Find the skills and candidates that suit a task."""
    return skills.suggest_skills(palace, query, k)


def brain_skills_promote(
    palace: Palace,
    chunk_id: Annotated[str, "The candidate's id"],
    name: str,
    description: str,
    instructions: Annotated[list[str] | None, "Steps. By default the candidate's text"] = None,
    instructions_markdown: str | None = None,
    example: str | None = None,
    emoji: Annotated[str | None, "Accepted, and not kept"] = None,
    overwrite: bool = False,
) -> object:
    """Write a candidate up as an approved skill with a SKILL.md, when the user says to."""
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(instructions or (), 1))
    if not (body := instructions_markdown or steps):
        candidate = palace.get(palace.resolve(chunk_id)) or basics.get(palace, chunk_id)
        body = candidate.text.partition("\n\n")[2] or candidate.text
    if example:
        body += f"\n\n## Example\n\n{example}"
    return skills.create_skill(palace, name, description, body, overwrite, supersedes=chunk_id)


def learn(
    palace: Palace,
    text: str,
    force_tier: Tier = "procedural",
    source: str | None = None,
    metadata: dict[str, Any] | None = None,
    invoke_hermes: Unused = True,
) -> Receipt:
    """Save a lesson, by default as a rule to follow."""
    kind = "rule" if force_tier == "procedural" else "note"
    return palace.remember(text, kind=kind, tier=force_tier, source=source or None, data=metadata)


def active_memory(
    conversation: Conversation,
    tool: Annotated[
        str,
        "memory_query(query, k, tier_filter), memory_store(text, source, tier, metadata), "
        "memory_recent(k, tier) or memory_forget(query, k)",
    ],
    args: dict[str, Any] | None = None,
) -> Reply:
    """Query, store, list or forget memories."""
    if tool in _ACTIVE_MEMORY:
        target, names, defaults = _ACTIVE_MEMORY[tool]
        given = {names.get(name, name): v for name, v in (args or {}).items() if v is not None}
        reply = conversation.call(target, defaults | given, sets=[SET, "browse"])
    else:
        reply = Reply(f"There is no such tool. Use {', '.join(_ACTIVE_MEMORY)}.", is_error=True)
    data, error = (None, reply.text) if reply.is_error else (reply.data, None)
    return replace(
        reply, data={"ok": not reply.is_error, "tool": tool, "data": data, "error": error}
    )


def register_set(register: ToolRegistrar) -> None:
    readers = {
        "brain_recall": _recalling("Search long-term memory.", whole=False),
        "brain_recall_verbatim": _recalling("Search, and give whole texts.", whole=True),
        "brain_stats": browsing.counts,
        "brain_search_verbatim": browsing.find_text,
    }
    for name, function in readers.items():
        register(function, name=name, toolset=SET, effect="reads")
    for reader in (
        brain_wake_up,
        brain_fsrs_review,
        brain_decay_status,
        brain_skills_list,
        brain_skills_suggest,
    ):
        register(reader, name=reader.__name__, toolset=SET, effect="reads")
    for writer in (brain_remember, brain_reflect, brain_skills_promote, learn):
        register(writer, name=writer.__name__, toolset=SET)
    # During a pause, the tool that it calls refuses to store.
    register(active_memory, name="active_memory", toolset=SET, effect="hides")
