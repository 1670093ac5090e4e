"""ERDF-Net: a backbone with the finer feature mined module (FIFM) and attention-oriented fusion (AOFU)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cnvtool.networks.backbones import backbone_stages
from cnvtool.networks.layers import conv_block, pool, resize_like
from cnvtool.networks.outputs import HINT_WIDTH, OUTPUTS, TISSUES

INPUT_MEAN, INPUT_SPREAD = 0.3, 0.25  # of a normalised retinal band


class Reconstruction(nn.Module):
    """FIFM's salient feature reconstruction: denoise the shallow features, and restore the image's detail."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(conv_block(inputs, width, stride=2) for inputs in (channels, width, width))
        self.up = nn.ModuleList(
            [conv_block(2 * width, width), conv_block(2 * width, width), conv_block(width + channels, width, kernel=1)]
        )
        self.detail = nn.Sequential(conv_block(1, width // 2, stride=2), conv_block(width // 2, width, stride=2))
        self.join = nn.Conv2d(2 * width, channels, 1)

    def forward(self, shallow: Tensor, images: Tensor) -> Tensor:
        skips = [shallow]
        for block in self.down:
            skips.append(block(skips[-1]))
        features = skips.pop()
        for block, skip in zip(self.up, reversed(skips), strict=True):
            features = block(torch.cat([resize_like(features, skip), skip], 1))
        return self.join(torch.cat([features, self.detail(images)], 1))


class Fusion(nn.Module):
    """AOFU's complementary information fusion (equation 8).

    It is added to the subtle features and starts at zero, so stage 2 begins where stage 1 ended.
    """

    def __init__(self, channels: int, kernel: int) -> None:
        super().__init__()
        self.block = conv_block(2 * channels, channels, kernel=kernel)
        self.gain = nn.Parameter(torch.zeros(1, channels, 1, 1))

    def forward(self, subtle: Tensor, denoised: Tensor) -> Tensor:
        return subtle + self.gain * self.block(torch.cat([subtle, denoised], 1))


class Attention(nn.Module):
    """AOFU's channel attention, then spatial attention (equations 9 and 10). Both start as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        excite = nn.Linear(channels // 16, channels)
        self.channel = nn.Sequential(nn.Linear(channels, channels // 16), nn.ReLU(), excite)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)
        for parameter in (*excite.parameters(), *self.spatial.parameters()):
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        mean, peak = pool(features)
        features = features * (2 * torch.sigmoid(self.channel(mean) + self.channel(peak)))[..., None, None]
        summary = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], 1)
        return features * (2 * torch.sigmoid(self.spatial(summary)))


class Prediction(NamedTuple):
    logits: Tensor  # one per name in OUTPUTS
    features: Tensor  # the last feature map
    pyramid: list[Tensor]  # at strides 8, 16 and 32


class ErdfNet(nn.Module):
    def __init__(
        self,
        *,
        backbone: str,
        fifm: bool = True,
        aofu: bool = True,
        width: int = 16,
        fusion_kernel: int = 1,
        hidden: int = 128,
        hints: bool = False,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        stages, widths = backbone_stages(backbone, pretrained=pretrained)
        self.early, self.late = stages[0], nn.ModuleList(stages[1:])
        self.reconstruction = Reconstruction(widths[0], width) if fifm else None
        self.fusion = Fusion(widths[0], fusion_kernel) if aofu else None
        self.attention = Attention(widths[-1]) if aofu else None
        if self.reconstruction and not aofu:
            for parameter in self.reconstruction.join.parameters():
                nn.init.zeros_(parameter)
        self.hidden, self.output = nn.Linear(widths[-1], hidden), nn.Linear(hidden, len(OUTPUTS))
        # Only training uses these, to learn from the exact masks of simulated lesions.
        self.lateral = nn.ModuleList(nn.Conv2d(channels, 24, 1) for channels in widths[1:])
        self.tissue = nn.Sequential(nn.ReLU(), nn.Conv2d(24, len(TISSUES), 3, padding=1))
        # And these, to learn from a teacher's features.
        self.hints = nn.ModuleList(nn.Conv2d(channels, HINT_WIDTH, 1) for channels in widths[2:] if hints)

    def predict(self, images: Tensor, erased: Tensor | None = None, *, plain: bool = False) -> Prediction:
        """`plain` is stage 1, the backbone alone. `erased` holds erased copies of the first images."""
        count = 0 if erased is None else len(erased)
        both = ((images if erased is None else torch.cat([erased, images])) - INPUT_MEAN) / INPUT_SPREAD
        early = self.early(both)
        shallow = early[count:] if count else early
        features = torch.cat([early[:count], shallow[count:]]) if count else shallow
        if not plain:
            denoised = self.reconstruction(shallow, both[count:]) if self.reconstruction else shallow
            if self.fusion:
                features = self.fusion(features, denoised)
            elif self.reconstruction:
                features = features + denoised
        pyramid = []
        for stage in self.late:
            features = stage(features)
            pyramid.append(features)
        if self.attention and not plain:
            features = self.attention(features)
        pooled = functional.dropout(features.mean((2, 3)), 0.2, self.training)
        return Prediction(self.output(functional.relu(self.hidden(pooled))), features, pyramid)

    def segment(self, pyramid: list[Tensor]) -> Tensor:
        """Logits of TISSUES at stride 8."""
        maps = [resize_like(project(level), pyramid[0]) for project, level in zip(self.lateral, pyramid, strict=True)]
        return self.tissue(maps[0] + maps[1] + maps[2])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Inference, which erases nothing: the logits, and the Grad-CAM of each in closed form."""
        logits, features, _ = self.predict(images)
        firing = (self.hidden(features.mean((2, 3))) > 0).to(features.dtype)
        per_cell = features.flatten(2).transpose(1, 2) @ self.hidden.weight.T
        maps = ((per_cell * firing[:, None]) @ self.output.weight.T).transpose(1, 2)
        return logits, maps.reshape(-1, len(OUTPUTS), int(features.shape[2]), int(features.shape[3]))
