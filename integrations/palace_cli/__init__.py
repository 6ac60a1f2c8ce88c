"""The `palace` command.

Help and hooks must start at once, so no module here imports the core or rich until a command runs.
"""

import sys

TYPE_CHECKING = False  # without the cost of importing typing
if TYPE_CHECKING:
    from palace_cli.group import main
else:

    def __getattr__(name: str) -> object:
        if name != "main":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from palace_cli.group import main

        return main


__all__ = ["main", "run"]


def run() -> None:
    """The entry point. A hook that a warm process answers ends before click is imported."""
    words, call = sys.argv[1:], None
    home, words = (words[1], words[2:]) if words[:1] == ["--home"] and words[1:] else (None, words)
    if words[:1] == ["hook"] and (len(words) == 2 or words[2:-1] == ["--event"]):
        from palace_hosts.hooks_client import HOSTS, HookCall

        try:
            if words[1] in HOSTS:
                call = HookCall(home, words[1], words[3] if words[2:] else None)
        except (OSError, KeyboardInterrupt):  # its host has gone, and a hook always exits 0
            return
    if not (call and call.is_answered):
        from palace_cli.group import main

        main(prog_name="palace", obj=call)
