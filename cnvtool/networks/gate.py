"""A very small network that tells an upright, white-on-black B-scan from any other picture."""

import torch
from torch import Tensor, nn

from cnvtool.networks.layers import conv_block, pool


class Gate(nn.Module):
    def __init__(self, *, widths: list[int]) -> None:
        super().__init__()
        steps = [conv_block(*pair, stride=2) for pair in zip([1, *widths], widths, strict=False)]
        self.features = nn.Sequential(*steps, conv_block(widths[-1], widths[-1]), conv_block(widths[-1], widths[-1]))
        self.head = nn.Sequential(nn.Linear(2 * widths[-1], 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, thumbnails: Tensor) -> tuple[Tensor]:
        return (self.head(torch.cat(pool(self.features(thumbnails)), 1)),)
