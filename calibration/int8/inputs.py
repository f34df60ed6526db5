"""The study's photos and models. Each is made once in the work folder, and a stopped training resumes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pvedge
from pvedge.imaging import Box
from pvedge.synthetic import DEFECTS, PRODUCTS, tablet_photo

TEACHER, STUDENT, TAUGHT = "efficientnetv2_s", "edge", "taught"


@dataclass(frozen=True)
class StudyData:
    """`training` makes the models, `gate` is the export's --data, and `test` is only measured on."""

    name: str
    training: Path
    gate: Path
    test: Path
    region: Box | None = None


@dataclass(frozen=True)
class TrainingConfig:
    """Far fewer epochs than the protocol's 100, and so a higher rate, to fit a small CPU."""

    arch: str
    learning_rate: float
    epochs: dict[str, int]
    teacher: str | None = None


TRAINING_CONFIGS = {
    TEACHER: TrainingConfig("timm:tf_efficientnetv2_s.in21k_ft_in1k", 3e-4, {"capsules": 12, "drawn": 3}),
    "resnet50": TrainingConfig("timm:resnet50.a1_in1k", 5e-4, {"capsules": 10, "drawn": 4}),
    "mobilenetv3_small": TrainingConfig(
        "timm:mobilenetv3_small_100.lamb_in1k", 5e-4, {"capsules": 12, "drawn": 6}
    ),
    STUDENT: TrainingConfig("edge", 3e-4, {"capsules": 24, "drawn": 6}, teacher=TEACHER),
}
MODELS = (*TRAINING_CONFIGS, TAUGHT)

_RIG = (40, 290, 980, 700)  # Holds the capsule in every training photo.
_DRAWN_COUNTS = {"learning/train": 100, "learning/val": 30, "gate": 300, "test": 400}


def capsules(data: Path) -> StudyData:
    return StudyData("capsules", data / "capsules", data / "capsules", data / "capsules" / "test", _RIG)


def drawn(work: Path) -> StudyData:
    """Synthetic oval tablets at any angle. Every other one has a defect, from faint to obvious."""
    root, seed = work / "drawn", 0
    for part, count in _DRAWN_COUNTS.items():
        for number in range(count):
            seed, defect = seed + 1, DEFECTS[number // 2 % len(DEFECTS)] if number % 2 else None
            path = root / part / ("defective" if defect else "normal") / f"{number:03}.jpg"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                severity = np.random.default_rng(seed).uniform(0.5, 1.5)
                scene = tablet_photo(
                    PRODUCTS["oval"], seed, defect=defect, severity=severity, size=(480, 360), length_px=200
                )
                scene.image.save(path, quality=92)
    return StudyData("drawn", root / "learning", root / "gate", root / "test")


def model_path(
    name: str,
    photos: StudyData,
    work: Path,
    threads: int | None,
    configs: dict[str, TrainingConfig] = TRAINING_CONFIGS,
) -> Path:
    """The FP32 model, made now if it is not there."""
    path = work / f"{photos.name}-{name}.pvedge"
    if path.exists():
        return path
    if name == TAUGHT:
        pvedge.teach(photos.training / "train" / "normal", path, region=photos.region, threads=threads)
        return path
    config = configs[name]
    pvedge.train(
        photos.training,
        config.arch,
        path,
        teacher=model_path(config.teacher, photos, work, threads) if config.teacher else None,
        epochs=config.epochs[photos.name],
        learning_rate=config.learning_rate,
        region=photos.region,
        resume=True,
        threads=threads,
        log=print,
    )
    return path
