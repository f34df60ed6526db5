"""One training run, from a split dataset to a written model."""

import dataclasses
import hashlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict

import msgspec
import numpy as np
import torch

from pvedge._internal.progress import progress_bar, waiting
from pvedge.data import Sample, Splits
from pvedge.data.loader import Loader
from pvedge.data.samples import first_few
from pvedge.errors import PvedgeError
from pvedge.evaluation.metrics import Metrics
from pvedge.evaluation.observing import observe
from pvedge.evaluation.statistics import Estimate
from pvedge.imaging import Pixels
from pvedge.imaging.store import crop_store
from pvedge.inspector import Inspector
from pvedge.locating.appearance import baseline_of
from pvedge.model import Model, library_versions, save_model
from pvedge.model.training import ErrorRate, Figure, Training, Validation
from pvedge.networks.catalogue import PAPER_ARCHITECTURES
from pvedge.networks.classifier import Classifier
from pvedge.networks.hardware import choose_device, device_name, fastest_precision, seeded, torch_threads
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.teaching.detector import with_checks
from pvedge.teaching.rig.learning import learn_rig
from pvedge.training.checkpoint import Checkpoint
from pvedge.training.distillation import Teacher
from pvedge.training.examples import CropDataset, PreparedData, prepare
from pvedge.training.job import Reporter, TrainingJob, TrainingResult
from pvedge.training.labels import Labels
from pvedge.training.packaging import CHECKED_CROPS, check_exportable, package
from pvedge.training.protocol import is_finished, kept_epoch
from pvedge.training.trainer import Hardware, Trainer


def run_job(job: TrainingJob, splits: Splits, reporter: Reporter) -> TrainingResult:
    """Train, check and write. The host's torch generators and thread count are left as they were."""
    if job.teacher is None:
        return _run(job, splits, reporter, None)
    with closing(Teacher(job.teacher, job.loader.threads)) as teacher:
        return _run(job, splits, reporter, teacher)


def _run(job: TrainingJob, splits: Splits, reporter: Reporter, teacher: Teacher | None) -> TrainingResult:
    device = choose_device(job.device)
    good = [each for each in splits.train if not each.defective]
    learnt = learn_rig(good, job.loader, job.length_mm) if job.rig else None
    loader = learnt.loader(job.loader) if learnt else job.loader
    job = dataclasses.replace(job, loader=loader.for_product(good))
    labels = Labels.of(splits.train, with_kinds=not job.settings.paper)
    with torch_threads(job.loader.threads), torch.enable_grad(), seeded(job.settings.seed, 0, device):
        precision = "fp32" if job.fp32 else fastest_precision(device)
        hardware = Hardware(device, precision, torch.get_num_threads())
        classifier = _new_classifier(job, labels)
        with crop_store(job.output, classifier.size) as store:
            data = prepare(splits, labels, store, job.loader, reporter, teacher.geometry if teacher else None)
            checkpoint = Checkpoint(job.output, _identity(job, classifier, data, hardware, teacher))
            with _naming_a_full_device(device):
                trainer = Trainer(classifier, data.train, data.val, job.settings, hardware, teacher)
                _start(trainer, checkpoint, job.resume, reporter)
                _fit(trainer, checkpoint, reporter, progress=job.loader.progress)
            with waiting("Exporting", show=job.loader.progress):
                model = package(
                    trainer.kept_classifier(), labels.names, data.geometry, _checked_crops(data.val)
                )
    model = dataclasses.replace(
        model, manifest=msgspec.structs.replace(model.manifest, limits=job.loader.limits)
    )
    model = learnt.model(model) if learnt else model
    if not job.settings.paper:
        model = _with_checks(model, data, job.loader, reporter)
    validation, good_scores = validate(model, data.splits.val, job.loader, reporter)
    training = _record(job, data, trainer, validation)
    baseline = baseline_of(data.good_appearances, good_scores)
    # The teacher's training photos count as seen by the student, so they cannot evaluate it.
    seen = tuple(dict.fromkeys(data.seen + teacher.seen)) if teacher else data.seen
    manifest = msgspec.structs.replace(model.manifest, training=training, baseline=baseline, seen=seen)
    model = dataclasses.replace(model, manifest=manifest)
    save_model(model, job.output)
    checkpoint.remove()
    return TrainingResult(model, training, tuple(reporter.notes))


def _with_checks(model: Model, data: PreparedData, loader: Loader, reporter: Reporter) -> Model:
    tablets_a_photo = (~data.train.defective).sum() / sum(not each.defective for each in data.trained_on)
    checked = with_checks(model, data.trained_on, data.splits.val, loader, tablets_a_photo, data.strays)
    if checked.detector is None:
        reporter.note(
            ["The normal photos show no two whole tablets, so the model cannot tell another product."]
        )
    return checked


def _new_classifier(job: TrainingJob, labels: Labels) -> Classifier:
    classes = len(labels.names)
    classifier = pretrained_classifier(job.arch, job.weights, classes, multi_label=labels.multi_label)
    if job.arch not in PAPER_ARCHITECTURES:
        with waiting("Checking that the network exports", show=job.loader.progress):
            check_exportable(classifier)
    return classifier


@contextmanager
def _naming_a_full_device(device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise PvedgeError(
            f"{device_name(device)} ran out of memory: lower --batch-size, or use a smaller network"
        ) from error


def _start(trainer: Trainer, checkpoint: Checkpoint, resume: bool, reporter: Reporter) -> None:
    """An identical run resumes even without `resume`, since starting again would give the same result."""
    if not checkpoint.exists():
        if resume:
            reporter.note([f"Starting from the beginning: no finished epoch is stored at {checkpoint.path}."])
        return
    try:
        state = checkpoint.load()
    except PvedgeError:
        if resume:
            raise
        reporter.note([f"Starting again: {checkpoint.path} is not of this run, and will be replaced."])
    else:
        trainer.restore(state)
        reporter.note([f"Resuming after epoch {len(trainer.epochs)}."])


def _fit(trainer: Trainer, checkpoint: Checkpoint, reporter: Reporter, *, progress: bool) -> None:
    settings, steps, hardware = trainer.settings, trainer.sampler.steps_per_epoch, trainer.hardware
    crops = len(trainer.sampler.examples)
    reporter.say(f"Training on {crops} crops, in {hardware.precision} on {device_name(hardware.device)}.")
    total, done = settings.max_epochs * steps, len(trainer.epochs) * steps
    with progress_bar("Training", total, show=progress, done=done) as advance:
        while not is_finished(trainer.epochs, settings):
            started = time.monotonic()
            epoch = trainer.run_epoch(advance)
            checkpoint.save_if_due(trainer)
            reporter.epoch(len(trainer.epochs), settings.max_epochs, epoch, time.monotonic() - started)


def _identity(
    job: TrainingJob, classifier: Classifier, data: PreparedData, hardware: Hardware, teacher: Teacher | None
) -> dict[str, str]:
    # The crops themselves are compared, which also notices another region, area, rig, locator or decoder.
    crops = hashlib.sha256()
    for examples in (data.train, data.val):
        crops.update(examples.targets.tobytes())
        for index in range(len(examples)):
            crops.update(examples.crops([index]).data)
    settings = {
        name.replace("_", " "): repr(value) for name, value in msgspec.structs.asdict(job.settings).items()
    }
    return settings | {
        "architecture": job.arch,
        "starting weights": classifier.network.origin,
        "photos or their crops": crops.hexdigest(),
        "precision": hardware.precision,
        "library versions": repr(library_versions("torch", "torchvision", "timm")),
        "teacher": teacher.name if teacher else "",
    }


def _checked_crops(val: CropDataset) -> Pixels:
    halves = (np.flatnonzero(val.defective == side)[: CHECKED_CROPS // 2] for side in (False, True))
    return val.crops(np.concatenate(list(halves)))


def _record(job: TrainingJob, data: PreparedData, trainer: Trainer, validation: Validation) -> Training:
    photos = Counter(label for sample in data.trained_on for label in sample.labels)
    return Training(
        settings=job.settings,
        device=device_name(trainer.hardware.device),
        precision=trainer.hardware.precision,
        photos=dict(sorted(photos.items())),
        left_out=len(data.splits.train) - len(data.trained_on),
        epochs=tuple(trainer.epochs),
        kept_epoch=kept_epoch(trainer.epochs, job.settings),
        validation=validation,
        deviations=(*job.deviations(), *_deviations(data.train, trainer)),
        teacher=trainer.teacher.name if trainer.teacher else None,
    )


def _deviations(train: CropDataset, trainer: Trainer) -> Iterator[str]:
    """How the data and the hardware made the run differ from the paper."""
    if trainer.hardware.precision != "fp32":
        yield f"mixed precision ({trainer.hardware.precision})"
    per_label = train.targets.sum(0)
    if len(per_label) > 2:
        yield "kinds of defect"
    if trainer.settings.paper:
        return
    if 2 * per_label[0] != len(train) or len(set(per_label[1:])) > 1:
        yield "unbalanced classes sampled evenly"
    if trainer.measures_statistics:
        yield "batch statistics measured afresh after each epoch"
    yield "the epoch chosen by Brier score"
    if shift := trainer.epochs[kept_epoch(trainer.epochs, trainer.settings) - 1].shift:
        yield f"log-odds raised by {shift:.1f}, as fitted on validation"


def validate(
    model: Model, samples: Sequence[Sample], loader: Loader, reporter: Reporter
) -> tuple[Validation, list[float]]:
    """Inspect `samples` from their bytes, through the public runtime. Also gives the good ones' scores."""
    with Inspector(model, "onnxruntime", threads=1) as inspector:  # The photos are spread over the cores.
        (observations,) = observe([inspector], samples, loader)
    if retakes := [
        f"{each.sample.name} ({each.reason})" for each in observations if each.verdict == "retake"
    ]:
        reporter.note([f"Validation photos that got a retake: {first_few(retakes)}."])
    metrics = Metrics(observations, model.manifest.thresholds.defective)
    validation = Validation(
        escape=_rate(metrics.escape, metrics.escape_count),
        false_alarm=_rate(metrics.false_alarm, metrics.false_alarm_count),
        threshold=metrics.threshold,
        **asdict(metrics.counts),
        defective_retakes=metrics.defective_photos.retake,
        normal_retakes=metrics.normal_photos.retake,
        recall=_figure(metrics["recall"]),
        false_rejects=_figure(metrics["false_reject"]),
        auroc=_figure(metrics["auroc"]),
    )
    good = (each.score for each in observations if not each.sample.defective)
    return validation, [score for score in good if score is not None]


def _rate(estimate: Estimate, errors: int) -> ErrorRate:
    return ErrorRate(**asdict(estimate), errors=errors)


def _figure(estimate: Estimate) -> Figure:
    assert estimate.value is not None  # A validation split holds both classes.
    return Figure(estimate.value, estimate.low, estimate.high)
