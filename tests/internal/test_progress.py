import os
import sys

import pytest

from pvedge._internal.progress import progress_bar
from pvedge.cli.output import note

pty = pytest.importorskip("pty")
ERASE_LINE = b"\x1b[2K"


def test_a_note_takes_a_line_of_its_own_above_a_progress_bar(monkeypatch):
    screen, device = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    with os.fdopen(device, "w", encoding="utf-8") as terminal, os.fdopen(screen, "rb", buffering=0) as shown:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress_bar("Training", 2, show=True) as advance:
            advance()
            note("left out [red]a.jpg")
        os.write(device, b"the end")
        drawn = b""
        while b"the end" not in drawn:
            drawn += shown.read(4096)
    assert ERASE_LINE + b"left out [red]a.jpg\r\n" in drawn
