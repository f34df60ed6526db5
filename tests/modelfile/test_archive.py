import json
import zipfile
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from pvedge.errors import ModelError, PvedgeError
from pvedge.modelfile import SelfTest, Thresholds, load_model, save_model


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return target


def editing(edit):
    def change(members):
        manifest = json.loads(members["manifest.json"])
        edit(manifest)
        members["manifest.json"] = json.dumps(manifest).encode()

    return change


def test_a_model_is_saved_as_it_was_loaded(any_model, tmp_path):
    save_model(load_model(any_model), tmp_path / "새 모델.pvedge")
    assert (tmp_path / "새 모델.pvedge").read_bytes() == any_model.read_bytes()


def test_zipping_it_again_changes_nothing(taught_model, tmp_path):
    again = rewritten(taught_model, tmp_path / "again.pvedge", lambda members: None)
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
        lambda members: members.update({"graph.onnx": members["locator/finder"]}),
        lambda members: members.update({"extra": b""}),
        lambda members: members.update({"manifest.json": b"[" * 100_000}),
    ],
)
def test_an_edited_model_is_refused(taught_model, tmp_path, change):
    with pytest.raises(ModelError, match="damaged, edited or not a pvedge model"):
        load_model(rewritten(taught_model, tmp_path / "m", change))


def test_a_newer_format_asks_for_an_upgrade(taught_model, tmp_path):
    newer = rewritten(
        taught_model, tmp_path / "m", editing(lambda manifest: manifest.update(format_version=2))
    )
    with pytest.raises(ModelError, match=r"format version 2.*upgrade pvedge"):
        load_model(newer)


def test_damage_anywhere_is_refused_or_harmless(taught_model, tmp_path):
    original, whole = taught_model.read_bytes(), load_model(taught_model)
    rng, path, refused = np.random.default_rng(0), tmp_path / "m", 0
    # The ZIP's own records lie at the two ends.
    places = [*rng.integers(0, 200, 25), *-rng.integers(1, 450, 75), *rng.integers(0, len(original), 10)]
    for place in places:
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
    assert refused > 40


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
        replace(model, locator={**model.locator, "finder": b"other"}).digest,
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
