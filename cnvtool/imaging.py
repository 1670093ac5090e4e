"""Small image operations that several packages need."""

import math

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask

STRONGEST_GAMMA = 2.5


def resize(image: Grey, shape: tuple[int, ...]) -> Grey:
    """To (rows, columns): averaging along an axis that shrinks, interpolating along one that grows."""
    rows, columns = shape[:2]
    smaller = (min(columns, image.shape[1]), min(rows, image.shape[0]))
    if smaller != image.shape[1::-1]:
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
    return image if smaller == (columns, rows) else cv2.resize(image, (columns, rows))


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return mask if mask.shape == shape[:2] else resize(mask.astype(np.uint8) * 255, shape) > 127


def blur(image: Floats, sigma: float, sigma_down: float | None = None) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma, sigmaY=sigma_down or sigma)


def distance_to(mask: Mask) -> Floats:
    """Each pixel's distance to the nearest pixel of `mask`."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def equivalent_radius(mask: Mask) -> float:
    return float(np.sqrt(np.count_nonzero(mask) / np.pi))


def fill_holes(mask: Mask) -> Mask:
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), outlines, -1, (1,), cv2.FILLED).view(bool)


def outline_shape(mask: Mask) -> tuple[float, float]:
    """The greatest diameter in pixels, and the solidity."""
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines))
    corners = hull[:, 0, 0] + 1j * hull[:, 0, 1]
    filled = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), hull, (1,))
    return float(np.abs(corners[:, None] - corners).max()) + 1, np.count_nonzero(mask) / np.count_nonzero(filled)


def to_grey(values: Floats) -> Grey:
    """From 0 to 1, clipped, to bytes."""
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8, order="C")


def matching_gamma(pixels: Grey, white: float, mean: float) -> float:
    """The power that gives `pixels`, as shares of `white`, this `mean`. A gamma applied before cancels out."""
    shares, values = np.bincount(pixels.ravel(), minlength=256) / pixels.size, np.minimum(np.arange(256) / white, 1)
    gamma = 1.0
    for _ in range(12):
        now = min(max(float(values**gamma @ shares), 1e-3), 0.999)
        gamma = min(max(gamma * math.log(mean) / math.log(now), 1 / STRONGEST_GAMMA), STRONGEST_GAMMA)
    return gamma


def sigmoid(logits: Floats | float) -> Floats:
    return 0.5 + 0.5 * np.tanh(np.asarray(logits) / 2)


def softmax(logits: Floats) -> Floats:
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)


def encode(pixels: Grey | Mask, suffix: str) -> bytes:
    """The content of a `.png` or `.jpg` file. Colour is in OpenCV's order, blue first."""
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    # Colour at full resolution keeps one-pixel outlines sharp.
    jpeg = (cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    return cv2.imencode(suffix, pixels, jpeg if suffix == ".jpg" else ())[1].tobytes()


def turn(image: Floats, view: int) -> Floats:
    """One of the eight flips and quarter turns of the last two axes."""
    return np.rot90(image[..., ::-1] if view >= 4 else image, view % 4, (-2, -1))


def turn_back(image: Floats, view: int) -> Floats:
    return turn(image, view if view >= 4 else -view % 4)
