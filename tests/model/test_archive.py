import hashlib
import json
import random
import struct
import tracemalloc
import zipfile
from dataclasses import replace
from functools import reduce
from operator import getitem

import msgspec
import numpy as np
import onnx
import pytest

import pvedge
from pvedge.errors import ModelError, PvedgeError
from pvedge.model import SelfTest, Thresholds, load_model, save_model
from tests.evaluation.rig import write_model, write_photo


def rewritten(source, target, change, level=0):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=level) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return target


def editing(edit):
    def change(members):
        manifest = json.loads(members["manifest.json"])
        edit(manifest)
        members["manifest.json"] = json.dumps(manifest).encode()

    return change


def resealed(change):
    """As another program would write the file: every hash is right."""

    def reseal(members):
        change(members)
        listed = {name: sha256(data) for name, data in members.items() if not name.startswith("manifest.")}
        editing(lambda manifest: manifest.update(members=listed))(members)
        members["manifest.sha256"] = sha256(members["manifest.json"]).encode()

    return reseal


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_a_model_is_saved_as_it_was_loaded(any_model, tmp_path):
    save_model(load_model(any_model), tmp_path / "새 모델.pvedge")
    assert (tmp_path / "새 모델.pvedge").read_bytes() == any_model.read_bytes()


def test_zipping_it_again_changes_nothing(taught_model, tmp_path):
    again = rewritten(taught_model, tmp_path / "again.pvedge", lambda members: None, level=1)
    assert load_model(again).digest == load_model(taught_model).digest


def test_weights_are_checked_even_when_they_are_not_kept(trained_model, tmp_path):
    assert load_model(trained_model, weights=False).weights is None
    edited = rewritten(
        trained_model, tmp_path / "m", lambda members: members.update({"weights.safetensors": b"0"})
    )
    with pytest.raises(ModelError, match=r"weights\.safetensors has changed"):
        load_model(edited, weights=False)


@pytest.mark.parametrize(
    "change",
    [
        editing(lambda manifest: manifest["thresholds"].pop("defective")),
        editing(lambda manifest: manifest["thresholds"].update(defective=float("nan"))),
        editing(lambda manifest: manifest["thresholds"].update(defective=0.99)),
        editing(lambda manifest: manifest["limits"].update(min_confidence=0)),
        editing(lambda manifest: manifest.update(format_version="1")),
        editing(lambda manifest: manifest.pop("format_version")),
        lambda members: members.pop("manifest.sha256"),
        lambda members: members.pop("graph.onnx"),
        lambda members: members.update({"graph.onnx": members["locator/segmenter"]}),
        lambda members: members.update({"extra": b""}),
        lambda members: members.update({"manifest.json": b"[" * 100_000}),
    ],
)
def test_an_edited_model_is_refused(taught_model, tmp_path, change):
    with pytest.raises(ModelError, match="damaged, edited or not a pvedge model"):
        load_model(rewritten(taught_model, tmp_path / "m", change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda members: members.update({"locator/../../segmenter": b""}), "does not belong"),
        (lambda members: members.pop("graph.onnx"), "lacks graph.onnx"),
        (lambda members: members.update({"graph.onnx": b"location"}), "not ONNX"),
        (editing(lambda manifest: manifest["limits"].update(min_confidence=-1)), "min_confidence"),
        (editing(lambda manifest: manifest["baseline"]["sharpness"].update(mean=1e9)), "sharpness"),
        (editing(lambda manifest: manifest.update(labels=["defective", "normal"])), "start with normal"),
    ],
)
def test_right_hashes_do_not_excuse_wrong_contents(tmp_path, taught_model, change, cause):
    with pytest.raises(ModelError, match=cause):
        load_model(rewritten(taught_model, tmp_path / "m", resealed(change)))


@pytest.mark.parametrize("name", ["graph.onnx", "locator/segmenter"])
def test_a_graph_may_not_take_weights_from_another_file(taught_model, tmp_path, name):
    def move_weights(members):
        onnx.save_model(onnx.load_from_string(members[name]), tmp_path / "g", save_as_external_data=True)
        members[name] = (tmp_path / "g").read_bytes()

    with pytest.raises(ModelError, match="weights from another file"):
        load_model(rewritten(taught_model, tmp_path / "m", resealed(move_weights)))


def test_a_graph_may_speak_of_a_location(taught_model, tmp_path):
    model = load_model(taught_model)
    graph = onnx.load_from_string(model.graph)
    graph.doc_string = "location"
    save_model(replace(model, graph=graph.SerializeToString()), tmp_path / "m")
    assert load_model(tmp_path / "m").graph == graph.SerializeToString()


def test_a_file_that_would_inflate_past_the_limit_is_refused(taught_model, tmp_path):
    def pad(members):
        members["weights.safetensors"] = bytes(64 << 20)

    with pytest.raises(ModelError, match=r"inflates past the limit of \d+ MiB"):
        load_model(rewritten(taught_model, tmp_path / "m", resealed(pad), level=1))


def test_a_member_that_understates_its_size_is_not_inflated(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "m", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", bytes(32 << 20))
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 100)
    path.write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(ModelError, match="damaged"):
            load_model(path)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def fields(node, above=()):
    """The path of every value in a manifest."""
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield (*above, key)
        yield from fields(node[key], (*above, key))


@pytest.mark.parametrize("rounds", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_any_value_in_the_manifest_is_refused_or_lets_no_defect_pass(tmp_path, rounds):
    source, photo = write_model(tmp_path / "source"), write_photo(tmp_path / "a.png", 0.95)
    whole = json.loads(zipfile.Path(source, "manifest.json").read_bytes())
    rng, paths, outcomes = random.Random(0), list(fields(whole)), set()

    def spoil(manifest):
        *above, key = rng.choice(paths)
        values = [None, 0, -1, 1e308, 10**400, "", "a\nb", [], ["normal"], {}, True]
        reduce(getitem, above, manifest)[key] = rng.choice(values)

    for _ in range(rounds):
        path = rewritten(source, tmp_path / "m", resealed(editing(spoil)))
        try:
            assert list(pvedge.describe(path).rows())
            with pvedge.Inspector(path, threads=1) as inspector:
                outcomes.add(inspector.inspect(photo, cropped=True).verdict)
        except PvedgeError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert {"defective", "refused"} <= outcomes <= {"defective", "retake", "refused"}


def test_labels_that_do_not_fit_the_graph_are_refused(tmp_path):
    change = resealed(editing(lambda manifest: manifest["labels"].append("chip")))
    with pytest.raises(PvedgeError, match="labels do not fit"):
        pvedge.Inspector(rewritten(write_model(tmp_path / "source"), tmp_path / "m", change))


@pytest.mark.parametrize("member", ["measures.onnx", "detector/graph.onnx", "detector/self-test.rgb"])
def test_a_model_never_opens_without_a_part_of_its_checks(trained_model, tmp_path, member):
    with pytest.raises(ModelError, match="damaged"):
        load_model(rewritten(trained_model, tmp_path / "m", resealed(lambda members: members.pop(member))))


def test_the_digest_covers_the_range_and_the_detector(trained_model):
    model = load_model(trained_model)
    changes = {
        "operating_range": msgspec.structs.replace(model.manifest.operating_range, colour=False),
        "detector": msgspec.structs.replace(model.manifest.detector, threshold=1.0),
    }
    for name, record in changes.items():
        assert (
            replace(model, manifest=msgspec.structs.replace(model.manifest, **{name: record})).digest
            != model.digest
        )


def test_a_newer_format_asks_for_an_upgrade(taught_model, tmp_path):
    newer = rewritten(
        taught_model, tmp_path / "m", editing(lambda manifest: manifest.update(format_version=3))
    )
    with pytest.raises(ModelError, match=r"format version 3.*upgrade pvedge"):
        load_model(newer)


@pytest.mark.parametrize("scale", [1, pytest.param(50, marks=pytest.mark.slow)])
def test_damage_anywhere_is_refused_or_harmless(taught_model, tmp_path, scale):
    original, whole = taught_model.read_bytes(), load_model(taught_model)
    rng, path, refused = np.random.default_rng(0), tmp_path / "m", 0
    # The ZIP's own records lie at the two ends.
    spans = [(0, 200, 25), (-550, 0, 75), (0, len(original), 10)]
    for place in np.concatenate([rng.integers(start, stop, count * scale) for start, stop, count in spans]):
        damaged = bytearray(original)
        damaged[place] ^= int(rng.integers(1, 256))
        path.write_bytes(damaged[: None if rng.random() < 0.9 else place])
        try:
            model = load_model(path)
        except ModelError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert (model.digest, model.manifest) == (whole.digest, whole.manifest)
    assert refused > 40 * scale


def test_the_digest_follows_what_decides_a_verdict_and_nothing_else(taught_model):
    model = load_model(taught_model)

    def digest(**fields):
        return replace(model, manifest=msgspec.structs.replace(model.manifest, **fields)).digest

    assert digest(seen=(), versions={}) == model.digest
    changed = {
        digest(thresholds=Thresholds(defective=0.9, review=0.8, origin="")),
        digest(limits=msgspec.structs.replace(model.manifest.limits, min_confidence=0.1)),
        digest(geometry=msgspec.structs.replace(model.manifest.geometry, margin=0.3)),
        digest(precision="bf16"),
        replace(model, graph=b"other").digest,
        replace(model, locator={**model.locator, "segmenter": b"other"}).digest,
    }
    assert len(changed - {model.digest}) == 6


def test_a_failed_save_leaves_the_old_file_and_nothing_else(taught_model, tmp_path, monkeypatch):
    model, path = load_model(taught_model), tmp_path / "m"
    path.write_bytes(b"old")
    with pytest.raises(ModelError, match="not finite"):
        save_model(replace(model, self_test=SelfTest(model.self_test.crops[:1], (float("nan"),))), path)

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(PvedgeError, match="No space left"):
        save_model(model, path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
