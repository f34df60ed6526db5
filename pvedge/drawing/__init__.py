"""Seeded pictures of tablets with their truth, for the demo, the tests and the locator's training."""

from pvedge.drawing.defects import DEFECTS, crumb, damage, split
from pvedge.drawing.layout import Placement, scatter
from pvedge.drawing.overpainting import damage_in_picture
from pvedge.drawing.photos import tablet_photo, tray_photo
from pvedge.drawing.products import PRODUCTS, SHAPES, Product, draw_tablet
from pvedge.drawing.scenes import Drawn, Light, Scene, compose
from pvedge.drawing.sprites import Sprite
from pvedge.drawing.surfaces import SURFACES, draw_surface

__all__ = [
    "DEFECTS",
    "PRODUCTS",
    "SHAPES",
    "SURFACES",
    "Drawn",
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
