"""Variations of a model."""

from dataclasses import replace
from functools import cache

import msgspec
import numpy as np
import pytest

from pvedge.backends import obstacle, open_backend
from pvedge.deploy.quantisation.activations import ChannelRanges
from pvedge.deploy.quantisation.half import to_fp16
from pvedge.deploy.quantisation.int8 import quantised
from pvedge.deploy.quantisation.trunk import Trunk
from pvedge.model import SelfTest


def needs(backend, model=None):
    if reason := obstacle(backend, model):
        pytest.skip(reason)


def with_manifest(model, **changes):
    return replace(model, manifest=msgspec.structs.replace(model.manifest, **changes))


def with_scores(model, scores):
    return replace(model, self_test=SelfTest(model.self_test.crops, tuple(scores)))


def varied_crops(model, count=11):
    """Tablets that all score differently, and more of them than a GPU runs at once."""
    stored = model.self_test.crops
    return np.stack([np.roll(stored[index % len(stored)], 3 * index, axis=1) for index in range(count)])


@cache
def in_precision(model, precision, int8_recipe="cpu"):
    """The model at that precision, with ONNX Runtime's scores for its self-test."""
    graph = model.graph
    if precision == "fp16":
        graph = to_fp16(graph)
    elif precision == "int8":
        # The last fifth: with earlier layers in INT8 too, a taught model's scores are mostly noise.
        trunk = Trunk.of(graph)
        ranges, nodes = ChannelRanges.measure(trunk, varied_crops(model), 1).ranges(), trunk.nodes
        graph = quantised(trunk, ranges, nodes[-len(nodes) // 5 :], int8_recipe).SerializeToString()
    model = with_manifest(replace(model, graph=graph), precision=precision)
    if precision == "bf16":  # As `optimize` writes it: a score near a threshold is computed again in FP32.
        model = with_manifest(model, recheck_margin=0.3)
    scores = open_backend(model, "onnxruntime", threads=1, self_test=False).run(model.self_test.crops).score
    return with_scores(model, scores.tolist())
