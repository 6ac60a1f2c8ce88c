"""A store's own default model, which a plugin may name, and to which every process then moves."""

import threading
from collections.abc import Callable
from contextlib import suppress

from palace_core.backend import Backend
from palace_core.clock import Deadline
from palace_core.embedding.downloads import install
from palace_core.errors import StoreError, UnavailableError
from palace_core.interfaces import Embedder
from palace_core.scopes import ROOT
from palace_core.state import in_scope


class DefaultModel:
    """Follows the key "default" of the state "models", unless the user has chosen a model."""

    def __init__(self, backend: Backend, make: Callable[[str], Embedder | None]) -> None:
        self._backend = backend
        self._make = make
        self._is_chosen = backend.config.is_set("embedding_model")
        self._name = backend.settings.embedding_model
        self._download: threading.Thread | None = None
        self._installed: Embedder | None = None
        self.model: Embedder | None = None
        self.reason: str | None = None

    def installed(self) -> Embedder | None:
        """The model that the store names now, if it is on this machine."""
        with suppress(StoreError):  # then nothing can be recalled either
            models = in_scope(self._backend.store, "models", ROOT)
            named = not self._is_chosen and models.get("default")
            if named and named["name"] != self._name:
                self.model = self._make(named["name"])
                self._name, self.reason = named["name"], named["reason"]
        if self.model and self.model is not self._installed and self.model.is_installed():
            self._installed = self.model
        return self._installed if self._installed is self.model else None

    def download(self, deadline: Deadline) -> bool:
        """On a thread, so that the model in use serves meanwhile. False while that goes on."""
        if self.installed() or self.model is None or not self._backend.settings.download_models:
            return True
        if self._download is None or not self._download.is_alive():
            self._download = threading.Thread(
                target=self._install, args=[self.model], name="palace-download", daemon=True
            )
            self._download.start()
        while self._download.is_alive() and not deadline.passed:
            self._download.join(0.05)
        return not self._download.is_alive()

    def _install(self, model: Embedder) -> None:
        backend = self._backend
        with suppress(UnavailableError, StoreError):  # `status` shows it
            install(model, backend.settings, backend.failures, "palace reindex")
            backend.callbacks.wake()
