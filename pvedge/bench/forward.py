"""Timing the forward pass: uint8 crops in host memory to scores in host memory."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from pvedge._internal.parallel import usable_cores
from pvedge.backends import open_backend
from pvedge.bench.footprint import footprint
from pvedge.bench.protocol import Protocol
from pvedge.bench.timing import Timing
from pvedge.bench.weight import weigh
from pvedge.errors import PvedgeError
from pvedge.model import Model


def time_forward(
    model: Model, path: Path, backends: Sequence[str], batches: Sequence[int], protocol: Protocol
) -> tuple[list[Timing], dict[str, str]]:
    """The timings of the `model` that is stored at `path`, and why any backend did not run."""
    # A good tablet, as most are. A bf16 model takes longer over one that is near a threshold.
    crop = model.self_test.crops[np.argmin(model.self_test.scores)]
    threads = protocol.threads or usable_cores()
    opened, failures = {}, {}
    with ExitStack() as stack:
        for name in backends:
            try:
                opened[name] = stack.enter_context(
                    closing(open_backend(model, name, threads=protocol.threads))
                )
            except PvedgeError as error:
                failures[name] = str(error)
        jobs = {
            (name, batch): partial(backend.run, np.stack([crop] * batch))
            for name, backend in opened.items()
            for batch in batches
        }
        latencies, failed = protocol.time(jobs)
    sizes = weigh(model) | {"file_mb": path.stat().st_size / 1e6} if latencies else {}
    facts = {name: {**sizes, **footprint(path, name, threads)} for name in {name for name, _ in latencies}}
    timings = [
        Timing(str(path), opened[name].info, threads, protocol.warmup, latency, batch, facts[name])
        for (name, batch), latency in latencies.items()
    ]
    return timings, failures | {name: reason for (name, _), reason in failed.items()}
