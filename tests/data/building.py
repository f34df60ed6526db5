"""Datasets for tests. Opening decodes nothing, so a file's bytes are its own path and no two are equal."""

import zipfile

from pvedge.data import DatasetOptions, open_dataset


def photos(*folders, count=2):
    return [f"{folder}/{number:03}.jpg" for folder in folders for number in range(count)]


def contents(files):
    pairs = files.items() if isinstance(files, dict) else ((name, name) for name in files)
    return {name: data.encode() if isinstance(data, str) else data for name, data in pairs}


def write_folder(top, files):
    for name, data in contents(files).items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (top / name).mkdir(exist_ok=True)
        else:
            (top / name).write_bytes(data)
    return top


def write_zip(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in contents(files).items():
            archive.writestr(name, data)
    return path


def opened(path, **options):
    """A dataset whose photos need not be read."""
    with open_dataset(path, DatasetOptions(**options)) as dataset:
        return dataset


def inner(sample):
    return "/".join(sample.entry.parts)


def by_folder(dataset):
    return {inner(each).rpartition("/")[0]: (each.split, *each.labels) for each in dataset.samples}
