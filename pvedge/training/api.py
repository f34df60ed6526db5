"""The public functions. Each refuses what it can before it spends seconds on importing torch."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pvedge._internal.files import StrPath, check_output
from pvedge._internal.progress import waiting
from pvedge.data import DatasetOptions, open_dataset
from pvedge.data.loader import Loader
from pvedge.evaluation.source import names
from pvedge.imaging import Box
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, save_model
from pvedge.model.training import Settings
from pvedge.networks import require_torch
from pvedge.networks.catalogue import find_architecture
from pvedge.training.job import Job, TrainingResult
from pvedge.training.labels import checkpoint_labels
from pvedge.training.protocol import PAPER
from pvedge.training.reporter import Reporter


def train(
    data: StrPath,
    arch: str,
    output: StrPath,
    *,
    weights: StrPath | None = None,
    teacher: StrPath | None = None,
    epochs: int = PAPER.max_epochs,
    batch_size: int = PAPER.batch_size,
    learning_rate: float | None = None,
    seed: int = PAPER.seed,
    paper: bool = False,
    cropped: bool = False,
    region: Box | None = None,
    bit_depth: int | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    resplit: bool = False,
    resume: bool = False,
    fp32: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> TrainingResult:
    """Train a classifier on a folder, zip or CSV of labelled photos, and write it to `output`.

    >>> result = train("photos", "timm:resnet18.a1_in1k", "aspirin.pvedge")  # doctest: +SKIP
    >>> print(result.training.validation.recall)  # doctest: +SKIP

    The keywords are the options of `pvedge train`. Nothing is printed: `progress` draws bars on a terminal,
    and `log` (`print`, say) gets each note and a line an epoch. The result's `notes` name the photos that
    were left out, and its `passed` is what the command's exit status says.
    """
    options = PhotoOptions(cropped or (paper and region is None), region, bit_depth)
    if learning_rate is None:
        learning_rate = find_architecture(arch).learning_rate or PAPER.learning_rate
    job = Job(
        arch=arch,
        output=Path(output),
        weights=weights,
        teacher=teacher,
        settings=Settings(
            max_epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, seed=seed, paper=paper
        ),
        loader=Loader(options, threads, progress),
        resume=resume,
        fp32=fp32 or paper,
        device=device,
    )
    check_output(output, data, weights, teacher)
    require_torch("training")
    with open_dataset(data, DatasetOptions(names(normal), names(defective), resplit, seed)) as dataset:
        splits = dataset.for_training()
        with waiting("Loading torch", show=progress):
            import timm  # noqa: F401  As slow as torch, and would load later with nothing on the screen.

            from pvedge.training.run import run_job

        return run_job(job, splits, Reporter(log))


def import_checkpoint(checkpoint: StrPath, arch: str, classes: Sequence[str], output: StrPath) -> Model:
    """Make a model of a state dict from the PharmaVision code, and write it to `output`.

    `classes` names the checkpoint's outputs in its own order: ("defective", "normal") in the paper's code.
    """
    find_architecture(arch)
    labels = checkpoint_labels(classes)
    check_output(output, checkpoint)
    require_torch("importing a checkpoint")
    from pvedge.training.importing import imported_model

    model = imported_model(checkpoint, arch, labels)
    save_model(model, output)
    return model
