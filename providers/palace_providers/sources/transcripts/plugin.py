"""Teaches ingest the formats of chat logs."""

from collections.abc import Callable

from palace_core.plugin import ChatSource, hookimpl


@hookimpl
def register_sources(register: Callable[[ChatSource], None]) -> None:
    # Every opening of a store loads this module, and only ingest needs the sources.
    from palace_providers.sources.transcripts import coding_agents as agents
    from palace_providers.sources.transcripts import hermes, openclaw, opencode, slack, web_chats

    for source in (
        *(web_chats.ChatGpt, web_chats.ClaudeAi),
        *(agents.ClaudeCode, agents.Codex, agents.Copilot, agents.Cursor, agents.Gemini),
        *(hermes.Hermes, openclaw.OpenClaw, opencode.OpenCode, slack.Slack),
    ):
        register(source())
