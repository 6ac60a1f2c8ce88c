"""claude-mem: the prompts of each session, and what its model wrote about the work."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator
from pydantic_core import from_json

from palace_core import Caller, Message, scope_of
from palace_providers.agent_logs import claude_code
from palace_providers.importers.job import ImportJob, Names, Record, Utc, named


def _listed(value: object) -> object:
    """A JSON array, or in early versions plain text."""
    return from_json(value) if isinstance(value, str) and value.startswith("[") else value


Listed = Annotated[Names, BeforeValidator(_listed)]


class _Session(Record):
    id: str = named("content_session_id", "claude_session_id")
    observer: str | None = named("memory_session_id", "sdk_session_id", default=None)
    project: str = ""
    platform_source: str = "claude"


class _Prompt(Record):
    session: str = named("content_session_id", "claude_session_id")
    prompt_text: str
    created_at: Utc


class _Written(Record):
    observer: str = named("memory_session_id", "sdk_session_id", default="")
    project: str = ""
    merged_into_project: str = ""
    created_at: Utc


class _Observation(_Written):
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


class _Summary(_Written):
    type: str = "summary"

    def lines(self) -> Iterator[str]:
        for name in ("request", "investigated", "learned", "completed", "next_steps", "notes"):
            if text := self.rest.get(name):
                yield f"{name.replace('_', ' ').capitalize()}: {text}"


def run(job: ImportJob, database: Path) -> None:
    rows = partial(job.table, database)
    sessions = list(job.validated("sessions", _Session, rows("sdk_sessions")))
    observed = {session.observer: session.id for session in sessions}

    def write(what: str, written: _Observation | _Summary) -> None:
        text = "\n".join(filter(None, written.lines()))
        project = _project(written.merged_into_project or written.project)
        job.write(
            what,
            (what, written.created_at, text),
            text,
            scope=scope_of("projects", project) if project else None,
            standing="advisory",
            at=written.created_at,
            session=observed.get(written.observer),
            tags=["claude-mem", written.type],
        )

    job.load("observations", _Observation, rows("observations"), partial(write, "observations"))
    job.load("summaries", _Summary, rows("session_summaries"), partial(write, "summaries"))
    _import_prompts(job, sessions, job.validated("prompts", _Prompt, rows("user_prompts")))
    job.report.skip("tool calls", "They are raw output.", sum(1 for _ in rows("tool_uses")))


def _import_prompts(job: ImportJob, sessions: list[_Session], prompts: Iterator[_Prompt]) -> None:
    """As the host's hooks capture them, so that its own logs add none of them again."""
    said = defaultdict(list)
    for prompt in prompts:
        if text := claude_code.typed(prompt.prompt_text):
            said[prompt.session].append(Message("user", text, prompt.created_at))
        else:
            job.report.skip("prompts", "No person wrote it.")
    is_off = not job.palace.settings.capture or "" in job.palace.status().paused
    for session in sessions:
        messages = said.pop(session.id, [])
        if is_off:
            job.report.skip("prompts", "Capture is off or paused.", len(messages))
        elif messages:
            host = "claude-code" if session.platform_source == "claude" else session.platform_source
            caller = Caller(host=host, session=session.id, project=_project(session.project))
            conversation = job.palace.conversation(caller)
            added = conversation.capture(messages, just_said=False)
            job.report.added += Counter(prompts=added)
            if why := conversation.failed.get("capture"):
                job.report.skip("sessions", why)
            else:
                job.report.unchanged += Counter(prompts=len(messages) - added)
    job.report.skip("prompts", "Its session is missing.", sum(map(len, said.values())))


def _project(name: str) -> str:
    """A git worktree is named "repository/worktree"."""
    return name.partition("/")[0]
