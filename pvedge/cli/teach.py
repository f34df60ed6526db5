"""`pvedge teach`."""

import sys
from pathlib import Path
from typing import Any

import click

from pvedge.cli import options
from pvedge.cli.output import note, print_facts
from pvedge.imaging import find_photos


@click.command()
@click.argument("good", metavar="GOOD...", nargs=-1, required=True, type=options.PATH)
@options.output
@click.option(
    "--defective",
    metavar="DIR",
    multiple=True,
    type=options.PATH,
    help="Bad photos to check the threshold on.",
)
@click.option(
    "--keep",
    metavar="PHOTO",
    multiple=True,
    type=options.PATH,
    help="A good photo, or a folder, to learn however unlike the others it looks.",
)
@options.framing
@options.rig
@options.bit_depth
@options.threads
def teach(
    good: tuple[Path, ...], output: Path, defective: tuple[Path, ...], keep: tuple[Path, ...], **choices: Any
) -> None:
    """Make a model from photos of five or more good tablets. GOOD may be a folder, or one photo of a tray.

    Exits 1 if a --defective photo would come out normal.
    """
    from pvedge import teaching

    find_photos(good)  # A mistyped path is an error, not a photo to leave out.
    taught = teaching.teach(
        good, output, defective=find_photos(defective), keep=find_photos(keep), progress=True, **choices
    )
    for name, reason in taught.left_out:
        note(f"Left out {name} ({reason})")
    if taught.left_out:
        note("To learn a good tablet that was left out for its looks, name its photo with --keep.")
    for name in taught.doubtful:
        note(f"Look at {name}: it stands apart from the others. If it is damaged, teach again without it.")
    if taught.two_colours:
        note("The tablets show two colours, and both will pass. If they are two products, teach again.")
    manifest = taught.manifest
    records = (manifest.thresholds, taught.teaching, manifest.rig, manifest.operating_range, manifest.limits)
    print_facts([("model", str(output)), *(row for each in records if each for row in each.rows())])
    for text in taught.advice:
        note(text)
    for name in taught.missed:
        note(
            f"Escape: {name} comes out normal. Photograph closer or add good tablets, or use `pvedge train`."
        )
    sys.exit(bool(taught.missed))
