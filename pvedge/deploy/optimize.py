"""`pvedge.optimize_model`: autotuning over the backends and precisions of this device."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from pvedge._internal.files import StrPath, check_output
from pvedge.backends import Backend, Variant, open_backend, variants
from pvedge.backends.registry import backend_class
from pvedge.bench import time_interleaved
from pvedge.data import DatasetOptions
from pvedge.deploy.candidates import Candidate, amended, make_candidate, source_model
from pvedge.deploy.gate import GateResult, run_gate
from pvedge.deploy.reference import DeployOptions, ReferenceModel, open_reference
from pvedge.errors import BackendError, GateError, ModelError, PvedgeError
from pvedge.evaluation.source import names
from pvedge.imaging import Box, Pixels
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model, save_model
from pvedge.networks import require_torch

_TABLETS_PER_ROUND = 20

RUNS = 100


@dataclass(frozen=True)
class VariantResult:
    """How one backend and precision did in `optimize_model`.

    Attributes:
        variant: Its `backend` and `precision`.
        recipe: How its graph was made, in words.
        fine_tuned: Whether it is an INT8 graph after quantisation-aware fine-tuning.
        median_ms: The median time to score one tablet; None if it did not run.
        gate: Its `agreement` with the source model and any `violations`; None if it was not checked.
        failure: Why it could not be built or run, or None.
    """

    variant: Variant
    recipe: str = ""
    fine_tuned: bool = False
    median_ms: float | None = None
    gate: GateResult | None = None
    failure: str | None = None

    @property
    def passed(self) -> bool:
        """Whether it ran and passed the gate."""
        return self.median_ms is not None and self.gate is not None and self.gate.passed

    @property
    def reason(self) -> str | None:
        """Why it cannot be chosen; None if it passed."""
        return self.failure or "; ".join(self.gate.violations if self.gate else ()) or None

    def to_json(self) -> dict[str, Any]:
        """Convert the result to plain values.

        Returns:
            The variant's fields in `pvedge optimize --json`.

        Example:
            >>> json.dumps(result.chosen.to_json())
        """
        return {
            "backend": self.variant.backend,
            "precision": self.variant.precision,
            "recipe": self.recipe,
            "median_ms": self.median_ms,
            "passed": self.passed,
            "reason": self.reason,
            "agreement": msgspec.to_builtins(self.gate.agreement) if self.gate else None,
        }


@dataclass(frozen=True, eq=False)
class _OpenVariant:
    candidate: Candidate
    backend: Backend


class Autotuner:
    """Checks and times variants. Their backends stay open in `resources`, so timing can be interleaved."""

    def __init__(self, reference: ReferenceModel, resources: ExitStack) -> None:
        self.entries: list[VariantResult] = []
        self._reference, self._resources = reference, resources
        self._open: dict[int, _OpenVariant] = {}
        self._candidates: dict[tuple[str, str | None], Candidate] = {}

    def add(self, variant: Variant) -> None:
        """Run the gate on a variant. Its graph is built once, and shared between backends."""
        key = (variant.precision, variant.int8_recipe)
        try:
            if key not in self._candidates:
                self._candidates[key] = make_candidate(
                    self._reference, variant.precision, variant.int8_recipe
                )
        except (ModelError, BackendError) as error:
            self.entries.append(VariantResult(variant, failure=str(error)))
        else:
            self._check(VariantResult(variant), self._candidates[key])

    def time(self, runs: int) -> None:
        """Time every variant that runs. The crops span all scores, since BF16 recomputes some in FP32."""
        crops = self._reference.typical_crops(_TABLETS_PER_ROUND)
        jobs = {str(index): partial(_score_singly, each.backend, crops) for index, each in self._open.items()}
        rounds, show = math.ceil(runs / len(crops)), self._reference.options.progress
        times, failures = time_interleaved(jobs, warmup=1, runs=rounds, turn=1, progress=show)
        for index in self._open:
            median_ms = times[str(index)].median_ms / len(crops) if str(index) in times else None
            self.entries[index] = replace(
                self.entries[index], median_ms=median_ms, failure=failures.get(str(index))
            )

    def fine_tune(self) -> bool:
        """Fine-tune the INT8 variants that would be fastest but failed the gate. True if any was added."""
        to_beat_ms, options = self.fastest().median_ms or 0, self._reference.options
        faster_int8 = [
            (entry.variant, self._open[index].candidate)
            for index, entry in enumerate(self.entries)
            if entry.variant.precision == "int8" and entry.median_ms and entry.median_ms < to_beat_ms
        ]
        before = len(self.entries)
        for candidate in dict.fromkeys(candidate for _, candidate in faster_int8):
            try:
                tuned = _fine_tuned(self._reference, candidate)
            except PvedgeError as error:
                options.note(f"INT8 would be faster, but fails the gate and was not fine-tuned: {error}.")
                continue
            for variant in (variant for variant, own in faster_int8 if own is candidate):
                self._check(VariantResult(variant, fine_tuned=True), tuned)
        return len(self.entries) > before

    def fastest(self) -> VariantResult:
        """The fastest variant that passed the gate."""
        return min(self._passed(), key=lambda entry: entry.median_ms or 0)

    def model(self, entry: VariantResult) -> Model:
        """The model to write for `entry`, with its backend recorded."""
        opened, variant = self._open[self.entries.index(entry)], entry.variant
        assert entry.gate is not None
        model = opened.candidate.finalise(
            self._reference.model, opened.backend, entry.gate, weights=variant.needs_weights
        )
        return amended(model, backend=variant.backend)

    def _passed(self) -> Sequence[VariantResult]:
        if passed := [entry for entry in self.entries if entry.passed]:
            return passed
        reasons = "; ".join(
            f"{each.variant.backend} in {each.variant.precision}: {each.reason}" for each in self.entries
        )
        raise GateError(f"nothing was written, because no variant passed ({reasons}): allow other backends")

    def _check(self, entry: VariantResult, candidate: Candidate) -> None:
        variant, options = entry.variant, self._reference.options
        entry = replace(entry, recipe=candidate.recipe)
        options.note(f"Checking {variant.backend} in {variant.precision}.")
        try:
            opened = open_backend(candidate.model, variant.backend, threads=options.threads, self_test=False)
            backend = self._resources.enter_context(closing(opened))
            entry = replace(entry, gate=run_gate(backend, candidate.split, variant.precision))
            self._open[len(self.entries)] = _OpenVariant(candidate, backend)
        except BackendError as error:
            entry = replace(entry, failure=str(error))
        self.entries.append(entry)


def _score_singly(backend: Backend, crops: Pixels) -> None:
    """Score the crops at batch size 1, as inspection does for photos of one tablet."""
    for crop in crops:
        backend.run(crop[None])


def _fine_tuned(reference: ReferenceModel, candidate: Candidate) -> Candidate:
    require_torch("that")
    from pvedge.deploy.quantisation.fine_tuning import fine_tune

    reference.options.note(
        "INT8 would be faster, but fails the gate: fine-tuning it on the calibration photos."
    )
    graph = fine_tune(
        reference.model.graph, candidate.model.graph, candidate.split.calibration, reference.options
    )
    return Candidate.of(reference, graph, "int8", f"{candidate.recipe}, fine-tuned", candidate.split)


@dataclass(frozen=True)
class OptimizationResult:
    """What `optimize_model` tried, and what it wrote.

    Attributes:
        model: The model that was written.
        chosen: The fastest variant that passed the gate.
        entries: Every variant that was tried, `chosen` included.
    """

    model: Model
    chosen: VariantResult
    entries: tuple[VariantResult, ...]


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
    area: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> OptimizationResult:
    """Find the backend and precision that are fastest on this device and keep the model's verdicts.

    Each variant is compared with the source model (the gate) on the photos in `data`, then timed. The
    fastest that passes is written, and `backend="auto"` uses it. Run this on the device, while it is idle.

    Args:
        model: The FP32 `.pvedge` file to optimise.
        data: A dataset, or a folder of good photos, to calibrate and check on. Test photos are never used.
        output: The `.pvedge` file to write.
        backends: Try only these backends. By default, all that work here.
        fine_tune: Fine-tune an INT8 graph that would be fastest but fails the gate. Skipped without torch.
        runs: Timed passes of each variant.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        normal: Further folder names or labels that mean good tablets.
        defective: Further folder names or labels that mean defective tablets.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.
        log: Called with each progress note; `print`, for example.

    Returns:
        An `OptimizationResult`, with the `chosen` variant and the `entries` for all that were tried.

    Raises:
        GateError: The photos cannot check the model, or no variant passed. Nothing is written.
        ModelError: The model cannot be read, or is FP16 or INT8 already.
        BackendError: A backend in `backends` cannot run this model here.
        DatasetError: `data` cannot be read as a dataset.
        PvedgeError: An argument is invalid, or `output` cannot be written.

    Example:
        >>> result = pvedge.optimize_model("aspirin.pvedge", "photos", "aspirin-fast.pvedge")
        >>> print(result.chosen.variant.backend, result.chosen.median_ms)
    """
    dataset_options = DatasetOptions(names(normal), names(defective))
    options = DeployOptions(
        data, PhotoOptions(cropped, region, bit_depth, area), dataset_options, threads, progress, log
    )
    if runs < 1:
        raise PvedgeError(f"cannot time {runs} runs: give 1 or more")
    check_output(output, model, data)
    source = source_model(load_model(model))
    if source.manifest.precision != "fp32":
        raise ModelError(
            f"{model} is {source.manifest.precision} already: give the FP32 model that it came from"
        )
    available = _variants(source, names(backends))
    with open_reference(source, options, Path(output)) as reference, ExitStack() as resources:
        tuner = Autotuner(reference, resources)
        for variant in available:
            tuner.add(variant)
        tuner.time(runs)
        if fine_tune and tuner.fine_tune():
            tuner.time(runs)
        chosen = tuner.fastest()
        optimized = tuner.model(chosen)
    save_model(optimized, output)
    return OptimizationResult(optimized, chosen, tuple(tuner.entries))


def _variants(model: Model, backends: Sequence[str]) -> list[Variant]:
    for name in backends:
        backend_class(name, model)  # One that is asked for by name works or raises.
    return [each for each in variants(model) if not backends or each.backend in backends]
