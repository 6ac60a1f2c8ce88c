"""Export and import: Palace's own format, and the path by which any other comes in."""

from functools import partial

from palace_core.plugin import ServiceRegistrar, View, hookimpl
from palace_core.services.transfer import Transfer


class _Transfer:
    def __init__(self, view: View) -> None:
        from palace_providers.transfer import exporting, importing

        self.export = partial(exporting.export, view.require_local())
        self.back_up = partial(exporting.back_up, view)
        self.import_from = partial(importing.import_from, view)


@hookimpl
def register_services(register: ServiceRegistrar) -> None:
    register(Transfer, _Transfer)
