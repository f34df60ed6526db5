import dataclasses
import os
import re
import shutil
import sys

import pytest

import pvedge
from pvedge.errors import DatasetError
from pvedge.evaluation import Evaluation, observing
from pvedge.evaluation.report import pictures
from pvedge.model import Thresholds
from tests.evaluation.rig import write_folders, write_model, write_photo, write_table

MARKUP = "<script>document.title='x'<!--{{7*7}}&amp;\"'"
ROWS = [
    ("trained.png", "normal", 0.1, "old"),
    ("good.png", "normal", 0.2, "old"),
    ("alarm.png", "normal", 0.6, "new"),
    ("정제.png", "chip", 0.9, "new"),
    ("near.png", "chip", 0.36, "old"),
    ("missed.png", "stain", 0.1, "new"),
    ("broken.png", "stain", None, "new"),
]


@pytest.fixture(scope="module")
def evaluation(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    data = write_table(
        root / "data", [dict(zip(("path", "label", "score", "phone"), r, strict=True)) for r in ROWS]
    )
    model = write_model(
        root / "m.pvedge", head="kinds", seen=[(data.parent / "trained.png", "trained", "normal")]
    )
    return pvedge.evaluate(model, data, cropped=True)


@pytest.fixture(scope="module")
def report(evaluation, tmp_path_factory):
    path = tmp_path_factory.mktemp("alone") / "report.html"
    pvedge.write_report(evaluation, path)
    return path


def names(page):
    return page.locator("#gallery .name").all_text_contents()


def tiles(page):
    return {
        each.get_attribute("id"): int(each.inner_text().split()[0])
        for each in page.locator(".tiles button").all()
    }


def cell(page, matrix, row, column):
    return (
        page.locator(".matrix:visible").nth(matrix).locator("tbody tr").nth(row).locator("button").nth(column)
    )


def test_the_summary_comes_first_and_the_record_names_the_model(evaluation, report):
    text = report.read_text(encoding="utf-8")
    order = [
        "Escapes: 1 of 4 defective tablets",
        "False alarms: 1 of 2 good tablets",
        "If 1% of 10,000",
        "Confusion",
        "tp 1, fn 3, fp 1, tn 1",
    ]
    assert sorted(order, key=text.index) == order
    assert evaluation.runs[0].digest in text and f"onnxruntime {evaluation.runs[0].backend.version}" in text
    assert "compliant" not in text


def test_a_cell_opens_its_photos_with_their_heat_maps(open_page, report):
    page = open_page(report)
    assert names(page) == ["missed.png", "alarm.png", "정제.png", "broken.png", "near.png", "good.png"]
    cell(page, 0, 0, 3).click()
    assert names(page) == ["alarm.png"]
    page.wait_for_function(
        "() => [...document.querySelectorAll('#gallery img')].every((img) => img.naturalWidth)"
    )
    assert page.locator("#gallery .heat").bounding_box() == page.locator("#gallery .photo").bounding_box()
    page.uncheck("[name=heat]")
    assert page.locator("#gallery .heat").is_hidden()
    page.click("#gallery .frame")
    assert "phone: new" in page.inner_text("dialog")
    page.keyboard.press("Escape")
    cell(page, 1, 2, 3).click()
    assert names(page) == ["broken.png"]


def test_the_switch_adds_seen_photos_to_the_details_and_never_to_the_summary(open_page, report):
    page = open_page(report)
    summary = page.inner_text(".summary")
    assert cell(page, 0, 0, 0).inner_text().split() == ["1", "50.0%"] and "trained.png" not in names(page)
    page.check("[value=all]")
    assert cell(page, 0, 0, 0).inner_text().split() == ["2", "66.7%"] and "trained.png" in names(page)
    assert page.get_by_text("are not evidence").is_visible()
    assert page.inner_text(".summary") == summary


def test_filters_combine(open_page, report):
    page = open_page(report)
    page.select_option("[name=label]", "chip")
    assert names(page) == ["정제.png", "near.png"]
    page.select_option("[name=verdict]", "review")
    assert names(page) == ["near.png"]
    page.click("[type=reset]")
    page.select_option("[name=cause]", "unreadable")
    assert (names(page), page.inner_text("#gallery .cause")) == (["broken.png"], "unreadable")
    page.click("[type=reset]")
    page.select_option("[name=group]", label="phone: new")
    page.fill("[name=from]", "0.5")
    page.fill("[name=to]", "0.7")
    assert names(page) == ["alarm.png"]


def test_the_slider_recounts_and_moves_the_marks_on_the_charts(open_page, report):
    page = open_page(report)
    charts = "[...document.querySelectorAll('canvas')].map((canvas) => canvas.toDataURL())"
    before = page.evaluate(charts)
    assert tiles(page) == {"escapes": 1, "alarms": 1, "caught": 3, "passed": 1}
    page.fill("#threshold", "100")
    assert page.inner_text("#at") == "0.5, review from 0.375"
    assert tiles(page) == {"escapes": 2, "alarms": 1, "caught": 2, "passed": 1}
    assert page.inner_text("#rates").startswith("Escapes 50.0% (15.0% to 85.0%); false alarms 50.0%")
    page.click("#escapes")
    assert names(page) == ["missed.png", "near.png"]
    page.fill("#threshold", "50")
    assert "(score >= 0.3; a retake is an error): tp 2, fn 2, fp 1, tn 1" in page.inner_text("#paper")
    assert [new != old for new, old in zip(page.evaluate(charts), before, strict=True)] == [True] * 3
    page.click("#own")
    assert page.inner_text("#at") == "0.4 (the model's), review from 0.3"


@pytest.mark.parametrize(
    ("verdict", "cause", "score"),
    [
        ("review", "fragment", 0.32),
        ("review", "damage", 0.1),
        ("review", "size", 0.1),
        ("retake", "scale", 0.1),
    ],
)
def test_no_threshold_passes_a_tray_with_a_tablet_that_its_score_did_not_stop(
    open_page, tmp_path, monkeypatch, verdict, cause, score
):
    inspect = pvedge.Inspector.inspect_with

    def with_a_second_tablet(*args, **options):
        result = inspect(*args, **options)
        second = dataclasses.replace(result.tablets[0], verdict=verdict, cause=cause, score=score, held=True)
        return dataclasses.replace(result, tablets=(*result.tablets, second))

    monkeypatch.setattr(pvedge.Inspector, "inspect_with", with_a_second_tablet)
    data = write_folders(tmp_path / "data", normal=[0.5], defective=[0.5])
    thresholds = Thresholds(defective=0.3, review=0.3, origin="")
    model = write_model(tmp_path / "m.pvedge", thresholds=thresholds)
    pvedge.write_report(pvedge.evaluate(model, data, cropped=True), tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    page.press("#threshold", "End")
    assert "tp 0, fn 1" in page.inner_text("#paper")
    assert tiles(page) == {"escapes": 0, "alarms": 1, "caught": 1, "passed": 0}
    page.click("#caught")
    assert names(page) == ["defective/defective0.png"]


def test_it_fits_a_phone_and_prints_without_controls(open_page, report):
    page = open_page(report)
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth === 360")
    assert page.locator("#roc canvas").bounding_box()["width"] > 300
    page.emulate_media(media="print")
    assert page.locator("#filters").is_hidden() and page.locator("#roc canvas").is_visible()
    assert page.pdf().startswith(b"%PDF")


def test_names_and_labels_stay_text(open_page, tmp_path):
    name = f"{MARKUP}.png" if os.name == "posix" else "a&amp;.png"
    rows = [
        {"path": name, "label": "</script><b>chip", "score": 0.1, MARKUP: "</script>"},
        {"label": "normal", "score": 0.1, MARKUP: "</script>"},
    ]
    data, model = write_table(tmp_path / "data", rows), write_model(tmp_path / name.replace("png", "pvedge"))
    evaluation = pvedge.evaluate(model, data, cropped=True, defective=["</script><b>chip"], by=[MARKUP])
    pvedge.write_report(evaluation, tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    assert (page.title(), page.locator("script").count()) == (f"Evaluation of {model}", 3)
    cell(page, 0, 1, 0).click()
    assert names(page) == [name]
    assert f"By {MARKUP}" in page.locator("h2").all_text_contents()


def test_several_runs_are_compared_and_each_can_be_shown(open_page, tmp_path):
    models = [write_model(tmp_path / "a.pvedge"), write_model(tmp_path / "b.pvedge", second=True)]
    home = write_folders(tmp_path / "home", normal=[0.1], defective=[0.9])
    away = shutil.make_archive(tmp_path / "away", "zip", write_folders(tmp_path / "away", normal=[None, 0.9]))
    pvedge.write_report(pvedge.evaluate(models, [home, away], cropped=True), tmp_path / "r.html")
    page = open_page(tmp_path / "r.html")
    assert page.locator("#comparison table").count() == 4
    page.select_option("#run", index=1)
    assert "Escapes: 1 of 1" in page.locator(".summary:visible").inner_text()
    page.select_option("#run", index=2)
    assert "nothing is known about escapes" in page.locator(".summary:visible").inner_text()
    assert names(page) == ["normal/normal0.png", "normal/normal1.png"]


def test_ten_thousand_photos_give_a_small_page_with_a_picture_of_every_error(
    evaluation, open_page, tmp_path, monkeypatch
):
    monkeypatch.setattr(pictures, "MAX_PICTURES", 20)
    (run,) = evaluation.runs
    right = [dataclasses.replace(run.observations[1]) for _ in range(9_993)]
    large = dataclasses.replace(run, observations=(*right, *run.observations))
    pvedge.write_report(Evaluation((large,)), tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("data:image/jpeg") == 20
    assert (tmp_path / "r.html").stat().st_size < 3_000_000
    page = open_page(tmp_path / "r.html")
    assert page.inner_text("#matching").startswith("9,999 of 9,999 photos") and len(names(page)) == 24
    page.check("[name=errors]")
    assert page.locator("#gallery .photo").count() == len(names(page)) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode_reaches_every_output(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    write_photo(tmp_path / odd / "defective" / f"{odd}.png", 0.1)
    evaluation = pvedge.evaluate(
        write_model(tmp_path / "m.pvedge"), tmp_path / odd, cropped=True, record=True
    )
    for write in (pvedge.write_report, pvedge.write_predictions):
        write(evaluation, tmp_path / "out")
        assert "caf\\udce9.png" in (tmp_path / "out").read_text(encoding="utf-8")


def test_a_large_photo_is_read_only_once_and_gives_the_same_pictures(tmp_path, monkeypatch):
    data, model = write_folders(tmp_path / "data", normal=[0.1, 0.9]), write_model(tmp_path / "m.pvedge")

    def shown(evaluation):
        pvedge.write_report(evaluation, tmp_path / "r.html")
        return re.findall(r"data:image/[^\"]+", (tmp_path / "r.html").read_text(encoding="utf-8"))

    read_twice = shown(pvedge.evaluate(model, data, cropped=True))
    monkeypatch.setattr(observing, "_LARGE_PIXELS", 100)
    evaluation = pvedge.evaluate(model, data, cropped=True)
    shutil.rmtree(data)
    assert shown(evaluation) == read_twice and len(read_twice) == 4


def test_a_photo_that_changed_since_its_verdict_is_not_shown(tmp_path):
    data = write_folders(tmp_path / "data", normal=[0.1])
    evaluation = pvedge.evaluate(write_model(tmp_path / "m.pvedge"), data, cropped=True)
    write_photo(data / "normal" / "normal0.png", 0.9)
    with pytest.raises(DatasetError, match="has changed"):
        pvedge.write_report(evaluation, tmp_path / "r.html")
