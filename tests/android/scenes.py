"""Whole photos for the JVM tests. Between them they give every cause that a phone can."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from pvedge.synthetic import PRODUCTS, Placement, compose, draw_surface, draw_tablet, tablet_photo
from tests.android.files import write_all
from tests.imaging.pictures import oriented
from tests.photos import LENGTH_PX, PRODUCT, jpeg, other_product, photo, tray


def write_scenes(folder):
    """The first shows one good tablet."""
    good = photo(1).image
    scenes = {"good": good} | _tablets() | _degraded(good) | _without_a_tablet()
    files = {f"{name}.jpg": jpeg(image, 92) for name, image in scenes.items()}
    files |= {"turned.jpg": oriented(np.asarray(good), "jpeg", 6), "compressed.jpg": jpeg(good, 15)}
    return write_all(folder, files | {"two-frames.jpg": files["good.jpg"] + files["stain.jpg"]})


def _tablets():
    return {
        "stain": photo(2, "stain").image,
        "half": photo(3, "half").image,
        "tray": tray(4, 9, {2: "stain", 6: "stain"}, severity=2.5).image,
        "many": tray(6, 36, length_px=82).image,
        "close-up": photo(5, "stain", size=(1600, 1200), length_px=5 * LENGTH_PX).image,
        "odd-size": _row(1, 1, 0.75, 1),
        "overlapping": _overlapping_pairs(),
        "capsule": tablet_photo(PRODUCTS["capsule"], 1, size=(320, 240), length_px=LENGTH_PX).image,
        "other-imprint": other_product(1, imprint="XW 88", ink=(20, 20, 20)),
        "other-colour": other_product(1, colour=(150, 190, 226)),
        "misshapen": other_product(1, shape="caplet", aspect=2.1),
    }


def _degraded(good):
    pixels = np.asarray(good)
    noisy = pixels + np.random.default_rng(0).normal(0, 8, pixels.shape)
    return {
        "small": good.reduce(3),
        "blurred": good.filter(ImageFilter.GaussianBlur(5)),
        "soft": good.filter(ImageFilter.GaussianBlur(1.8)),
        "dark": good.point(lambda level: level // 9),
        "dim": good.point(lambda level: level * 2 // 5),
        "bright-tray": _row(1, 1, 1, 1).point(lambda level: level * 5 // 4),
        "pale": good.point(lambda level: 160 + level // 3),
        "mono": good.convert("L"),
        "bgr": Image.fromarray(pixels[..., ::-1]),
        "noisy": Image.fromarray(noisy.clip(0, 255).astype(np.uint8)),
        "cut": good.crop((0, 0, 180, 240)),
    }


def _without_a_tablet():
    dots = Image.new("RGB", (1500, 1500), (40, 40, 40))
    for x, y in np.ndindex(50, 50):
        ImageDraw.Draw(dots).ellipse((30 * x + 4, 30 * y + 4, 30 * x + 26, 30 * y + 26), (230, 230, 230))
    star = Image.new("RGB", (320, 240), (60, 70, 90))
    tips = 160 + 120j + np.tile([24, 60], 4) * np.exp(1j * np.pi / 4 * np.arange(8))
    ImageDraw.Draw(star).polygon([(tip.real, tip.imag) for tip in tips], (220, 170, 150))
    return {
        "empty": Image.new("RGB", (320, 240), (90, 100, 110)),
        "star": star,
        "countless": dots,
    }


def _overlapping_pairs():
    """A tablet of each product lies across a good one."""
    rng, placements = np.random.default_rng(0), []
    for place, other in enumerate(PRODUCTS.values()):
        x = 100 + 260 * place
        placements += [
            Placement(draw_tablet(PRODUCT, rng), LENGTH_PX, 0, x, 150),
            Placement(draw_tablet(other, rng), LENGTH_PX, 90, x + 50, 150),
        ]
    return compose(draw_surface("cloth", (260 * len(PRODUCTS), 300), rng), placements, rng).image


def _row(*scales):
    rng = np.random.default_rng(0)
    placements = [
        Placement(draw_tablet(PRODUCT, rng), scale * LENGTH_PX, 40 * place, 120 + 200 * place, 150)
        for place, scale in enumerate(scales)
    ]
    return compose(draw_surface("cloth", (200 * len(scales) + 40, 300), rng), placements, rng).image
