"""What changes in a batch of crops (N x 3 x H x W, black outside) while the teacher's features stay."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from export.features.examples import WIDEST_RIM

_SHIFT_PX = 8


def relit(rgb: Tensor) -> Tensor:
    gain = torch.randn(len(rgb), 1, 1, 1) * 0.15 + torch.randn(len(rgb), 3, 1, 1) * 0.03
    return (rgb * gain.clamp(max=0.2).exp()).round().clamp(max=255)


def narrowed(rgb: Tensor) -> Tensor:
    """With less of the table left around the object."""
    reach = round(WIDEST_RIM * rgb.shape[3] * float(torch.empty(1).uniform_(0.3, 0.9)))
    outside = functional.pad((rgb[:, :1] == 0).float(), [reach] * 4)
    for axis in (2, 3):
        outside = outside.unfold(axis, 2 * reach + 1, 1).amax(dim=-1)
    return rgb * (1 - outside)


def random_pose(rgb: Tensor, grid: torch.Size) -> tuple[Tensor, Tensor]:
    """Shifted, and turned: all round if square, else end for end. Also where each cell of `grid` has gone."""
    count, _, height, width = rgb.shape
    angles = torch.rand(count) * 2 * math.pi if height == width else torch.randint(2, (count,)) * math.pi
    cos, sin = angles.cos(), angles.sin()
    turn = torch.stack([cos, -sin, sin, cos], dim=1).view(count, 2, 2)
    shift = (torch.rand(count, 2, 1) * 2 - 1) * 2 * _SHIFT_PX / torch.tensor([[width], [height]])
    forth = functional.affine_grid(torch.cat([turn, shift], dim=2), list(rgb.shape), align_corners=False)
    back = functional.affine_grid(
        torch.cat([turn.mT, -turn.mT @ shift], dim=2), [count, 1, *grid], align_corners=False
    )
    moved = functional.grid_sample(
        torch.cat([rgb, rgb[:, :1].clamp(max=1)], dim=1), forth, align_corners=False
    )
    return moved[:, :3] / moved[:, 3:].clamp(min=0.5) * (moved[:, 3:] > 0.5), back
