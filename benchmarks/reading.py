"""Time reading and sampling, beside a bare libjpeg-turbo decode of the same phone JPEG.

python -m benchmarks.reading PHOTO.jpg [PHOTO.jpg ...]
"""

from pathlib import Path

import click
import simplejpeg

from benchmarks.measuring import Job, medians_ms
from pvedge._internal.parallel import core_limit
from pvedge.imaging import Window, open_photo, read_image

Jobs = dict[str, Job]

OVERVIEW, CROP, PATCH, CAPSULE_CROP = (512, 384), (224, 224), (64, 64), (384, 160)
BARE = "bare simplejpeg decode"


def on_one_core_ms(jobs: Jobs, rounds: int) -> dict[str, float]:
    with core_limit(1):
        return medians_ms(jobs, warmup=2, runs=rounds)


def whole_file_jobs(path: Path) -> Jobs:
    data = path.read_bytes()

    def overview_and_sample() -> None:
        photo = open_photo(path)
        photo.overview(OVERVIEW)
        photo.sample(Window(photo.width / 2, photo.height / 2, 150, 150), CROP)

    return {
        BARE: lambda: simplejpeg.decode_jpeg(data),
        "open_photo": lambda: open_photo(path),
        "open_photo, overview, one sample": overview_and_sample,
        "open_photo, squash to 224 x 224": lambda: open_photo(path).squash(CROP),
        "read_image": lambda: read_image(path),
    }


def small_picture_jobs(path: Path) -> Jobs:
    photo, pixels = open_photo(path), read_image(path)
    frame, square = pixels[:1080, :1920].copy(), open_photo(pixels[:1000, :1000].copy())
    level, turned = Window(500.3, 500.6, 150, 150), Window(500.3, 500.6, 150, 150, 30)
    return {
        "overview of the photo": lambda: photo.overview(OVERVIEW),
        "overview of a 1080p array": lambda: open_photo(frame).overview((512, 288)),
        "sample 150 px to 224 x 224": lambda: photo.sample(level, CROP),
        "the same, turned": lambda: photo.sample(turned, CROP),
        "sample_fast 150 px to 64 x 64, turned": lambda: photo.sample_fast(turned, PATCH),
        "sample 900 x 330 of an array to 384 x 160": lambda: square.sample(
            Window(500, 500, 900, 330, 2), CAPSULE_CROP
        ),
    }


@click.command(help=__doc__)
@click.argument("photos", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", default=31, show_default=True)
def main(photos: tuple[Path, ...], rounds: int) -> None:
    for path in photos:
        click.echo(f"{path.name}: {open_photo(path)}, {path.stat().st_size / 1e6:.1f} MB")
        whole = on_one_core_ms(whole_file_jobs(path), rounds)
        for name, ms in whole.items():
            click.echo(f"  {name:44}{ms:7.2f} ms {ms / whole[BARE]:6.2f}x")
        for name, ms in on_one_core_ms(small_picture_jobs(path), rounds).items():
            click.echo(f"  {name:44}{ms:7.2f} ms")


if __name__ == "__main__":
    main()
