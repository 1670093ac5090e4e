"""FIFM's salient feature destruction, and the Random Erasing that the paper compares it with."""

import torch
from torch import Tensor
from torch.nn import functional


def salient_area(features: Tensor, size: tuple[int, ...], threshold: float) -> Tensor:
    """Equations 2 and 3: where the min-max normalised feature map exceeds `threshold`, at image size."""
    response = functional.interpolate(features.float().mean(1, keepdim=True), size, mode="bilinear")
    low, high = response.amin((2, 3), keepdim=True), response.amax((2, 3), keepdim=True)
    return (response - low) / (high - low + 1e-12) > threshold


def erase_salient(images: Tensor, area: Tensor, ratio: float) -> Tensor:
    """Equations 4 and 5: zero a random `ratio` of the pixels inside `area`."""
    return images * ~(area & (torch.rand_like(images) < ratio))


def erase_random(images: Tensor) -> Tensor:
    """Zero one rectangle anywhere in each image, of 2% to a third of its area."""
    from torchvision.transforms import RandomErasing

    return torch.stack([RandomErasing(p=1)(image) for image in images])
