import numpy as np
import pytest
import torch

from pvedge.errors import ModelError, PvedgeError
from pvedge.inspector import Inspector
from pvedge.networks.catalogue import PAPER_ARCHITECTURES
from pvedge.synthetic import PRODUCTS, tablet_photo
from pvedge.training import import_checkpoint
from tests.networks import paper

WITHOUT_A_MAP = ("alexnet", "vgg19", "vit_b_32")
ALL = [
    pytest.param(arch, marks=() if arch in paper.LIGHT else pytest.mark.slow) for arch in PAPER_ARCHITECTURES
]


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    files = {"round.jpg": (1000, 940), "capsule.png": (410, 300), "oval.jpg": (130, 150)}
    for seed, (name, size) in enumerate(files.items()):
        scene = tablet_photo(PRODUCTS[name[:-4]], seed, size=size, length_px=0.8 * min(size))
        scene.image.save(folder / name)
    return sorted(folder.iterdir())


def inspected(model, photos, backend="onnxruntime"):
    with Inspector(model, backend) as inspector:
        return [inspector.inspect(path.read_bytes(), cropped=True).tablets[0] for path in photos]


@pytest.mark.parametrize("arch", ALL)
def test_a_checkpoint_gives_the_papers_probabilities_and_its_graph_agrees_with_torch(arch, photos, tmp_path):
    torch.manual_seed(0)
    images = paper.batch(photos)
    network = paper.enliven(paper.network(arch), images)
    torch.save(network.state_dict(), tmp_path / "best.pth")
    with torch.no_grad():
        expected = network(images).softmax(1)[:, 0].numpy()
    assert np.ptp(expected) > 0.05

    import_checkpoint(tmp_path / "best.pth", arch, ("defective", "normal"), tmp_path / "m")
    graph, eager = (inspected(tmp_path / "m", photos, backend) for backend in ("onnxruntime", "torch"))
    assert [each.score for each in graph] == pytest.approx(expected, abs=1e-3)
    assert [each.score for each in graph] == pytest.approx([each.score for each in eager], abs=1e-4)
    assert graph[0].heat.shape == ((1, 1) if arch in WITHOUT_A_MAP else (7, 7))
    assert graph[0].heat == pytest.approx(eager[0].heat, abs=1e-3)


@pytest.fixture(scope="module")
def three_classes(photos, tmp_path_factory):
    """A DataParallel checkpoint, inside the dict that many training scripts save, and its probabilities."""
    torch.manual_seed(0)
    images, path = paper.batch(photos), tmp_path_factory.mktemp("checkpoint") / "last.pt"
    network = paper.enliven(paper.network("mobilenet_v3_small", 3), images)
    torch.save(
        {"epoch": 3, "state_dict": {f"module.{key}": each for key, each in network.state_dict().items()}},
        path,
    )
    with torch.no_grad():
        return path, network(images).softmax(1).numpy()


def test_classes_keep_their_meaning_whatever_their_order(three_classes, photos, tmp_path):
    path, expected = three_classes
    model = import_checkpoint(path, "mobilenet_v3_small", ["Chip", "скол", " Good"], tmp_path / "m")
    assert model.manifest.labels == ("normal", "chip", "скол")
    found = [
        [each.probabilities[label] for label in ("chip", "скол", "normal")]
        for each in inspected(model, photos)
    ]
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("arch", "message"),
    [
        ("shufflenet_v2", "does not fit shufflenet_v2"),
        ("mobilenet_v3_small", "has 3 classes, and --classes names 2"),
    ],
)
def test_the_wrong_architecture_or_class_count_is_refused(three_classes, tmp_path, arch, message):
    with pytest.raises(ModelError, match=message):
        import_checkpoint(three_classes[0], arch, ("defective", "normal"), tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("classes", ["a,b", "normal", "good,ok", "normal,", "chip,chip,normal"])
def test_classes_that_do_not_say_which_is_normal_are_refused(classes):
    with pytest.raises(PvedgeError, match="call the good one normal"):
        import_checkpoint("best.pth", "resnet50", classes.split(","), "m.pvedge")
