"""A small network that tells an upright, white-on-black B-scan from any other picture."""

import torch
from torch import Tensor, nn

from cnvtool.networks.backbones import backbone_stages
from cnvtool.networks.layers import pool


class Gate(nn.Module):
    """The backbone without its last stage, which holds most of the weights."""

    def __init__(self, *, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        stages, widths = backbone_stages(backbone, pretrained=pretrained)
        self.features = nn.Sequential(*stages[:-1])
        self.head = nn.Sequential(nn.Linear(2 * widths[-2], 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, thumbnails: Tensor) -> tuple[Tensor]:
        return (self.head(torch.cat(pool(self.features(4 * thumbnails - 1)), 1)),)
