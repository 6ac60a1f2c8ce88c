"""Keeping indexes, vectors and systems in sync with the log, with no daemon."""
