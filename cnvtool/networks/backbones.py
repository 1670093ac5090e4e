"""ImageNet networks for grey images, cut into the stages that ERDF-Net needs."""

from typing import Any

import timm
import torch
from torch import nn

from cnvtool.errors import UsageError

BACKBONES = {
    "mobilenetv4": "mobilenetv4_conv_small.e2400_r224_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
    "efficientnet": "efficientnet_b0.ra_in1k",
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "vgg16": "vgg16.tv_in1k",
}
STRIDES = (4, 8, 16, 32)


def imagenet_model(name: str, *, pretrained: bool, in_chans: int = 1, **settings: Any) -> nn.Module:
    """timm's network of this name, without its classifier."""
    try:
        return timm.create_model(name, pretrained=pretrained, in_chans=in_chans, num_classes=0, **settings)
    except OSError as error:
        raise UsageError(
            f"The ImageNet weights timm/{name} could not be fetched from huggingface.co: "
            "connect to the network once, or start --from a model."
        ) from error


def backbone_layers(name: str, *, pretrained: bool, channels: int = 1) -> list[nn.Module]:
    """The convolutional part, as layers to be run in order."""
    if name not in BACKBONES:
        raise UsageError(f"The backbone must be one of {', '.join(BACKBONES)}, not '{name}'.")
    parts = dict(imagenet_model(BACKBONES[name], pretrained=pretrained, in_chans=channels).named_children())
    if name == "vgg16":
        return list(parts["features"].children())
    if name.startswith("resnet"):
        return [part for key, part in parts.items() if key not in ("global_pool", "fc")]
    return [parts["conv_stem"], parts["bn1"], *parts["blocks"].children()]


def backbone_stages(name: str, *, pretrained: bool) -> tuple[list[nn.Sequential], list[int]]:
    """The layers that end at each of STRIDES, and their widths. The first holds the paper's first two stages."""
    side = 2 * STRIDES[-1]
    stages = [nn.Sequential() for _ in STRIDES]
    widths = [0] * len(STRIDES)
    probe = torch.zeros(1, 1, side, side)
    with torch.no_grad():
        for layer in backbone_layers(name, pretrained=pretrained):
            probe = layer.eval()(probe)
            index = STRIDES.index(max(side // probe.shape[-1], STRIDES[0]))
            # VGG pools at the end of a stage, so its convolutions belong to the coming stride.
            if name == "vgg16" and not isinstance(layer, nn.MaxPool2d) and probe.shape[-1] <= side // STRIDES[0]:
                index += 1
            stages[index].append(layer.train())
            widths[index] = probe.shape[1]
    return stages, widths
