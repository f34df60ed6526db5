"""What the networks, their training and their graphs must agree on."""

from pvedge.locating import proposals

CELL_PX = 2
"""The side of one cell of the segmenter's output."""
LEAST_INSET_PX = 1.5
INSET = 0.3
"""An object's core lies this share of its half-width inside its edge, so that no two cores touch."""

PATCH_PX = 64
"""The side to which the outliner shrinks a patch."""
PATCH_SPAN = proposals.PATCH_SPAN
RAYS = 64
"""The points of an outline."""
STRIP_SAMPLES = 24
STRIP_STEP = 0.005
"""The refiner reads the patch across the outline, at steps of this share of the object's length."""
MAX_STRIP_ASPECT = 3.0
"""For the steps, the length counts as at most this many widths, or a strip would cross a thin object."""
