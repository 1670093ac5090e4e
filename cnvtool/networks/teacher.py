"""Networks too large to ship, from which ERDF-Net can learn. They read the same band and give the same outputs."""

import re
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cnvtool.networks.backbones import imagenet_model
from cnvtool.networks.layers import resize_like
from cnvtool.networks.outputs import OUTPUTS, TISSUES

CONVNEXT, DINO = "convnext_tiny.fb_in22k", "vit_base_patch14_dinov2.lvd142m"
CONVNEXT_WIDTHS = (384, 768)  # at strides 16 and 32
LIGHT_SHAPE = (160, 224)  # halves the time of a whole band
DINO_SHAPE, DINO_WIDTH, DINO_BLOCKS = (224, 322), 768, 12  # whole patches of 14 pixels
DINO_RATE, DINO_DECAY = 0.3, 0.85  # its last block's share of the learning rate, and each block's of the next one's
INPUT_MEAN, INPUT_SPREAD = 0.4, 0.25


class Answer(NamedTuple):
    logits: Tensor  # one per name in OUTPUTS
    tissues: Tensor  # logits of the maps of TISSUES
    pyramid: list[Tensor]  # features at strides 16 and 32


class _Heads(nn.Module):
    def __init__(self, map_width: int, pooled_width: int) -> None:
        super().__init__()
        output = nn.Linear(pooled_width, len(OUTPUTS))
        nn.init.normal_(output.weight, std=0.002)
        self.output = nn.Sequential(nn.LayerNorm(pooled_width), output)
        self.tissue = nn.Sequential(
            nn.GroupNorm(1, map_width), nn.Conv2d(map_width, 4 * len(TISSUES), 1), nn.PixelShuffle(2)
        )

    def forward(self, maps: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor]:
        # Scaled and shifted so that a few steps reach the odds of so rare a class.
        return self.output(pooled), 3 * self.tissue(maps) - 3


class _ConvNext(nn.Module):
    def __init__(self, *, light: bool, pretrained: bool) -> None:
        super().__init__()
        parts = dict(imagenet_model(CONVNEXT, pretrained=pretrained, drop_path_rate=0.1).named_children())
        first, *middle, self.last = parts["stages"].children()
        # The first layers and the depthwise kernels cost the most to train, and have the least to learn.
        self.early = nn.Sequential(nn.Sequential(parts["stem"], first).requires_grad_(not light), *middle)
        for layer in self.modules():
            if light and isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)
        self.heads, self.light = _Heads(*CONVNEXT_WIDTHS), light

    def forward(self, images: Tensor) -> Answer:
        if self.light:
            images = functional.interpolate(images, LIGHT_SHAPE, mode="bilinear", antialias=True)
        middle = self.early(images)
        features = self.last(middle)
        logits, tissues = self.heads(middle, features.mean((2, 3)))
        return Answer(logits, tissues, [middle, features])


class _Dino(nn.Module):
    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.dino: Any = imagenet_model(DINO, pretrained=pretrained, img_size=DINO_SHAPE, drop_path_rate=0.1)
        self.heads = _Heads(DINO_WIDTH, 2 * DINO_WIDTH)

    def forward(self, images: Tensor) -> Answer:
        tokens = self.dino.forward_features(functional.interpolate(images, DINO_SHAPE, mode="bilinear"))
        maps = tokens[:, 1:].transpose(1, 2).unflatten(2, self.dino.patch_embed.grid_size)
        logits, tissues = self.heads(maps, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1))
        return Answer(logits, tissues, [])


class Teacher(nn.Module):
    """A ConvNeXt and a DINOv2, which err on different scans. If `light`, the first alone, cut down for a CPU."""

    def __init__(self, *, light: bool, pretrained: bool = False) -> None:
        super().__init__()
        self.members = nn.ModuleList([_ConvNext(light=light, pretrained=pretrained)])
        if not light:
            self.members.append(_Dino(pretrained=pretrained))

    def answers(self, images: Tensor) -> list[Answer]:
        return [member((images - INPUT_MEAN) / INPUT_SPREAD) for member in self.members]

    def forward(self, images: Tensor) -> Answer:
        """The members' mean, with the first one's features."""
        first, *_ = answers = self.answers(images)
        logits = torch.stack([each.logits.float() for each in answers])
        tissues = torch.stack([resize_like(each.tissues.float(), first.tissues) for each in answers])
        return Answer(logits.mean(0), tissues.mean(0), first.pyramid)

    @staticmethod
    def rate_share(parameter: str) -> float:
        """DINOv2 forgets what it knew at the others' learning rate, its first blocks soonest."""
        if ".dino." not in parameter:
            return 1
        block = re.search(r"blocks\.(\d+)", parameter)
        return DINO_RATE * DINO_DECAY ** (DINO_BLOCKS - 1 - int(block[1]) if block else DINO_BLOCKS)
