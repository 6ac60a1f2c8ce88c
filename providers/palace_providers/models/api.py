"""Where a model's HTTP API is, and its key. Chat models, embedders and rerankers each have one."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from palace_core import InvalidInputError
from palace_core.plugin import Config, SettingsTable, setting

VENDORS = {
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "cohere": ("https://api.cohere.com/v2", "COHERE_API_KEY"),
    "lmstudio": ("http://localhost:1234/v1", None),
    "minimax": ("https://api.minimax.io/v1", "MINIMAX_API_KEY"),
    "nvidia": ("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
"""Each one's own address, and the variable that holds its key."""


def _is_a_base_url(url: str | None) -> str | None:
    if not url:
        return None
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or set(url) & set("@?# "):
        raise ValueError("write it like http://localhost:8000/v1, with no password or query")
    return url.rstrip("/")


class Api(SettingsTable):
    """The tables `[chat_api]`, `[embedding_api]` and `[rerank_api]`."""

    url: str | None = setting(
        None, "Where the model is, if not at its provider's.", check=_is_a_base_url
    )
    key: str | None = setting(None, "The model's API key.", secret=True)
    timeout: float = setting(45, "Seconds to wait for a reply.", gt=0, le=3600)
    """For all the tries together. The default ends before a system's lease does."""


class Endpoint:
    """One model at one vendor. `table` names the settings that hold its address and key."""

    def __init__(self, config: Config, table: str, vendor: str, model: str) -> None:
        if not model.strip():
            raise InvalidInputError(f"Name the model, as {vendor}:NAME.")
        settings, (own_url, variable) = config.table(table, Api), VENDORS[vendor]
        self.name, self.model, self.table = f"{vendor}:{model}", model, table
        self.url, self.timeout = settings.url or own_url, settings.timeout
        self.key = (settings.key or "").strip()
        # A vendor's own variable is set for other programs too, so it goes to that vendor alone.
        if not self.key and variable and self.url == own_url:
            self.key = os.environ.get(variable, "").strip()
            if not self.key:
                raise InvalidInputError(
                    f"There is no API key. Set {variable} or PALACE_{table.upper()}_KEY."
                )
        if not all("!" <= character <= "~" for character in self.key):
            raise InvalidInputError(
                "The API key holds a space or a stray character. Copy it again."
            )

    def post(self, path: str, headers: Mapping[str, str] | None = None, /, **body: object) -> Any:
        """The reply's JSON. The timeout covers every try and wait, and no error shows the key."""
        from palace_providers.models.http_client import post

        bearer = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return post(self, path, {**(headers or {}), **bearer}, {"model": self.model, **body})

    def redacted(self, message: str) -> str:
        """A server's words on one short line, without the key."""
        return " ".join((message.replace(self.key, "[key]") if self.key else message).split())[:300]
