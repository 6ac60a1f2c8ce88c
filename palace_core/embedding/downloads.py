"""Downloads a model when it is first needed, if that is allowed and has not just failed."""

from datetime import timedelta

from palace_core.errors import UnavailableError
from palace_core.failures import Failures
from palace_core.interfaces import Model
from palace_core.plugin_loader import boundary
from palace_core.settings import Settings

DOWNLOAD = "download:"
"""Followed by the model's name, it names the failure."""

_PAUSE = timedelta(minutes=10)
"""How long a failed download is left alone, unless someone asks to reindex."""


def install(model: Model, settings: Settings, failures: Failures, command: str) -> None:
    """`command` is one that would download it."""
    damage = model.damage()
    if not damage and model.is_installed():
        return failures.clear(DOWNLOAD + model.name)
    if not settings.download_models:
        state = damage or f"{model.name} is not downloaded."
        raise UnavailableError(f"{state} Run `{command}`, or set download_models to true.")
    if recent := failures.within(DOWNLOAD + model.name, _PAUSE):
        raise UnavailableError(recent.message)
    with boundary() as fault:
        model.install()
    if fault:
        message = f"{damage} {fault}" if damage else str(fault)
        failures.record(DOWNLOAD + model.name, message)
        raise UnavailableError(message)
    return failures.clear(DOWNLOAD + model.name)


def retry_downloads(failures: Failures) -> None:
    for failure in failures.all():
        if failure.name.startswith(DOWNLOAD):
            failures.clear(failure.name)
