"""`pvedge.evaluate`."""

from collections.abc import Sequence
from contextlib import ExitStack

from pvedge._internal.files import StrPath, check_writable
from pvedge.data import DatasetOptions, open_dataset
from pvedge.data.loader import Loader
from pvedge.data.samples import some
from pvedge.errors import DatasetError, PvedgeError
from pvedge.evaluation.classes import Naming
from pvedge.evaluation.groups import check_columns, choose_columns
from pvedge.evaluation.observing import listed, observe, open_inspectors
from pvedge.evaluation.recording import record_evidence
from pvedge.evaluation.requirements import Requirement
from pvedge.evaluation.results import Evaluation
from pvedge.evaluation.run import Run
from pvedge.evaluation.source import Data, names
from pvedge.evaluation.tablets import CONFIDENCE, check_confidence
from pvedge.imaging import Box
from pvedge.locating.options import PhotoOptions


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
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    backend: str = "auto",
    threads: int | None = None,
    bit_depth: int | None = None,
    progress: bool = False,
) -> Evaluation:
    """Measure each model file on each dataset, leaving out the photos that shaped it.

    >>> evaluation = evaluate("aspirin.pvedge", "photos", require=["escape<=0.05"])  # doctest: +SKIP
    >>> print(evaluation.runs[0].metrics["escape"], evaluation.passed)  # doctest: +SKIP

    The keywords are the options of `pvedge evaluate`. No file changes, unless `record` is set.
    """
    paths, options = listed(models, "model"), DatasetOptions(names(normal), names(defective))
    loader = Loader(PhotoOptions(cropped, region, bit_depth), threads, progress)
    check_confidence(confidence)
    requirements = tuple(Requirement.parse(text, confidence) for text in names(require))
    if not 0 <= min_confidence <= 1:
        raise PvedgeError(f"a probability cannot be {min_confidence}: give a minimum confidence from 0 to 1")
    for path in paths if record else ():
        check_writable(path)

    runs = []
    with ExitStack() as stack:
        datasets = [stack.enter_context(open_dataset(path, options)) for path in listed(data, "dataset")]
        parts = [Data.take(dataset, options, split) for dataset in datasets]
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
                    loader=loader,
                    observations=observations,
                    columns=columns,
                    naming=Naming.of(inspector.manifest, observations, min_confidence),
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
    named = some((f"{run.data.relative(each.sample)} ({each.seen})" for each in run.left_out), 3)
    raise DatasetError(
        f"{run.model} has seen all {len(run.left_out):,} photos of {run.data}, so they cannot measure it: "
        f"{named}; give photos of other tablets"
    )
