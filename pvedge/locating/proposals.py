"""What the graphs, and all else that proposes an object to the outliner, must agree on."""

PATCH_SPAN = 1.45
"""A patch's side, in lengths of its object."""
SURE_LOGIT = 20.0
"""More than the outliner can outweigh."""
GROUP_LOGIT = -100.0
"""Marks a group or a part of other proposals. It counts only if the outliner sees a whole object in it."""
