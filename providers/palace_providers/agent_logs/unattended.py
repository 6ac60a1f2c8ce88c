"""Recognises prompts that no person typed: a schedule's, or those of another memory tool."""

import re

_PROMPT = re.compile(
    r"\A\s*(?:<(?:scheduled-task|heartbeat)[\s>]|Automation: .*\nAutomation ID:"
    r"|Hello memory agent\b|You are (?:a )?Claude-Mem\b|#* ?Memory Writing Agent\b)"
    r"|^\s{0,8}<observed_from_primary_session>",
    re.MULTILINE,
)
_FOLDER = re.compile(
    r"[/\\]\.(?:claude-mem|agentmemory|memsearch|hindsight|codex[/\\]memories)(?:[/\\]|$)"
)


def is_automated_prompt(prompt: str) -> bool:
    return bool(_PROMPT.search(prompt[:4000]))


def is_automated_folder(folder: str | None) -> bool:
    """Memory tools run a host in a folder of their own, to summarise the user's sessions."""
    return bool(_FOLDER.search(folder or ""))
