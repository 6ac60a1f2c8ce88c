"""Agents name a project's logs after its path, with hyphens. This finds the project again."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def folder_with_slug(root: Path, slug: str, slug_of: Callable[[str], str]) -> Path | None:
    """`slug_of` spells one folder's name as the agent does."""
    if not slug:
        return root
    with suppress(OSError):
        for child in sorted(root.iterdir()):
            name = slug_of(child.name)
            is_next = name and f"{slug}-".startswith(f"{name}-") and child.is_dir()
            if is_next and (found := folder_with_slug(child, slug[len(name) + 1 :], slug_of)):
                return found
    return None
