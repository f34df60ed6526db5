"""Labels, splits and tablets from the folders that photos lie in."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile

from pvedge.data.files import Listing, Parts
from pvedge.data.names import Vocabulary, is_mask_folder, may_be_class, normalise_name, split_named
from pvedge.data.samples import DEFECTIVE, NORMAL, Sample, Split, first_few
from pvedge.data.tablets import is_numbering, is_tablet_name, tablet_id, tablets_from_file_names
from pvedge.errors import DatasetError

# A few photos in no class folder, such as a cover picture, are left out with a note. More are an error.
_MAX_LOOSE_SHARE = 0.05


@dataclass(frozen=True)
class _ClassFolder:
    """A folder's path with its split taken out, so that split/class and class/split are alike."""

    split: Split | None
    above: Parts
    name: str  # The class folder.
    below: Parts


def read_layout(listing: Listing, vocabulary: Vocabulary) -> tuple[list[Sample], list[str]]:
    """The samples, and notes on what was left out."""
    photos = [photo for photo in listing.photos if not any(map(is_mask_folder, photo.parts[:-1]))]
    places = _class_folders({photo.parts[:-1] for photo in photos}, vocabulary)
    if not places:
        raise DatasetError(
            f"{listing.name} has no class folders with photos: sort them into normal/ and defective/, "
            "or list them in a CSV with the columns path and label"
        )
    classes = vocabulary.labels({place.name for place in places.values()}, listing.name)
    _refuse_empty_classes(listing, places, vocabulary)
    loose = [photo.name for photo in photos if photo.parts[:-1] not in places]
    if len(loose) > max(1, _MAX_LOOSE_SHARE * len(photos)):
        raise DatasetError(
            f"{len(loose)} photos are in no class folder ({first_few(loose)}): move them into one, or out"
        )

    photos = [photo for photo in photos if photo.parts[:-1] in places]
    tablet_folders = _tablet_folders([photo.parts[:-1] for photo in photos], places)
    labels = _labels(places, classes, vocabulary, listing.name)
    by_name = tablets_from_file_names([photo.parts for photo in photos])
    samples = []
    for photo in photos:
        folder = photo.parts[:-1]
        place, tablet = places[folder], tablet_folders.get(folder, ())
        subfolders = [name for name in place.above + place.below if name not in tablet[-1:]]
        if not tablet and photo.parts in by_name:
            tablet = (*folder, by_name[photo.parts])
        groups = {"subfolder": "/".join(subfolders) or place.name}
        samples.append(
            Sample(photo, (labels[folder],), place.split, tablet_id(tablet) if tablet else None, groups)
        )
    return samples, [f"Left out, in no class folder: {first_few(loose)}."] if loose else []


def unknown_classes(folders: Collection[Parts], vocabulary: Vocabulary) -> list[str]:
    """Among folders that are to be taken as all good, the names that could be a defect class.

    Names that all of the folders share are ignored, as are those on the path of a folder named as normal.
    """
    shared = set.intersection(*map(set, folders)) if folders else set()
    unlabelled = (folder for folder in folders if not any(map(vocabulary.label, folder)))
    return sorted({name for folder in unlabelled for name in folder if may_be_class(name)} - shared)


def _class_folders(folders: Collection[Parts], vocabulary: Vocabulary) -> dict[Parts, _ClassFolder]:
    """Each folder's class folder: the first on its path with a known name, else a sibling of one."""
    outer = _outer_folders(folders, vocabulary)
    paths = {
        folder: tuple(name for name in folder[len(outer) :] if not split_named(name))
        for folder in sorted(folders)
        if folder[: len(outer)] == outer
    }
    depths = {
        folder: next((depth for depth, name in enumerate(path) if vocabulary.label(name)), None)
        for folder, path in paths.items()
    }
    levels = {paths[folder][:depth] for folder, depth in depths.items() if depth is not None} or {()}
    places = {}
    for folder, path in paths.items():
        depth = depths[folder]
        if depth is None:
            depth = next((depth for depth in reversed(range(len(path))) if path[:depth] in levels), None)
        if depth is not None:
            split = next(filter(None, map(split_named, reversed(folder[len(outer) :]))), None)
            places[folder] = _ClassFolder(split, path[:depth], path[depth], path[depth + 1 :])
    return places


def _outer_folders(folders: Collection[Parts], vocabulary: Vocabulary) -> Parts:
    """The folders around the whole dataset, whose names ("defects", "test") say nothing of one photo."""
    informative = [
        path for path in folders if any(vocabulary.label(name) or split_named(name) for name in path)
    ]
    informative = informative or [folder for folder in folders if folder]
    by_depth = zip(*informative, strict=False)
    shared = tuple(names[0] for names in takewhile(lambda names: len(set(names)) == 1, by_depth))
    named = [depth for depth, name in enumerate(shared) if vocabulary.label(name)]

    inside = [[name for name in folder[len(shared) :] if not split_named(name)] for folder in informative]
    labels = {vocabulary.label(name) for path in inside for name in path} - {None}
    children = {normalise_name(path[0]) for path in inside if path}
    holds_both = NORMAL in labels and len(labels) > 1
    # defects/0 and defects/1 may be the two classes. If defects/ has a sibling, they are lots or kinds.
    alone = all(folder[: len(shared)] == shared or not folder for folder in folders)
    may_hold_both = alone and len(children) == 2 and not all(map(vocabulary.label, children))
    return shared if holds_both or may_hold_both or not named else shared[: named[-1]]


def _refuse_empty_classes(
    listing: Listing, places: Mapping[Parts, _ClassFolder], vocabulary: Vocabulary
) -> None:
    filled = {folder[:depth] for folder in places for depth in range(len(folder) + 1)}
    for folder in listing.folders:
        if folder and folder not in filled and vocabulary.label(folder[-1]):
            parent = folder[:-2] if any(map(split_named, folder[-2:-1])) else folder[:-1]
            if parent in filled:
                raise DatasetError(
                    f"the class folder {'/'.join(folder)!r} in {listing.name} holds no photo: "
                    "add photos, or delete the folder"
                )


def _tablet_folders(
    photo_folders: Iterable[Parts], places: Mapping[Parts, _ClassFolder]
) -> dict[Parts, Parts]:
    """For each folder that holds photos of a single tablet, the path of that tablet's own folder."""
    numbered: defaultdict[str, list[Parts]] = defaultdict(list)
    tablets = {}
    for folder in photo_folders:
        place = places[folder]
        # Above the splits, tablet1/ is a product.
        in_split = set(takewhile(lambda name: not split_named(name), reversed(folder)))
        if named := [
            name for name in (*place.above, *place.below) if is_tablet_name(name) and name in in_split
        ]:
            tablets[folder] = folder[: folder.index(named[-1]) + 1]
        elif any(map(_is_numbered, place.below)):
            numbered[place.name].append(folder)
    for folders in numbered.values():
        own = {folder: _up_to_last_number(folder) for folder in folders}
        if is_numbering("/".join(own[folder]) for folder in folders):
            tablets |= own
    return tablets


def _up_to_last_number(folder: Parts) -> Parts:
    return folder[: max(depth for depth, name in enumerate(folder) if _is_numbered(name)) + 1]


def _is_numbered(name: str) -> bool:
    return any(map(str.isdecimal, name))


def _labels(
    places: Mapping[Parts, _ClassFolder],
    classes: Mapping[str, str],
    vocabulary: Vocabulary,
    where: str,
) -> dict[Parts, str]:
    """A subfolder of defective/ is a defect kind, unless it is numbered or normal/ has it too."""
    normal_subfolders = {
        normalise_name(name)
        for place in places.values()
        if classes[place.name] == NORMAL
        for name in place.below
    }
    labels = {}
    for folder, place in places.items():
        label = classes[place.name]
        inner = list(filter(None, map(vocabulary.label, place.below)))
        if any((each == NORMAL) != (label == NORMAL) for each in inner):
            raise DatasetError(
                f"the folder {'/'.join(folder)!r} in {where} is named both normal and defective: "
                "rename or move it"
            )
        if label == DEFECTIVE:
            unknown = [
                name
                for name in map(normalise_name, place.below)
                if name and name not in normal_subfolders and not _is_numbered(name)
            ]
            label = next(iter(inner + unknown), DEFECTIVE)
        labels[folder] = label
    return labels
