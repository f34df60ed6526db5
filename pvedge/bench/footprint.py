"""Load time and peak memory, each backend in a fresh process so that the others do not count towards it."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

from pvedge._internal.files import StrPath


def footprint(model: StrPath, backend: str, threads: int) -> dict[str, float | None]:
    """Measure from importing the backend to a passed self-test. Memory is measured on Linux only."""
    # `-m` would put the working folder on the module path, and it holds the user's files.
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _measure; _measure(*sys.argv[1:])"
    command = [sys.executable, "-c", code, model, backend, str(threads)]
    done = subprocess.run(command, capture_output=True, check=False)
    load_ms, peak_memory_mb = (None, None) if done.returncode else json.loads(done.stdout.splitlines()[-1])
    return {"load_ms": load_ms, "peak_memory_mb": peak_memory_mb}


def _measure(model: str, backend: str, threads: str) -> None:
    from pvedge.backends import load_for_backend, open_backend

    started = time.perf_counter()
    open_backend(load_for_backend(model, backend), backend, threads=int(threads)).close()
    load_ms = (time.perf_counter() - started) * 1000
    # getrusage would report the parent's peak, which a child inherits.
    peak = sys.platform == "linux" and re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([load_ms, int(peak[1]) * 1024 / 1e6 if peak else None]))
