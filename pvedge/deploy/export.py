"""`pvedge.export_model`."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.data import DatasetOptions
from pvedge.deploy.candidates import as_source, make_candidate
from pvedge.deploy.gate import run_gate
from pvedge.deploy.targets import target_class
from pvedge.deploy.targets.base import Target
from pvedge.deploy.trial import Setup, open_trial
from pvedge.errors import GateError, ModelError, PvedgeError
from pvedge.evaluation.source import names
from pvedge.imaging import Box
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model
from pvedge.model.manifest import Precision
from pvedge.model.optimization import Optimization

_BARE_NETWORK = (
    "This file holds the network alone, without the model's checks of the picture and the product: "
    "a low score from it is not yet `normal`. A .pvedge file holds them all."
)


@dataclass(frozen=True)
class Export:
    """An artefact that passed the gate and was written."""

    path: Path
    target: str
    precision: Precision
    gate: Optimization
    notes: tuple[str, ...]
    """What the gate could not check on this machine."""

    @property
    def size_bytes(self) -> int:
        """Of the file, or of all that the folder holds."""
        return sum(path.stat().st_size for path in (self.path, *self.path.rglob("*")) if path.is_file())


def export_model(
    model: StrPath,
    to: str,
    output: StrPath,
    *,
    precision: str | None = None,
    data: StrPath | None = None,
    cropped: bool = False,
    region: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> Export:
    """Write `model` for the target `to`, if it then decides as it does now on the photos of `data`.

    >>> export_model("aspirin.pvedge", "onnx", "fast.onnx", precision="int8", data="photos")  # doctest: +SKIP

    The keywords are the options of `pvedge export`. A refusal raises `pvedge.errors.GateError`, which names
    the photos, and nothing is written.
    """
    kind, options = target_class(to), DatasetOptions(names(normal), names(defective))
    setup = Setup(data, PhotoOptions(cropped, region, bit_depth), options, threads, progress, log)
    kind.check_output(output, model, data)
    source = as_source(load_model(model, weights=kind.needs_weights))
    wanted = _precision(precision, to, kind, source, data)
    target = kind(source, Path(output))
    with open_trial(source, setup, target.output) as trial:
        candidate = make_candidate(trial, wanted, kind.int8_recipe)
        with closing(target.open(candidate.model, threads)) as backend:
            finding = run_gate(backend, candidate.sides, wanted)
            if not finding.passed:
                cure = "choose a higher precision" if wanted != "fp32" else "choose another target"
                raise GateError(f"{output} was not written, because {'; '.join(finding.faults)}; {cure}")
            shipped = candidate.shipped(source, backend, finding)
    target.write(shipped, Path(model).stem)
    assert shipped.manifest.optimization is not None
    notes = (*target.notes(shipped), *(() if target.is_whole_model else (_BARE_NETWORK,)))
    return Export(target.output, to, wanted, shipped.manifest.optimization, notes)


def _precision(
    asked: str | None, to: str, kind: type[Target], source: Model, data: StrPath | None
) -> Precision:
    own = source.manifest.precision
    wanted = next((each for each in kind.precisions if each == (asked or own)), None)
    if wanted is None:
        raise PvedgeError(f"{to} cannot be exported in {asked or own}: choose {', '.join(kind.precisions)}")
    if wanted != own and own != "fp32":
        raise ModelError(f"this model is {own} already, and cannot become {wanted}: give the FP32 model")
    if wanted != own and data is None:
        raise PvedgeError(f"{wanted} must be checked on photos of the product: give --data")
    return wanted
