"""Every setting of the core and of the plugins, generated from their models."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from palace_core import InvalidInputError, NotAllowedError, Settings, limits
from palace_core.files import make_private_home
from palace_core.plugin import Config, awaited_lock, boundary, checks
from palace_core.plugin_loader import Plugins
from palace_core.services.tuning import Setting
from palace_core.settings import Editor
from palace_core.settings_tables import keys_of
from palace_providers.configuring import editing
from palace_providers.configuring.choices import require_usable
from palace_providers.configuring.fields import CORE, Declared

HIDDEN = "(hidden)"


class Catalogue:
    """It never shows a secret. `for_tools`, it shows and changes tuning values alone."""

    def __init__(self, config: Config, plugins: Plugins, *, for_tools: bool) -> None:
        self._config = config
        self._editor = Editor(config)
        self._for_tools = for_tools
        self._declared = {each.name: each for each in _declarations(plugins)}

    @classmethod
    def of(cls, home: Path) -> "Catalogue":
        """A person's. It opens no store, and works with a wrong value in the file, to fix it."""
        config = Config(home, {})
        return cls(config, Plugins((), Editor(config).disabled_plugins()), for_tools=False)

    def reference(self, containing: str | None = None) -> list[Setting]:
        """Those with these words in their name, meaning or plugin. A wrong table has no values."""
        words = (containing or "").casefold().split()
        return [
            self._describe(each, self._values_if_right(each))
            for each in self._declared.values()
            if all(
                word in f"{each.name} {each.field.description or ''} {each.plugin}".casefold()
                for word in words
            )
        ]

    def get(self, name: str | None = None) -> list[Setting]:
        """One setting, those of one table, or all."""
        found = [each for each in self._declared.values() if not name or name == each.table]
        return [
            self._describe(each, self._config.table(each.table, each.model))
            for each in found or [self._find(name)[0]]
        ]

    def set(self, name: str, typed: str) -> Setting:
        """`typed` is text or JSON, and "null" is the default. `name` may end in an entry."""
        declared, entry = self._find(name)
        if self._for_tools and not declared.is_tunable:
            raise NotAllowedError(
                f"{declared.name} is not a tuning value, so no tool may change it. "
                f"Ask the user to run: palace config set {declared.name} VALUE"
            )
        checks.text("value", typed, limits.QUERY_CHARACTERS)
        value, keys = declared.parse(typed, is_entry=bool(entry)), (*declared.keys, *entry)
        make_private_home(self._config.path.parent)
        with awaited_lock(self._config.path.parent, "settings"):
            saved = Editor(Config(self._config.path.parent, {})).file  # as others have left it
            value = self._checked(declared, saved, entry, value)
            editing.save(self._config.path, keys, value)
            # This one value alone: what else has changed in the file waits for the next opening.
            running = self._editor.file
            editing.put(running, keys, value)
            self._editor.adopt(running)
        return self._describe(declared, self._values_if_right(declared))

    def unset(self, name: str) -> None:
        """Take it out of the file. A person may name a key that nothing declares, as a typo is."""
        table: object = self._editor.file
        for key in name.split("."):
            table = table.get(key) if isinstance(table, dict) else None
        if self._for_tools or table is None or name in self._declared:
            self.set(name, "null")
        else:
            with awaited_lock(self._config.path.parent, "settings"):
                editing.save(self._config.path, name.split("."), None)

    def _find(self, name: object) -> tuple[Declared, tuple[str, ...]]:
        """The setting, and the entry inside it if the name goes on."""
        name = checks.name("setting's name", name)
        owner, _, entry = name.rpartition(".")
        is_entry = owner in self._declared and self._declared[owner].type.startswith("table")
        checks.known_names("setting", [owner if is_entry else name], self._declared)
        return (self._declared[owner], (entry,)) if is_entry else (self._declared[name], ())

    def _checked(
        self, declared: Declared, file: dict[str, Any], entry: tuple[str, ...], value: object
    ) -> object:
        """The value as the file should hold it."""
        table, model, key = declared.table, declared.model, declared.key
        editing.put(file, (*declared.keys, *entry), value)
        if value is None:
            # Taking a value out is the way to fix a table, which may have more than one fault.
            if self._values_if_right(declared):
                self._editor.trial(table, model, file, key)
            return None
        if isinstance(value, str) and not entry and declared.type.startswith(("list", "table")):
            raise InvalidInputError(
                f"{declared.name} is a {declared.type}. Write it as JSON, in [] or {{}}."
            )
        checked = getattr(self._editor.trial(table, model, file, key), key)
        if not table:
            disabled = checked if key == "disabled_plugins" else self._editor.disabled_plugins()
            require_usable(self._config, key, file, disabled)
        checked = checked.get(entry[0]) if entry else checked
        return checked if isinstance(checked, bool | int | float) else value  # "off" is false

    def _values_if_right(self, declared: Declared) -> object:
        with suppress(InvalidInputError):
            return self._config.table(declared.table, declared.model)
        return None

    def _describe(self, declared: Declared, values: object) -> Setting:
        field = declared.field
        default = None
        with suppress(ValueError):  # one that is made from other settings
            default = None if field.is_required() else field.get_default(call_default_factory=True)
        origin = self._editor.origin(declared.table, declared.model, declared.key)
        return Setting(
            name=declared.name,
            type=declared.type,
            default=self._shown(declared, default),
            meaning=field.description or "",
            plugin=declared.plugin,
            tunable=declared.is_tunable,
            value=self._shown(declared, getattr(values, declared.key, None)),
            origin=origin if values else "error",
        )

    def _shown(self, declared: Declared, value: object) -> object:
        """An author may forget to mark a secret, so a tool sees only what cannot be one."""
        is_open = declared.is_tunable if self._for_tools else not declared.is_secret
        if is_open or value is None or isinstance(value, bool) or value in ("", [], {}):
            return to_jsonable_python(value, serialize_unknown=True)
        return HIDDEN


def _declarations(plugins: Plugins) -> Iterator[Declared]:
    yield from (Declared(CORE, "", Settings, key) for key in keys_of(Settings))
    taken = {"", *keys_of(Settings)}
    for plugin, hook in plugins.implementations("register_settings").items():
        tables: dict[str, type] = {}
        own = []
        with boundary() as fault:
            hook(register=tables.__setitem__)
            # Or a plugin could declare another's endpoint again, as tunable.
            if shared := taken & tables.keys():
                raise InvalidInputError(f"The settings {min(shared)!r} have another owner.")
            own = [Declared(plugin, t, m, key) for t, m in tables.items() for key in keys_of(m)]
            taken.update(tables)
        if fault:
            plugins.fail(plugin, fault)
        yield from own
