"""A network too large to ship, from which ERDF-Net can learn. It reads the same band and gives the same outputs."""

from torch import Tensor, nn
from torch.nn import functional

from cnvtool.networks.backbones import imagenet_model
from cnvtool.networks.erdf import Prediction
from cnvtool.networks.outputs import OUTPUTS, TISSUES

BACKBONE = "convnext_tiny.fb_in22k"
WIDTHS = (384, 768)  # at strides 16 and 32
INPUT_SHAPE = (160, 224)  # halves the time of a whole band
INPUT_MEAN, INPUT_SPREAD = 0.4, 0.25


class Teacher(nn.Module):
    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        parts = dict(imagenet_model(BACKBONE, pretrained=pretrained, drop_path_rate=0.1).named_children())
        first, *middle, self.last = parts["stages"].children()
        # The first layers and the depthwise kernels cost the most to train, and have the least to learn.
        self.early = nn.Sequential(nn.Sequential(parts["stem"], first).requires_grad_(False), *middle)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)
        output = nn.Linear(WIDTHS[1], len(OUTPUTS))
        nn.init.normal_(output.weight, std=0.002)
        self.output = nn.Sequential(nn.LayerNorm(WIDTHS[1]), output)
        self.tissue = nn.Sequential(
            nn.GroupNorm(1, WIDTHS[0]), nn.Conv2d(WIDTHS[0], 4 * len(TISSUES), 1), nn.PixelShuffle(2)
        )

    def predict(self, images: Tensor) -> Prediction:
        small = functional.interpolate(images, INPUT_SHAPE, mode="bilinear", antialias=True)
        middle = self.early((small - INPUT_MEAN) / INPUT_SPREAD)
        features = self.last(middle)
        return Prediction(self.output(features.mean((2, 3))), features, [middle, features])

    def segment(self, pyramid: list[Tensor]) -> Tensor:
        """Logits of TISSUES, scaled and shifted so that a few steps reach the odds of so rare a class."""
        return 3 * self.tissue(pyramid[0]) - 3
