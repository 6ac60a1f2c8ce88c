"""The installed plugins, each with its origin and whether it works."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Literal

from palace_core import hookspecs
from palace_core.agents.tools import registered_tools
from palace_core.plugin import Config
from palace_core.plugin_loader import Plugins
from palace_core.settings import Editor
from palace_providers.configuring.catalogue import Catalogue

HOOKS = tuple(name for name, each in vars(hookspecs).items() if hasattr(each, "palace_spec"))

# The first two need a store, and the others have rules of their own.
_TRIED_APART = ("register_indexes", "register_services", "register_settings", "register_tools")


@dataclass(frozen=True)
class Installed:
    """One plugin, and how it is doing."""

    name: str
    state: Literal["loaded", "disabled", "failed"]
    package: str
    version: str
    module: str
    hooks: list[str]
    error: str | None

    @property
    def is_built_in(self) -> bool:
        return self.package == "palace-memory"


def inventory(home: Path, known_failures: Mapping[str, str]) -> list[Installed]:
    """It opens no store. Hooks that a palace calls only on first use are called now."""
    config = Config(home, {})
    disabled = Editor(config).disabled_plugins()
    plugins = Plugins((), disabled)
    Catalogue(config, plugins, for_tools=False)
    registered_tools(plugins)
    for hook in HOOKS:
        if hook.startswith("register_") and hook not in _TRIED_APART:
            plugins.registered(hook, config=config)
    failed = {**known_failures, **plugins.failed}
    users = {hook: plugins.implementations(hook) for hook in HOOKS}
    return [
        Installed(
            name=(name := entry.name),
            state="disabled" if name in disabled else "failed" if name in failed else "loaded",
            package=entry.dist.name if entry.dist else "",
            version=entry.dist.version if entry.dist else "",
            module=entry.value,
            hooks=[hook for hook in HOOKS if name in users[hook]],
            error=None if name in disabled else failed.get(name),
        )
        for entry in entry_points(group="palace")
    ]
