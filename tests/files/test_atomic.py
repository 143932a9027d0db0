import os
import sys
import threading

import pytest

from dxbuild.errors import DxbuildError
from dxbuild.files import atomic


@pytest.mark.linux
def test_a_named_link_or_pipe_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    atomic.write_named_file(str(tmp_path / "link"), b"one")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "real").read_bytes()) == (True, b"one")
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    atomic.write_named_file(str(tmp_path / "pipe"), b"two")
    assert (os.read(reader, 9), (tmp_path / "pipe").is_fifo()) == (b"two", True)
    os.close(reader)


def test_a_temporary_file_that_is_held_for_a_moment_is_waited_for(tmp_path, monkeypatch):
    """Python's `open` on Windows holds a file as a virus scanner does."""
    path, utime = tmp_path / "a.dxil", os.utime
    path.write_bytes(b"old")

    def scan(temporary, **times):
        utime(temporary, **times)
        threading.Timer(0.2, open(temporary, "rb").close).start()  # noqa: SIM115

    monkeypatch.setattr(os, "utime", scan)
    atomic.write_atomically(str(path), b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"a.dxil": b"new"}


def test_the_old_file_is_put_back_if_the_new_one_cannot_take_its_place(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    path = tmp_path / "a.dxil"
    path.write_bytes(b"old")
    with monkeypatch.context() as patch, pytest.raises(DxbuildError, match="denied"):
        patch.setattr(atomic, "_HELD_OPEN_SECONDS", 0.05)
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", refuse)
        atomic.write_atomically(str(path), b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"a.dxil": b"old"}
