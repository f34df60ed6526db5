"""Small drawn datasets, with defects so plain that a tiny network learns them in seconds."""

from PIL import Image

from tests import photos

QUICK = {
    "weights": "none",
    "epochs": 1,
    "batch_size": 8,
    "learning_rate": 0.003,
    "threads": 1,
    "device": "cpu",
}
ARCH = "timm:test_resnet"
DYES = {"stain": (190, 30, 30), "dirt": (30, 50, 190)}


def photo(seed, *kinds):
    """A tablet. A plain "defective" one is stained; each named kind dyes one half of the picture."""
    image = photos.photo(seed, "stain" if "defective" in kinds else None).image
    for kind, left in zip(DYES, (0, 160), strict=True):
        if kind in kinds:
            half = image.crop((left, 0, left + 160, 240))
            image.paste(Image.blend(half, Image.new("RGB", half.size, DYES[kind]), 0.6), (left, 0))
    return image


def write_dataset(root, **counts):
    """`counts` gives each class its numbers of train and val photos."""
    seeds = iter(range(1000))
    for kind, sizes in (counts or {"normal": (4, 2), "defective": (2, 2)}).items():
        for split, count in zip(("train", "val"), sizes, strict=True):
            for number in range(count):
                (root / split / kind).mkdir(parents=True, exist_ok=True)
                photo(next(seeds), kind).save(root / split / kind / f"{split}{kind}{number}.jpg", quality=92)
    return root
