"""Random numbers, curves and textures that the simulators are built from."""

from collections.abc import Sequence
from typing import TypeAlias, TypeVar

import cv2
import numpy as np

from cnvtool.arrays import Floats

Rng: TypeAlias = np.random.Generator
Item = TypeVar("Item")


def chance(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def white_noise(rng: Rng, shape: tuple[int, ...]) -> Floats:
    return rng.standard_normal(shape, dtype=np.float32)


def clouds(rng: Rng, shape: tuple[int, ...], grain: float, grain_down: float | None = None) -> Floats:
    """Smooth noise of about unit spread, whose features are `grain` pixels wide."""
    cells = (int(shape[0] / (grain_down or grain)) + 2, int(shape[1] / grain) + 2)
    return cv2.resize(white_noise(rng, cells), shape[::-1], interpolation=cv2.INTER_CUBIC) * np.float32(1.15)


def wiggle(rng: Rng, length: int, grain: float) -> Floats:
    """The one-dimensional twin of `clouds`."""
    return clouds(rng, (1, length), grain)[0]


def ramp(values: Floats | float, start: float | Floats, end: float | Floats) -> Floats:
    """0 at `start`, rising linearly to 1 at `end`."""
    return np.clip((values - start) / (end - start), 0, 1).astype(np.float32)


def mix(base: Floats | float, other: Floats | float, share: Floats | float) -> Floats:
    return np.asarray(base + (other - base) * share)


def paste(field: Floats, patch: Floats, centre: complex) -> None:
    """Keep the brighter of the two, cutting the patch at the field's edge."""
    corner = np.array([centre.imag, centre.real]).astype(int) - len(patch) // 2
    low, high = np.maximum(corner, 0), np.minimum(corner + len(patch), len(field))
    target = field[low[0] : high[0], low[1] : high[1]]
    start, end = low - corner, high - corner
    np.maximum(target, patch[start[0] : end[0], start[1] : end[1]], out=target)
