"""Augmenting whole batches on their device. Samples come in random order, so their place may choose the change."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.training.feeding import Batch

KNOTS = (4, 5)  # of a smooth distortion, down and across
WARPED_SHARE = 0.75  # warping also blurs a little, so some samples are spared


def in_views(batch: Batch, names: Sequence[str], views: int, first: int = 0) -> Batch:
    """Equal shares as they are, mirrored, and then at each quarter turn likewise: up to eight views."""

    def turned(maps: Tensor, view: int) -> Tensor:
        return (maps.flip(3) if view % 2 else maps).rot90(view // 2, (2, 3))

    def shown(maps: Tensor) -> Tensor:
        return torch.cat([turned(part, (first + n) % views) for n, part in enumerate(maps.tensor_split(views))])

    return batch | {name: shown(batch[name]) for name in names}


def _grid(count: int, shape: Sequence[int], device: torch.device) -> Tensor:
    same = torch.eye(2, 3, device=device).expand(count, 2, 3)
    return functional.affine_grid(same, [count, 1, *shape], align_corners=False)


def warped(batch: Batch, names: Sequence[str], *, stretch: float, bend: float, padding: str) -> Batch:
    """Each sample's maps, of whatever size, moved alike. The spreads are in half-sides of a map."""
    count, device = len(batch[names[0]]), batch[names[0]].device
    knots = _grid(count, KNOTS, device)
    moves = knots @ (stretch * torch.randn(count, 1, 2, 2, device=device)) + bend * torch.randn_like(knots)
    moves = moves.permute(0, 3, 1, 2) * (torch.rand(count, 1, 1, 1, device=device) < WARPED_SHARE)

    def moved(maps: Tensor) -> Tensor:
        field = functional.interpolate(moves.contiguous(), maps.shape[2:], mode="bicubic").permute(0, 2, 3, 1)
        grid = _grid(1, maps.shape[2:], device) + field
        return functional.grid_sample(maps, grid, padding_mode=padding, align_corners=False)

    return batch | {name: moved(batch[name]) for name in names}


def regraded(images: Tensor, *, gamma: float, gain: float) -> Tensor:
    """Each at its own gamma and brightness, whose logarithms have these spreads."""
    powers, factors = torch.randn(2, len(images), 1, 1, 1, device=images.device)
    return images ** (gamma * powers).exp() * (gain * factors).exp()


def shrunk(images: Tensor, scales: Sequence[float]) -> Tensor:
    """As after a spell as a smaller picture, by each of the scales in turn."""
    images = images.clone()
    for start, scale in enumerate(scales[: len(images)]):
        if scale < 1:
            part = images[start :: len(scales)]
            small = functional.interpolate(part, scale_factor=scale, mode="bilinear", antialias=True)
            part.copy_(functional.interpolate(small, part.shape[2:], mode="bilinear"))
    return images
