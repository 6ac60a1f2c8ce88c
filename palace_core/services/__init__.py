"""The parts of `Palace` that plugins supply, through the hook `register_services`."""

from collections.abc import Callable

from palace_core.view import View

ServiceRegistrar = Callable[[type, Callable[[View], object]], None]
"""The `register` that the hook is given."""
