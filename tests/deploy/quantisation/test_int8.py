import numpy as np
import onnx
import pytest

from pvedge.backends.tensor_rt import graph_obstacle
from pvedge.deploy.quantisation.activations import (
    ChannelRanges,
    clipped_ranges,
    collect_activations,
    effective_ranges,
)
from pvedge.deploy.quantisation.bias_correction import BiasCorrection
from pvedge.deploy.quantisation.equalisation import equalise_across_layers
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.quantisation.proxy_validation import TARGET_DRIFT
from pvedge.deploy.quantisation.search import RecipeSearch
from pvedge.deploy.quantisation.trunk import Initializers, Trunk, replace_nodes
from pvedge.model import load_model
from tests.deploy.quantisation.graphs import random_crops, scores, small_graph


@pytest.mark.parametrize("target", ["cpu", "tensorrt"])
def test_int8_is_valid_onnx_with_a_scale_for_each_channel(target):
    graph, crops = small_graph(), random_crops(16)
    quantised = to_int8(graph, crops, target)
    onnx.checker.check_model(quantised, full_check=True)
    constants = Initializers(onnx.load_from_string(quantised))
    assert constants["a_weights_quantized"].dtype == np.int8
    assert constants["a_weights_scale"].shape == (8,)
    assert constants["last_weights"].dtype == np.float32
    assert np.abs(scores(quantised, crops) - scores(graph, crops)).max() < 0.02


def test_only_the_tensorrt_recipe_suits_tensorrt():
    graph, crops = small_graph(), random_crops(4)
    assert graph_obstacle(to_int8(graph, crops, "tensorrt")) is None
    assert graph_obstacle(to_int8(graph, crops, "cpu"))


def test_a_concat_that_no_convolution_reads_stays_in_float():
    model = onnx.load_from_string(small_graph())
    nodes, constants = list(model.graph.node), Initializers(model)
    place = next(place for place, node in enumerate(nodes) if node.output == ["d"])
    constants["ones"], constants["d_weights"] = (
        np.ones(16, np.float32),
        np.tile(constants["d_weights"], (2, 1, 1)),
    )
    nodes[place].input[0] = "normalised"
    nodes[place:place] = [
        onnx.helper.make_node("Concat", ["pooled", "pooled"], ["joined"], axis=1),
        onnx.helper.make_node("BatchNormalization", ["joined", *["ones"] * 4], ["normalised"]),
    ]
    replace_nodes(model.graph, nodes)
    scales = Initializers(onnx.load_from_string(to_int8(model.SerializeToString(), random_crops(2), "cpu")))
    assert "normalised_scale" in scales and "joined_scale" not in scales


def test_a_token_that_does_not_depend_on_the_pixels_may_be_concatenated():
    model = onnx.load_from_string(small_graph())
    nodes = list(model.graph.node)
    place = next(place for place, node in enumerate(nodes) if node.output == ["d"])
    nodes[place].input[0] = "joined"
    nodes[place:place] = [
        onnx.helper.make_node("Shape", ["pooled"], ["shape"]),
        onnx.helper.make_node("ConstantOfShape", ["shape"], ["token"]),
        onnx.helper.make_node("Concat", ["token", "pooled"], ["joined"], axis=2),
    ]
    replace_nodes(model.graph, nodes)
    graph, crops = model.SerializeToString(), random_crops(4)
    assert scores(to_int8(graph, crops, "cpu"), crops) == pytest.approx(scores(graph, crops), abs=0.02)


def test_a_taught_models_bank_is_not_quantised(taught_model):
    model = load_model(taught_model)
    constants = Initializers(onnx.load_from_string(to_int8(model.graph, model.self_test.crops, "cpu")))
    assert constants["coarse_entries"].dtype == constants["fine_whitening"].dtype == np.float32


@pytest.mark.parametrize("seed", range(5))
def test_cross_layer_equalisation_evens_the_channels_and_keeps_the_function(seed):
    graph, crops = small_graph(seed, channel_gain=50), random_crops(8, seed)
    before = ChannelRanges.measure(Trunk.of(graph), crops, 1).peaks()
    even = equalise_across_layers(Trunk.of(graph), before)
    after = ChannelRanges.measure(even, crops, 1).peaks()
    assert np.allclose(scores(even.model.SerializeToString(), crops), scores(graph, crops), atol=1e-5)
    spread_before, spread_after = (peaks["b_on"].max() / peaks["b_on"][1:].max() for peaks in (before, after))
    assert spread_after < spread_before / 4


def test_clipped_ranges_give_up_a_rare_outlier():
    trunk, crops = Trunk.of(small_graph()), random_crops(200) // 16
    crops[0, 0, 0, 0] = 255
    ranges = ChannelRanges.measure(trunk, crops, 1).ranges()
    clipped = clipped_ranges(trunk, ranges, crops, 1)
    assert ranges["images"] == (0, 1)
    assert 0.05 < clipped["percentile"]["images"][1] < 0.07
    assert 0.06 < clipped["least squares"]["images"][1] < 0.8


def test_no_levels_are_spent_where_hard_swish_is_flat():
    ranges = effective_ranges(Trunk.of(small_graph()), {"c": (-40.0, 5.0), "d": (-40.0, 5.0)})
    assert ranges == {"c": (-40, 5), "d": (-3, 5)}


def test_bias_correction_takes_out_the_mean_error():
    graph, crops = small_graph(channel_gain=200), random_crops(16)
    trunk, quantised = Trunk.of(graph), onnx.load_from_string(to_int8(graph, crops, "cpu"))

    def mean_logit(model):
        return np.mean([values["logit"] for values in collect_activations(model, ["logit"], crops, 1)])

    assert mean_logit(quantised) != pytest.approx(mean_logit(trunk.model), abs=1e-3)
    BiasCorrection(trunk, crops, 1).apply(quantised)
    assert mean_logit(quantised) == pytest.approx(mean_logit(trunk.model), abs=1e-5)


def search(graph, tablets):
    return RecipeSearch(graph, tablets, "cpu", 1, lambda text: None).run()


def test_plain_quantisation_is_kept_where_it_is_accurate_enough(tablets_of):
    graph = small_graph()
    best = search(graph, tablets_of(graph, random_crops(16)))
    assert str(best.recipe) == "4 of 4 inner layers in INT8, min-max ranges"


def test_a_layer_that_int8_wrecks_is_kept_in_float(tablets_of):
    model = onnx.load_from_string(small_graph(channel_gain=1e6))
    constants = Initializers(model)
    constants["last_weights"] = 3 * constants["last_weights"]
    graph, unseen = model.SerializeToString(), random_crops(64, seed=1)
    best = search(graph, tablets_of(graph, random_crops(32)))
    plain = to_int8(graph, random_crops(32), "cpu")
    plain_drift, best_drift = (
        np.abs(scores(each, unseen) - scores(graph, unseen)).max() for each in (plain, best.graph)
    )
    assert best.recipe.in_float and best.error <= TARGET_DRIFT
    assert best_drift < plain_drift / 3
