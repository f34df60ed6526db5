"""What the station's tests share."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
import pytest
from PIL import Image

import pvedge
from tests.photos import jpeg, photo


@cache
def good(seed=0):
    """A file of its own, of a tablet that the taught model has learnt and so is sure to pass."""
    return jpeg(photo(10_000 + seed).image, 92)


@cache
def stained(seed=0):
    return jpeg(photo(seed, "stain").image, 92)


def noisy(picture, seed):
    """The same tablet in another frame, which a sensor's noise makes no repeat."""
    pixels = pvedge.read_image(picture)
    noise = np.random.default_rng(seed).integers(-1, 2, pixels.shape)
    return jpeg(Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)), 92)


def wait_until(condition, timeout_s=60):
    """The timeout only keeps a failure from hanging."""
    until = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.01)


def rows(log, columns="source, verdict", table="inspections"):
    with closing(sqlite3.connect(log)) as database:
        return database.execute(f"SELECT {columns} FROM {table} ORDER BY id").fetchall()


def before_each_inspection(station, action):
    """The real inspection still runs, after `action`."""
    inspect = station.inspector.inspect_with

    def delayed(source, options, expect):
        action(source)
        return inspect(source, options, expect)

    station.inspector.inspect_with = delayed


@contextmanager
def watching(station, source):
    thread = threading.Thread(target=station.watch, args=(source,))
    thread.start()
    try:
        yield
    finally:
        station.stop()
        thread.join()


@contextmanager
def process(*args, **options):
    """`pvedge ARGS...` in a process of its own."""
    command = [sys.executable, "-m", "pvedge", *map(str, args)]
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True, **options) as running:
        try:
            yield running
        finally:
            running.kill()


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("PVEDGE_REQUIRE_SERVERS") else pytest.skip)(f"{what} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """A program that listens on loopback, and can be killed and started again on the same port."""

    def __init__(self, port, command):
        self.port, self._command, self._process = port, command, None

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(self._listens)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, f"{self._command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
