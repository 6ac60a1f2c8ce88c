"""Chroma as the vector index, if `vector_index` is "chroma" or "chroma:URL"."""

import re
from collections.abc import Callable

from palace_core import Palace
from palace_core.plugin import Config, Index, SettingsTable, Site, hookimpl, setting

NAME = "chroma"
SERVERS = "chroma-servers"
"""The folder, in a home, that names the servers which were given vectors."""


def _fits_a_header(token: str | None) -> str | None:
    """The HTTP library would quote one that does not in its error."""
    if token and not re.fullmatch(r"[!-~]+", token):
        raise ValueError("it may hold only ASCII characters, and no spaces")
    return token


class ServerSettings(SettingsTable):
    """The table `[chroma]`."""

    token: str | None = setting(
        None, "A bearer token for a proxy before Chroma.", secret=True, check=_fits_a_header
    )
    timeout: float = setting(10, "Seconds to wait for a Chroma server.", gt=0, le=50)


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register(NAME, ServerSettings)


@hookimpl
def register_indexes(register: Callable[[Index], None], site: Site, config: Config) -> None:
    name, _, url = config.settings.vector_index.partition(":")
    if name != NAME or site.vectors is None or site.is_replica:
        return
    if url:
        from palace_providers.indexes.chroma.served import ServedChroma

        register(ServedChroma(site, site.vectors, url, config.table(NAME, ServerSettings)))
    else:
        from palace_providers.indexes.chroma.embedded import EmbeddedChroma

        register(EmbeddedChroma(site, site.vectors))


@hookimpl
def purge(palace: Palace) -> list[str]:
    """A server keeps what it was given, whichever index is chosen now."""
    if not (palace.home / SERVERS).is_dir():
        return []
    from palace_providers.indexes.chroma.served import clear_servers

    return clear_servers(palace)
