"""`pvedge.choose_threshold`."""

import dataclasses
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pvedge._internal.files import StrPath, check_output
from pvedge.data import DatasetOptions
from pvedge.data.loader import Loader
from pvedge.errors import DatasetError, PvedgeError
from pvedge.evaluation.observation import ranks_and_truth
from pvedge.evaluation.observing import listed, observe, open_inspectors
from pvedge.evaluation.operating_point import (
    FINE_GRID,
    PAPER_GRID,
    Targets,
    UnprovenError,
    band_start,
    best_f2,
)
from pvedge.evaluation.recording import reload
from pvedge.evaluation.source import Data, names
from pvedge.evaluation.tablets import CONFIDENCE, Tablets, check_confidence
from pvedge.evaluation.validation_photos import Photos, notes_on, open_validation, usable, validated
from pvedge.imaging import Box
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, SeenImage, Thresholds, save_model
from pvedge.model.evidence import Proof


@dataclass(frozen=True, kw_only=True)
class Rethresholded:
    """One model's new thresholds, and how it does with them on the tablets that chose them."""

    model: str
    output: str
    before: Thresholds
    thresholds: Thresholds
    escape: Proof
    """Defective tablets that come out `normal`."""
    false_alarm: Proof
    """Good tablets that do not."""
    missed: Proof
    """The paper's false negatives, under the name that they were released with. Only some are escapes."""
    rejected: Proof
    """The paper's false rejects."""
    good_in_review: int
    """Good tablets whose worst score lies in the review band."""


@dataclass(frozen=True)
class ThresholdChoice:
    """What `choose_threshold` did. If it `passed`, the models are written; if not, nothing is."""

    models: tuple[Rethresholded, ...]
    refusal: str | None
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.refusal is None

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **msgspec.to_builtins(self)}


def choose_threshold(
    models: StrPath | Sequence[StrPath],
    data: StrPath,
    output: StrPath,
    *,
    recall: float | None = None,
    false_reject: float | None = None,
    confidence: float = CONFIDENCE,
    review: float | None = None,
    split: str | None = None,
    cropped: bool = False,
    region: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    backend: str = "auto",
    threads: int | None = None,
    bit_depth: int | None = None,
    progress: bool = False,
) -> ThresholdChoice:
    """Choose the threshold on validation photos, and write the model with it to `output`.

    >>> choice = choose_threshold("aspirin.pvedge", "photos", "aspirin.pvedge", recall=0.95)  # doctest: +SKIP
    >>> choice.passed or print(choice.refusal)  # doctest: +SKIP

    Without a target the rule is the paper's: the best F2, averaged over the models if there are several.
    `output` is then a folder. The keywords are the options of `pvedge threshold`.
    """
    paths, options = listed(models, "model"), DatasetOptions(names(normal), names(defective))
    check_confidence(confidence)
    targets = None if recall is None and false_reject is None else Targets(recall, false_reject, confidence)
    if targets and len(paths) > 1:
        raise PvedgeError("a target is proven for one model at a time: give one model, or no target")
    if review is not None and not 0 <= review <= 1:
        raise PvedgeError(f"the review band cannot start at {review}: give a score from 0 to 1")
    outputs = _outputs(paths, output, data)
    loader = Loader(PhotoOptions(cropped, region, bit_depth), threads, progress)
    with ExitStack() as stack:
        with open_inspectors(paths, backend, threads) as inspectors:
            part, samples = stack.enter_context(open_validation(inspectors[0].manifest, data, options, split))
            observed = observe(inspectors, samples, loader)

        photos = [usable(each, part, spare_test=split is None) for each in observed]
        remarks = (
            notes_on(*each, part, proving=bool(targets)) for each in zip(observed, photos, strict=True)
        )
        notes = (*part.notes, *dict.fromkeys(note for each in remarks for note in each))
        try:
            threshold, origin = (
                _prove(targets, photos[0]) if targets else _paper_rule(inspectors, photos, part)
            )
        except UnprovenError as error:
            return ThresholdChoice((), str(error), notes)
        if review is not None and review > threshold:
            raise PvedgeError(
                f"the review band cannot start above the threshold {threshold:g}: lower --review"
            )

        written = []
        for inspector, target, used in zip(inspectors, outputs, photos, strict=True):
            start = band_start(inspector.manifest.thresholds, threshold) if review is None else review
            thresholds = Thresholds(
                defective=threshold, review=start, origin=f"{origin} of {part.short_name}"
            )
            model = _with_thresholds(reload(inspector.name, inspector.digest), thresholds, used)
            tablets = _inspect_again(model, used, backend, loader)
            save_model(model, target)
            written.append(_outcome(inspector, target, thresholds, tablets, confidence))
    return ThresholdChoice(tuple(written), None, notes)


def _outputs(models: Sequence[str], output: StrPath, data: StrPath) -> list[Path]:
    outputs = [Path(output)] if len(models) == 1 else [Path(output, Path(each).name) for each in models]
    if len(set(outputs)) < len(outputs):
        raise PvedgeError(f"two models have one file name, and both would go to {output}: rename one")
    for each in outputs:
        check_output(each, data)
    return outputs


def _prove(targets: Targets, photos: Photos) -> tuple[float, str]:
    tablets = Tablets.of(photos)
    threshold = targets.threshold(tablets.ranks(defective=True), tablets.ranks(defective=False))
    caveat = " (flattered by the choice of epoch)" if any(map(validated, tablets.photos)) else ""
    return threshold, f"{targets}{caveat}, on {len(tablets.photos):,} tablets"


def _paper_rule(inspectors: Sequence[Inspector], photos: Sequence[Photos], data: Data) -> tuple[float, str]:
    scored = [ranks_and_truth(each) for each in photos]
    if not all(defective.any() and not defective.all() for _, defective in scored):
        raise DatasetError(
            f"the best F2 needs normal and defective photos that the model was not made from, and {data} "
            "lacks one class: add some, or give --recall or --false-reject"
        )
    # The paper's grid suits a probability. A taught model's score is a distance, and may lie anywhere.
    trained = all(each.manifest.kind == "trained" for each in inspectors)
    threshold, f2 = best_f2(scored, PAPER_GRID if trained else FINE_GRID)
    what = f"mean F2 of {len(photos)} models" if len(photos) > 1 else "F2"
    return threshold, f"the best {what} ({f2:.1%}), on {max(map(len, photos)):,} photos"


def _with_thresholds(model: Model, thresholds: Thresholds, used: Photos) -> Model:
    manifest = model.manifest
    seen = [
        SeenImage(
            sha256=each.sha256, fingerprint=each.fingerprint, role="thresholded", labels=each.sample.labels
        )
        for each in used
        if each.readable
    ]
    teaching = manifest.teaching and msgspec.structs.replace(
        manifest.teaching,
        flagged_good=sum(score >= thresholds.review for score in manifest.teaching.good_scores),
        defective_photos=0,
        defective_caught=0,
    )
    manifest = msgspec.structs.replace(
        manifest, thresholds=thresholds, teaching=teaching, seen=tuple(dict.fromkeys([*manifest.seen, *seen]))
    )
    return dataclasses.replace(model, manifest=manifest)


def _inspect_again(model: Model, used: Photos, backend: str, loader: Loader) -> Tablets:
    """The verdicts under the new thresholds. A high score hides what else would have stopped a tablet."""
    with Inspector(model, backend, threads=loader.threads) as inspector:
        (observations,) = observe([inspector], [each.sample for each in used], loader)
    return Tablets.of(observations)


def _outcome(
    inspector: Inspector, output: Path, thresholds: Thresholds, tablets: Tablets, confidence: float
) -> Rethresholded:
    good = tablets.ranks(defective=False)
    return Rethresholded(
        model=inspector.name,
        output=str(output),
        before=inspector.manifest.thresholds,
        thresholds=thresholds,
        escape=tablets.escapes(confidence),
        false_alarm=tablets.false_alarms(confidence),
        missed=tablets.false_negatives(thresholds.defective, confidence),
        rejected=tablets.false_rejects(thresholds.defective, confidence),
        good_in_review=sum(thresholds.review <= score < thresholds.defective for score in good),
    )
