"""Building blocks that both networks use."""

from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, *, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def resize_like(features: Tensor, other: Tensor) -> Tensor:
    return functional.interpolate(features, [int(side) for side in other.shape[2:]], mode="bilinear")


def pool(features: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the maximum of each channel."""
    return features.mean((2, 3)), features.amax((2, 3))
