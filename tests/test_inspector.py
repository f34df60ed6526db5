import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
from PIL import Image, ImageFilter, ImageOps, ImageSequence

from pvedge import Frame, Inspector, PvedgeError
from pvedge._internal.parallel import core_limit
from pvedge.errors import BackendError
from pvedge.model import SelfTest, Thresholds, load_model, save_model
from pvedge.synthetic import draw_surface
from tests.photos import photo, tray


@pytest.fixture(scope="module", params=["taught", "trained"])
def inspector(request):
    with Inspector(request.getfixturevalue(f"{request.param}_model")) as opened:
        yield opened


def scores(result):
    return [tablet.score for tablet in result.tablets]


def encoded(image, **options):
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1, **options)
    return file.getvalue()


def test_good_tablets_pass_and_stained_ones_do_not(inspector, dataset):
    good, stained = (inspector.inspect_many(dataset / "test" / label) for label in ("normal", "defective"))
    assert [result.verdict for result in good].count("normal") >= 5
    assert [result.verdict for result in stained] == ["defective"] * 6


def test_path_bytes_pil_and_arrays_agree(inspector, tmp_path):
    image, path = photo(1, "stain").image, tmp_path / "таблетка 정제.png"
    image.save(path)
    rgb = np.asarray(image)
    sources = [path, str(path), path.read_bytes(), image, rgb, Frame(rgb[..., ::-1].copy(), "bgr")]
    first, *others = [scores(inspector.inspect(source)) for source in sources]
    assert len(first) == 1
    assert others == [first] * 5
    assert scores(inspector.inspect(rgb[..., ::-1])) != first


def test_eight_orientations_give_one_result(inspector):
    upright, results = photo(2, "stain").image, []
    for orientation, inverse in zip(range(1, 9), (1, 2, 3, 4, 5, 8, 7, 6), strict=True):
        stored, exif = upright.copy(), Image.Exif()
        stored.getexif()[0x0112], exif[0x0112] = inverse, orientation
        results.append(inspector.inspect(encoded(ImageOps.exif_transpose(stored), exif=exif)).tablets)
    assert len(results[0]) == 1
    assert results == [results[0]] * 8


@pytest.mark.parametrize("view", [{}, {"cropped": True}, {"region": (20, 10, 300, 230)}])
def test_unusable_pictures_are_retakes_with_a_reason(inspector, view):
    good, rng = photo(3), np.random.default_rng(0)
    unusable = {
        "empty file": b"",
        "text": b"no photo",
        "cut short": encoded(good.image)[:20_000],
        "missing": Path("no-such-photo.jpg"),
        "bare table": draw_surface("cloth", (320, 240), rng),
        "white": np.full((240, 320, 3), 255, np.uint8),
        "nearly black": good.pixels // 200,
        "dark": good.pixels // 12,
        "noise": rng.integers(0, 256, (240, 320, 3), dtype=np.uint8),
        "blurred": good.image.filter(ImageFilter.GaussianBlur(7)),
        "floats": good.pixels / 255,
        "one pixel": np.zeros((1, 1, 3), np.uint8),
        "nothing": None,
        "dropped frame": Frame(None, "bgr"),
    }
    results = dict(zip(unusable, inspector.inspect_many(unusable.values(), **view), strict=True))
    assert {name: result.verdict for name, result in results.items()} == dict.fromkeys(unusable, "retake")
    assert all(result.reason for result in results.values())


def test_a_declared_tablet_shows_its_score_even_in_a_retake(inspector):
    result = inspector.inspect(np.full((100, 150, 3), 90, np.uint8), cropped=True)
    (tablet,) = result.tablets
    assert (result.verdict, tablet.box) == ("retake", (0, 0, 150, 100))
    assert 0 <= tablet.score <= 1


def test_a_model_of_located_tablets_keeps_its_framing_in_a_declared_box(inspector):
    image = photo(4, "stain").image
    detection = scores(inspector.inspect(image))
    assert scores(inspector.inspect(image, cropped=True)) == pytest.approx(detection, abs=0.1)


@pytest.mark.parametrize("count", [2, 12])
def test_a_tray_declared_as_one_tablet_is_a_retake(inspector, count):
    result = inspector.inspect(tray(1, count).image, cropped=True)
    assert (result.verdict, result.reason[:15]) == ("retake", "several tablets")


def test_a_region_outside_the_photo_is_a_retake_and_a_senseless_one_an_error(inspector):
    assert "leaves this 320 x 240 photo" in inspector.inspect(photo(0).image, region=(0, 0, 900, 900)).reason
    with pytest.raises(PvedgeError, match="not a box"):
        inspector.inspect(photo(0).image, region=(50, 50, 10, 90))
    with pytest.raises(PvedgeError, match="exclude each other"):
        inspector.inspect(photo(0).image, cropped=True, region=(0, 0, 9, 9))


def test_each_tablet_of_a_tray_gets_its_own_verdict(inspector):
    scene = tray(5, 12, {3: "stain", 8: "half"}, severity=2.5)
    result = inspector.inspect(scene.image, expect=12)
    assert (result.verdict, len(result.tablets)) == ("defective", 12)

    def verdict(drawn):
        return min(
            result.tablets, key=lambda tablet: np.abs(np.subtract(tablet.box, drawn.box)).sum()
        ).verdict

    assert verdict(scene.tablets[3]) == "defective"
    assert verdict(scene.tablets[8]) != "normal"
    assert [tablet.verdict for tablet in result.tablets].count("normal") >= 6


@pytest.mark.parametrize("piece", ["half", "crumb"])
def test_a_fragment_is_never_normal(inspector, piece):
    assert "normal" not in [inspector.inspect(photo(seed, piece).image).verdict for seed in range(8)]


def test_a_wrong_count_is_never_normal(inspector):
    image = next(
        photo(seed).image for seed in range(9) if inspector.inspect(photo(seed).image).verdict == "normal"
    )
    assert inspector.inspect(image, expect=1).verdict == "normal"
    result = inspector.inspect(image, expect=2)
    assert (result.verdict, result.reason) == ("retake", "expected 2 tablets and found 1")


def test_eight_threads_equal_a_serial_run_and_results_own_their_arrays(inspector):
    images = [photo(seed, "stain" if seed % 2 else None).pixels for seed in range(16)]
    serial = [inspector.inspect(image) for image in images]
    heats = [result.tablets[0].heat.copy() for result in serial]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(inspector.inspect, images * 2)) == serial * 2
    assert all(np.array_equal(each.tablets[0].heat, heat) for each, heat in zip(serial, heats, strict=True))


def test_a_tray_shared_between_cores_equals_one_core(inspector):
    picture = tray(3, 19, {17: "stain"}).image
    shared = inspector.inspect(picture)
    with core_limit(1):
        alone = inspector.inspect(picture)
    assert [each.box for each in shared.tablets] == [each.box for each in alone.tablets]
    assert scores(shared) == pytest.approx(scores(alone), abs=1e-6)
    assert len(shared.tablets) == 19
    assert 0 < sum(shared.stages_ms.values()) <= shared.elapsed_ms


def test_a_camera_may_reuse_its_buffer(inspector):
    images = [photo(seed, "stain" if seed % 2 else None).pixels for seed in range(8)]

    def camera():
        buffer = np.empty_like(images[0])
        for image in images:
            buffer[:] = image
            yield buffer

    assert list(inspector.inspect_many(camera())) == [inspector.inspect(image) for image in images]


def test_a_reused_byte_buffer_or_the_pages_of_one_image_keep_their_own_verdicts(inspector, tmp_path):
    first, *others = images = [photo(seed, "stain" if seed % 2 else None).image for seed in range(6)]
    first.save(tmp_path / "pages.tif", save_all=True, append_images=others)

    def camera():
        buffer = bytearray()
        for image in images:
            buffer[:] = encoded(image)
            yield buffer

    expected = [scores(inspector.inspect(image)) for image in images]
    with Image.open(tmp_path / "pages.tif") as pages:
        for sources in (camera(), ImageSequence.Iterator(pages)):
            assert list(map(scores, inspector.inspect_many(sources))) == expected


def test_a_region_may_be_any_four_numbers(inspector):
    result = inspector.inspect(photo(0).image, region=np.array([0, 0, 319.8, 240]))
    assert json.loads(json.dumps(result.to_json()))["tablets"][0]["box"] == [0, 0, 320, 240]
    for region in ((), (1, 2, 3), "0,0,9,9", (0, 0, np.inf, 9)):
        with pytest.raises(PvedgeError, match="not a box"):
            inspector.inspect(photo(0).image, region=region)


def test_a_folder_stands_for_its_photos(inspector, dataset):
    names = [result.source for result in inspector.inspect_many(dataset / "val")]
    assert names == [str(path) for path in sorted((dataset / "val").glob("*/*.jpg"))]


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
@pytest.mark.parametrize("count", [300, pytest.param(30_000, marks=pytest.mark.slow)])
def test_memory_and_descriptors_stay_flat(trained_model, dataset, count):
    def usage():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE"), len(list(Path("/proc/self/fd").iterdir()))

    path = dataset / "test" / "normal" / "00.jpg"
    with Inspector(trained_model) as inspector:
        assert sum(1 for _ in inspector.inspect_many([path] * 50)) == 50
        memory, descriptors = usage()
        assert sum(1 for _ in inspector.inspect_many([path] * count)) == count
        assert usage()[0] - memory < 20 << 20
        assert usage()[1] <= descriptors


def test_a_score_on_the_threshold_is_defective_after_a_reload(taught_model, tmp_path):
    model, image = load_model(taught_model), photo(0).image
    (score,) = scores(Inspector(model).inspect(image))
    thresholds = Thresholds(defective=score, review=score, origin="a test")
    save_model(
        replace(model, manifest=msgspec.structs.replace(model.manifest, thresholds=thresholds)),
        tmp_path / "m",
    )
    assert Inspector(tmp_path / "m").inspect(image).verdict == "defective"


def test_a_score_that_is_not_finite_is_a_retake(taught_model):
    model = load_model(taught_model)
    graph = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        root_of_minus_brightness (uint8[n, h, w, 3] crops) => (float[n] score, float[n, h, w] heat) {
            pixels = Cast <to = 1> (crops)
            negative = Neg(pixels)
            heat = ReduceMean <axes = [3], keepdims = 0> (negative)
            mean = ReduceMean <axes = [1, 2], keepdims = 0> (heat)
            score = Sqrt(mean)
        }""")
    black = SelfTest(np.zeros_like(model.self_test.crops[:1]), (0.0,))
    result = Inspector(replace(model, graph=graph.SerializeToString(), self_test=black)).inspect(
        photo(0).image
    )
    assert (result.verdict, scores(result)) == ("retake", [None])


def test_a_model_that_fails_its_self_test_gives_no_verdicts(taught_model):
    model = load_model(taught_model)
    shifted = SelfTest(model.self_test.crops, tuple(score + 0.02 for score in model.self_test.scores))
    with pytest.raises(BackendError, match="self-test"):
        Inspector(replace(model, self_test=shifted))


def test_a_closed_inspector_says_so(taught_model):
    with Inspector(taught_model) as inspector:
        pass
    with pytest.raises(PvedgeError, match="closed"):
        inspector.inspect(photo(0).image)
