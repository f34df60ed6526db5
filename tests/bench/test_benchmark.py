import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest

import pvedge
from pvedge.backends import BackendInfo
from pvedge.bench import Benchmark, Latency, Timing
from pvedge.bench.plot import write_plot
from pvedge.bench.published import RTX_3060
from pvedge.bench.results import Machine

QUICK = ("--warmup", 1, "--runs", 6, "--threads", 1)


def test_with_no_arguments_it_times_a_drawn_model_and_says_what_could_not_run(run_cli):
    run = run_cli("bench", *QUICK)
    assert run.status == 0
    assert run.stdout.split()[:5] == ["backend", "device", "precision", "median", "ms"]
    assert "drawn tablets" in run.stderr
    assert "Not timed, torch:" in run.stderr


def test_json_csv_and_plot_hold_the_same_rows_and_a_failure_loses_none(run_cli, taught_model, tmp_path):
    model = tmp_path / "<a&b>.pvedge"
    model.write_bytes(taught_model.read_bytes())
    choices = ("--backend", "abacus", "--backend", "onnxruntime", "--batch", 1, "--batch", 4, *QUICK)
    run = run_cli(
        "bench", model, *choices, "--json", "--csv", tmp_path / "t.csv", "--plot", tmp_path / "t.svg"
    )
    assert (run.status, [row["batch"] for row in run.json]) == (2, [1, 4])
    assert run.json[1]["fps"] == pytest.approx(4000 / run.json[1]["median_ms"])
    assert run.json[0]["file_mb"] == model.stat().st_size / 1e6
    assert run.json[0]["load_ms"] > 0
    table = csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["p99_ms"]) for row in table] == [row["p99_ms"] for row in run.json]
    assert f"{model}, onnxruntime fp32, batch 4" in list(
        ElementTree.parse(tmp_path / "t.svg").getroot().itertext()
    )


def test_an_architecture_needs_no_weights_and_stands_beside_the_papers_figures():
    quick = {"warmup": 0, "runs": 2, "threads": 1}
    row, pair = pvedge.benchmark(
        backends=["onnxruntime"], arch="shufflenet_v2", batches=[1, 2], **quick
    ).rows()
    assert (row["paper_median_ms"], pair["paper_median_ms"]) == (12.54, None)
    assert row["params_m"] == pytest.approx(row["paper_params_m"], abs=0.02)
    assert row["gflops"] == pytest.approx(row["paper_gflops"], abs=0.02)


def test_nothing_is_built_if_no_backend_that_is_named_can_run(run_cli):
    run = run_cli("bench", "--arch", "all", "--backend", "abacus")
    assert (run.status, run.stderr.count("\n")) == (2, 1)


def test_photos_are_timed_stage_by_stage_and_unreadable_ones_are_counted(taught_model, dataset, tmp_path):
    for name in ("a.jpg", "b.jpg"):
        (tmp_path / name).write_bytes((dataset / "test" / "normal" / "00.jpg").read_bytes())
    (tmp_path / "c.jpg").write_bytes(b"")
    (row,) = pvedge.benchmark(taught_model, ["onnxruntime"], photos=tmp_path, warmup=1, runs=9).rows()
    assert all(0 < row[f"{stage}_ms"] < row["max_ms"] for stage in ("read", "locate", "crop", "score"))
    assert row["retakes"] == 3


def test_waiting_in_the_queue_counts_against_the_deadline(taught_model, dataset):
    def at_fixed_rate(deadline_ms):
        options = {"rate_hz": 1e9, "deadline_ms": deadline_ms, "warmup": 0, "runs": 8, "threads": 1}
        return pvedge.benchmark(taught_model, ["onnxruntime"], photos=dataset / "val", **options).timings[0]

    late = at_fixed_rate(1e-3)
    assert list(late.latency.samples_ms) == sorted(late.latency.samples_ms)
    assert (late.metrics["misses"], at_fixed_rate(1e9).metrics["misses"]) == (8, 0)


@pytest.mark.parametrize(
    "args",
    [
        "--rate 5",
        "--deadline 5",
        "--cropped",
        "--arch alexnet",
        "--plot a.png",
        "--csv other.pvedge",
        "--batch 1000000",
        "--photos DIR --rate 0",
        "--photos DIR --batch 2",
    ],
)
def test_options_that_do_not_fit_are_refused(run_cli, taught_model, dataset, args):
    run = run_cli("bench", taught_model, *(dataset if arg == "DIR" else arg for arg in args.split()))
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("samples_ms", [[1.0], [0.7, 3.0], [0.04, 65000.0]])
def test_the_plots_axis_holds_every_sample_and_has_room_for_its_labels(samples_ms, tmp_path):
    timing = Timing("a", BackendInfo("b", "cpu", "fp32", "1"), 1, 0, Latency.of(samples_ms))
    write_plot(Benchmark((timing,), Machine.here(), {}, {}), tmp_path / "a.svg")
    labels = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}text[@text-anchor='middle']")
    assert float(labels[0].text) <= min(samples_ms) <= max(samples_ms) < float(labels[-1].text)
    assert np.diff([float(label.get("x")) for label in labels]).min() > 40


def test_a_jetsons_power_mode_and_temperature_are_recorded(tmp_path):
    """The files stand in for a Jetson, and prove nothing about one."""
    for name, text in {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "var/lib/nvpmodel/status": "pmode:0001 fmode:quiet",
        "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=1 NAME=7W >\n",
        "sys/class/thermal/thermal_zone0/temp": "48500\n",
        "sys/class/thermal/thermal_zone1/temp": "-256000\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    machine = Machine.here(tmp_path)
    assert (machine.board, machine.power_mode, machine.temperature_c) == (
        "NVIDIA Jetson Orin Nano Developer Kit",
        "7W",
        48.5,
    )


def test_the_papers_efficiency_table_is_as_published(shared_data):
    published = json.loads((shared_data.parent / "published-figures.json").read_bytes())
    assert {name: vars(row) for name, row in RTX_3060.items()} == published["efficiency_rtx3060"]
