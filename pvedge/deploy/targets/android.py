"""An Android Studio project: the app's sources, with the model among its assets."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from pvedge._internal.files import StrPath, atomic_write, check_output
from pvedge.deploy.targets.base import Target
from pvedge.errors import PvedgeError
from pvedge.locating.measures import embedded_measures_graph
from pvedge.model import FORMAT_VERSION, Model, save_model

ASSETS = Path("app/src/main/assets")
MODEL_ASSET = ASSETS / "model.pvedge"
NAME_ASSET = ASSETS / "model-name.txt"
RESOURCES = Path("pvedge/src/main/resources")
MEASURES_RESOURCE = RESOURCES / "org/pvedge/locating/measures.onnx"
"""The Java library's copy of the embedded measures graph, for models that hold none."""

_READER = Path("pvedge/src/main/java/org/pvedge/model/ModelReader.java")

# The source files, without Android Studio's build products. pyproject.toml packs the same ones.
_SOURCES = (
    ".gitignore",
    "README.md",
    "gradle.properties",
    "gradle/wrapper/*.properties",
    "*.gradle.kts",
    "*/build.gradle.kts",
    "*/*.pro",
    "*/src/**/*.java",
    "*/src/**/*.xml",
)


class AndroidTarget(Target):
    def __init__(self, source: Model, output: Path) -> None:
        super().__init__(source, output)
        self._exists = _is_project(output)

    @classmethod
    def check_output(cls, output: StrPath, *inputs: StrPath | None) -> None:
        folder = Path(output)
        if os.path.lexists(folder) and not folder.is_dir():
            raise PvedgeError(f"{output} is a file, and an Android project is a folder: choose another name")
        check_output(folder / MODEL_ASSET, *inputs)
        if folder.is_dir() and not _is_project(folder) and any(folder.iterdir()):
            raise PvedgeError(f"{output} holds other files: choose a new or empty folder")
        if _reads_older_format(folder):
            raise PvedgeError(
                f"{output} is an older pvedge's project, whose app cannot read this model: "
                "export to a new folder, and copy your edits there"
            )

    @property
    def is_whole_model(self) -> bool:
        return True

    def write(self, model: Model, name: str) -> None:
        if self._exists:
            _write_assets(model, name, self.output)
            return
        try:
            _write_project(model, name, self.output)
        except OSError as error:
            raise PvedgeError(
                f"cannot write {self.output}: {error.strerror or error}; choose another place"
            ) from error

    def notes(self, model: Model) -> Iterator[str]:
        if self._exists:
            yield "The project was there already, so only its model was replaced."
        yield (
            "Open the folder in Android Studio and press Run. The gate ran on this CPU; "
            "a phone runs the model's self-test at every load."
        )


def _is_project(folder: Path) -> bool:
    return os.path.isdir(folder / "app/src/main/java/org/pvedge/app")  # noqa: PTH112 (this one never raises)


def _reads_older_format(project: Path) -> bool:
    try:
        version = re.search(rb"FORMAT_VERSION = (\d+)", (project / _READER).read_bytes())
    except OSError:  # There is no project yet, or its owner has moved the library.
        return False
    return version is not None and int(version[1]) < FORMAT_VERSION


def _sources_folder() -> Path:
    """Beside this file in an installed pvedge, and beside the package in a checkout."""
    here = Path(__file__).parent
    return here / "android-demo" if (here / "android-demo").is_dir() else here.parents[2] / "android-demo"


def _write_project(model: Model, name: str, folder: Path) -> None:
    """Write to a temporary folder, then move. An empty `folder` is kept, as a shell may be in it."""
    draft = (folder if folder.is_dir() else folder.parent) / f".{os.urandom(8).hex()}.partial"
    try:
        _copy_sources(draft)
        _write_assets(model, name, draft)
        if folder.is_dir():
            for part in list(draft.iterdir()):
                part.rename(folder / part.name)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _copy_sources(folder: Path) -> None:
    sources = _sources_folder()
    for path in (path for pattern in _SOURCES for path in sources.glob(pattern)):
        copy = folder / path.relative_to(sources)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)  # Without its mode: an installed package may be read-only.
    (folder / MEASURES_RESOURCE).parent.mkdir(parents=True)
    (folder / MEASURES_RESOURCE).write_bytes(embedded_measures_graph())


def _write_assets(model: Model, name: str, folder: Path) -> None:
    with atomic_write(folder / NAME_ASSET) as file:
        file.write(f"{name}\n".encode(errors="replace"))
        save_model(model, folder / MODEL_ASSET)
