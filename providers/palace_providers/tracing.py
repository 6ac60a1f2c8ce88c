"""An OpenTelemetry span for each recall and each step of a conversation."""

import sys
import time

from palace_core.plugin import hookimpl


@hookimpl
def after_operation(operation: str, seconds: float, error: str | None) -> None:
    if "opentelemetry.trace" not in sys.modules:  # then the program has set up no tracing
        return
    from opentelemetry import trace

    began = time.time_ns() - int(seconds * 1e9)
    span = trace.get_tracer("palace").start_span(f"palace.{operation}", start_time=began)
    if error:
        span.set_attribute("error.type", error)
        span.set_status(trace.StatusCode.ERROR)
    span.end()
