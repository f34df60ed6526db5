import os
import shutil
import subprocess
import sys

import click
import pytest
from PIL import Image

from pvedge.cli import pvedge as commands
from tests.photos import photo, tray


def test_inspect_prints_one_json_line_a_photo_and_a_damaged_one_stops_nothing(
    run_cli, any_model, dataset, tmp_path
):
    folder = shutil.copytree(dataset / "test" / "defective", tmp_path / "партия")
    (folder / "02.jpg").write_bytes((folder / "02.jpg").read_bytes()[:3000])
    (folder / "Thumbs.db").write_bytes(b"stray")
    run = run_cli("inspect", any_model, folder, "--json", "--annotate", tmp_path / "marked")
    assert run.status == 1
    assert [line["verdict"] for line in run.json] == ["defective"] * 2 + ["retake"] + ["defective"] * 3
    first = run.json[0]
    assert (first["source"], first["model"], first["backend"]) == (
        str(folder / "00.jpg"),
        str(any_model),
        "onnxruntime",
    )
    assert first["elapsed_ms"] > 0
    assert first["tablets"][0].keys() >= {"box", "score", "verdict"}
    assert len(list((tmp_path / "marked").iterdir())) == 6


def test_inspect_exits_0_only_when_everything_is_normal(run_cli, trained_model, dataset):
    good = dataset / "test" / "normal"
    run = run_cli("inspect", trained_model, good)
    assert (run.status, run.stderr.split(" (")[0]) == (0, "6 photos: 6 normal")
    assert [line.split()[0] for line in run.stdout.splitlines()] == ["verdict"] + ["normal"] * 6
    assert run_cli("inspect", trained_model, good, "--expect", 2).status == 1


def test_a_second_run_does_not_take_annotated_pictures_for_photos(run_cli, taught_model, tmp_path):
    photo(0).image.save(tmp_path / "a.jpg")
    for _ in range(2):
        run = run_cli("inspect", taught_model, tmp_path, "--json", "--annotate", tmp_path / "marked")
        assert [line["source"] for line in run.json] == [str(tmp_path / "a.jpg")]


def test_results_that_nobody_reads_do_not_pass(taught_model, dataset):
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-m", "pvedge", "inspect", taught_model, dataset / "train" / "normal"]
    run = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, check=False)
    os.close(write_end)
    assert (run.returncode, run.stderr) == (1, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
def test_a_file_name_cannot_forge_a_row(run_cli, taught_model, tmp_path):
    photo(0, "stain").image.save(tmp_path / "a\nnormal \x1b[2K\udcff.jpg")
    assert len(run_cli("inspect", taught_model, tmp_path).stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("inspect missing.pvedge PHOTOS", "no model file at missing.pvedge"),
        ("inspect PHOTO PHOTOS", "not a pvedge model"),
        ("inspect MODEL missing", "missing"),
        ("inspect MODEL EMPTY", "no photo"),
        ("inspect MODEL PHOTOS --backend abacus", "no backend named 'abacus'"),
        ("inspect MODEL PHOTOS --backend torch", "taught"),
        ("inspect MODEL PHOTOS --region 1,2,3", "four whole numbers"),
        ("inspect MODEL PHOTOS --region 9,9,1,1", "not a box"),
        ("inspect MODEL --region=0,0,9,9 PHOTOS --region 9,9,20,20", "--region takes one value"),
        ("teach PHOTOS -o a --output b", "-o/--output takes one value"),
        ("inspect MODEL PHOTOS --annotate PHOTO", "not a writable folder"),
        ("inspect MODEL", "Missing argument"),
        ("locate PHOTOS --crops PHOTOS", "choose a folder outside it"),
        ("screen PHOTOS --annotate PHOTO", "not a writable folder"),
        ("teach PHOTOS -o EMPTY", "is a folder"),
        ("bench MODEL --backend abacus", "no backend named"),
        ("info PHOTO", "not a pvedge model"),
        ("examine", "No such command"),
    ],
)
def test_a_wrong_call_is_one_line_and_exit_2(run_cli, taught_model, dataset, tmp_path, args, cause):
    photos = dataset / "test" / "normal"
    names = {"MODEL": taught_model, "PHOTOS": photos, "PHOTO": photos / "00.jpg", "EMPTY": tmp_path}
    run = run_cli(*(names.get(arg, arg) for arg in args.split()))
    assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)
    assert cause in run.stderr


def two_values(option):
    if option.name in ("region", "area"):
        return [["0,0,8,8"], ["0,0,9,9"]]
    kinds = option.type.types if option.nargs > 1 else [option.type]
    numbers = ("0.25", "0.5") if isinstance(option.type, click.types.FloatParamType) else ("8", "9")
    return [[getattr(kind, "choices", numbers)[place] for kind in kinds] for place in (0, 1)]


@pytest.mark.parametrize("name", commands.list_commands(click.Context(commands)))
def test_no_option_of_any_command_silently_replaces_its_first_value(run_cli, name):
    options = [each for each in commands.get_command(None, name).params if isinstance(each, click.Option)]
    for option in options:
        if option.secondary_opts:
            words = [option.opts[0], option.secondary_opts[0]]
        elif not option.is_flag and not option.multiple:
            words = [word for values in two_values(option) for word in (option.opts[0], *values)]
        else:
            continue
        run = run_cli(name, *words)
        assert (run.status, run.stderr.count("\n")) == (2, 1)
        assert option.opts[0] in run.stderr and "takes one value" in run.stderr


def test_an_option_may_be_repeated_with_the_same_value(run_cli, taught_model, dataset):
    repeats = ["--region", "0,0,320,240", "--region", "0 0 320 240", "--json", "--json"]
    run = run_cli("inspect", taught_model, dataset / "test" / "normal" / "00.jpg", *repeats)
    assert run.json[0]["tablets"][0]["box"] == [0, 0, 320, 240]


def test_locate_gives_boxes_and_full_resolution_crops(run_cli, tmp_path):
    tray(0, 7, length_px=200).image.save(tmp_path / "tray.png")
    run = run_cli("locate", tmp_path / "tray.png", "--json", "--crops", tmp_path / "crops")
    assert (run.status, len(run.json[0]["tablets"])) == (0, 7)
    assert [200 < Image.open(path).width < 240 for path in (tmp_path / "crops").iterdir()] == [True] * 7
    (tmp_path / "torn.jpg").write_bytes(b"")
    assert run_cli("locate", tmp_path / "torn.jpg").status == 1


def test_bench_follows_the_papers_protocol_on_each_backend(run_cli, trained_model):
    run = run_cli(
        "bench", trained_model, "--json", "--backend", "onnxruntime", "--backend", "torch", "--threads", 1
    )
    assert [(line["backend"], line["precision"], line["warmup"], line["runs"]) for line in run.json] == [
        ("onnxruntime", "fp32", 50, 500),
        ("torch", "fp32", 50, 500),
    ]
    for line in run.json:
        assert line["fps"] == pytest.approx(1000 / line["median_ms"])
        assert 0 <= line["iqr_ms"] <= line["p99_ms"] <= line["max_ms"]


def test_info_tells_the_thresholds_the_evidence_and_the_backends(run_cli, trained_model):
    rows = dict(
        map(str.strip, line.split("  ", 1)) for line in run_cli("info", trained_model).stdout.splitlines()
    )
    assert rows["thresholds"].startswith("defective from 0.400, review from 0.300")
    assert rows["evidence"].startswith("none")
    assert rows["backend onnxruntime"] == "ready"
    assert run_cli("info", trained_model, "--json").json[0]["labels"] == ["normal", "defective"]
    assert run_cli("info", "--json").json[0]["backends"]["onnxruntime"] is None
