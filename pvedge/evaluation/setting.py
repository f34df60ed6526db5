"""`pvedge.set_threshold`: thresholds that the user gives as numbers."""

import dataclasses

import msgspec

from pvedge._internal.files import StrPath, check_model_output
from pvedge.errors import PvedgeError
from pvedge.evaluation.operating_point import band_start
from pvedge.model import Model, Thresholds, load_model, save_model


def set_threshold(
    model: StrPath, value: float, output: StrPath, *, review: float | None = None
) -> Thresholds:
    """Write the model with a threshold of your own. It is recorded as set by the user, and proves no rate.

    Args:
        model: A model file.
        value: The score from which a tablet is `defective`.
        output: The model file to write, which may be the input.
        review: The score at which the review band starts. By default, it moves in proportion.

    Returns:
        The new thresholds.

    Raises:
        ModelError: The model cannot be loaded.
        PvedgeError: A number is no score, or `output` cannot be written.

    Example:
        >>> print(pvedge.set_threshold("aspirin.pvedge", 0.5, "strict.pvedge", review=0.3))
    """
    if not 0 < value < 1:
        raise PvedgeError(f"the threshold cannot be {value:g}: give a score between 0 and 1, such as 0.45")
    check_review(review)
    check_model_output(output)
    loaded = load_model(model)
    thresholds = moved(loaded.manifest.thresholds, value, review, "set by the user")
    save_model(with_thresholds(loaded, thresholds), output)
    return thresholds


def check_review(review: float | None) -> None:
    """Refuse a start of the review band that is no score."""
    if review is not None and not 0 <= review <= 1:
        raise PvedgeError(f"the review band cannot start at {review}: give a score from 0 to 1")


def moved(before: Thresholds, threshold: float, review: float | None, origin: str) -> Thresholds:
    """The new `threshold`, with a review band that starts at `review` or else moves along."""
    if review is not None and review > threshold:
        raise PvedgeError(f"the review band cannot start above the threshold {threshold:g}: lower --review")
    start = band_start(before, threshold) if review is None else review
    return Thresholds(defective=float(threshold), review=float(start), origin=origin)


def with_thresholds(model: Model, thresholds: Thresholds) -> Model:
    """What teaching measured under the old thresholds is counted again, or dropped."""
    teaching = model.manifest.teaching and model.manifest.teaching.under(thresholds.review)
    manifest = msgspec.structs.replace(model.manifest, thresholds=thresholds, teaching=teaching)
    return dataclasses.replace(model, manifest=manifest)
