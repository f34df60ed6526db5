import numpy as np
import onnx
import pytest
import torch

from pvedge.backends.onnx_runtime import open_session
from pvedge.errors import ModelError
from pvedge.locating.crops import upright_geometry
from pvedge.networks.export import export_graph
from pvedge.networks.pretrained import pretrained_classifier
from pvedge.networks.scorer import Scorer
from pvedge.training.packaging import drawn_crops, package
from tests.networks.paper import enliven


def lively(arch, classes=2, multi_label=False):
    torch.manual_seed(0)
    classifier = pretrained_classifier(arch, "none", classes, multi_label=multi_label)
    crops = drawn_crops(classifier.size, 3)
    enliven(classifier.backbone, classifier.normalise(torch.tensor(crops)))
    return classifier, crops


@pytest.fixture(scope="module")
def graph():
    return export_graph(Scorer(*lively("timm:test_resnet", 3)))


def test_the_graph_has_the_one_signature(graph):
    model = onnx.load_from_string(graph)
    onnx.checker.check_model(model, full_check=True)

    def signature(values):
        tensors = {each.name: each.type.tensor_type for each in values}
        return {
            name: (each.elem_type, *(side.dim_param or side.dim_value for side in each.shape.dim))
            for name, each in tensors.items()
        }

    assert signature(model.graph.input) == {"crops": (onnx.TensorProto.UINT8, "batch", 224, 224, 3)}
    assert signature(model.graph.output) == {
        "score": (onnx.TensorProto.FLOAT, "batch"),
        "heat": (onnx.TensorProto.FLOAT, "batch", 7, 7),
        "probabilities": (onnx.TensorProto.FLOAT, "batch", 3),
    }
    assert model.graph.node[0].op_type == "Cast"
    assert (model.ir_version, [(each.domain, each.version) for each in model.opset_import]) == (8, [("", 17)])


def test_the_graph_tells_nothing_of_the_machine_that_made_it(graph):
    nodes = onnx.load_from_string(graph).graph.node
    assert not any(node.doc_string or node.metadata_props for node in nodes)
    assert b"site-packages" not in graph
    assert b"scorer.py" not in graph


@pytest.mark.parametrize(
    ("arch", "classes", "multi_label", "cells"),
    [
        ("timm:test_resnet", 4, False, 7),
        ("timm:test_resnet", 3, True, 7),
        ("timm:test_convnext", 2, False, 7),
        ("timm:test_mambaout", 2, False, 7),
        ("timm:test_vit", 2, False, 1),
    ],
)
def test_the_graph_agrees_with_torch_and_the_heat_peaks_at_the_score(arch, classes, multi_label, cells):
    classifier, crops = lively(arch, classes, multi_label)
    scorer = Scorer(classifier, crops)
    session = open_session(export_graph(scorer), threads=1)
    score, heat, probabilities = session.run(None, {"crops": crops})
    with torch.no_grad():
        for ours, theirs in zip((score, heat, probabilities), scorer(torch.tensor(crops)), strict=True):
            assert ours == pytest.approx(theirs.numpy(), abs=1e-4)
    assert np.ptp(score) > 0.02
    assert score == pytest.approx(1 - probabilities[:, 0])
    assert np.allclose(probabilities.sum(1), 1) != multi_label
    assert heat.shape == (3, cells, cells)
    assert heat.min() >= 0
    assert heat.max((1, 2)) == pytest.approx(score)
    assert session.run(None, {"crops": crops[2:]})[1] == pytest.approx(heat[2:], abs=1e-4)


def test_the_heat_of_a_linear_head_is_its_class_activation_map():
    classifier, crops = lively("timm:test_resnet")
    head = classifier.backbone.fc
    with torch.no_grad():
        head.bias[1] += 5
        score, heat, _ = Scorer(classifier, crops[:1])(torch.tensor(crops))
        cells = head(
            classifier.backbone.forward_features(classifier.normalise(torch.tensor(crops))).movedim(1, 3)
        )
    activation = (cells[..., 1] - cells[..., 0]).relu()
    expected = score[:, None, None] * activation / activation.amax((1, 2), keepdim=True)
    assert heat.numpy() == pytest.approx(expected.numpy(), abs=1e-4)


def test_a_network_that_cannot_be_exported_is_named():
    classifier, crops = lively("timm:test_resnet")
    classifier.backbone.act1.forward = torch.special.i0e
    with pytest.raises(ModelError, match="timm:test_resnet cannot be exported"):
        export_graph(Scorer(classifier, crops))


def test_a_graph_that_differs_from_torch_is_refused():
    classifier, crops = lively("timm:test_resnet")
    # Tracing keeps only the branch that its own example takes.
    classifier.backbone.act1.forward = lambda maps: maps.relu() if len(maps) == 3 else maps.tanh()
    with pytest.raises(ModelError, match="differs from torch"):
        package(classifier, ("normal", "defective"), upright_geometry(224, 224), crops)
