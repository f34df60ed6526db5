"""Quantisation-aware fine-tuning: an INT8 graph learns to answer as its FP32 graph does, without labels."""

from collections.abc import Mapping

import numpy as np
import onnx
import torch
from torch import Tensor

from pvedge._internal.progress import track
from pvedge.deploy.cases import Cases
from pvedge.deploy.quantisation.activations import open_probe
from pvedge.deploy.quantisation.bias_correction import Centring
from pvedge.deploy.quantisation.proxy_validation import Rehearsal
from pvedge.deploy.quantisation.simulation import Simulation
from pvedge.deploy.quantisation.trunk import Floats, Trunk, downstream, upstream
from pvedge.deploy.trial import Setup
from pvedge.errors import ModelError
from pvedge.imaging import Pixels
from pvedge.networks.hardware import choose_device, torch_threads
from pvedge.training.augmentation import Variant

STEPS = 200

_CHECKS = 4
_BATCH = 8
_RATE_LEVELS = 0.03  # A weight has 129 levels.


def fine_tune(exact: bytes, quantised: bytes, cases: Cases, setup: Setup) -> bytes:
    """`quantised` with the weights that follow `exact` most closely on `cases`. Raises if none are better."""
    trunk, model, device = Trunk.of(exact), onnx.load_from_string(quantised), choose_device()
    goals = _goals(trunk, model)
    simulation = Simulation(model, _inner_nodes(model, set(goals)), device)
    wanted = open_probe(trunk.model, list(goals.values()), setup.threads)
    inputs = open_probe(model, simulation.inputs, setup.threads)
    rehearsal = Rehearsal(cases, setup.threads)
    centring = Centring(trunk, rehearsal.near.crops(), setup.threads)
    errors = {quantised: rehearsal.error(quantised)}
    optimiser = torch.optim.Adam(simulation.levels.values(), _RATE_LEVELS, eps=1e-12)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    rng = np.random.default_rng(0)
    with torch_threads(setup.threads), torch.enable_grad():
        for step in track(range(1, STEPS + 1), "Fine-tuning", STEPS, show=setup.progress):
            crops = _batch(cases, rng)
            got, targets = simulation(_tensors(inputs(crops), device)), _tensors(wanted(crops), device)
            optimiser.zero_grad()
            torch.stack([_loss(got[own], targets[name]) for own, name in goals.items()]).sum().backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
            if step * _CHECKS % STEPS < _CHECKS:
                simulation.store(model)
                centring.apply(model)
                graph = model.SerializeToString()
                errors[graph] = rehearsal.error(graph)
                setup.say(f"After {step} steps, scores drift by about {errors[graph]:.3f}.")
    best = min(errors, key=errors.__getitem__)
    if best == quantised:
        raise ModelError("training brought it no closer to the FP32 model")
    return best


def _goals(trunk: Trunk, model: onnx.ModelProto) -> dict[str, str]:
    """What leaves the trunk, and a classifier's logits: from their names in `model` to the FP32 ones."""
    inner = {node.name for node in trunk.nodes}
    made = {name for node in trunk.nodes for name in node.output}
    twins = {node.name: node for node in model.graph.node}
    goals: dict[str, str] = {}
    for node in trunk.model.graph.node:
        if node.name not in inner and node.op_type != "Shape":
            goals |= {
                twins[node.name].input[place]: name for place, name in enumerate(node.input) if name in made
            }
            if node.op_type == "Gemm" and node.input[0] in made:
                goals[node.output[0]] = node.output[0]
    return goals


def _inner_nodes(model: onnx.ModelProto, goals: set[str]) -> list[onnx.NodeProto]:
    """Those that lead from a stored INT8 weight, or from a quantised input, to a goal."""
    nodes = list(model.graph.node)
    seeds = {name for node in nodes if node.op_type == "DequantizeLinear" for name in node.input[:1]}
    return upstream(downstream(nodes, seeds), goals)


def _batch(cases: Cases, rng: np.random.Generator) -> Pixels:
    """Fresh variants, so that the graph learns the FP32 one's function and not these few crops."""
    chosen = cases.of(cases.items[index] for index in rng.integers(len(cases), size=_BATCH))
    return np.stack(
        [Variant.draw(rng).apply(crop) if rng.random() < 0.5 else crop for crop in chosen.crops()]
    )


def _tensors(arrays: Mapping[str, Floats], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in arrays.items()}


def _loss(got: Tensor, wanted: Tensor) -> Tensor:
    return (got - wanted).square().mean() / wanted.square().mean().clamp(min=1e-12)
