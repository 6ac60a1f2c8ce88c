"""The log of a served palace. Nothing that a caller sent, or that a memory holds, gets into it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)
"""The only logger whose messages are written. Give it no text from a request or the store."""


class _WithoutMessages(logging.Formatter):
    """A library's message may quote a request, and a plugin's error may quote a memory."""

    def format(self, record: logging.LogRecord) -> str:
        if record.name == log.name:
            said = record.getMessage()
        elif record.name == "palace" and (part := getattr(record, "part", None)):
            said = f"{part} failed. `palace status` says why."
        else:
            error = record.exc_info[0] if record.exc_info else None
            said = f"{record.name}, line {record.lineno}" + (f": {error.__name__}" if error else "")
        return f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} {record.levelname} {said}"


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    handler, root = logging.StreamHandler(sys.stderr), logging.getLogger()
    handler.setFormatter(_WithoutMessages())
    before, root.handlers = root.handlers, [handler]
    log.setLevel(logging.INFO)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.handlers = before
