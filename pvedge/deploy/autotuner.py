"""Each backend and precision of this device, through the gate and against the clock."""

import math
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from pvedge.backends import Backend, Variant, open_backend
from pvedge.bench import time_interleaved
from pvedge.deploy.candidates import Candidate, amended, make_candidate
from pvedge.deploy.gate import Finding, run_gate
from pvedge.deploy.trial import Trial
from pvedge.errors import BackendError, GateError, ModelError, PvedgeError
from pvedge.imaging import Pixels
from pvedge.model import Model
from pvedge.networks import require_torch

_TABLETS_A_ROUND = 20


@dataclass(frozen=True)
class Entry:
    """One variant's speed and agreement, or why it did not run."""

    variant: Variant
    recipe: str = ""
    fine_tuned: bool = False
    median_ms: float | None = None
    finding: Finding | None = None
    failure: str | None = None

    @property
    def passed(self) -> bool:
        return self.median_ms is not None and self.finding is not None and self.finding.passed

    @property
    def reason(self) -> str | None:
        """Why it cannot be chosen."""
        return self.failure or "; ".join(self.finding.faults if self.finding else ()) or None

    def to_json(self) -> dict[str, Any]:
        """The entry as `--json` prints it."""
        return {
            "backend": self.variant.backend,
            "precision": self.variant.precision,
            "recipe": self.recipe,
            "median_ms": self.median_ms,
            "passed": self.passed,
            "reason": self.reason,
            "agreement": msgspec.to_builtins(self.finding.agreement) if self.finding else None,
        }


@dataclass(frozen=True, eq=False)
class _Runner:
    candidate: Candidate
    backend: Backend


class Contest:
    """Keeps every backend open, in `resources`, so that all are timed in turns."""

    def __init__(self, trial: Trial, resources: ExitStack) -> None:
        self.entries: list[Entry] = []
        self._trial, self._resources = trial, resources
        self._runners: dict[int, _Runner] = {}
        self._candidates: dict[tuple[str, str | None], Candidate] = {}

    def enter(self, variant: Variant) -> None:
        """Make the variant's graph, unless another backend has it too, and run the gate on it."""
        key = (variant.precision, variant.int8_recipe)
        try:
            if key not in self._candidates:
                self._candidates[key] = make_candidate(self._trial, variant.precision, variant.int8_recipe)
        except (ModelError, BackendError) as error:
            self.entries.append(Entry(variant, failure=str(error)))
        else:
            self._judge(Entry(variant), self._candidates[key])

    def time(self, runs: int) -> None:
        """Time every variant that runs, afresh. Tablets of all scores go in turn, as BF16 rechecks some."""
        crops = self._trial.typical_crops(_TABLETS_A_ROUND)
        jobs = {str(place): partial(one_by_one, each.backend, crops) for place, each in self._runners.items()}
        rounds, show = math.ceil(runs / len(crops)), self._trial.setup.progress
        times, failures = time_interleaved(jobs, warmup=1, runs=rounds, turn=1, progress=show)
        for place in self._runners:
            median_ms = times[str(place)].median_ms / len(crops) if str(place) in times else None
            self.entries[place] = replace(
                self.entries[place], median_ms=median_ms, failure=failures.get(str(place))
            )

    def fine_tune(self) -> bool:
        """Give INT8 a second chance where it failed the gate and would have won. Whether any got one."""
        to_beat_ms, setup = self.winner().median_ms or 0, self._trial.setup
        near_misses = [
            (entry.variant, self._runners[place].candidate)
            for place, entry in enumerate(self.entries)
            if entry.variant.precision == "int8" and entry.median_ms and entry.median_ms < to_beat_ms
        ]
        before = len(self.entries)
        for candidate in dict.fromkeys(candidate for _, candidate in near_misses):
            try:
                tuned = _fine_tuned(self._trial, candidate)
            except PvedgeError as error:
                setup.say(f"INT8 would be faster, but fails the gate and was not fine-tuned: {error}.")
                continue
            for variant in (variant for variant, own in near_misses if own is candidate):
                self._judge(Entry(variant, fine_tuned=True), tuned)
        return len(self.entries) > before

    def winner(self) -> Entry:
        """The fastest that passed."""
        return min(self._passed(), key=lambda entry: entry.median_ms or 0)

    def model(self, entry: Entry) -> Model:
        """The copy of the model that runs as `entry` did."""
        runner, variant = self._runners[self.entries.index(entry)], entry.variant
        assert entry.finding is not None
        model = runner.candidate.shipped(
            self._trial.model, runner.backend, entry.finding, weights=variant.needs_weights
        )
        return amended(model, backend=variant.backend)

    def _passed(self) -> Sequence[Entry]:
        if passed := [entry for entry in self.entries if entry.passed]:
            return passed
        reasons = "; ".join(
            f"{each.variant.backend} in {each.variant.precision}: {each.reason}" for each in self.entries
        )
        raise GateError(f"nothing was written, because no variant passed ({reasons}): allow other backends")

    def _judge(self, entry: Entry, candidate: Candidate) -> None:
        variant, setup = entry.variant, self._trial.setup
        entry = replace(entry, recipe=candidate.recipe)
        setup.say(f"Checking {variant.backend} in {variant.precision}.")
        try:
            opened = open_backend(candidate.model, variant.backend, threads=setup.threads, self_test=False)
            backend = self._resources.enter_context(closing(opened))
            entry = replace(entry, finding=run_gate(backend, candidate.sides, variant.precision))
            self._runners[len(self.entries)] = _Runner(candidate, backend)
        except BackendError as error:
            entry = replace(entry, failure=str(error))
        self.entries.append(entry)


def one_by_one(backend: Backend, crops: Pixels) -> None:
    """Score each crop as a photo of one tablet would be."""
    for crop in crops:
        backend.run(crop[None])


def _fine_tuned(trial: Trial, candidate: Candidate) -> Candidate:
    require_torch("that")
    from pvedge.deploy.quantisation.fine_tuning import fine_tune

    trial.setup.say("INT8 would be faster, but fails the gate: fine-tuning it on the calibration photos.")
    graph = fine_tune(trial.model.graph, candidate.model.graph, candidate.sides.calibration, trial.setup)
    return Candidate.of(trial, graph, "int8", f"{candidate.recipe}, fine-tuned", candidate.sides)
