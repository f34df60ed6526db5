"""Seeded pictures of tablets with their ground truth, for the demo, the tests and the locator's training."""

from pvedge.synthetic.defects import DEFECTS, crumb, damage, damage_in_picture, split
from pvedge.synthetic.products import PRODUCTS, SHAPES, Product, draw_tablet
from pvedge.synthetic.scenes import DrawnTablet, Light, Scene, compose, tablet_photo, tray_photo
from pvedge.synthetic.sprites import Placement, Sprite, scatter
from pvedge.synthetic.surfaces import SURFACES, draw_surface

__all__ = [
    "DEFECTS",
    "PRODUCTS",
    "SHAPES",
    "SURFACES",
    "DrawnTablet",
    "Light",
    "Placement",
    "Product",
    "Scene",
    "Sprite",
    "compose",
    "crumb",
    "damage",
    "damage_in_picture",
    "draw_surface",
    "draw_tablet",
    "scatter",
    "split",
    "tablet_photo",
    "tray_photo",
]
