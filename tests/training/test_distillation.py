import numpy as np
import onnx
import pytest
import torch

import pvedge
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.quantisation.trunk import downstream
from pvedge.errors import ModelError, PvedgeError
from pvedge.model import load_model
from pvedge.training.distillation import Teacher

QUICK = {"weights": "none", "epochs": 1, "threads": 1, "device": "cpu", "fp32": True}


@pytest.fixture(scope="module")
def student(trained_model, dataset, tmp_path_factory):
    """From the teacher's test photos alone, declared cropped although the teacher's were located."""
    output = tmp_path_factory.mktemp("student") / "edge.pvedge"
    return pvedge.train(dataset / "test", "edge", output, teacher=trained_model, cropped=True, **QUICK).model


def test_a_student_names_its_teacher_and_takes_its_framing(student, trained_model):
    teacher = load_model(trained_model)
    assert teacher.digest[:12] in student.manifest.training.teacher
    assert student.manifest.geometry.framing == teacher.manifest.geometry.framing == "stretched"


def test_photos_that_shaped_the_teacher_cannot_measure_the_student(student, trained_model):
    assert set(load_model(trained_model).manifest.seen) < set(student.manifest.seen)


def test_edge_is_small_and_plain_and_says_where_it_looked(student):
    graph = onnx.load_from_string(student.graph).graph
    assert len(student.graph) < 2_000_000
    assert not {node.op_type for node in graph.node} & {"Sigmoid", "HardSigmoid", "HardSwish", "Erf"}
    assert [side.dim_value for side in graph.output[1].type.tensor_type.shape.dim[1:]] == [14, 14]
    assert student.manifest.training.settings.learning_rate == 3e-4


def test_edge_pools_its_cubes_in_float_when_it_is_quantised(student):
    nodes = onnx.load_from_string(to_int8(student.graph, student.self_test.crops, "cpu")).graph.node
    cubes = next(node.output[0] for node in nodes if node.op_type == "Pow")
    assert "QuantizeLinear" not in {node.op_type for node in downstream(nodes, {cubes})}


def test_the_loss_pulls_a_student_to_the_teachers_scores(trained_model):
    teacher, self_test = Teacher(trained_model, 1), load_model(trained_model).self_test
    log_odds = torch.zeros(len(self_test.crops), requires_grad=True)
    optimiser = torch.optim.Adam([log_odds], 0.2)
    for _ in range(200):
        optimiser.zero_grad()
        teacher.blend(torch.zeros(len(log_odds)), self_test.crops, log_odds).sum().backward()
        optimiser.step()
    assert log_odds.sigmoid().tolist() == pytest.approx(self_test.scores, abs=0.01)


def test_a_teacher_scores_crops_of_another_size(trained_model):
    self_test = load_model(trained_model).self_test
    larger = np.ascontiguousarray(self_test.crops.repeat(2, axis=1).repeat(2, axis=2))
    assert Teacher(trained_model, 1).scores(larger) == pytest.approx(self_test.scores, abs=0.1)


def test_a_taught_model_cannot_teach(taught_model, dataset, tmp_path):
    with pytest.raises(ModelError, match="pvedge train"):
        pvedge.train(dataset, "edge", tmp_path / "a.pvedge", teacher=taught_model, **QUICK)


def test_the_papers_protocol_has_no_teacher(trained_model, dataset, tmp_path):
    with pytest.raises(PvedgeError, match="a teacher"):
        pvedge.train(dataset, "resnet50", tmp_path / "a.pvedge", teacher=trained_model, paper=True)
