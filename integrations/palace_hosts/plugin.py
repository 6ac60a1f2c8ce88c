"""Registers the coding agents and desktop apps with `palace setup`."""

from collections.abc import Callable

from palace_core import Conversation
from palace_core.plugin import Host, SettingsTable, ToolRegistrar, hookimpl, setting


class HookSettings(SettingsTable):
    """The table `[hooks]`."""

    announce: bool = setting(True, "Show a line in a coding agent when it is given memories.")


@hookimpl
def register_settings(register: Callable[[str, type], None]) -> None:
    register("hooks", HookSettings)


@hookimpl
def register_hosts(register: Callable[[Host], None]) -> None:
    # Every opening of a store loads this module, and few need the hosts.
    from palace_hosts.catalogue import HOSTS

    for host in HOSTS:
        register(host)


def list_hosts(conversation: Conversation) -> list[dict[str, str]]:
    """List the programs that Palace can connect to, and whether each is set up and current."""
    from palace_hosts.installing import known_hosts, status_of

    _ = conversation.systems  # which only the owner of the whole store is given
    hosts = known_hosts(conversation.palace.home)
    # Why a host's file cannot be read might quote it, and such files hold keys.
    return [
        {"host": name, "state": status_of(host).state, "command": f"palace setup {name}"}
        for name, host in hosts.items()
    ]


@hookimpl
def register_tools(register: ToolRegistrar) -> None:
    register(list_hosts, toolset="config", effect="reads")
