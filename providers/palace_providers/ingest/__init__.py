"""Reading files into memories, and following their edits."""

from functools import partial

from palace_core.plugin import ServiceRegistrar, View, hookimpl
from palace_core.services.ingest import Ingest


def _ingest(view: View) -> Ingest:
    from palace_providers.ingest.folders import ingest

    return partial(ingest, view.require_local())


@hookimpl
def register_services(register: ServiceRegistrar) -> None:
    register(Ingest, _ingest)
