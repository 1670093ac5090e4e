"""SEG-CNV: a U-Net that outlines the lesion, and says whether there is one and what kind of picture it sees."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from cnvtool.networks.backbones import backbone_layers
from cnvtool.networks.layers import conv_block, pool, resize_like
from cnvtool.vocabulary import Picture

INPUT_MEAN, INPUT_SPREAD = 0.3, 0.25
TONE_SPREAD = 0.1  # of the mean brightness, between slabs
PAPER_WIDTHS = (15, 30, 60, 120, 240)  # the paper gives only the total, about 1.6 million parameters
DECODER_WIDTHS = (16, 24, 32, 48)


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))


class Segmenter(nn.Module):
    """Without a `backbone` it is the paper's plain U-Net; with one, that network is the encoder.

    If `toned`, a second channel holds the slab at its own tone. Only the kind of picture is judged with it, so the
    outline and the probability of a lesion do not depend on the export's gamma.
    """

    def __init__(self, *, backbone: str | None, toned: bool = False, pretrained: bool = False) -> None:
        super().__init__()
        if backbone:
            self.encoder = nn.ModuleList(backbone_layers(backbone, pretrained=pretrained))
        else:
            levels = [nn.Sequential(nn.MaxPool2d(2), _double(*widths)) for widths in pairwise(PAPER_WIDTHS)]
            self.encoder = nn.ModuleList([_double(1, PAPER_WIDTHS[0]), *levels])
        with torch.no_grad():
            *skips, bottom = (level.shape[1] for level in self.eval()._encode(torch.zeros(1, 1, 64, 64)))
        widths = [*(DECODER_WIDTHS if backbone else skips), bottom]
        self.narrow = nn.ModuleList(conv_block(widths[i + 1], widths[i], kernel=1) for i in range(len(skips)))
        if backbone:
            self.skip = nn.ModuleList(conv_block(skip, widths[i], kernel=1) for i, skip in enumerate(skips))
            self.decoder = nn.ModuleList(conv_block(width, width) for width in widths[:-1])
        else:
            self.decoder = nn.ModuleList(_double(2 * width, width) for width in skips)
        self.adds_skips = bool(backbone)
        self.mask = nn.Conv2d(widths[0], 1, 1)
        self.verdict = nn.Sequential(nn.Linear(2 * bottom, 96), nn.ReLU(), nn.Linear(96, 1 + len(Picture)))
        self.tone = nn.Linear(1, 96, bias=False) if toned else None
        self.train()

    def _encode(self, features: Tensor) -> list[Tensor]:
        levels = {}
        for layer in self.encoder:
            features = layer(features)
            levels[int(features.shape[-1])] = features
        return list(levels.values())

    def forward(self, slabs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of the mask, and of a lesion followed by each kind of Picture."""
        *skips, features = self._encode((slabs[:, :1] - INPUT_MEAN) / INPUT_SPREAD)
        hidden = self.verdict[0](torch.cat(pool(features), 1))
        verdict = self.verdict[1:](hidden)
        if self.tone:
            own = self.tone((slabs[:, 1:].mean((2, 3)) - INPUT_MEAN) / TONE_SPREAD)
            verdict = torch.cat([verdict[:, :1], self.verdict[1:](hidden + own)[:, 1:]], 1)
        for level in reversed(range(len(skips))):
            below, skip = resize_like(self.narrow[level](features), skips[level]), skips[level]
            joined = below + self.skip[level](skip) if self.adds_skips else torch.cat([below, skip], 1)
            features = self.decoder[level](joined)
        return self.mask(features), verdict
