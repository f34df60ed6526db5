"""The locator's recall, precision, outlines and cost: python -m benchmarks.locating DATA"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import click
import cv2
import numpy as np
import simplejpeg
from scipy.optimize import linear_sum_assignment

from export.locator import held_out, nlm, polygons, strays
from pvedge.bench import time_interleaved
from pvedge.errors import PhotoError
from pvedge.imaging import Photo, find_photos, open_photo, read_image
from pvedge.locating import Detection, Locator, retake_reason
from pvedge.model import Limits
from pvedge.synthetic import PRODUCTS, Sprite, tablet_photo, tray_photo
from pvedge.synthetic.fields import Field, to_bytes

LIMITS = Limits()
PHONE_SIZE = (4032, 3024)

Truth = tuple[Photo, Field, Field]  # With its boxes, and which of them are fragments.


def confident(detections: list[Detection]) -> list[Detection]:
    return [each for each in detections if each.confidence >= LIMITS.min_confidence]


def matches(detections: list[Detection], boxes: Field) -> dict[int, Detection]:
    """The detection for each true box, one to one, at an intersection over union of 0.5 or more."""
    found = np.array([each.box for each in detections]).reshape(-1, 1, 4)
    sides = np.minimum(found[..., 2:], boxes[:, 2:]) - np.maximum(found[..., :2], boxes[:, :2])
    common = sides.clip(0).prod(axis=2)
    areas = (found[..., 2:] - found[..., :2]).prod(axis=2) + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    close = common >= 0.5 * (areas - common)
    pairs = zip(*linear_sum_assignment(close, maximize=True), strict=True)
    return {int(true): detections[at] for at, true in pairs if close[at, true]}


def needs_retake(detections: list[Detection]) -> bool:
    return not detections or any(retake_reason(each, LIMITS) for each in detections)


def share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part}/{whole})"


def report_boxes(name: str, locator: Locator, photos: Iterable[Truth]) -> None:
    tally: Counter[str] = Counter()
    for photo, boxes, fragments in photos:
        detections = locator.detect(photo)
        matched = matches(confident(detections), boxes)
        called = np.array([each.fragment > LIMITS.max_fragment for each in matched.values()], bool)
        broken = fragments[list(matched)]
        tally.update(
            true=len(boxes), found=len(confident(detections)), matched=len(matched), fragments=fragments.sum()
        )
        tally.update(broken=broken.sum(), called=(called & broken).sum(), miscalled=(called & ~broken).sum())
        if not fragments.any():
            tally.update(ordinary=1, retakes=needs_retake(detections))
    click.echo(name)
    click.echo(f"  recall {share(tally['matched'], tally['true'])}")
    click.echo(f"  precision {share(tally['matched'], tally['found'])}")
    if tally["fragments"]:
        click.echo(f"  recall of fragments {share(tally['broken'], tally['fragments'])}")
        click.echo(f"  found fragments called fragment {share(tally['called'], tally['broken'])}")
    click.echo(
        f"  whole tablets called fragment {share(tally['miscalled'], tally['matched'] - tally['broken'])}"
    )
    click.echo(f"  retakes among photos of whole tablets {share(tally['retakes'], tally['ordinary'])}")


def report_strays(locator: Locator, data: Path) -> None:
    """A detection with no confidence is the surface check's, so the others are what the networks see."""

    def one_sound(found: list[Detection]) -> bool:
        return len(found) == 1 and not needs_retake(found) and found[0].fragment <= LIMITS.max_fragment

    passes: defaultdict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for kind, jpeg in strays.photos(data, "test", 60):
        found = locator.detect(open_photo(jpeg))
        passes[kind].append((one_sound(found), one_sound([each for each in found if each.confidence])))
    click.echo("photos taken for one sound tablet, by what lies beside it")
    for kind, results in passes.items():
        checked, unchecked = (share(sum(each), len(each)) for each in zip(*results, strict=True))
        click.echo(f"  {kind}: {checked}; without the surface check {unchecked}")


def phone_pills(data: Path, split: str) -> Iterator[Truth]:
    for path in find_photos([data / "phone-pills" / "images" / split]):
        photo = open_photo(path)
        rows = np.loadtxt(data / "phone-pills" / "labels" / split / f"{path.stem}.txt", ndmin=2)
        corners = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2])
        yield photo, corners * ([photo.width, photo.height] * 2), np.zeros(len(rows), bool)


def edge_error(detection: Detection, hull: Field) -> float:
    """The outline's mean distance from `hull`, as a share of the length."""
    contour = hull.astype(np.float32)
    distances = [cv2.pointPolygonTest(contour, point, True) for point in detection.outline.tolist()]
    return float(np.abs(distances).mean() / detection.length_px)


def report_errors(name: str, errors: list[float]) -> None:
    median, high = 100 * np.quantile(errors, [0.5, 0.9])
    click.echo(f"  {name}: median {median:.2f}%, 90th percentile {high:.2f}% of the length")


def report_outlines(locator: Locator, data: Path) -> None:
    """Only a composed photo has a known edge. Real ones show how steady the outline is."""
    click.echo("outlines")
    faces = [face for path in nlm.pictures(data, "test")[::8] for face in nlm.cut_out(path)[:1]]
    for length_px in (100, 400):
        errors = []
        for seed, face in enumerate(faces):
            surface, size = ("cloth", "wood", "steel", "paper")[seed % 4], (3 * length_px, 2 * length_px)
            scene = tablet_photo(
                Sprite(face.rgba, 0.3), seed, surface=surface, size=size, length_px=length_px
            )
            truth, found = scene.tablets[0], locator.detect(open_photo(scene.image))
            hull = polygons.trace(truth.mask)
            assert hull is not None
            errors.append(min((edge_error(each, hull + truth.origin) for each in found), default=1))
        report_errors(f"from the true edge, composed, {length_px} px", errors)
    rng, moves = np.random.default_rng(0), []
    for product in ("capsules", "speckled-pills", "hazelnuts"):
        for path in list(find_photos([data / product / "val" / "normal"]))[:10]:
            pixels = read_image(path)
            noisy = to_bytes(pixels + 2 * rng.standard_normal(pixels.shape, np.float32))[3:, 5:]
            first, second = (locator.detect(open_photo(each))[0] for each in (pixels, noisy))
            moves.append(edge_error(second, first.outline - (5, 3)))
    report_errors("moved by a shift and 2 levels of noise, real", moves)


def readable(folder: Path) -> Iterator[Photo]:
    for path in find_photos([folder]):
        with suppress(PhotoError):  # Two of the scenery files are damaged on purpose.
            yield open_photo(path)


def report_capsules(locator: Locator, folder: Path) -> None:
    results = [(locator.detect(photo), locator.detect_one(photo)) for photo in readable(folder)]
    click.echo("capsules")
    single = sum(len(confident(each)) == len(each) == 1 for each, _ in results)
    click.echo(f"  exactly one detection {share(single, len(results))}")
    click.echo(f"  retakes {share(sum(needs_retake(detections) for detections, _ in results), len(results))}")
    retakes = sum(needs_retake([one] if one else []) for _, one in results)
    click.echo(f"  retakes when declared cropped {share(retakes, len(results))}")


def report_scenery(locator: Locator, folder: Path) -> None:
    results = [locator.detect(photo) for photo in readable(folder)]
    click.echo("scenery")
    click.echo(
        f"  photos with a tablet {share(sum(bool(confident(each)) for each in results), len(results))}"
    )
    click.echo(f"  photos with any detection {share(sum(map(bool, results)), len(results))}")


def report_cost() -> None:
    locator, on_all_cores = Locator(threads=1), Locator()
    one = tablet_photo(PRODUCTS["round"], 0, surface="wood", size=PHONE_SIZE, length_px=100)
    jpeg = simplejpeg.encode_jpeg(one.pixels, 95, colorsubsampling="420")
    photo, tray = open_photo(jpeg), open_photo(tray_photo(PRODUCTS["oval"], 0, 40, size=PHONE_SIZE).pixels)
    frame = open_photo(
        tablet_photo(PRODUCTS["round"], 0, surface="wood", size=(1920, 1080), length_px=100).pixels
    )
    crop = open_photo(tablet_photo(PRODUCTS["round"], 0, size=(224, 224), length_px=200).pixels)
    jobs = {
        f"bare decode of a 12 MP JPEG ({len(jpeg) / 1e6:.1f} MB)": lambda: simplejpeg.decode_jpeg(jpeg),
        "detect, one tablet": lambda: locator.detect(photo),
        "detect, one tablet in a 1080p frame": lambda: locator.detect(frame),
        "detect, 40 tablets": lambda: locator.detect(tray),
        "detect, 40 tablets, all cores": lambda: on_all_cores.detect(tray),
        "detect_one, a 224 px crop": lambda: locator.detect_one(crop),
    }
    latencies, _ = time_interleaved(jobs, warmup=5, runs=50, turn=1)
    decode_ms = next(iter(latencies.values())).median_ms
    click.echo("cost, median")
    for name, latency in latencies.items():
        click.echo(f"  {name}: {latency.median_ms:.1f} ms, {latency.median_ms / decode_ms:.0%} of the decode")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--photos", default=300, show_default=True, help="How many to compose of held-out products.")
def main(data: Path, photos: int) -> None:
    locator = Locator()
    composed = ((open_photo(p.jpeg), p.boxes, p.fragments) for p in held_out.photos(data, "test", photos))
    report_boxes("held-out products on drawn surfaces", locator, composed)
    report_strays(locator, data)
    for split in ("val", "test"):
        report_boxes(f"phone-pills {split}", locator, phone_pills(data, split))
    report_outlines(locator, data)
    report_capsules(locator, data / "capsules")
    report_scenery(locator, data / "photos")
    report_cost()


if __name__ == "__main__":
    main()
