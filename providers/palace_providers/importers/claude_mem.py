"""claude-mem: the prompts of each session, and what its model wrote about the work."""

# ruff: noqa: RUF012 - pydantic copies a default list

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BeforeValidator, Field
from pydantic_core import from_json

from palace_core import Caller, Message, scope_of
from palace_providers.importers.intake import Intake, Names, Record, Utc
from palace_providers.sources.transcripts import claude_code


def _listed(value: object) -> object:
    """A JSON array, or in early versions plain text."""
    return from_json(value) if isinstance(value, str) and value.startswith("[") else value


Listed = Annotated[Names, BeforeValidator(_listed)]


class Session(Record):
    id: str = Field(validation_alias=AliasChoices("content_session_id", "claude_session_id"))
    observer: str | None = Field(
        None, validation_alias=AliasChoices("memory_session_id", "sdk_session_id")
    )
    project: str = ""
    platform_source: str = "claude"


class Prompt(Record):
    session: str = Field(validation_alias=AliasChoices("content_session_id", "claude_session_id"))
    prompt_text: str
    created_at: Utc


class Written(Record):
    observer: str = Field("", validation_alias=AliasChoices("memory_session_id", "sdk_session_id"))
    project: str = ""
    merged_into_project: str = ""
    created_at: Utc


class Observation(Written):
    type: str = "observation"
    title: str = ""
    subtitle: str = ""
    narrative: str = ""
    text: str = ""
    facts: Listed = []
    files_modified: Listed = []

    def lines(self) -> Iterator[str]:
        yield from (self.title, self.subtitle, self.narrative or self.text)
        yield from (f"- {fact}" for fact in self.facts)
        if self.files_modified:
            yield f"Files changed: {', '.join(self.files_modified)}"


class Summary(Written):
    type: str = "summary"

    def lines(self) -> Iterator[str]:
        for name in ("request", "investigated", "learned", "completed", "next_steps", "notes"):
            if text := self.rest.get(name):
                yield f"{name.replace('_', ' ').capitalize()}: {text}"


def bring(intake: Intake, database: Path) -> None:
    def rows(table: str) -> Iterator[object]:
        return intake.table(database, table)

    sessions = list(intake.checked("sessions", Session, rows("sdk_sessions")))
    observed = {session.observer: session.id for session in sessions}

    def write(what: str, written: Observation | Summary) -> None:
        text = "\n".join(filter(None, written.lines()))
        project = _project(written.merged_into_project or written.project)
        intake.write(
            what,
            (what, written.created_at, text),
            text,
            scope=scope_of("projects", project) if project else None,
            standing="advisory",
            at=written.created_at,
            session=observed.get(written.observer),
            tags=["claude-mem", written.type],
        )

    observations = intake.checked("observations", Observation, rows("observations"))
    intake.each("observations", observations, lambda each: write("observations", each))
    summaries = intake.checked("summaries", Summary, rows("session_summaries"))
    intake.each("summaries", summaries, lambda each: write("summaries", each))
    _bring_prompts(intake, sessions, intake.checked("prompts", Prompt, rows("user_prompts")))
    intake.report.skip("tool calls", "They are raw output.", sum(1 for _ in rows("tool_uses")))


def _bring_prompts(intake: Intake, sessions: list[Session], prompts: Iterator[Prompt]) -> None:
    """As the host's hooks capture them, so that its own logs add none of them again."""
    said = defaultdict(list)
    for prompt in prompts:
        if text := claude_code.typed(prompt.prompt_text):
            said[prompt.session].append(Message("user", text, prompt.created_at))
        else:
            intake.report.skip("prompts", "No person wrote it.")
    is_off = not intake.palace.settings.capture or "" in intake.palace.status().paused
    for session in sessions:
        messages = said.pop(session.id, [])
        if is_off:
            intake.report.skip("prompts", "Capture is off or paused.", len(messages))
        elif messages:
            host = "claude-code" if session.platform_source == "claude" else session.platform_source
            caller = Caller(host=host, session=session.id, project=_project(session.project))
            conversation = intake.palace.conversation(caller)
            added = conversation.capture(messages, just_said=False)
            intake.report.added += Counter(prompts=added)
            if why := conversation.failed.get("capture"):
                intake.report.skip("sessions", why)
            else:
                intake.report.unchanged += Counter(prompts=len(messages) - added)
    intake.report.skip("prompts", "Its session is missing.", sum(map(len, said.values())))


def _project(name: str) -> str:
    """A git worktree is named "repository/worktree"."""
    return name.partition("/")[0]
