"""`pvedge.evaluate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from pvedge._internal.files import StrPath, check_writable
from pvedge.data import DatasetOptions, open_dataset
from pvedge.data.loader import Loader
from pvedge.data.samples import first_few
from pvedge.errors import DatasetError, PvedgeError
from pvedge.evaluation.classes import ClassMapping
from pvedge.evaluation.metrics import CONFIDENCE, check_confidence
from pvedge.evaluation.observing import listed, observe, open_inspectors
from pvedge.evaluation.recording import record_evidence
from pvedge.evaluation.requirements import Requirement
from pvedge.evaluation.results import Evaluation, Run
from pvedge.evaluation.source import DatasetSplit, check_columns, choose_columns, names
from pvedge.imaging import Box
from pvedge.locating.options import PhotoOptions, on_rig


def evaluate(
    models: StrPath | Sequence[StrPath],
    data: StrPath | Sequence[StrPath],
    *,
    split: str | None = None,
    require: Sequence[str] = (),
    confidence: float = CONFIDENCE,
    record: bool = False,
    by: Sequence[str] = (),
    min_confidence: float = 0.0,
    cropped: bool = False,
    region: Box | None = None,
    area: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    backend: str = "auto",
    threads: int | None = None,
    bit_depth: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Measure each model on each labelled dataset, leaving out the photos that the model has seen.

    Args:
        models: A model file, or several to compare in pairs.
        data: A folder, a zip or a CSV; or several, to compare with the first.
        split: "train", "val", "test" or "all". By default, the most held-out split, or all if there is none.
        require: Limits that the tablets must prove, such as "escape<=0.05".
        confidence: The level of each one-sided bound.
        record: Store the evidence in the model files. Without it, no file changes.
        by: CSV columns, "subfolder" or "label" to break the results down by.
        min_confidence: In the results by class, a top probability under this is not classified.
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
        A run for each model and dataset. A requirement that is not proven makes `passed` false.

    Raises:
        DatasetError: A dataset cannot be read, lacks the split or a column, or has no unseen photo.
        ModelError: A model cannot be loaded.
        PvedgeError: The backend, a requirement or another option is wrong.

    Example:
        >>> evaluation = pvedge.evaluate("aspirin.pvedge", "photos", require=["escape<=0.05"])
        >>> print(evaluation.runs[0].metrics["escape"], evaluation.passed)
    """
    paths, options = listed(models, "model"), DatasetOptions(names(normal), names(defective))
    loader = Loader(PhotoOptions(cropped, region, bit_depth, area), threads, progress)
    check_confidence(confidence)
    requirements = tuple(Requirement.parse(text, confidence) for text in names(require))
    if not 0 <= min_confidence <= 1:
        raise PvedgeError(f"a probability cannot be {min_confidence}: give a minimum confidence from 0 to 1")
    for path in paths if record else ():
        check_writable(path)

    runs = []
    with ExitStack() as stack:
        datasets = [stack.enter_context(open_dataset(path, options)) for path in listed(data, "dataset")]
        parts = [DatasetSplit.take(dataset, options, split) for dataset in datasets]
        check_columns(names(by), [sample for _, samples in parts for sample in samples])
        inspectors = stack.enter_context(open_inspectors(paths, backend, threads))
        for part, samples in parts:
            columns = choose_columns(names(by), samples)
            for inspector, observations in zip(inspectors, observe(inspectors, samples, loader), strict=True):
                run = Run(
                    model=inspector.name,
                    digest=inspector.digest,
                    manifest=inspector.manifest,
                    backend=inspector.backend,
                    data=part,
                    loader=replace(loader, options=on_rig(loader.options, inspector.manifest.rig)),
                    observations=observations,
                    columns=columns,
                    class_mapping=ClassMapping.of(inspector.manifest, observations, min_confidence),
                    requirements=requirements,
                    confidence=confidence,
                )
                runs.append(_measurable(run))
    if record:
        record_evidence(runs)
    return Evaluation(tuple(runs))


def _measurable(run: Run) -> Run:
    if run.unseen:
        return run
    named = first_few((f"{run.data.relative(each.sample)} ({each.seen})" for each in run.left_out), 3)
    raise DatasetError(
        f"{run.model} has seen all {len(run.left_out):,} photos of {run.data}, so they cannot measure it: "
        f"{named}; give photos of other tablets"
    )
