from dataclasses import replace

import numpy as np
import onnx
import pytest

import pvedge
from pvedge.backends import open_backend, variants
from pvedge.bench import Latency
from pvedge.deploy import optimize
from pvedge.deploy.candidates import amended, source_model
from pvedge.deploy.quantisation import fine_tuning
from pvedge.deploy.quantisation.search import RecipeSearch
from pvedge.deploy.quantisation.trunk import Initializers
from pvedge.model import load_model


@pytest.fixture
def broken_int8(monkeypatch):
    """INT8 is the fastest, and its recipe calls everything normal."""
    search = RecipeSearch.run

    def broken(self):
        best = search(self)
        model = onnx.load_from_string(best.graph)
        (last,) = (node for node in model.graph.node if node.op_type == "Gemm")
        Initializers(model)[last.input[2]] = np.float32([20, -20])
        return replace(best, graph=model.SerializeToString())

    def later_is_faster(jobs, **protocol):
        return {name: Latency.of([10 - place]) for place, name in enumerate(jobs)}, {}

    monkeypatch.setattr(RecipeSearch, "run", broken)
    monkeypatch.setattr(optimize, "time_interleaved", later_is_faster)


def test_the_fastest_variant_that_passes_is_written_and_auto_takes_it(any_model, dataset, tmp_path, run_cli):
    run = run_cli(
        "optimize",
        any_model,
        "--data",
        dataset,
        "-o",
        tmp_path / "fast.pvedge",
        "--runs",
        3,
        "--no-fine-tune",
        "--json",
    )
    (chosen,) = (entry for entry in run.json if entry["chosen"])
    offered = [(each.backend, each.precision) for each in variants(load_model(any_model))]
    assert [(entry["backend"], entry["precision"]) for entry in run.json] == offered
    assert chosen["median_ms"] == min(entry["median_ms"] for entry in run.json if entry["passed"])
    with pvedge.Inspector(tmp_path / "fast.pvedge") as fast, pvedge.Inspector(any_model) as exact:
        assert (fast.backend.name, fast.backend.precision) == (chosen["backend"], chosen["precision"])
        after, before = (
            [each.verdict for each in one.inspect_many(dataset / "val")] for one in (fast, exact)
        )
    assert after == before


def test_a_faster_variant_that_fails_is_shown_and_passed_over(
    broken_int8, trained_model, dataset, tmp_path, run_cli
):
    options = ("--backend", "onnxruntime", "--no-fine-tune")
    run = run_cli("optimize", trained_model, "--data", dataset, "-o", tmp_path / "fast.pvedge", *options)
    rows = [line.split()[:3] for line in run.stdout.splitlines()]
    assert run.status == 0 and ["onnxruntime", "int8", "refused"] in rows
    assert "would pass as normal" in run.stderr
    assert load_model(tmp_path / "fast.pvedge").manifest.precision != "int8"


def test_fine_tuning_gives_int8_a_second_chance(broken_int8, trained_model, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "STEPS", 2)
    result = pvedge.optimize_model(
        trained_model, dataset, tmp_path / "a.pvedge", backends=["onnxruntime"], threads=1
    )
    assert [entry.passed for entry in result.entries[-2:]] == [False, True]
    assert result.chosen.fine_tuned and "fine-tuned" in result.model.manifest.optimization.recipe


def test_a_bf16_model_keeps_its_margin_and_can_go_back_to_fp32(trained_model, dataset, tmp_path, monkeypatch):
    source = load_model(trained_model)
    only_bf16 = [each for each in variants(source) if each.precision == "bf16"]
    if not only_bf16:
        pytest.skip("no backend has bf16 here")
    monkeypatch.setattr("pvedge.deploy.optimize.variants", lambda _: only_bf16)
    pvedge.optimize_model(trained_model, dataset, tmp_path / "a.pvedge", runs=1, threads=1)
    fast = load_model(tmp_path / "a.pvedge")
    assert fast.manifest.recheck_margin >= 1 and "again in FP32" in fast.manifest.optimization.recipe
    assert amended(fast, recheck_margin=0.0).digest != fast.digest
    assert source_model(fast).digest == source.digest
    assert open_backend(fast, "onnxruntime", threads=1).info.precision == "fp32"


def test_a_backend_that_is_named_works_or_raises(taught_model, dataset, tmp_path, run_cli):
    run = run_cli(
        "optimize", taught_model, "--data", dataset, "-o", tmp_path / "a.pvedge", "--backend", "torch"
    )
    assert run.status == 2 and "has no torch network" in run.stderr


def test_photos_that_cannot_judge_the_model_write_nothing(taught_model, dataset, tmp_path, run_cli):
    data = dataset / "train" / "defective"
    run = run_cli(
        "optimize", taught_model, "--data", data, "-o", tmp_path / "a.pvedge", "--backend", "onnxruntime"
    )
    assert run.status == 1 and not list(tmp_path.iterdir())
