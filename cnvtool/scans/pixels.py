"""Pixels of any depth and channel layout, as the 8 bits that a viewer shows."""

import numpy as np
from numpy.typing import NDArray

from cnvtool.arrays import Grey
from cnvtool.scans.scan import ScanError, check_limits

WIDENING_FACTORS = (1, 257, 256, 16, 64, 4)  # by which software stores 8-bit values in 16, 12, 14 or 10 bits


def _to_bytes(values: NDArray[np.generic]) -> Grey:
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return values.astype(np.uint8) * 255
    numbers = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
    numbers -= min(numbers.min(), 0)
    peak = float(numbers.max())
    if peak <= 1:
        return np.round(numbers * 255).astype(np.uint8)
    for factor in WIDENING_FACTORS:
        if peak <= 255 * factor and (factor == 1 or not (numbers % factor).any()):
            return np.round(numbers / factor).astype(np.uint8)
    return np.round(numbers * (255 / peak)).astype(np.uint8)


def to_8_bits(values: NDArray[np.generic]) -> Grey:
    """Grey or RGB. Transparent pixels come out black, like the background of a scan."""
    if values.dtype.kind not in "buif" or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise ScanError(
            f"An image must be numbers in rows × columns, with up to 4 channels, not {values.dtype} {values.shape}."
        )
    check_limits(*values.shape[:2])
    if values.ndim == 2 or values.shape[2] == 3:
        return np.ascontiguousarray(_to_bytes(values))
    colour = _to_bytes(values[..., :3] if values.shape[2] == 4 else values[..., :1])
    alpha = _to_bytes(values[..., -1:]) if values.shape[2] > 1 else None
    if alpha is not None and alpha.any() and alpha.min() < 255:
        colour = (colour * (alpha / np.float32(255)) + 0.5).astype(np.uint8)
    return np.ascontiguousarray(colour if colour.shape[2] == 3 else colour[..., 0])
