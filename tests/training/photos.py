"""Small drawn datasets, with defects so plain that a tiny network learns them in seconds."""

from PIL import ImageDraw

from pvedge.drawing import PRODUCTS, tablet_photo

QUICK = {
    "weights": "none",
    "epochs": 1,
    "batch_size": 8,
    "learning_rate": 0.003,
    "threads": 1,
    "device": "cpu",
}
ARCH = "timm:test_resnet"
BLOTS = {"stain": (190, 30, 30), "dirt": (30, 50, 190), "defective": (190, 30, 30)}


def photo(seed, *kinds):
    """A round tablet with a blot for each kind of defect: the first on its left, a second on its right."""
    scene = tablet_photo(PRODUCTS["round"], seed, size=(256, 256), length_px=110)
    image, (x0, y0, x1, y1) = scene.image.copy(), scene.tablets[0].box
    for kind, shift in zip(kinds, (-22, 22), strict=False):
        if kind != "normal":
            ImageDraw.Draw(image).circle(((x0 + x1) / 2 + shift, (y0 + y1) / 2), 18, BLOTS[kind])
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
