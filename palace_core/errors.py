"""What Palace raises. Every message names the cause and, where there is one, the remedy."""


class PalaceError(Exception):
    """The base of every error that Palace raises on purpose."""


class InvalidInputError(PalaceError, ValueError):
    """An argument, a setting or a file is not acceptable. Nothing was changed."""


class NotFoundError(PalaceError, LookupError):
    """No such memory, or none that this view may see."""


class ConflictError(PalaceError):
    """Someone else changed it first. Read it again, then retry."""


class NotAllowedError(PalaceError):
    """This actor may not do that."""


class StoreError(PalaceError):
    """The store cannot be read or written."""


class UnavailableError(PalaceError):
    """An index or a model cannot answer now. Recall carries on without it."""


class OutageError(UnavailableError):
    """A model's service is down, busy or closed to this key, so no text is to blame."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        """`retry_after` is the seconds for which the service asked to be left alone."""
        super().__init__(message)
        self.retry_after = retry_after
