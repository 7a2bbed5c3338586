"""The GASF paper's augmentation: a slight rotation, a flip and a slight zoom."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

_MAX_ROTATION = math.radians(15)
_MAX_ZOOM = 0.1


def augment(images: Tensor, generator: torch.Generator) -> Tensor:
    """Return each image under its own random transform, which its planes share."""
    turn, zoom, flip, warp = 2 * torch.rand(4, len(images), generator=generator) - 1
    # Warping blurs, so half stay sharp, like the images that will be predicted.
    turn, zoom = turn * (warp > 0), zoom * (warp > 0)
    angle, shrink = _MAX_ROTATION * turn, 1 / (1 + _MAX_ZOOM * zoom)
    mirror = torch.where(flip < 0, -1.0, 1.0)
    cos, sin, zero = shrink * angle.cos(), shrink * angle.sin(), torch.zeros_like(angle)
    # The grid runs from -1 to 1 along each side, however long.
    aspect = images.shape[2] / images.shape[3]
    entries = [mirror * cos, -sin * aspect, zero, mirror * sin / aspect, cos, zero]
    matrices = torch.stack(entries, dim=1).reshape(-1, 2, 3).to(images)
    grid = affine_grid(matrices, list(images.shape), align_corners=False)
    # Black corners would differ from the images more than the classes do.
    return grid_sample(images, grid, padding_mode="reflection", align_corners=False)
