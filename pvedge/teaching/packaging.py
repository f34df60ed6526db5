"""From a taught graph to a model with a self-test."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from pvedge.backends.onnx_runtime import OnnxRuntimeBackend
from pvedge.imaging import Pixels
from pvedge.locating import embedded_graphs
from pvedge.model import Geometry, Limits, Manifest, Model, SelfTest, Thresholds, library_versions


def taught_model(graph: bytes, geometry: Geometry, thresholds: Thresholds, crop: Pixels) -> Model:
    """`crop` is that of a typical good tablet."""
    manifest = Manifest(
        kind="taught",
        labels=(),
        geometry=geometry,
        thresholds=thresholds,
        limits=Limits(),
        precision="fp32",
        versions=library_versions("onnx"),
    )
    crops = np.stack(list(_test_crops(crop)))
    model = Model(manifest, graph, embedded_graphs(), SelfTest(crops, ()))
    with closing(OnnxRuntimeBackend(model, threads=1)) as backend:
        scores = backend.run(crops).score
    return replace(model, self_test=SelfTest.choose(crops, scores, manifest.thresholds.defective))


def _test_crops(crop: Pixels) -> Iterator[Pixels]:
    """A good crop with ever stronger marks, for self-test scores on both sides of the threshold."""
    y, x = crop.shape[0] // 2, crop.shape[1] // 3
    for strength in (0, 0.1, 0.2, 0.4, 1):
        marked = crop.copy()
        spot = marked[y - 5 : y + 5, x - 5 : x + 5]
        spot[:] = spot + strength * (np.where(spot < 128, 255, 1) - spot)
        yield marked
