"""Teaches ingest the formats of chat logs."""

from collections.abc import Callable
from typing import Literal

from palace_core.plugin import ChatSource, Config, SettingsTable, hookimpl, setting


class WhatsAppOptions(SettingsTable):
    """The settings in `[whatsapp]`."""

    date_order: Literal["day-first", "month-first", "year-first"] | None = setting(
        None, "How to read the dates of a chat that does not itself show which number is the day."
    )


@hookimpl
def register_settings(register: Callable[[str, type[SettingsTable]], None]) -> None:
    register("whatsapp", WhatsAppOptions)


@hookimpl
def register_sources(register: Callable[[ChatSource], None], config: Config) -> None:
    # Every opening of a store loads this module, and only ingest needs the sources.
    from palace_providers.sources.transcripts import coding_agents as agents
    from palace_providers.sources.transcripts import hermes, openclaw, opencode, slack, web_chats
    from palace_providers.sources.transcripts.telegram import Telegram
    from palace_providers.sources.transcripts.whatsapp import WhatsApp

    for source in (
        *(web_chats.ChatGpt, web_chats.ClaudeAi),
        *(agents.ClaudeCode, agents.Codex, agents.Copilot, agents.Cursor, agents.Gemini),
        *(hermes.Hermes, openclaw.OpenClaw, opencode.OpenCode, slack.Slack, Telegram),
    ):
        register(source())
    register(WhatsApp(config.table("whatsapp", WhatsAppOptions).date_order))
