"""Skills: ways of working that are proposed, approved, and then written as `SKILL.md` files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from palace_core import ConflictError, Hits, InvalidInputError, Palace, Receipt
from palace_core.plugin import (
    Priority,
    Section,
    System,
    ToolRegistrar,
    hookimpl,
    owner_of,
    unknown_name,
)
from palace_providers.features import lookups
from palace_providers.features.arguments import check_choice, checked_limit
from palace_providers.systems.file_names import name_from
from palace_providers.systems.skills.proposals import SkillProposals
from palace_providers.systems.skills.skill_files import (
    LONGEST_DESCRIPTION,
    Skill,
    SkillFiles,
    SkillFolder,
    Status,
)

Name = Annotated[str, "The skill's name or id"]
Description = Annotated[str, "What it does, and when to use it"]
Instructions = Annotated[str, "The steps, in Markdown"]
Overwrite = Annotated[bool, "Replace an approved skill of that name, or a file that was edited"]


@dataclass(frozen=True)
class Approval:
    """An approved skill, and the file that was written for it."""

    skill: Skill
    file: Path | None
    """None for the skill of another user or a chat."""

    def to_dict(self) -> dict[str, Any]:
        return self.skill.to_dict() | {"file": self.file and str(self.file)}


def stamp_skill(
    palace: Palace, name: str, description: Description, instructions: Instructions
) -> Receipt:
    """Propose a way of working that went well as a skill, for the user to approve."""
    key, text = _drafted(name, description, instructions)
    with palace.transaction():
        current = palace.latest("skill", key)
        receipt = palace.remember(text, kind="skill", key=key, standing="candidate")
        # An agent cannot read what was rejected, but the revision shows that something was.
        if current is None and receipt.memory and (receipt.memory.revision or 0) > 1:
            raise ConflictError(
                f"The skill {key} was rejected or forgotten, so it is not proposed again. "
                "A person can restore it, or create it anew."
            )
        return receipt


def create_skill(
    palace: Palace,
    name: str,
    description: Description,
    instructions: Instructions,
    overwrite: Overwrite = False,
    supersedes: Annotated[str | None, "Id of the candidate that this is written up from"] = None,
) -> Approval | Receipt:
    """Add an approved skill and write its SKILL.md, when the user says to."""
    key, text = _drafted(name, description, instructions)
    with palace.transaction():
        current = palace.latest("skill", key)
        draft = _candidate(palace, supersedes) if supersedes else None
        if current and current.text != text and not overwrite and current.id != draft:
            raise _exists(f"There is already a skill called {key}")
        other = None if current and current.id == draft else draft
        receipt = palace.remember(text, kind="skill", key=key, supersedes=other)
        if receipt.memory is None or receipt.memory.state == "quarantined":
            return receipt
        return _approve(palace, Skill(receipt.memory), overwrite)


def skills(palace: Palace, status: Status | None = None, limit: int = 50) -> list[Skill]:
    """List skills and candidates, newest first."""
    if status is not None:
        check_choice("status", status, Status)
    return [each for each in _all(palace) if status in (None, each.status)][: checked_limit(limit)]


def suggest_skills(palace: Palace, task: str, limit: int = 5) -> Hits:
    """Find the skills and candidates that suit a task."""
    return palace.recall(task, limit, kind="skill", state="active")


def approve_skill(personal: Palace, name: Name, overwrite: Overwrite = False) -> Approval:
    """Approve a candidate and write its SKILL.md, when the user says to."""
    with personal.transaction():
        skill = _find(personal, name)
        if skill.memory.conflicts_with and not overwrite:
            raise _exists(f"This would replace the skill {skill.name}")
        return _approve(personal, skill, overwrite)


def reject_skill(personal: Palace, name: Name) -> str:
    """Turn a skill down for good, when the user says to. An approved one loses its file."""
    with personal.transaction():
        skill = _find(personal, name)
        if skill.status == "approved":  # its review is over, so there is nothing to reject
            personal.forget(skill.memory.id)
            SkillFolder(personal).withdraw(skill)
        else:
            personal.reject(skill.memory.id)
    return f"Rejected {skill.name}. To undo that, restore {skill.memory.id}."


def defer_skill(personal: Palace, name: Name) -> Skill:
    """Put a candidate aside. It is no longer suggested, and can still be approved."""
    skill = _find(personal, name)
    if skill.status == "approved":
        raise InvalidInputError(f"{skill.name} is already approved. Reject it to withdraw it.")
    return Skill(personal.archive(skill.memory.id))


def _approve(palace: Palace, skill: Skill, overwrite: bool) -> Approval:
    """Call it in a transaction, so that a refusal leaves nothing behind."""
    skill = Skill(palace.restore(palace.approve(skill.memory.id).id))
    folder = SkillFolder(palace)
    if not overwrite and (file := folder.obstacle(skill)):
        raise _exists(f"A person wrote or edited {file}")
    return Approval(skill, folder.put(skill, overwrite=overwrite))


def _candidate(palace: Palace, id: str) -> str | None:
    """Its whole id, or None if it has been approved or written up already."""
    memory = palace.get(palace.resolve(id))
    if memory is None or memory.kind != "skill":
        raise InvalidInputError(f"{id} is not a skill. List the skills for their ids.")
    return None if memory.superseded_by or Skill(memory).status == "approved" else memory.id


def _all(palace: Palace) -> list[Skill]:
    owner = owner_of(palace.scope)
    return [Skill(m) for m in palace.list(kind="skill") if owner_of(m.scope) == owner]


def _find(palace: Palace, name: str) -> Skill:
    """A name means the candidate, if an approved skill has it too."""
    known = _all(palace)
    found = [each for each in known if each.name == name_from(name)]
    found = [each for each in found if each.status != "approved"] or found
    found = found or [each for each in known if len(name) > 3 and each.memory.id.startswith(name)]
    if not found:
        raise unknown_name("skill", name, (each.name for each in known))
    if len(found) > 1:
        ids = ", ".join(each.memory.id for each in found)
        raise InvalidInputError(f"Several skills match {name!r:.80}. Give one of these ids: {ids}.")
    return found[0]


def _drafted(name: str, description: str, instructions: str) -> tuple[str, str]:
    if not all(isinstance(s, str) and s.strip() for s in (name, description, instructions)):
        raise InvalidInputError("A skill needs a name, a description and instructions. Give each.")
    description = " ".join(description.split())
    if len(description) > LONGEST_DESCRIPTION:
        raise InvalidInputError(
            f"A description has at most {LONGEST_DESCRIPTION} characters. "
            "Move the rest into the instructions."
        )
    return name_from(name), f"{description}\n\n{instructions.strip()}"


def _exists(what: str) -> ConflictError:
    return ConflictError(f"{what}. Nothing was changed. Set overwrite to replace it.")


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    for writer in (stamp_skill, create_skill, approve_skill, reject_skill, defer_skill):
        register(writer, toolset="skills")
    for reader in (skills, suggest_skills):
        register(reader, toolset="skills", effect="reads")


@hookimpl
def register_systems(register: Callable[[System], None]) -> None:
    register(SkillProposals())
    register(SkillFiles())


@hookimpl
def context_sections(palace: Palace) -> Iterator[Section]:
    approved, more = lookups.newest(palace, 5, kind="skill", standing="authoritative")
    yield Section("Skills", approved, Priority.LOW, item_tokens=40, more=more)


@hookimpl
def purge(palace: Palace, ids: Sequence[str]) -> None:
    SkillFolder(palace).purge(set(ids))


@hookimpl
def kinds_to_approve() -> list[str]:
    return ["skill"]
