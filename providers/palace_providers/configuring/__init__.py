"""Listing and changing settings: any of them for a person, and tuning values for a model."""

from palace_core.plugin import ServiceRegistrar, View, hookimpl
from palace_core.services.tuning import Tuning


def _tuning(view: View) -> Tuning:
    from palace_providers.configuring.catalogue import Catalogue

    return Catalogue(view.backend.config, view.backend.plugins, for_tools=True)


@hookimpl
def register_services(register: ServiceRegistrar) -> None:
    register(Tuning, _tuning)
