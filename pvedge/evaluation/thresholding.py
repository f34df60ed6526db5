"""`pvedge.choose_threshold`, and which photos may set a threshold."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from pvedge._internal.files import StrPath, check_output
from pvedge.data import DatasetOptions, Sample, open_dataset
from pvedge.data.loader import Loader
from pvedge.data.names import split_named
from pvedge.data.samples import first_few
from pvedge.errors import DatasetError, PvedgeError
from pvedge.evaluation.metrics import CONFIDENCE, TabletGroups, check_confidence
from pvedge.evaluation.observation import Observation, ranks_and_truth
from pvedge.evaluation.observing import FITTED, listed, observe, open_inspectors
from pvedge.evaluation.operating_point import (
    FINE_GRID,
    PAPER_GRID,
    Targets,
    UnprovenError,
    best_f2,
)
from pvedge.evaluation.recording import reload
from pvedge.evaluation.setting import check_review, moved, with_thresholds
from pvedge.evaluation.source import DatasetSplit, names
from pvedge.imaging import Box
from pvedge.inspector import Inspector
from pvedge.locating.options import PhotoOptions
from pvedge.model import Manifest, Model, SeenImage, Thresholds, save_model
from pvedge.model.evidence import Proof

Photos = Sequence[Observation]


@dataclass(frozen=True, kw_only=True)
class ThresholdUpdate:
    """One model's new thresholds, and its errors with them on the tablets that chose them.

    Attributes:
        model: The file that was read.
        output: The file that was written.
        before: The old thresholds.
        thresholds: The new ones.
        escape: Defective tablets that come out `normal`.
        false_alarm: Good tablets that do not.
        missed: The paper's false negatives: defective tablets under the threshold. Only some are escapes.
        rejected: The paper's false rejects: good tablets at or above it.
        good_in_review: Good tablets whose worst score lies in the review band.
    """

    model: str
    output: str
    before: Thresholds
    thresholds: Thresholds
    escape: Proof
    false_alarm: Proof
    missed: Proof
    rejected: Proof
    good_in_review: int


@dataclass(frozen=True)
class ThresholdChoice:
    """What `choose_threshold` did.

    Attributes:
        models: One for each model that was written; empty after a refusal.
        refusal: Why the data proves no threshold; None if it does.
        notes: Photos that were left out, and other caveats.
    """

    models: tuple[ThresholdUpdate, ...]
    refusal: str | None
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        """Whether a threshold was found, and the models were written."""
        return self.refusal is None

    def to_json(self) -> dict[str, Any]:
        """Convert the choice to plain data.

        Returns:
            What `pvedge threshold --json` prints.

        Example:
            >>> print(json.dumps(choice.to_json()))
        """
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
    area: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    backend: str = "auto",
    threads: int | None = None,
    bit_depth: int | None = None,
    progress: bool = False,
) -> ThresholdChoice:
    """Choose the threshold on validation photos, and write the model with it.

    Without a target, the rule is the PharmaVision paper's: the best F2, averaged over the models.

    Args:
        models: A model file; or, without a target, several that are to share one threshold.
        data: A labelled folder, zip or CSV.
        output: The model file to write, which may be the input; a folder for several models.
        recall: A target: prove that at least this share of defective tablets reaches the threshold.
        false_reject: A target: prove that at most this share of good tablets reaches it.
        confidence: The level of each one-sided bound.
        review: The score at which the review band starts. By default, it moves in proportion.
        split: "train", "val", "test" or "all". By default, "val".
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        normal: Further folder names or labels that mean good tablets.
        defective: Further folder names or labels that mean defective tablets.
        backend: What runs the model; `pvedge info` lists the choices.
        threads: CPU threads; by default every usable core.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        progress: Draw progress bars on a terminal.

    Returns:
        The new thresholds; or, if the data proves none, the reason, and nothing is written.

    Raises:
        DatasetError: The dataset cannot be read, or has no photos that may set a threshold.
        ModelError: A model cannot be loaded.
        PvedgeError: The backend, a target or another option is wrong.

    Example:
        >>> choice = pvedge.choose_threshold("aspirin.pvedge", "photos", "aspirin.pvedge", recall=0.95)
        >>> print(choice.models[0].thresholds if choice.passed else choice.refusal)
    """
    paths, options = listed(models, "model"), DatasetOptions(names(normal), names(defective))
    check_confidence(confidence)
    targets = None if recall is None and false_reject is None else Targets(recall, false_reject, confidence)
    if targets and len(paths) > 1:
        raise PvedgeError("a target is proven for one model at a time: give one model, or no target")
    check_review(review)
    outputs = _outputs(paths, output, data)
    loader = Loader(PhotoOptions(cropped, region, bit_depth, area), threads, progress)
    with ExitStack() as stack:
        with open_inspectors(paths, backend, threads) as inspectors:
            part, samples = stack.enter_context(
                _open_validation(inspectors[0].manifest, data, options, split)
            )
            observed = observe(inspectors, samples, loader)

        photos = [_usable(each, part, spare_test=split is None) for each in observed]
        remarks = (_notes(*each, part, proving=bool(targets)) for each in zip(observed, photos, strict=True))
        notes = (*part.notes, *dict.fromkeys(note for each in remarks for note in each))
        try:
            threshold, origin = (
                _prove(targets, photos[0]) if targets else _paper_rule(inspectors, photos, part)
            )
        except UnprovenError as error:
            return ThresholdChoice((), str(error), notes)

        written = []
        for inspector, target, used in zip(inspectors, outputs, photos, strict=True):
            before = inspector.manifest.thresholds
            thresholds = moved(before, threshold, review, f"{origin} of {part.short_name}")
            model = _with_seen(with_thresholds(reload(inspector.name, inspector.digest), thresholds), used)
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
    tablets = TabletGroups.of(photos)
    threshold = targets.threshold(tablets.ranks(defective=True), tablets.ranks(defective=False))
    caveat = " (flattered by the choice of epoch)" if any(map(_validated, tablets.photos)) else ""
    return threshold, f"{targets}{caveat}, on {len(tablets.photos):,} tablets"


def _paper_rule(
    inspectors: Sequence[Inspector], photos: Sequence[Photos], data: DatasetSplit
) -> tuple[float, str]:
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


def _with_seen(model: Model, used: Photos) -> Model:
    manifest = model.manifest
    seen = [
        SeenImage(
            sha256=each.sha256, fingerprint=each.fingerprint, role="thresholded", labels=each.sample.labels
        )
        for each in used
        if each.readable
    ]
    manifest = msgspec.structs.replace(manifest, seen=tuple(dict.fromkeys([*manifest.seen, *seen])))
    return dataclasses.replace(model, manifest=manifest)


def _inspect_again(model: Model, used: Photos, backend: str, loader: Loader) -> TabletGroups:
    """Inspect with the new thresholds. The old verdicts may hide other reasons to stop a tablet."""
    with Inspector(model, backend, threads=loader.threads) as inspector:
        (observations,) = observe([inspector], [each.sample for each in used], loader)
    return TabletGroups.of(observations)


def _outcome(
    inspector: Inspector, output: Path, thresholds: Thresholds, tablets: TabletGroups, confidence: float
) -> ThresholdUpdate:
    good = tablets.ranks(defective=False)
    return ThresholdUpdate(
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


@contextmanager
def _open_validation(
    manifest: Manifest, data: StrPath, options: DatasetOptions, split: str | None
) -> Iterator[tuple[DatasetSplit, Sequence[Sample]]]:
    # Without a val folder, the training's seed reproduces its random split.
    if training := manifest.training:
        options = dataclasses.replace(options, seed=training.settings.seed)
    with open_dataset(data, options) as dataset:
        part, samples = DatasetSplit.take(dataset, options, split or "val")
        if split is None and all("test" in map(split_named, each.entry.parts[:-1]) for each in samples):
            raise DatasetError(
                f"{data} holds only test photos, which could then no longer measure the model: "
                "add a val folder, or use them up with --split test"
            )
        yield part, samples


def _usable(observations: Photos, data: DatasetSplit, *, spare_test: bool) -> Photos:
    unfitted = [each for each in observations if not (each.seen and each.seen.role in FITTED)]
    validation = _validated(unfitted)
    if spare_test and data.split is None and validation and len(unfitted) < len(observations):
        return validation  # `train` split this dataset itself, and the rest is its test part.
    if not unfitted:
        raise DatasetError(
            f"the model was made from all {len(observations):,} photos of {data}, so they cannot set its "
            "threshold: give photos of other tablets"
        )
    return unfitted


def _validated(photos: Photos) -> Photos:
    return [each for each in photos if each.seen and each.seen.role == "validated"]


def _notes(observations: Photos, used: Photos, data: DatasetSplit, *, proving: bool) -> Iterator[str]:
    if fitted := [each for each in observations if each.seen and each.seen.role in FITTED]:
        listed = first_few(data.relative(each.sample) for each in fitted)
        yield f"Left out, as the model was made from them: {listed}."
    if spared := len(observations) - len(fitted) - len(used):
        yield f"Left out, as the test part that training set aside: {spared:,} photos."
    if retakes := [f"{data.relative(e.sample)} ({e.reason})" for e in used if e.verdict == "retake"]:
        yield f"Retakes, which count against recall and as false rejects: {first_few(retakes)}."
    if proving and _validated(used):
        yield (
            "These photos also chose the training epoch, which flatters a bound: "
            "confirm it on the test photos with `pvedge evaluate --require`."
        )
