"""Writing files on systems that differ from Linux."""

import os
from types import SimpleNamespace

import pytest

from palace_core import files


def test_a_replace_is_retried_while_another_program_has_the_file_open(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Zugriff verweigert")] * 3, os.replace

    def shared(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", shared)
    files.write_atomically(tmp_path / "a", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, palace):
    with palace.view.backend.store._connections.borrow() as connection:
        assert connection.execute("PRAGMA fullfsync").fetchall() == [(1,)]
    fcntl, asked = pytest.importorskip("fcntl"), []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    files.write_atomically(tmp_path / "a", b"new")
    assert asked == [51]
