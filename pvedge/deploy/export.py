"""`pvedge.export_model`: one model for one target, checked by the gate."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pvedge._internal.files import StrPath
from pvedge.data import DatasetOptions
from pvedge.deploy.candidates import make_candidate, source_model
from pvedge.deploy.gate import run_gate
from pvedge.deploy.reference import DeployOptions, open_reference
from pvedge.deploy.targets import target_class
from pvedge.deploy.targets.base import Target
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
class ExportResult:
    """What `export_model` wrote.

    Attributes:
        path: The file or, for Android, the project folder.
        target: The target's name, as given in `to`.
        precision: `"fp32"`, `"fp16"` or `"int8"`.
        gate: The gate's record: the recipe, the backend that ran it, and its `agreement` with the source.
        notes: Caveats, such as what the gate could not check on this machine.
    """

    path: Path
    target: str
    precision: Precision
    gate: Optimization
    notes: tuple[str, ...]

    @property
    def size_bytes(self) -> int:
        """The size of the file, or of everything in the folder."""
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
    area: Box | None = None,
    normal: Sequence[str] = (),
    defective: Sequence[str] = (),
    bit_depth: int | None = None,
    threads: int | None = None,
    progress: bool = False,
    log: Callable[[str], object] | None = None,
) -> ExportResult:
    """Export a model for another runtime, provided that the export keeps its verdicts.

    The export is compared with the source model (the gate) on the photos in `data` or, without any, on the
    model's stored self-test crops. Nothing is written unless it passes.

    Args:
        model: The `.pvedge` file to export.
        to: The target: `"onnx"`, `"tensorrt"`, `"torchscript"` or `"android"`.
        output: Where to write. For ONNX and TensorRT, the suffix chooses the form: `.onnx`, `.pvedge` or
            (TensorRT, on the device) `.engine`. For Android it is a folder.
        precision: `"fp32"`, `"fp16"` or `"int8"`. By default, the model's own. Another one needs `data`.
        data: A dataset, or a folder of good photos, to calibrate and check on. Test photos are never used.
        cropped: Each photo is one tablet already.
        region: The box (x0, y0, x1, y1) that holds the one tablet of each photo.
        area: Search only this box (x0, y0, x1, y1), to leave out a tray's wall or a belt's rail.
        normal: Further folder names or labels that mean good tablets.
        defective: Further folder names or labels that mean defective tablets.
        bit_depth: The bits that the camera fills in 16-bit pixels, such as 12.
        threads: CPU threads; by default every usable core.
        progress: Draw progress bars on a terminal.
        log: Called with each progress note; `print`, for example.

    Returns:
        An `ExportResult`, with the `path` that was written, the `gate`'s record and any `notes`.

    Raises:
        GateError: The export's verdicts or scores differ too much, or the photos cannot check it.
        ModelError: The model cannot be read, or cannot have this target or precision.
        BackendError: The target's runtime is missing or fails.
        DatasetError: `data` cannot be read as a dataset.
        PvedgeError: An argument is invalid, an extra is missing, or `output` cannot be written.

    Example:
        >>> done = pvedge.export_model("aspirin.pvedge", "onnx", "a.onnx", precision="int8", data="photos")
        >>> print(done.path, done.gate.agreement.max_drift)
    """
    target_type, dataset_options = target_class(to), DatasetOptions(names(normal), names(defective))
    options = DeployOptions(
        data, PhotoOptions(cropped, region, bit_depth, area), dataset_options, threads, progress, log
    )
    target_type.check_output(output, model, data)
    source = source_model(load_model(model, weights=target_type.needs_weights))
    wanted = _precision(precision, to, target_type, source, data)
    target = target_type(source, Path(output))
    with open_reference(source, options, target.output) as reference:
        candidate = make_candidate(reference, wanted, target_type.int8_recipe)
        with closing(target.open(candidate.model, threads)) as backend:
            result = run_gate(backend, candidate.split, wanted)
            if not result.passed:
                advice = "choose a higher precision" if wanted != "fp32" else "choose another target"
                raise GateError(f"{output} was not written, because {'; '.join(result.violations)}; {advice}")
            final = candidate.finalise(source, backend, result)
    target.write(final, Path(model).stem)
    assert final.manifest.optimization is not None
    notes = (*target.notes(final), *(() if target.is_whole_model else (_BARE_NETWORK,)))
    return ExportResult(target.output, to, wanted, final.manifest.optimization, notes)


def _precision(
    asked: str | None, to: str, target_type: type[Target], source: Model, data: StrPath | None
) -> Precision:
    own = source.manifest.precision
    wanted = next((each for each in target_type.precisions if each == (asked or own)), None)
    if wanted is None:
        raise PvedgeError(
            f"{to} cannot be exported in {asked or own}: choose {', '.join(target_type.precisions)}"
        )
    if wanted != own and own != "fp32":
        raise ModelError(f"this model is {own} already, and cannot become {wanted}: give the FP32 model")
    if wanted != own and data is None:
        raise PvedgeError(f"{wanted} must be checked on photos of the product: give --data")
    return wanted
