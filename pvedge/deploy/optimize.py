"""`pvedge.optimize_model`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pvedge._internal.files import StrPath, check_output
from pvedge.backends import Variant, variants
from pvedge.backends.registry import backend_class
from pvedge.data import DatasetOptions
from pvedge.deploy.autotuner import Contest, Entry
from pvedge.deploy.candidates import as_source
from pvedge.deploy.trial import Setup, open_trial
from pvedge.errors import ModelError, PvedgeError
from pvedge.evaluation.source import names
from pvedge.imaging import Box
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model, save_model

RUNS = 100


@dataclass(frozen=True)
class Optimized:
    """Every variant that was tried, and the one that was written."""

    model: Model
    chosen: Entry
    entries: tuple[Entry, ...]


def optimize_model(
    model: StrPath,
    data: StrPath,
    output: StrPath,
    *,
    backends: Sequence[str] = (),
    fine_tune: bool = True,
    runs: int = RUNS,
    cropped: bool = False,
    region: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> Optimized:
    """Write the variant of `model` that is fastest on this device and passes the gate on `data`.

    >>> optimize_model("aspirin.pvedge", "photos", "aspirin-fast.pvedge").chosen.variant  # doctest: +SKIP

    The keywords are the options of `pvedge optimize`. Photos that cannot judge the model raise
    `pvedge.errors.GateError`, and nothing is written.
    """
    options = DatasetOptions(names(normal), names(defective))
    setup = Setup(data, PhotoOptions(cropped, region, bit_depth), options, threads, progress, log)
    if runs < 1:
        raise PvedgeError(f"cannot time {runs} runs: give 1 or more")
    check_output(output, model, data)
    source = as_source(load_model(model))
    if source.manifest.precision != "fp32":
        raise ModelError(
            f"{model} is {source.manifest.precision} already: give the FP32 model that it came from"
        )
    offered = _variants(source, names(backends))
    with open_trial(source, setup, Path(output)) as trial, ExitStack() as resources:
        contest = Contest(trial, resources)
        for variant in offered:
            contest.enter(variant)
        contest.time(runs)
        if fine_tune and contest.fine_tune():
            contest.time(runs)
        chosen = contest.winner()
        fastest = contest.model(chosen)
    save_model(fastest, output)
    return Optimized(fastest, chosen, tuple(contest.entries))


def _variants(model: Model, backends: Sequence[str]) -> list[Variant]:
    for name in backends:
        backend_class(name, model)  # One that is asked for by name works or raises.
    return [each for each in variants(model) if not backends or each.backend in backends]
