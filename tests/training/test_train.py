import hashlib
import math
import shutil
import subprocess
import sys

import msgspec
import numpy as np
import pytest
import torch

from pvedge import describe
from pvedge.errors import BackendError, PvedgeError
from pvedge.evaluation.statistics import wilson
from pvedge.imaging import open_photo
from pvedge.inspector import Inspector
from pvedge.model import load_model
from pvedge.networks.catalogue import IMAGENET
from pvedge.training import train
from tests import photos
from tests.networks import paper
from tests.training.photos import ARCH, QUICK, photo, write_dataset


def test_a_trained_model_tells_unseen_tablets_apart_and_shows_where(trained_model):
    good, bad = (photos.photo(900, defect) for defect in (None, "stain"))
    with Inspector(trained_model) as inspector:
        results = [inspector.inspect(scene.image) for scene in (good, bad)]
    assert [result.verdict for result in results] == ["normal", "defective"]
    (tablet,) = results[1].tablets
    change = np.abs(bad.pixels.astype(int) - good.pixels).astype(np.uint8)
    stain = open_photo(change).sample(tablet.window, (7, 7)).sum(2)
    assert math.dist(*(divmod(grid.argmax(), 7) for grid in (tablet.heat, stain))) < 2


def test_the_stored_figures_are_those_of_the_shipped_file(trained_model, dataset):
    validation = load_model(trained_model).manifest.training.validation
    with Inspector(trained_model) as inspector:
        bad, good = (
            [inspector.inspect(path).verdict for path in (dataset / "val" / kind).iterdir()]
            for kind in ("defective", "normal")
        )
    tp, fp = bad.count("defective"), good.count("defective")
    escapes, alarms = bad.count("normal"), 6 - good.count("normal")
    assert (validation.tp, validation.fp, validation.fn, validation.tn) == (tp, fp, 6 - tp, 6 - fp)
    rows = dict(validation.rows())
    assert rows["validation escapes"].startswith(f"{wilson(escapes, 6)} at 0.40: {escapes} of 6")
    assert rows["validation false alarms"].startswith(f"{wilson(alarms, 6)} at 0.40: {alarms} of 6")
    assert rows["  recall"].startswith(f"{wilson(tp, 6)}: {tp} of 6")


def test_the_model_records_its_photos_and_how_it_differs_from_the_paper(data, tmp_path):
    result = train(data, ARCH, tmp_path / "모델.pvedge", **QUICK)
    manifest = load_model(tmp_path / "모델.pvedge").manifest
    assert manifest == result.model.manifest
    for split, role in (("train", "trained"), ("val", "validated")):
        files = {hashlib.sha256(path.read_bytes()).hexdigest() for path in data.glob(f"{split}/*/*")}
        assert {each.sha256 for each in manifest.seen if each.role == role} == files
    deviations = set(manifest.training.deviations)
    assert {"a random start", "located tablets", "unbalanced classes sampled evenly"} < deviations
    assert manifest.training.photos == {"normal": 4, "defective": 2}
    assert data.name.encode() not in msgspec.json.encode(manifest)
    assert {path.name for path in tmp_path.iterdir()} == {data.name, "모델.pvedge"}


def test_the_shipped_weights_are_those_of_the_kept_epoch(data, tmp_path, monkeypatch):
    first = train(data, ARCH, tmp_path / "a", **QUICK)
    monkeypatch.setattr("pvedge.training.trainer.kept_epoch", lambda *_: 1)
    assert train(data, ARCH, tmp_path / "b", **QUICK | {"epochs": 2}).model.graph == first.model.graph


def test_training_is_quiet_and_leaves_the_hosts_torch_as_it_was(
    data, tmp_path, capfd, recwarn, host_untouched
):
    with torch.no_grad():
        first = train(data, ARCH, tmp_path / "a", **QUICK | {"fp32": True})
    assert host_untouched()
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list
    assert first.training.precision == "fp32"


def test_several_kinds_of_defect_share_one_score(tmp_path):
    data = write_dataset(tmp_path / "data", normal=(3, 1), stain=(2, 1), dirt=(1, 0), defective=(0, 1))
    with Inspector(train(data, ARCH, tmp_path / "m", **QUICK, cropped=True).model) as inspector:
        (tablet,) = inspector.inspect(photo(900, "dirt"), cropped=True).tablets
    assert list(tablet.probabilities) == ["normal", "dirt", "stain"]
    assert tablet.score == pytest.approx(
        tablet.probabilities["dirt"] + tablet.probabilities["stain"], abs=1e-6
    )


def test_a_tablet_with_two_kinds_of_defect_gets_both(tmp_path):
    rows = ["path,label,split"]
    for number, kinds in enumerate(3 * [("normal",), ("stain",), ("dirt",), ("stain", "dirt")]):
        photo(number, *kinds).save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,{';'.join(kinds)},{'train' if number < 8 else 'val'}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    model = train(
        tmp_path / "labels.csv",
        ARCH,
        tmp_path / "m",
        **QUICK | {"epochs": 12, "learning_rate": 0.01, "cropped": True},
    ).model
    with Inspector(model) as inspector:
        both, one = (
            inspector.inspect(photo(900, *kinds), cropped=True).tablets[0]
            for kinds in (("stain", "dirt"), ("dirt",))
        )
    assert min(both.probabilities["stain"], both.probabilities["dirt"]) > 0.5
    assert one.probabilities["dirt"] > 0.5 > one.probabilities["stain"]
    assert both.score == pytest.approx(1 - both.probabilities["normal"])


def test_paper_pins_the_protocol(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr("pvedge.training.protocol.PATIENCE_EPOCHS", 1)
    cached = tmp_path / "hub/checkpoints" / paper.models.MobileNet_V3_Small_Weights.DEFAULT.url.split("/")[-1]
    cached.parent.mkdir(parents=True)
    torch.save(paper.network("mobilenet_v3_small", 1000).state_dict(), cached)
    data = write_dataset(tmp_path / "data", normal=(1, 1), stain=(1, 1), dirt=(1, 0))
    manifest = train(data, "mobilenet_v3_small", tmp_path / "m", paper=True).model.manifest
    assert (manifest.training.deviations, manifest.training.precision) == ((), "fp32")
    assert not any(epoch.shift for epoch in manifest.training.epochs)
    assert (manifest.labels, manifest.geometry.framing) == (("normal", "defective"), "upright")
    assert (manifest.network.mean, manifest.network.std) == IMAGENET
    rows = dict(describe(tmp_path / "m").rows())
    assert rows["product check"].startswith("none") and rows["operating range"].startswith("none")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paper": True, "epochs": 3}, "--paper .* an epoch limit of 3"),
        ({"paper": True, "weights": "none"}, "--paper .* a random start"),
        ({"paper": True, "region": (0, 0, 9, 9)}, "--paper .* a fixed region"),
        ({"paper": True, "batch_size": 4, "learning_rate": 0.1}, "batches of 4, learning rate 0.1"),
        ({"paper": True, "arch": ARCH}, "--paper .* outside its twelve"),
        ({"epochs": 0}, "1 epoch or more"),
        ({"batch_size": 1}, "batch size of 2"),
        ({"learning_rate": float("nan")}, "finite learning rate"),
        ({"seed": -1}, "seed from 0"),
        ({"output": "."}, "is a folder"),
        ({"output": "absent"}, "would be overwritten"),
    ],
)
def test_an_impossible_request_is_refused_before_the_data_is_opened(options, message):
    with pytest.raises(PvedgeError, match=message):
        train(**{"data": "absent", "arch": "resnet50", "output": "m.pvedge"} | options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_request_for_cuda_never_runs_on_the_cpu(data, tmp_path):
    with pytest.raises(BackendError, match="no CUDA device"):
        train(data, ARCH, tmp_path / "m", **QUICK | {"device": "cuda"})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_a_model_that_runs_on_it(dataset, tmp_path):
    result = train(dataset, ARCH, tmp_path / "m", **QUICK | {"epochs": 8, "device": "auto"})
    with Inspector(result.model, "torch") as inspector:
        assert inspector.inspect(photos.photo(900, "stain").image).verdict == "defective"
        assert inspector.backend.device == result.training.device != "cpu"


def test_a_run_that_diverges_writes_no_model(data, tmp_path):
    with pytest.raises(PvedgeError, match=r"diverged in epoch 1.*lower --learning-rate"):
        train(data, ARCH, tmp_path / "m", **QUICK | {"learning_rate": 1e30})
    assert list(tmp_path.iterdir()) == [data]


def test_a_zip_gives_the_same_graph_as_its_folder_and_another_seed_does_not(data, tmp_path):
    archive = shutil.make_archive(tmp_path / "data", "zip", data)
    runs = ((data, 7), (archive, 7), (data, 8))
    folder, zipped, other = (
        train(each, ARCH, tmp_path / "m", **QUICK, seed=seed).model.graph for each, seed in runs
    )
    assert folder == zipped != other


def test_without_torch_the_package_imports_and_names_the_extra():
    code = (
        "import sys; import pvedge.cli.train, pvedge.training as training; assert 'torch' not in sys.modules;"
        "sys.modules['torch'] = None; training.train('data', 'resnet50', 'm.pvedge')"
    )
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.splitlines()[
        -1
    ]
    assert "PvedgeError: training needs torch" in error
    assert "[train]" in error
