"""The paper's twelve networks through pvedge, beside eager torch and stock ONNX Runtime.

    python -m benchmarks.networks gate DATA WORK    # DATA holds `capsules`; the models are made in WORK
    python -m benchmarks.networks time WORK         # on an idle machine
    python -m benchmarks.networks table

A network that networks.json has already is skipped, so a stopped run goes on; delete it to start afresh.
With `--gpu` first, the variants are those of the `torch` backend on CUDA.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click
import numpy as np
import torch

from benchmarks.fitted import fitted_model
from calibration.int8.inputs import StudyData, capsules, model_path
from pvedge._internal.spacing import evenly
from pvedge.backends import Variant, open_backend, variants
from pvedge.backends.onnx_runtime import CPU
from pvedge.backends.precision import recheck_range
from pvedge.bench import time_interleaved
from pvedge.bench.protocol import RUNS
from pvedge.bench.results import Machine
from pvedge.deploy.candidates import Candidate, amended, make_candidate
from pvedge.deploy.gate import run_gate
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.reference import DeployOptions, ReferenceModel, open_reference
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model, save_model
from pvedge.networks.catalogue import PAPER_ARCHITECTURES
from pvedge.networks.classifier import restore_classifier
from pvedge.networks.hardware import choose_device, device_name

RESULTS = Path(__file__).with_suffix(".json")
# The networks that the INT8 study trains from pretrained weights, with their names in that study.
TRAINED = {
    "resnet50": "resnet50",
    "mobilenet_v3_small": "mobilenetv3_small",
    "efficientnet_v2_s": "efficientnetv2_s",
}
EAGER, STOCK, PLAIN = "eager torch", "stock ONNX Runtime", "plain-int8"
_PLAIN_CROPS = 16


def all_results() -> dict[str, dict[str, Any]]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def recorded(device: str, part: str) -> dict[str, Any]:
    return all_results().get(f"{device} {part}", {})


def record(device: str, part: str, name: str, figures: dict[str, Any]) -> None:
    results = all_results()
    results.setdefault(f"{device} {part}", {})[name] = figures
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    print(name, json.dumps(figures), flush=True)


def work_path(name: str, work: Path) -> Path:
    return work / f"capsules-{TRAINED.get(name, name)}.pvedge"


def make_model(name: str, photos: StudyData, work: Path, pretrained: bool, threads: int | None) -> Path:
    path = work_path(name, work)
    if name in TRAINED:
        return model_path(TRAINED[name], photos, work, threads)
    if not path.exists():
        cropper = load_model(model_path(TRAINED["mobilenet_v3_small"], photos, work, threads))
        options = DeployOptions(
            photos.training / "train", PhotoOptions(region=photos.region), threads=threads
        )
        with open_reference(cropper, options, path) as reference:
            save_model(fitted_model(name, reference.all_tablets, pretrained), path)
    return path


def weights_origin(model: Model) -> str:
    assert model.manifest.network is not None
    return model.manifest.network.origin


def make_int8(reference: ReferenceModel, path: Path) -> None:
    """Write the plain INT8 graph, which is the fastest, and the searched one unless weights are random."""
    plain, searched = path.with_suffix(f".{PLAIN}.onnx"), path.with_suffix(".int8.onnx")
    if not plain.exists():
        tablets = reference.calibration_split.calibration
        crops = tablets.with_items(evenly(tablets.items, _PLAIN_CROPS)).crops()
        plain.write_bytes(to_int8(reference.model.graph, crops, "cpu"))
    if not searched.exists() and weights_origin(reference.model) != "random weights":
        searched.write_bytes(make_candidate(reference, "int8", "cpu").model.graph)


def variant_models(model: Model, path: Path, device: str) -> Iterator[tuple[str, Variant, Model]]:
    """Each variant that `pvedge optimize` tries on that device, with its name and its model."""
    for variant in variants(model):
        if variant.backend not in (("torch",) if device == "cuda" else ("onnxruntime", "openvino")):
            continue
        reduced = amended(model, precision=variant.precision)
        if variant.precision != "int8":
            yield f"{variant.backend} {variant.precision}", variant, reduced
            continue
        for recipe in ("int8", PLAIN):
            if (graph := path.with_suffix(f".{recipe}.onnx")).exists():
                yield f"{variant.backend} {recipe}", variant, replace(reduced, graph=graph.read_bytes())


def check_variants(path: Path, photos: StudyData, device: str, threads: int | None) -> dict[str, Any]:
    model = load_model(path, weights=device == "cuda")
    found: dict[str, Any] = {"weights": weights_origin(model)}
    with open_reference(
        model, DeployOptions(photos.gate, PhotoOptions(region=photos.region), threads=threads), path
    ) as reference:
        if device == "cpu":
            make_int8(reference, path)
        for name, variant, variant_model in variant_models(model, path, device):
            if variant.precision == "int8":
                candidate = Candidate(variant_model, name, reference.calibration_split)
            else:
                candidate = make_candidate(reference, variant.precision, None)
            opened = open_backend(candidate.model, variant.backend, threads=threads, self_test=False)
            with closing(opened) as backend:
                result = run_gate(backend, candidate.split, variant.precision)
            seen, verdict = result.agreement, "passed" if result.passed else "refused"
            found[name] = f"{verdict}: {seen.changed} of {seen.tablets} changed, drift {seen.max_drift:.3f}"
            if (margin := candidate.model.manifest.recheck_margin) is not None:
                low, high = recheck_range(model.manifest.thresholds, margin)
                scores = reference.all_tablets.scores
                found["rechecked"] = round(float(np.mean((low <= scores) & (scores <= high))), 3)
    return found


def eager(model: Model, device: str) -> Callable[[], object]:
    """The library's own network on a tensor that is on the device already, as the paper times it."""
    classifier = restore_classifier(model).to(device)
    image = classifier.normalise(torch.tensor(model.self_test.crops[:1], device=device)).contiguous()

    @torch.inference_mode()
    def run() -> None:
        classifier.backbone(image)
        if device == "cuda":
            torch.cuda.synchronize()

    return run


def time_variants(path: Path, device: str, runs: int) -> dict[str, Any]:
    model = load_model(path)
    crop, jobs = np.array(model.self_test.crops[:1]), {EAGER: eager(model, device)}
    if device == "cpu":
        import onnxruntime  # After pvedge, which turns its telemetry off.

        stock = onnxruntime.InferenceSession(model.graph, providers=[CPU])
        jobs[STOCK] = partial(stock.run, None, {"crops": crop})
    with ExitStack() as stack:
        for name, variant, variant_model in variant_models(model, path, device):
            backend = stack.enter_context(
                closing(open_backend(variant_model, variant.backend, self_test=False))
            )
            jobs[name] = partial(backend.run, crop)
        warmup = max(runs // 10, 3)
        latencies, failures = time_interleaved(jobs, warmup=warmup, runs=runs, turn=-(-(warmup + runs) // 3))
    assert not failures, failures
    on = str(Machine.here()) if device == "cpu" else device_name(choose_device(device))
    return {
        "on": on,
        "runs": runs,
        "ms": {name: round(each.median_ms, 2) for name, each in latencies.items()},
    }


def choices(gate: dict[str, Any], ms: dict[str, Any]) -> dict[str, tuple[float, str]]:
    """The time and name of the fastest variant that each rule allows."""
    alone = {name: ms[name] for name in ms if name in gate}
    # bf16 is timed without its FP32 recheck, so add that for the share of tablets that need it.
    on_average = {
        name: each + (gate["rechecked"] * ms["openvino fp32"] if name.endswith("bf16") else 0)
        for name, each in alone.items()
    }
    rules = {
        "passes the gate": {name: on_average[name] for name in alone if gate[name].startswith("passed")},
        "FP32": {name: alone[name] for name in alone if name.endswith("fp32")},
        "16 bits, never rechecked": {name: alone[name] for name in alone if "int8" not in name},
        "any, gate or no gate": alone,
    }
    return {rule: min(zip(times.values(), times, strict=True)) for rule, times in rules.items()}


def summary(gates: Sequence[dict[str, Any]], times: Sequence[dict[str, Any]]) -> Iterator[str]:
    """Geometric means over the networks."""
    chosen = list(map(choices, gates, times))
    for rule in chosen[0]:
        for peer in filter(times[0].get, (EAGER, STOCK)):
            gain = geometric_mean(ms[peer] / best[rule][0] for ms, best in zip(times, chosen, strict=True))
            yield f"  {rule}: {gain:.2f}x {peer}"


_networks = click.argument("networks", nargs=-1, type=click.Choice(list(PAPER_ARCHITECTURES)))
_work = click.argument("work", type=click.Path(file_okay=False, path_type=Path))


@click.group(help=__doc__)
@click.option("--gpu", is_flag=True)
@click.pass_context
def main(context: click.Context, gpu: bool) -> None:
    context.obj = choose_device("cuda" if gpu else "cpu").type


@main.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@_work
@_networks
@click.option("--pretrained", is_flag=True, help="Download the nine other networks' weights too.")
@click.option("--threads", type=int)
@click.pass_obj
def gate(
    device: str, data: Path, work: Path, networks: list[str], pretrained: bool, threads: int | None
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    for name in networks or PAPER_ARCHITECTURES:
        if name not in recorded(device, "gate"):
            photos = capsules(data)
            path = make_model(name, photos, work, pretrained, threads)
            if name not in TRAINED:  # Its last layer has memorised the training photos.
                photos = replace(photos, gate=photos.gate / "val")
            record(device, "gate", name, check_variants(path, photos, device, threads))


@main.command()
@_work
@_networks
@click.option("--runs", default=RUNS)
@click.pass_obj
def time(device: str, work: Path, networks: list[str], runs: int) -> None:
    for name in networks or PAPER_ARCHITECTURES:
        if name not in recorded(device, "time"):
            record(device, "time", name, time_variants(work_path(name, work), device, runs))


@main.command()
@click.pass_obj
def table(device: str) -> None:
    gates, times = recorded(device, "gate"), recorded(device, "time")
    done = [name for name in PAPER_ARCHITECTURES if name in gates and name in times]
    for name in done:
        best_ms, best = choices(gates[name], times[name]["ms"])["passes the gate"]
        print(f"{name}: {best}, {best_ms:.2f} ms, of {times[name]['ms']}")
    for title, group in (("the twelve", PAPER_ARCHITECTURES), ("the trained three", TRAINED)):
        if not set(group) <= set(done):
            print(f"{title}: not measured")
            continue
        lines = summary([gates[name] for name in group], [times[name]["ms"] for name in group])
        print(f"{title}:", *lines, sep="\n")


if __name__ == "__main__":
    main()
