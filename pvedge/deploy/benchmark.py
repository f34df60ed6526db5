"""`pvedge.benchmark`: choosing what to time, and making a model for it where none is given."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pvedge._internal.files import StrPath
from pvedge.backends import BACKENDS, needs_weights, obstacle
from pvedge.bench import Benchmark, Timing, TimingOptions
from pvedge.bench.forward import time_forward
from pvedge.bench.photos import FixedRate, time_photos
from pvedge.bench.protocol import RUNS, WARMUP
from pvedge.bench.published import RTX_3060
from pvedge.bench.results import Machine
from pvedge.errors import PvedgeError
from pvedge.imaging import Box, find_photos
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model, save_model
from pvedge.networks import require_torch
from pvedge.networks.catalogue import PAPER_ARCHITECTURES

DRAWN = "taught from drawn tablets"
MAX_BATCH = 256


def benchmark(
    model: StrPath | None = None,
    backends: Sequence[str] = (),
    *,
    arch: str | None = None,
    batches: Sequence[int] = (1,),
    photos: StrPath | None = None,
    cropped: bool = False,
    region: Box | None = None,
    area: Box | None = None,
    rate_hz: float | None = None,
    deadline_ms: float | None = None,
    warmup: int = WARMUP,
    runs: int = RUNS,
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> Benchmark:
    """Measure latency on each backend, by default with the PharmaVision paper's protocol.

    Without `photos` it times the forward pass; with them, the whole way from file to verdict. A backend that
    fails is reported in the result, and the others are still timed.

    Args:
        model: The `.pvedge` file to time. Without it or `arch`, a model is taught from drawn tablets.
        backends: The backends to time. By default all that work here, and torch's only with `arch`.
        arch: Time this untrained architecture instead, or `"all"` of the paper's twelve. Needs torch.
        batches: The batch sizes of the forward pass, each 1 to 256.
        photos: A photo or folder to inspect, timed stage by stage.
        cropped: With `photos`: each is one tablet already, so none is located.
        region: With `photos`: the box `(x0, y0, x1, y1)` that holds one tablet in each.
        area: With `photos`: search only this box `(x0, y0, x1, y1)` of each.
        rate_hz: With `photos`: submit them at this fixed rate, and include the time spent queueing.
        deadline_ms: With `rate_hz`: count the results that take longer. By default, one period.
        warmup: Untimed passes before the timed ones.
        runs: Timed passes.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.
        log: Called with each progress note; `print`, for example.

    Returns:
        A `Benchmark`, with one of its `timings` for each model, backend and batch size.

    Raises:
        ModelError: The model cannot be read.
        PvedgeError: The arguments are invalid or conflict, or `arch` is given without the `train` extra.

    Example:
        >>> result = pvedge.benchmark("aspirin.pvedge", ["onnxruntime"], runs=100)
        >>> print(result.timings[0].latency.median_ms, result.timings[0].fps)
    """
    protocol = TimingOptions(warmup, runs, threads, progress)
    options = PhotoOptions(cropped, region, area=area)
    if model and arch:
        raise PvedgeError("give a model or --arch, not both")
    if not batches or not all(1 <= batch <= MAX_BATCH for batch in batches):
        raise PvedgeError(f"give batches of 1 to {MAX_BATCH} crops")
    if photos is None and (rate_hz is not None or options != PhotoOptions()):
        raise PvedgeError("--rate, --cropped, --region and --area are about photos: give --photos too")
    if photos is not None and tuple(batches) != (1,):
        raise PvedgeError("--batch is for the forward pass alone: leave out --photos")
    if rate_hz is None and deadline_ms is not None:
        raise PvedgeError("--deadline needs the --rate at which photos come")
    paths = [] if photos is None else find_photos([photos])
    rate = (
        None
        if rate_hz is None
        else FixedRate(rate_hz, 1000 / (rate_hz or 1) if deadline_ms is None else deadline_ms)
    )
    asked = list(dict.fromkeys([backends] if isinstance(backends, str) else backends))
    with_torch = bool(arch) or any(map(needs_weights, asked))

    timings: list[Timing] = []
    failures = {name: reason for name in asked if name != "auto" and (reason := obstacle(name))}
    skipped: dict[str, str] = {}
    if asked and len(failures) == len(asked):  # Skip building a model, which can take minutes.
        return Benchmark((), Machine.here(), failures, skipped)
    for name, path in _models(model, arch, log):
        loaded = load_model(path, weights=with_torch)
        skipped = {} if asked else _skipped(loaded, with_torch)
        names = asked or [each for each in BACKENDS if each not in skipped]
        if paths:
            timed, failed = time_photos(loaded, names, paths, options, rate, protocol)
        else:
            timed, failed = time_forward(loaded, path, names, batches, protocol)
        published = vars(RTX_3060[name]) if arch and name in RTX_3060 and not paths else {}
        timings += [_with_paper_figures(published, replace(each, model=name)) for each in timed]
        for backend, reason in failed.items():
            failures.setdefault(backend, f"{name}: {reason}" if arch == "all" else reason)
    return Benchmark(tuple(timings), Machine.here(), failures, skipped)


def _with_paper_figures(published: dict[str, float], timing: Timing) -> Timing:
    """Add the paper's figures. It timed only batch 1, so other batches get its sizes alone."""
    comparable = {key: timing.batch == 1 or key in ("params_m", "gflops") for key in published}
    figures = {f"paper_{key}": value if comparable[key] else None for key, value in published.items()}
    return replace(timing, metrics={**timing.metrics, **figures})


def _skipped(model: Model, with_torch: bool) -> dict[str, str]:
    unasked = "it loads torch, so it runs only when named with --backend"
    reasons = {
        name: unasked if needs_weights(name) and not with_torch else obstacle(name, model)
        for name in BACKENDS
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _models(
    model: StrPath | None, arch: str | None, log: Callable[[str], object] | None
) -> Iterator[tuple[str, Path]]:
    if model:
        yield os.fspath(model), Path(model)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.pvedge")
        if arch is None:
            _teach_drawn(path)
            yield DRAWN, path
            return
        require_torch("timing an architecture")
        from pvedge.training.packaging import untrained_model

        names = list(PAPER_ARCHITECTURES) if arch == "all" else [arch]
        for number, name in enumerate(names, 1):
            if log:
                log(f"Building and timing {name} ({number} of {len(names)}).")
            save_model(untrained_model(name), path)
            yield name, path


def _teach_drawn(path: Path) -> None:
    from pvedge.synthetic import PRODUCTS, tray_photo
    from pvedge.teaching import teach

    teach(tray_photo(PRODUCTS["caplet"], 0, 10).image, path)
