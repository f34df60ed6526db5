"""Damaged datasets give one clear line, or samples among which no defect has become normal."""

import random
from contextlib import suppress

import pytest

from pvedge.data import open_dataset
from pvedge.errors import DatasetError, PhotoError
from tests.data.building import contents, photos, write_folder, write_zip

ROUNDS = [300, pytest.param(20_000, marks=pytest.mark.slow)]
TOKENS = [b",", b";", b'"', b"\n", b"\r", b"\0", b"\\", b"/", b"..", b"\xff", b"\xff\xff\xff\x7f", b"x" * 300]
PHOTOS = {f"img/{n}.jpg": f"{('fine', 'flawed')[n % 2]} {n}" for n in range(6)}
TABLE = "path,label,split,tablet\n" + "".join(
    f"img/{n}.jpg,{('normal', 'chip;crack')[n % 2]},{('train', 'val', 'test')[n // 2]},T{n}\n"
    for n in range(6)
)
TICKS = "Lot 7\n\nPhoto;OK;Defective? (1/0);Tablet\n" + "".join(
    f"C:\\data\\img\\{n}.jpg;{('yes;no', 'no;yes')[n % 2]};{n}\n" for n in range(6)
)


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        piece = rng.choice([rng.choice(TOKENS), rng.randbytes(1), b""])
        data[at : at + rng.choice([0, 1, len(piece), len(piece)])] = piece
    return bytes(data)


def opens_safely(path):
    try:
        with open_dataset(path) as dataset:
            for sample in dataset.samples:
                with suppress(PhotoError):
                    assert sample.defective or not sample.read().startswith(b"flawed")
            assert dataset.held_out()
            dataset.for_training()
    except DatasetError as error:
        assert len(str(error).splitlines()) == 1
        return False
    return True


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_csv_files(tmp_path, rounds):
    rng, path = random.Random(0), write_folder(tmp_path, PHOTOS) / "labels.csv"
    outcomes = set()
    for _ in range(rounds):
        path.write_bytes(damaged(rng.choice([TABLE, TICKS]).encode(), rng))
        outcomes.add(opens_safely(path))
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_damaged_zips(tmp_path, rounds):
    rng, path = random.Random(0), tmp_path / "data.zip"
    sorted_by_class = {name: f"flawed {name}" for name in photos("ng")} | contents(photos("ok"))
    wholes = [write_zip(path, files).read_bytes() for files in (sorted_by_class, {**PHOTOS, "a.csv": TABLE})]
    outcomes = set()
    for _ in range(rounds):
        path.write_bytes(damaged(rng.choice(wholes), rng))
        outcomes.add(opens_safely(path))
    assert outcomes == {True, False}


@pytest.mark.parametrize("rounds", ROUNDS)
def test_folders_named_at_random(tmp_path, rounds):
    rng = random.Random(0)
    names = ["train", "Val", "test", "good", "ng", "chip", "1", "tablet_1", "lot\n2", "masks", "é", " "]
    outcomes = set()
    for _ in range(rounds):
        folders = [rng.choices(names, k=rng.randint(0, 3)) for _ in range(rng.randint(0, 2))]
        files = {
            "/".join([*folder, f"{n}.jpg"]): f"{'flawed' if {'ng', 'chip'} & set(folder) else 'fine'} {n}"
            for n, folder in enumerate([["good"], ["good"], ["ng"], ["ng"], *folders])
        }
        outcomes.add(opens_safely(write_zip(tmp_path / "data.zip", files)))
    assert outcomes == {True, False}
