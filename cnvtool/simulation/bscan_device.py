"""Making one device's B-scan look like another's."""

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import blur, resize, to_grey
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, white_noise, wiggle
from cnvtool.simulation.marks import compress
from cnvtool.simulation.retina import shift_rows


def reframe(rng: Rng, pictures: list[Grey], columns: int) -> list[Grey]:
    """Vary field width, axial scale, tilt, curvature and depth range, alike for a scan and its masks."""
    rows, width = pictures[0].shape[:2]
    left, right = (int(width * rng.uniform(-0.14, 0.16)) if chance(rng, 0.6) else 0 for _ in range(2))
    step = -1 if chance(rng, 0.5) else 1
    x = np.linspace(-1, 1, columns)
    bend = rng.normal(0, 0.04) * x + rng.normal(0, 0.03) * x**2 + 0.004 * wiggle(rng, columns, columns / 5)
    if chance(rng, 0.1):
        bend += rng.normal(0, 0.002, columns)  # unaveraged A-scans jitter
    depth = log_uniform(rng, 0.4, 1.7) if chance(rng, 0.2) else log_uniform(rng, 0.82, 1.2)
    profile = np.maximum(np.convolve(pictures[0][:, ::8].mean(axis=1), np.ones(9) / 9, "same"), 1) ** 4
    centre = float(profile @ np.arange(rows) / profile.sum())
    window = (np.arange(rows)[:, None] / rows - rng.uniform(0.42, 0.56)) * depth
    source_rows = centre + (window + bend * min(depth, 1)) * rows
    inside = (source_rows >= 0) & (source_rows < rows)

    def move(picture: Grey) -> Grey:
        wider = cv2.copyMakeBorder(picture, 0, 0, max(-left, 0), max(-right, 0), cv2.BORDER_REFLECT)
        narrow = resize(wider[:, max(left, 0) : wider.shape[1] - max(right, 0)], (rows, columns))
        moved = shift_rows(np.ascontiguousarray(narrow[:, ::step]), source_rows)
        return moved * (inside if moved.ndim == 2 else inside[..., None])

    return [move(picture) for picture in pictures]


def _add_speckle(rng: Rng, image: Floats) -> Floats:
    """The raised noise floor and the grain of a scan that averages few frames."""
    floor = rng.uniform(0.03, 0.35)
    image = np.sqrt(image**2 + floor**2) * rng.uniform(0.6, 0.95)
    grain = blur(white_noise(rng, image.shape), 0.35, rng.uniform(0.35, 1.1))
    return image + grain / grain.std() * log_uniform(rng, 0.015, 0.085) * (0.8 + rng.random() * image)


def restyle(rng: Rng, scan: Grey) -> Grey:
    """Vary sharpness, contrast, shading, noise and compression."""
    rows, columns = scan.shape
    image: Floats = scan.astype(np.float32) / 255
    if chance(rng, 0.3):
        image = blur(image, rng.uniform(0.3, 0.9), rng.uniform(0.5, 1.8))
    if chance(rng, 0.5):
        image *= np.exp(0.12 * clouds(rng, scan.shape, columns / 3, rows / 7))
    if chance(rng, 0.2):
        image = np.maximum(image - rng.uniform(0.03, 0.14), 0) * rng.uniform(1, 1.5)
    image = cv2.pow(np.maximum(image, 0), float(np.exp(rng.normal(0, 0.22))))
    if chance(rng, 0.33):
        image = _add_speckle(rng, image) * (scan > 0 if chance(rng, 0.3) else 1)
    styled = to_grey(np.minimum(image, 0.94))
    if chance(rng, 0.35):
        coarse = (int(rows * rng.uniform(0.4, 0.95)), int(columns * rng.uniform(0.6, 1)))
        styled = resize(resize(styled, coarse), scan.shape)
    return compress(rng, styled) if chance(rng, 0.15) else styled
