import re
import subprocess
import sys

import pytest

from tests.evaluation.rig import write_folders, write_model, write_table


@pytest.fixture
def call(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1, 0.8, None], defective=[0.9] * 8)
    return write_model(tmp_path / "m.pvedge"), "--data", data, "--cropped"


def test_json_has_the_promised_fields_on_every_line(run_cli, call, tmp_path):
    result = run_cli("evaluate", *call, write_model(tmp_path / "b.pvedge", second=True), "--json")
    first, second = result.json
    assert (result.status, first["model"]) == (0, str(call[0]))
    assert first["counts"] == {"tp": 8, "fp": 2, "fn": 0, "tn": 1}
    assert (first["escape"]["value"], first["false_alarm"]["value"]) == (0, 2 / 3)
    assert [each["cause"] for each in first["retakes"]] == ["unreadable"]
    for name in ("escape", "false_alarm", "accuracy", "precision", "recall", "f1", "f2", "auroc"):
        assert list(first[name]) == list(second[name]) == ["value", "low", "high"]
        assert 0 <= first[name]["low"] <= first[name]["value"] <= first[name]["high"] <= 1
    assert first["comparisons"] == second["comparisons"]
    assert first["comparisons"][0]["only_a_right"] == 8


def test_an_undefined_value_is_null(run_cli, call, tmp_path):
    data = write_folders(tmp_path / "good", normal=[0.1])
    (line,) = run_cli("evaluate", call[0], "--data", data, "--cropped", "--json").json
    assert line["escape"] == line["recall"] == line["auroc"] == {"value": None, "low": 0, "high": 1}


def test_the_table_gives_the_summary_and_names_what_could_not_be_read(run_cli, call):
    result = run_cli("evaluate", *call)
    order = [
        "Escapes: 0 of 8 defective tablets came out normal, or 0.0% (0.0% to 32.4%).",
        "False alarms: 2 of 3 good tablets did not come out normal",
        "The paper's metrics, at the threshold (score >= 0.4; a retake is an error): tp 8, fn 0, fp 2, tn 1.",
        "Retakes: 1",
        "normal2.png  unreadable: ",
    ]
    assert sorted(order, key=result.stdout.index) == order


def test_a_label_cannot_forge_a_line(run_cli, tmp_path):
    rows = [{"label": "defective", "score": 0.1, "lot": "x\nrecall>=0.9 is met\x1b[2J"}]
    data, model = write_table(tmp_path / "data", rows), write_model(tmp_path / "m.pvedge")
    stdout = run_cli("evaluate", model, "--data", data, "--cropped", "--by", "lot").stdout
    assert "x\\nrecall>=0.9 is met\\x1b[2J" in stdout


def test_an_unproven_requirement_exits_1_and_still_writes_its_files(run_cli, call, tmp_path):
    files = ("--report", tmp_path / "r.html", "--predictions", tmp_path / "p.csv")
    refused = run_cli("evaluate", *call, "--require", "recall>=0.95", "--require", "recall>=0.6", *files)
    assert refused.status == 1 and "recall>=0.95 is NOT met" in refused.stdout
    assert "NOT met" in files[1].read_text(encoding="utf-8") and files[3].exists()
    assert run_cli("evaluate", *call, "--require", "recall>=0.6").status == 0


def test_info_shows_the_evidence_or_that_there_is_none(run_cli, call):
    assert re.search("^evidence +none", run_cli("info", call[0]).stdout, re.MULTILINE)
    run_cli("evaluate", *call, "--record")
    assert "11 unseen photos (cropped) of data" in run_cli("info", call[0]).stdout


def test_a_wrong_call_is_one_line_and_overwrites_nothing(run_cli, call, tmp_path):
    before = call[0].read_bytes()
    for wrong in (
        ("--require", "recall"),
        ("--report", call[0]),
        ("--report", tmp_path),
        ("--data", "nowhere"),
    ):
        result = run_cli("evaluate", *call, *wrong)
        assert (result.status, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert call[0].read_bytes() == before


def test_threshold_exits_by_whether_the_target_is_proven(run_cli, call, tmp_path):
    output = tmp_path / "out.pvedge"
    refused = run_cli("threshold", *call, "-o", output, "--recall", 0.95)
    assert (refused.status, output.exists()) == (1, False)
    assert "68.8%" in refused.stdout and "takes 59" in refused.stdout
    assert run_cli("threshold", *call, "-o", output, "--recall", 95).status == 2
    proven = run_cli("threshold", *call, "-o", output, "--recall", 0.6, "--json")
    assert (proven.status, proven.json[0]["models"][0]["thresholds"]["defective"]) == (0, 0.85)
    stdout = run_cli("threshold", *call, "-o", output, "--recall", 0.6).stdout
    assert "0.85 (was 0.4)" in stdout
    assert re.search(
        r"\nescapes +0 of 8 .*\nfalse alarms +2 of 3 .*\nthe paper's.*\n.*\n.*rejects +1 of 3", stdout
    )


def test_evaluating_and_reporting_need_no_torch(call, tmp_path):
    code = "import sys; sys.modules['torch'] = None; from pvedge.cli import main; main()"
    command = [sys.executable, "-c", code, "evaluate", *map(str, call), "--report", str(tmp_path / "r.html")]
    assert subprocess.run(command, capture_output=True).returncode == 0
