"""The table of commands, and the group that imports one only when it is asked for."""

import atexit
import gc
import sys
from collections import UserDict
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from palace_cli import completing
from palace_cli.errors import explained
from palace_cli.output import use_utf8_in_pipes

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = {
    "Start here": {
        "setup": ".setup:setup",
        "ingest": ".ingest:ingest",
        "remember": ".remember:remember",
        "recall": ".recall:recall",
        "ui": ".ui:ui",
        "doctor": ".doctor:doctor",
    },
    "Browse": {
        "list": ".browse:list_memories",
        "show": ".browse:show",
        "history": ".browse:history",
    },
    "Correct": {
        "correct": ".remember:correct",
        "forget": ".forget:forget",
        "restore": ".forget:restore",
        "rollback": ".remember:rollback",
        "review": ".review:review",
        "erase": ".erase:erase",
    },
    "Agents": {
        "sync": ".sync:sync",
        "run": ".run:run",
        "wake-up": ".wake_up:wake_up",
        "profile": ".profile:profile",
        "pause": ".pause:pause",
        "resume": ".pause:resume",
    },
    "Files": {
        "watch": ".watch:watch",
        "export": ".transfer:export",
        "import": ".transfer:import_from",
        "backup": ".transfer:backup",
    },
    "Projects": {
        "init": ".project:init",
        "trust": ".project:trust",
    },
    "Features": {
        name: f".tools:{name}"
        for name in (
            "components",
            "wings",
            "identity",
            "working",
            "decisions",
            "people",
            "graph",
            "context",
            "browse",
            "concepts",
            "skills",
            "forgetting",
            "reflection",
            "librarian",
            "health",
        )
    },
    "Maintain": {
        "status": ".upkeep:status",
        "config": ".config:config",
        "plugins": ".plugins:plugins",
        "maintain": ".systems:maintain",
        "systems": ".systems:systems",
        "reindex": ".upkeep:reindex",
        "eval": ".evaluate:evaluate",
        "completion": ".completion:completion",
    },
    "For hosts": {
        "serve": ".mcp:serve",
        "mcp": ".mcp:mcp",
        "token": ".token:token",
        "bridge": ".bridge:bridge",
        "hook": ".hook:hook",
    },
}
"""By heading in the help. A leading dot means a module in `palace_cli.commands`."""

_KNOWN_ELSEWHERE = {
    "help": "`palace --help`",
    "version": "`palace --version`",
    **dict.fromkeys(("search", "find", "query", "ask"), "`palace recall`"),
    **dict.fromkeys(("add", "save", "store"), "`palace remember`, or `palace ingest` for files"),
    **dict.fromkeys(("delete", "remove", "rm"), "`palace forget`, or `palace erase` for good"),
}
"""Other programs' words, for which the nearest spelling would be the wrong advice."""


class _LazyCommands(UserDict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module, _, attribute = self.data[name].partition(":")
        return getattr(import_module(module, "palace_cli.commands"), attribute)


def _collect_less_garbage() -> None:
    """Importing makes many objects and little garbage, and at the exit none is worth finding."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


class _Group(click.Group):
    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> Any:
        if args is None:  # the process is ours
            _collect_less_garbage()
            use_utf8_in_pipes()
        # On Windows, click would expand the * and %NAME% in a memory's text.
        options["windows_expand_args"] = False
        if not self._is_hook(sys.argv[1:] if args is None else args):
            return super().main(args, *rest, **options)
        # A host takes exit code 2, click's for wrong usage, as an order to block its user.
        try:
            super().main(args, *rest, **options)
        except Exception:  # noqa: BLE001 - the host is the boundary here
            sys.excepthook(*sys.exc_info())
        finally:
            sys.exit(0)

    def _is_hook(self, words: Sequence[str]) -> bool:
        """It must tell from a line that cannot be parsed, such as one whose --home is empty."""
        pairs = zip(["", *words], words, strict=False)
        named = (word for before, word in pairs if before != "--home" and word in self.commands)
        return next(named, "hook" if "hook" in words else None) == "hook"

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        """A plugin's tool set is a command too."""
        if command := super().get_command(ctx, name):
            return command
        from palace_cli.commands.tools import ToolSet

        with explained():
            toolset = ToolSet(name, "A plugin's tools.")
            return toolset if toolset.list_commands(ctx) else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        ours = _KNOWN_ELSEWHERE.get(args[0])
        if ours and not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            ctx.fail(f"No such command {args[0]!r}. Use {ours}.")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with explained():
                return super().invoke(ctx)
        except click.NoSuchOption as error:
            if any(error.option_name in option.opts for option in self.params):
                ctx.fail(f"{error.option_name} goes before the command, straight after `palace`.")
            raise

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        found = super().shell_complete(ctx, incomplete)
        if incomplete.startswith("-"):
            return found
        sets = completing.offer(completing.tool_sets_in, ctx, incomplete)
        return found + [each for each in sets if each.value not in self.commands]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """One screen: the first few commands are described, and the rest only named."""
        first, *others = COMMANDS
        self._describe(formatter, first)
        with formatter.section("More"):
            formatter.write_dl([(heading, ", ".join(COMMANDS[heading])) for heading in others])
        formatter.write_paragraph()
        formatter.write_text("`palace COMMAND --help` explains one command.")

    def _describe(self, formatter: click.HelpFormatter, heading: str) -> None:
        width = max(map(len, self.commands))
        with formatter.section(heading):
            formatter.write_dl(
                (name.ljust(width), self.commands[name].get_short_help_str(80))
                for name in COMMANDS[heading]
            )

    def describe_all(self, ctx: click.Context) -> str:
        from palace_core.plugin import find_home

        formatter = ctx.make_formatter()
        self.format_usage(ctx, formatter)
        for heading in COMMANDS:
            self._describe(formatter, heading)
        sets = completing.tool_sets_in(find_home(ctx.params.get("home"))) - self.commands.keys()
        with formatter.section("Other sets of tools, your plugins' among them"):
            formatter.write_text(", ".join(sorted(sets)))
        return formatter.getvalue().rstrip()


def _help_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing and isinstance(ctx.command, _Group):
        with explained():
            click.echo(ctx.command.describe_all(ctx))
        ctx.exit()


def _show_tracebacks(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        from palace_cli.opening import tracebacks_shown

        ctx.with_resource(tracebacks_shown())


@click.group(
    "palace",
    cls=_Group,
    commands=_LazyCommands(row for section in COMMANDS.values() for row in section.items()),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "--home",
    metavar="FOLDER",
    help="The store. By default PALACE_HOME, else ~/.palace.",
    shell_complete=completing.folders,
)
@click.option(
    "--help-all",
    is_flag=True,
    expose_value=False,
    callback=_help_all,
    help="Describe every command, and exit.",
)
@click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_show_tracebacks,
    help="Print the traceback of a plugin that fails.",
)
@click.version_option(package_name="palace-memory", message="palace %(version)s")
def main(home: str | None) -> None:
    """Long-term memory for you and your agents, kept on this machine."""
