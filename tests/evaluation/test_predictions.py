import csv

import pytest

import pvedge
from tests.evaluation.rig import write_folders, write_model, write_table


def test_every_photo_has_a_row_and_no_text_is_a_formula(tmp_path, monkeypatch):
    notes = ["=1+1", " @SUM(A1)", "a;=1+1", 'два, "три"\nчетыре']
    rows = [
        {"path": f"-{n}.png", "label": "defective", "score": 0.8, "+note": t} for n, t in enumerate(notes)
    ]
    rows[3]["score"] = None
    monkeypatch.chdir(write_table(tmp_path / "data", rows).parent)
    model = write_model(tmp_path / "m.pvedge", seen=[(tmp_path / "data" / "-0.png", "trained", "defective")])
    pvedge.write_predictions(pvedge.evaluate(model, "labels.csv", cropped=True), tmp_path / "out.csv")

    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        written = list(csv.DictReader(file))
    assert [row["photo"] for row in written] == [f"'-{number}.png" for number in range(4)]
    assert [row["'+note"] for row in written] == ["'=1+1", "'@SUM(A1)", "a;'=1+1", notes[3]]
    assert [row["seen"] for row in written] == ["trained on", "", "", ""]
    assert float(written[1]["score"]) == float(written[1]["p(defective)"]) == pytest.approx(0.8)
    assert (written[3]["verdict"], written[3]["score"]) == ("retake", "")


def test_the_cause_is_the_last_column_even_if_the_data_has_one_of_that_name(tmp_path):
    rows = [{"label": "defective", "score": score, "cause": "press"} for score in (0.1, 0.9, None)]
    model, data = write_model(tmp_path / "m.pvedge"), write_table(tmp_path / "data", rows)
    pvedge.write_predictions(pvedge.evaluate(model, data, cropped=True), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        ends = [row[-2:] for row in csv.reader(file)]
    assert ends == [["cause (data)", "cause"], ["press", ""], ["press", "damage"], ["press", "unreadable"]]


@pytest.mark.parametrize("labelled_by", ["folders", "a CSV"])
def test_predictions_left_beside_the_photos_do_not_become_the_labels(tmp_path, labelled_by):
    model, data = write_model(tmp_path / "m.pvedge"), tmp_path / "data"
    if labelled_by == "folders":
        write_folders(data, normal=[0.1, 0.32], defective=[0.9])
    else:
        write_table(data, [{"label": "normal", "score": 0.1}, {"label": "defective", "score": 0.9}])
    first = pvedge.evaluate(model, data, cropped=True)
    pvedge.write_predictions(first, data / "predictions.csv")
    pvedge.write_report(first, data / "report.html")
    again = pvedge.evaluate(model, data, cropped=True).runs[0]
    assert (again.metrics.counts, again.columns) == (first.runs[0].metrics.counts, ())
