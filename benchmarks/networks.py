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

import click
import numpy as np
import torch

from benchmarks.fitted import fitted_model
from calibration.int8.subjects import Photos, capsules, model_path
from pvedge.backends import Variant, open_backend, variants
from pvedge.backends.onnx_runtime import onnxruntime
from pvedge.backends.rechecking import doubtful_scores
from pvedge.bench import time_interleaved
from pvedge.bench.machine import Machine
from pvedge.bench.protocol import RUNS
from pvedge.deploy.candidates import Candidate, amended, make_candidate
from pvedge.deploy.cases import spread
from pvedge.deploy.gate import run_gate
from pvedge.deploy.quantisation.int8 import to_int8
from pvedge.deploy.trial import Setup, Trial, open_trial
from pvedge.locating.options import PhotoOptions
from pvedge.model import Model, load_model, save_model
from pvedge.networks.catalogue import PAPER_ARCHITECTURES
from pvedge.networks.classifier import restore_classifier
from pvedge.networks.hardware import choose_device, device_name

RESULTS = Path(__file__).with_suffix(".json")
# Those that the INT8 study trains from the hub's weights, by their names there.
TRAINED = {
    "resnet50": "resnet50",
    "mobilenet_v3_small": "mobilenetv3_small",
    "efficientnet_v2_s": "efficientnetv2_s",
}
EAGER, STOCK, PLAIN = "eager torch", "stock ONNX Runtime", "plain-int8"
_PLAIN_CROPS = 16


def recorded(device: str, part: str) -> dict:
    return (json.loads(RESULTS.read_text()) if RESULTS.exists() else {}).get(f"{device} {part}", {})


def record(device: str, part: str, name: str, figures: dict) -> None:
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results.setdefault(f"{device} {part}", {})[name] = figures
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    print(name, json.dumps(figures), flush=True)


def work_path(name: str, work: Path) -> Path:
    return work / f"capsules-{TRAINED.get(name, name)}.pvedge"


def make_model(name: str, photos: Photos, work: Path, pretrained: bool, threads: int | None) -> Path:
    path = work_path(name, work)
    if name in TRAINED:
        return model_path(TRAINED[name], photos, work, threads)
    if not path.exists():
        cropper = load_model(model_path(TRAINED["mobilenet_v3_small"], photos, work, threads))
        setup = Setup(photos.learning / "train", PhotoOptions(region=photos.region), threads=threads)
        with open_trial(cropper, setup, path) as trial:
            save_model(fitted_model(name, trial.exact.gate, pretrained), path)
    return path


def make_int8(trial: Trial, path: Path) -> None:
    """Every inner layer, which is the fastest; and pvedge's search, unless the weights are random."""
    plain, searched = path.with_suffix(f".{PLAIN}.onnx"), path.with_suffix(".int8.onnx")
    if not plain.exists():
        cases = trial.calibrated.calibration
        crops = cases.of(spread(cases.items, _PLAIN_CROPS)).crops()
        plain.write_bytes(to_int8(trial.model.graph, crops, "cpu"))
    if not searched.exists() and trial.model.manifest.network.origin != "random weights":
        searched.write_bytes(make_candidate(trial, "int8", "cpu").model.graph)


def contenders(model: Model, path: Path, device: str) -> Iterator[tuple[str, Variant, Model]]:
    """Each variant that `pvedge optimize` tries on that device, with its name and its model."""
    for variant in variants(model):
        if variant.backend not in (("torch",) if device == "cuda" else ("onnxruntime", "openvino")):
            continue
        narrowed = amended(model, precision=variant.precision)
        if variant.precision != "int8":
            yield f"{variant.backend} {variant.precision}", variant, narrowed
            continue
        for recipe in ("int8", PLAIN):
            if (graph := path.with_suffix(f".{recipe}.onnx")).exists():
                yield f"{variant.backend} {recipe}", variant, replace(narrowed, graph=graph.read_bytes())


def judge(path: Path, photos: Photos, device: str, threads: int | None) -> dict:
    model = load_model(path, weights=device == "cuda")
    found = {"weights": model.manifest.network.origin}
    with open_trial(
        model, Setup(photos.gate, PhotoOptions(region=photos.region), threads=threads), path
    ) as trial:
        if device == "cpu":
            make_int8(trial, path)
        for name, variant, contender in contenders(model, path, device):
            if variant.precision == "int8":
                candidate = Candidate(contender, name, trial.calibrated)
            else:
                candidate = make_candidate(trial, variant.precision, None)
            opened = open_backend(candidate.model, variant.backend, threads=threads, self_test=False)
            with closing(opened) as backend:
                finding = run_gate(backend, candidate.sides, variant.precision)
            seen, verdict = finding.agreement, "passed" if finding.passed else "refused"
            found[name] = f"{verdict}: {seen.changed} of {seen.tablets} changed, drift {seen.max_drift:.3f}"
            if (margin := candidate.model.manifest.recheck_margin) is not None:
                low, high = doubtful_scores(model.manifest.thresholds, margin)
                scores = trial.exact.gate.scores
                found["rechecked"] = round(float(np.mean((low <= scores) & (scores <= high))), 3)
    return found


def eager(model: Model, device: str) -> Callable[[], None]:
    """The library's own network on a tensor that is on the device already, as the paper times it."""
    classifier = restore_classifier(model).to(device)
    image = classifier.normalise(torch.tensor(model.self_test.crops[:1], device=device)).contiguous()

    @torch.inference_mode()
    def run() -> None:
        classifier.backbone(image)
        if device == "cuda":
            torch.cuda.synchronize()

    return run


def clock(path: Path, device: str, runs: int) -> dict:
    model = load_model(path)
    crop, jobs = np.array(model.self_test.crops[:1]), {EAGER: eager(model, device)}
    if device == "cpu":
        stock = onnxruntime.InferenceSession(model.graph, providers=["CPUExecutionProvider"])
        jobs[STOCK] = partial(stock.run, None, {"crops": crop})
    with ExitStack() as stack:
        for name, variant, contender in contenders(model, path, device):
            backend = stack.enter_context(closing(open_backend(contender, variant.backend, self_test=False)))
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


def choices(gate: dict, ms: dict) -> dict[str, tuple[float, str]]:
    """The time and name of the fastest variant that each rule allows."""
    alone = {name: ms[name] for name in ms if name in gate}
    # bf16 is timed with no second look, which costs an FP32 run for the gate's share of the tablets.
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


def summary(gates: Sequence[dict], times: Sequence[dict]) -> Iterator[str]:
    """Geometric means over the networks."""
    chosen = list(map(choices, gates, times))
    for rule in chosen[0]:
        for rival in filter(times[0].get, (EAGER, STOCK)):
            gain = geometric_mean(ms[rival] / best[rule][0] for ms, best in zip(times, chosen, strict=True))
            yield f"  {rule}: {gain:.2f}x {rival}"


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
            if name not in TRAINED:  # Its last layer knows the training photos by heart.
                photos = replace(photos, gate=photos.gate / "val")
            record(device, "gate", name, judge(path, photos, device, threads))


@main.command()
@_work
@_networks
@click.option("--runs", default=RUNS)
@click.pass_obj
def time(device: str, work: Path, networks: list[str], runs: int) -> None:
    for name in networks or PAPER_ARCHITECTURES:
        if name not in recorded(device, "time"):
            record(device, "time", name, clock(work_path(name, work), device, runs))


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
