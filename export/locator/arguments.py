"""The arguments that the recipe's commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

EXISTING = click.Path(exists=True, path_type=Path)

Command = TypeVar("Command", bound=Callable[..., None])


def scene_sources(command: Command) -> Command:
    """DATA, LABELS and SCENERY: the folders from which `SceneGenerator` makes its scenes."""
    for name in ("scenery", "labels", "data"):
        command = click.argument(name, type=EXISTING)(command)
    return command
