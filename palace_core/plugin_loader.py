"""Loads plugins, and keeps one plugin's fault from reaching the others."""

import inspect
import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from typing import Any

import pluggy

from palace_core import hookspecs
from palace_core.errors import InvalidInputError, PalaceError

log = logging.getLogger("palace")


@dataclass
class Fault:
    """What went wrong inside a `boundary`. False if nothing did."""

    error: BaseException | None = None

    def __bool__(self) -> bool:
        return self.error is not None

    def __str__(self) -> str:
        if isinstance(self.error, PalaceError):
            return str(self.error)
        return f"{type(self.error).__name__}: {self.error}"


@contextmanager
def boundary() -> Iterator[Fault]:
    """Catch whatever a plugin raises, down to `sys.exit` and a panic in Rust."""
    fault = Fault()
    try:
        yield fault
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        log.debug("A plugin raised", exc_info=True)
        fault.error = error


class Plugins:
    """One palace's plugins: those installed in the entry-point group "palace", and those given."""

    def __init__(self, given: Iterable[object], disabled: Collection[str]) -> None:
        self.loaded: dict[str, str] = {}
        """Each plugin's name, and where it came from."""
        self.failed: dict[str, str] = {}
        """Each plugin's name, and why it does not work."""
        self._manager = pluggy.PluginManager("palace")
        self._manager.add_hookspecs(hookspecs)
        for entry in entry_points(group="palace"):
            if entry.name not in disabled:
                self._load(entry.name, entry.value, entry.load)
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InvalidInputError("plugins must be a list of modules or objects.")
        for plugin in given:
            name = getattr(plugin, "name", None) or getattr(plugin, "__name__", None)
            if (name := name or type(plugin).__name__) not in disabled:
                self._load(name, "argument", partial(_itself, plugin))

    def _load(self, name: str, origin: str, load: Callable[[], object]) -> None:
        with boundary() as fault:
            plugin = load()
            try:
                self._manager.register(plugin, name)
                self._manager.check_pending()
            except pluggy.PluginValidationError:
                if self._manager.is_registered(plugin):
                    self._manager.unregister(plugin)
                raise
            self.loaded[name] = origin
        if fault:
            self.fail(name, fault)

    def fail(self, name: str, fault: Fault) -> None:
        self.failed[name] = str(fault)
        log.warning("The plugin %s failed to load: %s", name, fault, extra={"part": name})

    def implementations(self, hook: str) -> dict[str, Callable[..., Any]]:
        """Each plugin's version of a hook, in order of name so that loading order never matters."""
        found = getattr(self._manager.hook, hook).get_hookimpls()
        return {
            each.plugin_name: partial(_call, each.function, each.argnames)
            for each in sorted(found, key=lambda each: each.plugin_name)
        }

    def registered(
        self, hook: str, make: Callable[..., object] | None = None, **arguments: object
    ) -> dict[str, Any]:
        """What plugins pass to `register`, by name.

        That is a named object, a name or class and an object, or the arguments of `make`.
        """
        everything: dict[str, Any] = {}
        for plugin, implementation in self.implementations(hook).items():
            own: dict[str, Any] = {}
            with boundary() as fault:
                implementation(register=partial(_register, own, make), **arguments)
                if taken := own.keys() & everything.keys():
                    raise PalaceError(f"Another plugin has registered {', '.join(sorted(taken))}.")
                everything |= own
            if fault:
                self.fail(plugin, fault)
        return dict(sorted(everything.items()))


def _itself(plugin: object) -> object:
    return plugin


def _register(
    registry: dict[str, Any], make: Callable[..., Any] | None, /, *given: Any, **options: object
) -> None:
    parts = [make(*given, **options)] if make else given
    name = parts[0] if len(parts) == 2 else parts[0].name
    registry[name.__name__ if isinstance(name, type) else name] = parts[-1]


def _call(
    function: Callable[..., Any], wanted: Iterable[str], /, **arguments: Mapping[str, Any]
) -> Any:
    result = function(*map(arguments.__getitem__, wanted))
    # A generator's body runs only when it is read, which must happen inside the boundary.
    return list(result) if inspect.isgenerator(result) else result
