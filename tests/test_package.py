"""What the package loads, each in a process of its own."""

import subprocess
import sys

import pvedge

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "timm", "safetensors", "openvino", "tensorrt"]))
from pvedge.cli import main
main()
"""


def python(code, *args):
    return subprocess.run([sys.executable, "-c", code, *map(str, args)], capture_output=True, text=True)


def test_importing_pvedge_loads_neither_torch_nor_a_backend():
    loaded = python("import sys, pvedge; print(*sys.modules)").stdout.split()
    assert "pvedge" in loaded
    assert not {"torch", "onnxruntime", "openvino", "numpy"} & set(loaded)


def test_every_public_name_exists():
    assert all(callable(getattr(pvedge, name)) for name in pvedge.__all__)


def test_inspect_and_bench_need_no_extra_and_train_names_its_own(trained_model, dataset, tmp_path):
    assert python(WITHOUT_EXTRAS, "inspect", trained_model, dataset / "test" / "normal").returncode == 0
    assert "onnxruntime" in python(WITHOUT_EXTRAS, "bench", trained_model, "--runs", 5).stdout
    refused = python(WITHOUT_EXTRAS, "train", dataset, "--arch", "resnet50", "-o", tmp_path / "m")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "[train]" in refused.stderr


def test_the_demo_runs_on_the_base_install(tmp_path):
    run = python(WITHOUT_EXTRAS, "demo", "-o", tmp_path)
    assert run.returncode == 0, run.stderr
    assert run.stdout.startswith("These tablets are drawn")
    rows = [line.split() for line in run.stdout.splitlines() if line]
    assert [row[0] for row in rows if len(row) > 3 and row[3].endswith(".jpg")] == ["normal", "defective"]
    assert [row[:2] for row in rows[-2:]] == [["pvedge", "teach"], ["pvedge", "inspect"]]
    assert len(list((tmp_path / "annotated").iterdir())) == 2
    assert "<html" in (tmp_path / "demo-report.html").read_text(encoding="utf-8")


def test_onnx_runtime_keeps_no_telemetry_in_the_home_folder(trained_model, dataset, tmp_path):
    """Its uploader, which stays off wherever CI is set, starts by writing a device id there."""
    command = [sys.executable, "-m", "pvedge", "inspect", trained_model, dataset / "test" / "normal"]
    assert subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True).returncode == 0
    assert not list(tmp_path.iterdir())
