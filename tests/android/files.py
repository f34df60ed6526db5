"""Photos and model files for the JVM tests: good ones, odd ones and damaged ones."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import replace

import numpy as np
import onnx
from msgspec.structs import replace as changed
from PIL import Image, ImageCms

import pvedge
from pvedge.deploy.candidates import amended
from pvedge.errors import ModelError, PhotoError
from pvedge.model import FORMAT_VERSION, SelfTest, load_model, save_model
from tests.imaging.pictures import (
    HEIC,
    ORIENTATIONS,
    P3,
    SRGB,
    encoded,
    exif,
    noise,
    oriented,
    patches,
    stored,
)
from tests.imaging.test_colour import DISPLAY_P3
from tests.imaging.test_pages import box
from tests.photos import LENGTH_PX, photo, tray


def write_all(folder, files):
    folder.mkdir(parents=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def write_200_mp(path):
    """One stained tablet, stored on its side as a phone held upright does."""
    tablet = photo(7, "stain", size=(900, 900), length_px=2 * LENGTH_PX).image
    whole = Image.new("RGB", (16320, 12240), tablet.getpixel((5, 5)))
    # It fades in, as the edge of a pasted square would stand out from the surface.
    ramp = np.interp(np.arange(900), (0, 150, 749, 899), (0, 255, 255, 0)).astype(np.uint8)
    fade = Image.fromarray(np.minimum.outer(ramp, ramp))
    whole.paste(Image.fromarray(stored(np.asarray(tablet), 6)), (14_000, 10_000), fade)
    whole.save(path, exif=exif(6), quality=92)
    return path


def write_wide_colour(folder, model):
    """Trays in Display P3, and Python's results for them."""
    profiles = ImageCms.createProfile("sRGB"), io.BytesIO(DISPLAY_P3)
    to_p3, defects = ImageCms.buildTransform(*profiles, "RGB", "RGB"), {1: "stain", 3: "speck", 5: "chip"}
    trays = {f"{seed}.jpg": to_p3.apply(tray(seed, 9, defects).image) for seed in range(2)}
    files = {name: encoded(image, "jpeg", icc_profile=DISPLAY_P3) for name, image in trays.items()}
    with pvedge.Inspector(model) as inspector:
        results = [inspector.inspect(path).to_json() for path in write_all(folder, files)]
    (folder / "results.json").write_text(json.dumps({"model": str(model), "results": results}))


def _readable_photos():
    colours, grain = patches(SRGB), noise(75, 53)
    files = {f"orientation-{turn}.jpg": oriented(colours, "jpeg", turn) for turn in ORIENTATIONS}
    files |= {f"plain.{kind}": encoded(grain, kind) for kind in ("png", "webp", "bmp")}
    for kind in ("jpeg", "progressive"):
        files[f"grey.{kind}"] = encoded(grain[..., 0], kind)
        for subsampling in (0, 1, 2):
            files[f"{subsampling}.{kind}"] = encoded(grain, kind, subsampling=subsampling, quality=80)
        files[f"restarts.{kind}"] = encoded(grain, kind, subsampling=2, restart_marker_blocks=2)
        files[f"smooth.{kind}"] = encoded(photo(1).image, kind, quality=70, optimize=True)
    whole = encoded(grain, "jpeg")
    return files | {
        "p3.jpg": encoded(patches(P3), "jpeg", icc_profile=DISPLAY_P3),
        "alpha.png": encoded(np.dstack([grain, noise(75, 53, 1)[..., 0]]), "png"),
        "motion.jpg": whole + box(b"ftyp", b"mp42", bytes(4)) + box(b"mdat", noise(40, 40).tobytes()),
        "padded.jpg": whole[:-2] + bytes(500) + whole[-2:],
    }


def _damaged_photos():
    grain, files = noise(160, 120), {"empty.jpg": b"", "text.jpg": b"not a photo"}
    for kind in ("jpeg", "progressive", "png", "webp", "lossy-webp", "bmp"):
        whole = encoded(grain, kind)
        files[f"cut.{kind}"] = whole[: len(whole) * 3 // 5]
    for kind in ("jpeg", "progressive"):
        for restarts in (0, 5):
            whole = encoded(grain, kind, restart_marker_blocks=restarts)
            middle = len(whole) * 3 // 5
            files[f"ends-early-{restarts}.{kind}"] = whole[:middle] + b"\xff\xd9"
            files[f"last-block-{restarts}.{kind}"] = whole[:-12] + b"\xff\xd9"
            files[f"hole-{restarts}.{kind}"] = whole[:middle] + whole[middle + 1500 :]
    whole = encoded(grain, "jpeg")
    size = whole.index(b"\xff\xc0") + 5
    files["too-large.jpg"] = whole[:size] + (60_000).to_bytes(2, "big") * 2 + whole[size + 4 :]
    return files | _damaged_pngs(grain)


def _damaged_pngs(pixels):
    def with_stream(stream):
        head = encoded(pixels, "png").partition(b"IDAT")[0][:-4]
        return head + _png_chunk(b"IDAT", stream) + _png_chunk(b"IEND", b"")

    rows = [b"\0" + row.tobytes() for row in pixels]
    whole = with_stream(zlib.compress(b"".join(rows), 0))
    middle = len(whole) // 2
    return {
        "missing-rows.png": with_stream(zlib.compress(b"".join(rows[:-20]))),
        "overwritten.png": whole[:middle] + bytes(2000) + whole[middle + 2000 :],
    }


def _png_chunk(kind, body):
    return len(body).to_bytes(4, "big") + kind + body + zlib.crc32(kind + body).to_bytes(4, "big")


def write_heif_photos(folder):
    """Robolectric decodes none of these, so only their check is run."""
    whole = {"tiled.heic": (HEIC / "tiled.heic").read_bytes(), "grain.avif": encoded(noise(75, 53), "avif")}
    write_all(folder / "readable", whole | {path.name: path.read_bytes() for path in HEIC.glob("*.heic")})
    cut = {f"cut-{name}": data[:-100] for name, data in whole.items()}
    blank = {f"blank-{name}": data[:-600] + bytes(600) for name, data in whole.items()}
    _check_refused(write_all(folder / "damaged", cut | blank), pvedge.read_image, PhotoError)


def write_odd_photos(folder):
    """Each readable photo has Python's pixels beside it. Python refuses each damaged one."""
    for path in write_all(folder / "readable", _readable_photos()):
        (folder / "pixels").mkdir(exist_ok=True)
        Image.fromarray(pvedge.read_image(path)).save(folder / "pixels" / f"{path.name}.png")
    _check_refused(write_all(folder / "damaged", _damaged_photos()), pvedge.read_image, PhotoError)


def _check_refused(paths, read, error):
    for path in paths:
        try:
            read(path)
        except error:
            continue
        raise AssertionError(f"Python reads {path.name}")


def _zipped(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def _sealed(members, /, **changes):
    text = json.dumps(json.loads(members["manifest.json"]) | changes).encode()
    return members | {"manifest.json": text, "manifest.sha256": hashlib.sha256(text).hexdigest()}


def _bad_members(members):
    manifest = json.loads(members["manifest.json"])
    thresholds, graph = manifest["thresholds"], members["graph.onnx"]

    def within(key, **changes):
        return _sealed(members, **{key: manifest[key] | changes})

    def ranged(**bounds):
        return within("operating_range", bounds=bounds)

    def without(name):
        hashes = {each: sha256 for each, sha256 in manifest["members"].items() if each != name}
        return _sealed({each: data for each, data in members.items() if each != name}, members=hashes)

    nothing = hashlib.sha256().hexdigest()
    edited = within("thresholds", defective=0.99)["manifest.json"]
    return {
        "edited-threshold": members | {"manifest.json": edited},
        "missing-threshold": _sealed(members, thresholds={"review": 0.3, "origin": ""}),
        "nan-threshold": within("thresholds", defective=float("nan")),
        "null-threshold": within("thresholds", defective=None),
        "text-threshold": within("thresholds", defective="0.5"),
        "high-threshold": within("thresholds", defective=1.5),
        "crossed-thresholds": within("thresholds", review=thresholds["defective"] + 0.01),
        "negative-limit": within("limits", min_brightness=-1),
        "high-limit": within("limits", max_fragment=1.5),
        "high-overlap-limit": within("limits", max_overlap=1.5),
        "null-overlap-limit": within("limits", max_overlap=None),
        "wide-margin": within("geometry", margin=51),
        "unknown-framing": within("geometry", framing="round"),
        "other-size": within("geometry", width=manifest["geometry"]["width"] + 1),
        "unknown-precision": _sealed(members, precision="int4"),
        "labels-out-of-order": _sealed(members, labels=manifest["labels"][::-1]),
        "no-self-test": _sealed(members, self_test_scores=[]),
        "newer": _sealed(members, format_version=FORMAT_VERSION + 1, thresholds="moved elsewhere"),
        "flipped-bit": members | {"graph.onnx": graph[:-1] + bytes([graph[-1] ^ 1])},
        "edited-weights": members | {"weights.safetensors": b"other"},
        "extra-member": members | {"notes.txt": b""},
        "missing-member": {name: data for name, data in members.items() if name != "locator/segmenter"},
        "listed-stranger": _sealed(
            members | {"notes": b""}, members=manifest["members"] | {"notes": nothing}
        ),
        "negative-bound": ranged(red={"low": -1}),
        "null-bound": ranged(red={"low": None}),
        "text-bound": ranged(red={"high": "2"}),
        "null-bounds": ranged(red=None),
        "number-for-colour": within("operating_range", colour=1),
        "no-size-tolerance": within("operating_range", size_tolerance=None),
        "text-range": _sealed(members, operating_range="wide"),
        "no-measures": without("measures.onnx"),
        "edited-measures": members | {"measures.onnx": graph},
        "high-anomaly-threshold": within("detector", threshold=1.5),
        "other-detector-size": within("detector", geometry=manifest["geometry"]),
        "no-detector-graph": without("detector/graph.onnx"),
        "no-detector-crops": without("detector/self-test.rgb"),
        "no-detector-self-test": _sealed(members, detector_self_test_scores=[]),
        "edited-detector": members | {"detector/graph.onnx": graph},
        "empty-baseline": within("baseline", brightness={"mean": 0, "deviation": 0, "count": 0}),
        "text-for-paper": within("training", settings={"paper": "no"}),
        "no-manifest": {"graph.onnx": graph},
    }


def write_odd_models(folder, source):
    """`source` is a trained model. Python refuses each of `damaged`, and opens each of `readable`."""
    damaged, readable = folder / "damaged", folder / "readable"
    write_all(damaged, {"empty": b"", "cut": source.read_bytes()[:-500]})
    write_all(readable, {"with-weights": source.read_bytes()})
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for name, bad in _bad_members(members).items():
        _zipped(damaged / name, bad)
    _zipped(damaged / "bomb", members | {"manifest.sha256": bytes(100 << 20)}, zipfile.ZIP_DEFLATED)
    _zipped(damaged / "bzip2", members, zipfile.ZIP_BZIP2)
    _zipped(readable / "deflated", members, zipfile.ZIP_DEFLATED)
    _zipped(readable / "unknown-fields", _sealed(members, future={"deep": [[None, True, "\n"]]}))
    limits = json.loads(members["manifest.json"])["limits"]
    del limits["max_overlap"]
    _zipped(readable / "no-overlap-limit", _sealed(members, limits=limits))
    _zipped(readable / "strict-overlap", _sealed(members, limits=limits | {"max_overlap": 0.25}))
    _check_refused(damaged.iterdir(), load_model, ModelError)
    model = load_model(readable / "unknown-fields")
    onnx.save_model(onnx.load_from_string(model.graph), folder / "external.onnx", save_as_external_data=True)
    save_model(replace(model, self_test=_drifted(model.self_test)), folder / "disagrees.pvedge")
    detector = replace(model.detector, self_test=_drifted(model.detector.self_test))
    save_model(replace(model, detector=detector), folder / "detector-disagrees.pvedge")
    blind = {**model.locator, "segmenter": _zeroed(model.locator["segmenter"])}
    save_model(replace(model, locator=blind), folder / "blind.pvedge")


def _drifted(self_test):
    return SelfTest(self_test.crops, tuple(score + 0.002 for score in self_test.scores))


def write_strict_model(path, source):
    """It refuses the least doubt and the least overlap, so some scene gives each cause with any locator."""
    model = load_model(source)
    limits = changed(model.manifest.limits, min_confidence=0.99, max_overlap=0.01)
    save_model(amended(model, limits=limits), path)
    return path


def write_model_that_fails_on_pale(path, source):
    """Its segmenter gives NaN for a photo with no level under 150."""
    model = load_model(source)
    segmenter = onnx.load_from_string(model.locator["segmenter"])
    for node in segmenter.graph.node:
        node.output[:] = ["sound" if name == "proposals" else name for name in node.output]
    fault = onnx.parser.parse_graph(
        """fault (uint8 overview, float sound) => (float proposals) {
            fault_levels = Cast <to = 1> (overview)
            fault_darkest = ReduceMin <keepdims = 0> (fault_levels)
            fault_pale = Constant <value_float = 150.0> ()
            fault_gap = Sub(fault_pale, fault_darkest)
            fault_room = Relu(fault_gap)
            fault_one = Div(fault_room, fault_room)
            proposals = Mul(sound, fault_one)
        }"""
    )
    segmenter.graph.node.extend(fault.node)
    save_model(replace(model, locator={**model.locator, "segmenter": segmenter.SerializeToString()}), path)
    return path


def _zeroed(graph):
    """The graph with its weights lost, as by a faulty kernel."""
    parsed = onnx.load_from_string(graph)
    for tensor in parsed.graph.initializer:
        if len(tensor.raw_data) > 1000:
            tensor.raw_data = bytes(len(tensor.raw_data))
    return parsed.SerializeToString()
