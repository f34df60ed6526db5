import json

import pytest
from click.testing import CliRunner

import pvedge
from benchmarks import paper_study
from pvedge.networks.catalogue import PAPER_ARCHITECTURES
from tests.photos import photo


def test_the_figures_printed_beside_ours_are_the_published_ones(shared_data):
    source = json.loads((shared_data.parent / "published-figures.json").read_bytes())
    for name, table in source["classification"].items():
        assert paper_study.PUBLISHED[name].keys() == PAPER_ARCHITECTURES.keys()
        assert all(row.items() <= table[arch].items() for arch, row in paper_study.PUBLISHED[name].items())


def test_seeds_give_a_mean_and_a_deviation():
    assert [paper_study.spread(each) for each in ([0.8, 0.9], [0.8], [0.8, None])] == [
        "85.0 ± 7.1",
        "80.0",
        "-",
    ]


def write_photos(root, folders):
    for number, (folder, defect) in enumerate(sorted(folders * 3, key=lambda each: each[0])):
        (root / folder).mkdir(parents=True, exist_ok=True)
        photo(100 * len(folders) + number, defect, size=(180, 180)).image.save(
            root / folder / f"{number}.jpg"
        )
    return str(root)


@pytest.mark.slow
def test_a_small_study_runs_and_continues_where_it_was_stopped(tmp_path, monkeypatch):
    classes = [("normal", None), ("defective", "stain")]
    folders = [(f"{split}/{name}", defect) for split in ("Train", "Val", "Test") for name, defect in classes]
    transfer = write_photos(tmp_path / "pillqc", [("normal", None), ("chip", "chip"), ("dirt", "speck")])
    call = [write_photos(tmp_path / "data", folders), "--transfer", transfer, "-o", str(tmp_path / "study")]
    call += ["--arch=shufflenet_v2", "--arch=mobilenet_v3_small", "--seed=7", "--seed=8"]
    call += ["--weights=none", "--epochs=1", "--runs=5"]
    trained, train = [], pvedge.train

    def stop_at_the_second(data, arch, output, **choices):
        trained.append((arch, choices["seed"]))
        if len(trained) == 2:
            raise KeyboardInterrupt
        return train(data, arch, output, **choices)

    monkeypatch.setattr(pvedge, "train", stop_at_the_second)
    assert CliRunner().invoke(paper_study.main, call).exit_code == 1
    result = CliRunner().invoke(paper_study.main, call, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert (len(trained), len(set(trained))) == (5, 4)
    assert all(
        text in result.stdout for text in ("Mahmood", "84.8 (78.8 to 89.9)", "±", "a random start", "12.54")
    )
    measured = json.loads((tmp_path / "study" / "shufflenet_v2-seed7.pillqc.json").read_bytes())["result"]
    assert sum(measured["counts"].values()) == 6
    assert CliRunner().invoke(paper_study.main, call).stdout == result.stdout
    assert CliRunner().invoke(paper_study.main, [*call, "--epochs=2"]).exit_code == 2
