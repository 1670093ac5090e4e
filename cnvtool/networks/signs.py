"""CNV-Net's five classifiers, each on its own input. Logits come out in the order of Sign."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from cnvtool.networks.backbones import backbone_layers
from cnvtool.networks.layers import conv_block, pool
from cnvtool.vocabulary import Sign

# The paper's Table 2: how many of VGG16's last convolutions each classifier trains.
TRAINED_CONVOLUTIONS = {Sign.SHAPE: 3, Sign.BRANCHING: 0, Sign.ANASTOMOSES: 1, Sign.HALO: 0}
IMAGENET_MEAN, IMAGENET_SPREAD = 0.45, 0.225


def _four_convolutions(inputs: int, widths: tuple[int, ...]) -> nn.Sequential:
    pairs = zip((inputs, *widths), widths, strict=False)
    return nn.Sequential(*(conv_block(*pair, stride=2) for pair in pairs))


def _head(inputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Dropout(0.1), nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, 1))


def _pooled(features: Tensor) -> Tensor:
    return torch.cat(pool(features), 1)


class SignClassifiers(nn.Module):
    """One light trunk, run once, serves the signs that are read from the lesion."""

    def __init__(self, *, backbone: str, pretrained: bool = False) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*backbone_layers(backbone, pretrained=pretrained, channels=2))
        with torch.no_grad():
            width = 2 * self.trunk.eval()(torch.zeros(1, 2, 64, 64)).shape[1]
        self.arcade_layers = _four_convolutions(2, (8, 16, 32, 32))
        self.halo_layers = _four_convolutions(3, (8, 16, 32, 32))
        widths = {Sign.ARCADE: width + 64, Sign.HALO: 64}
        self.heads = nn.ModuleList(_head(widths.get(sign, width)) for sign in Sign)
        self.train()

    def forward(self, lesion: Tensor, arcade: Tensor, halo: Tensor) -> tuple[Tensor]:
        shared = _pooled(self.trunk((lesion - IMAGENET_MEAN) / IMAGENET_SPREAD))
        own = {
            Sign.ARCADE: torch.cat([shared, _pooled(self.arcade_layers(arcade))], 1),
            Sign.HALO: _pooled(self.halo_layers(halo)),
        }
        return (torch.cat([head(own.get(sign, shared)) for sign, head in zip(Sign, self.heads, strict=True)], 1),)


class PaperSignClassifiers(nn.Module):
    """VGG16 with Table 2's frozen layers, and four convolutions from scratch for the arcade."""

    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        layers = backbone_layers("vgg16", pretrained=pretrained, channels=3)
        for layer in layers:
            layer.requires_grad_(False)
        convolutions = [index for index, layer in enumerate(layers) if isinstance(layer, nn.Conv2d)]
        shared = convolutions[-max(TRAINED_CONVOLUTIONS.values())]
        self.frozen = nn.Sequential(*layers[:shared])
        self.tails = nn.ModuleDict()
        for sign, count in TRAINED_CONVOLUTIONS.items():
            tail = nn.Sequential(*deepcopy(layers[shared:]))
            for index in convolutions[len(convolutions) - count :]:
                tail[index - shared].requires_grad_(True)
            self.tails[sign] = tail
        self.arcade_layers = _four_convolutions(1, (16, 32, 64, 64))
        self.heads = nn.ModuleList(nn.Linear(64 if sign == Sign.ARCADE else 512, 1) for sign in Sign)

    def _frozen(self, images: Tensor) -> Tensor:
        return self.frozen((images[:, :1].expand(-1, 3, -1, -1) - IMAGENET_MEAN) / IMAGENET_SPREAD)

    def forward(self, lesion: Tensor, arcade: Tensor, halo: Tensor) -> tuple[Tensor]:
        shared = self._frozen(lesion)
        maps = {sign: tail(self._frozen(halo) if sign == Sign.HALO else shared) for sign, tail in self.tails.items()}
        maps[Sign.ARCADE] = self.arcade_layers(arcade[:, :1])
        return (torch.cat([head(maps[sign].mean((2, 3))) for sign, head in zip(Sign, self.heads, strict=True)], 1),)
