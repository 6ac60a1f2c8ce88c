"""Teaches ingest the formats of chat logs."""

from collections.abc import Callable

from palace_core.plugin import ChatSource, hookimpl


@hookimpl
def register_sources(register: Callable[[ChatSource], None]) -> None:
    from palace_providers.sources.transcripts.coding_agents import ClaudeCode, Codex
    from palace_providers.sources.transcripts.hermes import Hermes
    from palace_providers.sources.transcripts.openclaw import OpenClaw
    from palace_providers.sources.transcripts.opencode import OpenCode
    from palace_providers.sources.transcripts.other_agents import Copilot, Cursor, Gemini
    from palace_providers.sources.transcripts.slack import Slack
    from palace_providers.sources.transcripts.web_chats import ChatGpt, ClaudeAi

    for source in (
        ChatGpt(),
        ClaudeAi(),
        ClaudeCode(),
        Codex(),
        Copilot(),
        Cursor(),
        Gemini(),
        Hermes(),
        OpenClaw(),
        OpenCode(),
        Slack(),
    ):
        register(source)
