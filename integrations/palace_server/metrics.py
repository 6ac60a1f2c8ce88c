"""What `/metrics` tells Prometheus. No label holds a user's id or text."""

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector

from palace_core.plugin import hookimpl


class Metrics:
    """One node's figures. Give it to `Palace.open` as a plugin, to have recalls and captures."""

    name = "metrics"

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "palace_request_seconds",
            "HTTP requests, with their wait for a turn.",
            ["route", "status"],
            registry=self.registry,
        )
        self._operations = Histogram(
            "palace_operation_seconds",
            "Recalls, captures and the other steps of a conversation.",
            ["operation", "outcome"],
            registry=self.registry,
        )

    @hookimpl
    def after_operation(self, operation: str, seconds: float, error: str | None) -> None:
        self._operations.labels(operation, error or "ok").observe(seconds)
