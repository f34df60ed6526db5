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
from pvedge.training.job import Reporter, TrainingJob, TrainingResult
from pvedge.training.labels import checkpoint_labels
from pvedge.training.protocol import PAPER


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
    area: Box | None = None,
    rig: bool = False,
    length_mm: float | None = None,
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
    """Train a classifier on labelled photos, and write it. Needs the `train` extra.

    Args:
        data: A folder, zip or CSV of normal and defective photos.
        arch: One of the PharmaVision paper's twelve networks, "edge", or "timm:NAME".
        output: The model file to write.
        weights: A hub name, a file, or "none" for a random start; by default the architecture's own.
        teacher: A trained model to distil from.
        epochs: The most epochs to train.
        batch_size: Crops in a step.
        learning_rate: After the warm-up; by default 1e-4, or 3e-4 for "edge".
        seed: Of the split, the augmentation and the order of batches.
        paper: Pin the paper's protocol. The model then has no operating range or product check.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        rig: The camera and the background never change. Learn them, and hold tablets to their size and shade.
        length_mm: With `rig`: the good tablets' length, so that results give millimetres.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        normal: Further folder names or labels that mean good tablets.
        defective: Further folder names or labels that mean defective tablets.
        resplit: Pool the dataset's splits and deal them afresh.
        resume: Continue a stopped run, and refuse if this one differs from it.
        fp32: Use no mixed precision.
        device: "auto", "cpu" or "cuda".
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.
        log: Called with each note and with a line for each epoch, such as `print`.

    Returns:
        The model, its training record, and notes on the photos that were left out.

    Raises:
        DatasetError: The dataset cannot be understood, lacks usable photos of a class, or is not from the
            one fixed rig that `rig` says.
        PvedgeError: A setting is impossible, torch is missing, or training diverges.

    Example:
        >>> result = pvedge.train("photos", "timm:resnet18.a1_in1k", "aspirin.pvedge", log=print)
        >>> print(result.passed, result.training.validation.escape)
    """
    options = PhotoOptions(cropped or (paper and region is None and area is None), region, bit_depth, area)
    if learning_rate is None:
        learning_rate = find_architecture(arch).learning_rate or PAPER.learning_rate
    job = TrainingJob(
        arch=arch,
        output=Path(output),
        weights=weights,
        teacher=teacher,
        settings=Settings(
            max_epochs=epochs, batch_size=batch_size, learning_rate=learning_rate, seed=seed, paper=paper
        ),
        loader=Loader(options, threads, progress),
        rig=rig,
        length_mm=length_mm,
        resume=resume,
        fp32=fp32 or paper,
        device=device,
    )
    check_output(output, data, weights, teacher)
    require_torch("training")
    with open_dataset(data, DatasetOptions(names(normal), names(defective), resplit, seed)) as dataset:
        splits = dataset.for_training()
        with waiting("Loading torch", show=progress):
            import timm  # noqa: F401  Slow to import, so import it while progress is shown.

            from pvedge.training.run import run_job

        return run_job(job, splits, Reporter(log))


def import_checkpoint(checkpoint: StrPath, arch: str, classes: Sequence[str], output: StrPath) -> Model:
    """Make a model of a state dict from the PharmaVision code, and write it. Needs the `train` extra.

    Args:
        checkpoint: A torch state dict or a safetensors file.
        arch: The network that it belongs to.
        classes: Its outputs in its own order. The wrong order inverts every verdict.
        output: The model file to write.

    Returns:
        The model. It has no operating range or product check.

    Raises:
        ModelError: The checkpoint is unreadable, or does not fit `arch` or `classes`.

    Example:
        >>> pvedge.import_checkpoint("best.pth", "resnet50", ("defective", "normal"), "paper.pvedge")
    """
    find_architecture(arch)
    labels = checkpoint_labels(classes)
    check_output(output, checkpoint)
    require_torch("importing a checkpoint")
    from pvedge.training.importing import imported_model

    model = imported_model(checkpoint, arch, labels)
    save_model(model, output)
    return model
