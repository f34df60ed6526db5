"""`--area`, without a rig."""

import click
import pytest

import pvedge
from pvedge.cli import pvedge as commands
from pvedge.model import load_model
from tests.rig_photos import SECOND, frame, tablet, write_frames

LEFT, THROUGH_THE_SECOND = (0, 0, 250, 320), (0, 0, 370, 320)


@pytest.fixture(scope="module")
def two():
    return frame(0, tablet(0), tablet(0, SECOND, angle_deg=0))


def test_every_command_that_takes_a_region_takes_an_area():
    context = click.Context(commands)
    for name in commands.list_commands(context):
        options = {each.name for each in commands.get_command(context, name).params}
        assert ("area" in options) == ("region" in options or name == "locate"), name


def test_only_the_area_is_searched_and_boxes_are_those_of_the_photo(two):
    _, second = pvedge.locate(two).tablets
    (found,) = pvedge.locate(two, area=(250, 40, 480, 300)).tablets
    assert found.box == pytest.approx(second.box, abs=2)


def test_a_tablet_across_the_areas_edge_is_cut(two, run_cli, tmp_path):
    (path,) = write_frames(tmp_path / "photos", [two])
    whole, cut = run_cli("locate", path, "--area", "0,0,370,320", "--json").json[0]["tablets"]
    assert whole["reason"] is None and "cut by the area's edge" in cut["reason"]


def test_inspection_keeps_to_the_area(two, taught_model):
    with pvedge.Inspector(taught_model) as inspector:
        assert len(inspector.inspect(two, area=LEFT).tablets) == 1
        assert inspector.inspect(two, area=THROUGH_THE_SECOND).tablets[1].cause == "cut"
        result = inspector.inspect(two, area=(0, 0, 500, 320))
    assert (result.verdict, result.cause) == ("retake", "scale") and "leaves this 480 x 320" in result.reason


def test_evidence_records_its_area(taught_model, dataset, tmp_path):
    model = tmp_path / "copy.pvedge"
    model.write_bytes(taught_model.read_bytes())
    for area in (None, (2, 2, 318, 238)):
        pvedge.evaluate(model, dataset, area=area, record=True)
    assert [each.area for each in load_model(model).manifest.evidence] == [None, (2, 2, 318, 238)]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cropped": True, "area": LEFT}, "cropped and area exclude each other"),
        ({"region": LEFT, "area": LEFT}, "region and area exclude each other"),
        ({"area": (9, 0, 3, 5)}, "is not a box"),
        ({"area": (1, 2)}, "is not a box"),
    ],
)
def test_a_wrong_area_is_refused(options, words):
    with pytest.raises(pvedge.PvedgeError, match=words):
        pvedge.PhotoOptions(**options)
