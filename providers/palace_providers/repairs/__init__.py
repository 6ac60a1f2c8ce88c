"""What `palace doctor` finds and fixes in the store, and the backups that it takes first."""

from collections.abc import Callable

from palace_core import Palace
from palace_core.plugin import ServiceRegistrar, View, hookimpl
from palace_core.recall.retriever import Retriever
from palace_core.services.repairs import Repairs
from palace_providers.repairs import backups


@hookimpl
def register_services(register: ServiceRegistrar, retriever: Callable[[View], Retriever]) -> None:
    def repairs(view: View) -> Repairs:
        from palace_providers.repairs.symptoms import StoreRepairs

        return StoreRepairs(view, retriever(view))

    register(Repairs, repairs)


@hookimpl
def purge(palace: Palace) -> None:
    backups.destroy(palace.view.backend)
