import os

import pytest

from pvedge import PvedgeError
from pvedge._internal.files import atomic_write


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    with pytest.raises(PvedgeError, match="cannot write"), atomic_write(tmp_path / "model"):
        raise OSError("disk full")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "current").symlink_to(tmp_path / "v2")
    with atomic_write(tmp_path / "current") as file:
        file.write(b"new")
    assert ((tmp_path / "current").is_symlink(), (tmp_path / "v2").read_bytes()) == (True, b"new")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_or_device_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(PvedgeError, match="a device or a pipe"), atomic_write(tmp_path / "pipe"):
        pass
    assert (tmp_path / "pipe").is_fifo()
