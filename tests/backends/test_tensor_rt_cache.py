import os
import sys
import tempfile
from pathlib import Path

import pytest

from pvedge.backends.tensor_rt import cache

posix = pytest.mark.skipif(sys.platform == "win32", reason="the fallback folder is POSIX only")


@pytest.fixture(autouse=True)
def fallback(tmp_path, monkeypatch):
    monkeypatch.delenv("PVEDGE_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "дом")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"pvedge-tensorrt-{os.getuid()}" if hasattr(os, "getuid") else None


def test_a_file_holds_the_plain_bytes_and_replaces_only_its_own_key(tmp_path):
    cache.write(b"other", ".engine", b"kept")
    cache.write(b"key", ".engine", b"old")
    file = cache.write(b"key", ".engine", b"new")
    assert file.parent == tmp_path / "дом/.cache/pvedge/tensorrt"
    assert sorted(each.read_bytes() for each in file.parent.iterdir()) == [b"kept", b"new"]
    assert [cache.read(key, ".engine") for key in (b"key", b"other", b"unknown")] == [b"new", b"kept", None]
    assert cache.read(b"key", ".timing") is None


@pytest.mark.parametrize("damaged", [b"", b"engin", b"enginE"])
def test_a_damaged_file_is_never_given_out(damaged):
    cache.write(b"key", ".engine", b"engine").write_bytes(damaged)
    assert cache.read(b"key", ".engine") is None


@pytest.mark.parametrize("variable", ["PVEDGE_CACHE", "XDG_CACHE_HOME"])
def test_the_environment_moves_it(variable, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "[elsewhere]"))
    assert cache.write(b"key", ".engine", b"engine").is_relative_to(tmp_path / "[elsewhere]")
    assert cache.read(b"key", ".engine") == b"engine"


@posix
@pytest.mark.parametrize("home", ["unwritable", "absent"])
def test_without_a_home_it_is_kept_among_the_temporary_files(home, fallback, monkeypatch):
    def no_home():
        raise RuntimeError("Could not determine home directory.")

    if home == "absent":
        monkeypatch.setattr(Path, "home", no_home)
    else:
        Path.home().touch()  # Permissions would not stop root.
    assert cache.write(b"key", ".engine", b"engine").parent == fallback
    assert cache.read(b"key", ".engine") == b"engine"


@posix
def test_a_temporary_folder_that_others_can_write_is_not_used(fallback):
    Path.home().touch()
    cache.write(b"key", ".engine", b"engine")
    fallback.chmod(0o777)
    assert cache.read(b"key", ".engine") is None
    assert cache.write(b"key", ".engine", b"engine") is None
