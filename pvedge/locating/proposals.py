"""What the graphs, and all else that proposes an object to the outliner, must agree on."""

PATCH_SPAN = 1.45
"""A patch's side, in lengths of its object."""
SURE_LOGIT = 20.0
"""More than the outliner can outweigh."""
