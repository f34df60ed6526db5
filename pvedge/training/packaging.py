"""From a torch classifier to a model whose graph is proven to agree with it."""

from itertools import cycle, islice

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from torch.optim.swa_utils import update_bn

from pvedge.backends.onnx_runtime import open_session
from pvedge.data import DEFECTIVE, NORMAL
from pvedge.errors import ModelError, first_line
from pvedge.imaging import Pixels, Size
from pvedge.locating import embedded_graphs
from pvedge.locating.crops import upright_geometry
from pvedge.model import PAPER_THRESHOLDS, Geometry, Limits, Manifest, Model, SelfTest, library_versions
from pvedge.networks.catalogue import RANDOM_START
from pvedge.networks.classifier import Classifier
from pvedge.networks.export import export_graph
from pvedge.networks.hardware import seeded
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.networks.scorer import Scorer
from pvedge.synthetic import PRODUCTS, tablet_photo

MAX_DRIFT = 1e-4
CHECKED_CROPS = 12


def package(classifier: Classifier, labels: tuple[str, ...], geometry: Geometry, crops: Pixels) -> Model:
    """The model of a classifier on the CPU. Raises unless its graph agrees with torch on `crops`."""
    with torch.no_grad():
        expected = classifier.probabilities(classifier.eval()(torch.from_numpy(crops))).numpy()
    self_test = SelfTest.choose(crops, 1 - expected[:, 0], PAPER_THRESHOLDS.defective)
    graph = export_graph(Scorer(classifier, self_test.crops))
    _, _, probabilities = _run(graph, crops, classifier.network.architecture)
    drift = float(np.abs(probabilities - expected).max())
    if not drift <= MAX_DRIFT:
        raise ModelError(
            f"no model was written, because the exported {classifier.network.architecture} differs from "
            f"torch by {drift:.2g}, over the {MAX_DRIFT} allowed: choose another architecture or weights"
        )
    manifest = Manifest(
        kind="trained",
        labels=labels,
        geometry=geometry,
        thresholds=PAPER_THRESHOLDS,
        limits=Limits(),
        precision="fp32",
        versions=library_versions("torch", "torchvision", "timm", "onnx")
        | {"onnxruntime": onnxruntime.__version__},
        network=classifier.network,
    )
    return Model(manifest, graph, embedded_graphs(), self_test, classifier.to_safetensors())


def check_exportable(classifier: Classifier) -> None:
    """Raise now, and not after hours of training, if the network gives no graph that runs."""
    crops = drawn_crops(classifier.size, 1)
    _run(export_graph(Scorer(classifier, crops)), crops, classifier.network.architecture)


def drawn_crops(size: Size, count: int) -> Pixels:
    """Drawn tablets, every other one chipped, for a network that comes without photos."""
    products = islice(cycle(PRODUCTS.values()), count)
    scenes = (
        tablet_photo(product, seed, defect="chip" if seed % 2 else None, size=size, length_px=0.8 * min(size))
        for seed, product in enumerate(products)
    )
    return np.stack([scene.pixels for scene in scenes])


def _run(graph: bytes, crops: Pixels, arch: str) -> list[NDArray[np.float32]]:
    session = open_session(graph, threads=torch.get_num_threads())
    try:
        outputs: list[NDArray[np.float32]] = session.run(None, {"crops": crops})
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(
            f"the exported {arch} does not run ({first_line(error)}): choose another architecture"
        ) from error
    return outputs


def untrained_model(arch: str) -> Model:
    """Two classes, as in the paper. Its scores mean nothing."""
    with seeded(0, 0, torch.device("cpu")):
        classifier = pretrained_classifier(arch, RANDOM_START, 2, multi_label=False)
        crops = drawn_crops(classifier.size, 4)
        # Without real statistics, activations shrink to denormals or explode, and either changes the time.
        update_bn([torch.from_numpy(crops)], classifier)
    return package(classifier, (NORMAL, DEFECTIVE), upright_geometry(*classifier.size), crops)
