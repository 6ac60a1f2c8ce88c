"""Remembers a coding agent's work: commands, errors, changed files, commits and sessions."""
