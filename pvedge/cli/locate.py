"""`pvedge locate`."""

import sys
from dataclasses import replace
from pathlib import Path

import click
from PIL import Image

from pvedge._internal.files import check_outside
from pvedge._internal.parallel import ordered_map
from pvedge._internal.progress import track
from pvedge.cli import options
from pvedge.cli.output import counted, note, print_json, printable, writing_to_file
from pvedge.errors import PhotoError
from pvedge.imaging import Box, find_photos, open_photo
from pvedge.locating import api
from pvedge.results.annotation import picture_stems, save_picture


@click.command()
@options.photos
@click.option(
    "--crops", metavar="DIR", type=options.PATH, help="Write each tablet to DIR, at full resolution."
)
@options.area
@options.bit_depth
@options.threads
@options.as_json
def locate(
    photos: tuple[Path, ...],
    crops: Path | None,
    area: Box | None,
    bit_depth: int | None,
    threads: int | None,
    as_json: bool,
) -> None:
    """Find the tablets in each photo. A PHOTO may be a folder.

    Exits 1 if a photo cannot be read, or is too small for the --area.
    """
    paths = find_photos(photos)
    if crops:
        check_outside(crops, photos)
    stems = dict(zip(paths, picture_stems(paths, crops), strict=True)) if crops else {}
    unreadable = []

    def locate_one(path: Path) -> api.Locations:
        try:
            photo = open_photo(path, bit_depth=bit_depth)
            found = replace(api.locate(photo, area=area), source=str(path))
        except PhotoError as error:
            unreadable.append(path)
            return api.Locations(str(path), reason=str(error))
        for number, tablet in enumerate(found.tablets if crops else (), 1):
            save_picture(Image.fromarray(api.cut_out(photo, tablet)), Path(f"{stems[path]}.{number:03}.png"))
        return found

    total = 0
    for found in track(
        ordered_map(locate_one, paths, threads), "Locating", len(paths), show=writing_to_file()
    ):
        total += len(found.tablets)
        if as_json:
            print_json(found.to_json())
        else:
            _print(found)
    note(f"{counted(total, 'tablet')} in {counted(len(paths), 'photo')}")
    sys.exit(bool(unreadable))


def _print(found: api.Locations) -> None:
    summary = found.reason or counted(len(found.tablets), "tablet")
    click.echo(f"{click.style(printable(found.source), bold=True)}: {printable(summary)}")
    for number, tablet in enumerate((*found.tablets, *found.uncertain), 1):
        name = f"#{number}" if number <= len(found.tablets) else "?"
        place = f"{name:>5}  box {list(tablet.box)}  angle {tablet.window.angle_deg:.0f}"
        click.echo("  ".join(filter(None, (place, api.remark(tablet, found.area)))))
