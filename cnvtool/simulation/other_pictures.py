"""Pictures that are neither a B-scan nor a single slab, for teaching the models to refuse."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import blur, resize, to_grey
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, pick, white_noise, wiggle
from cnvtool.simulation.marks import write_text
from cnvtool.simulation.slab_backgrounds import disc, inner_retina, large_vessels

SIDE = 256
SHAPE = (SIDE, SIDE)
GRIDS = ((1, 2), (2, 1), (2, 2), (2, 2), (1, 3), (1, 4), (2, 3), (3, 3))


def _landscape(rng: Rng) -> Floats:
    """Horizons, stripes and gradients: layered like a retina, without being one."""
    rows = np.arange(SIDE, dtype=np.float32)[:, None]
    image = np.full(SHAPE, rng.random(), np.float32) + rng.normal(0, 0.3) * (rows / SIDE - 0.5)
    for edge in np.sort(rng.uniform(0, SIDE, rng.integers(0, 7))):
        horizon = edge + rng.choice([0, 3, 15]) * wiggle(rng, SIDE, log_uniform(rng, 8, 150))
        texture = log_uniform(rng, 0.003, 0.15) * clouds(rng, SHAPE, log_uniform(rng, 2, 40))
        image = np.where(rows > horizon, rng.random() ** 1.5 + texture, image)
    return image.T if chance(rng, 0.2) else image


def _photograph(rng: Rng) -> Floats:
    """Overlapping shapes of all sizes have the statistics of natural images."""
    canvas = to_grey(_landscape(rng) * rng.choice([1, 1, 0.15]))
    for size in sorted((log_uniform(rng, 2, 100) for _ in range(int(log_uniform(rng, 1, 150)))), reverse=True):
        centre, ink = rng.integers(0, SIDE, 2), (int(rng.integers(256)),)
        if chance(rng, 0.5):
            axes = (int(size), int(size * rng.uniform(0.1, 1)))
            cv2.ellipse(canvas, centre.tolist(), axes, rng.uniform(0, 180), 0, 360, ink, int(rng.choice([-1, -1, 2])))
        else:
            cv2.fillPoly(canvas, [(centre + rng.normal(0, size, (4, 2))).astype(np.int32)], ink)
    shading = sum(clouds(rng, SHAPE, size) * rng.uniform(0, 0.14) for size in (3, 9, 27, 80))
    return blur(canvas.astype(np.float32) / 255 * (1 + shading), log_uniform(rng, 0.4, 3))


def _fundus(rng: Rng) -> Floats:
    image = rng.uniform(0.25, 0.7) * (1 + 0.12 * clouds(rng, SHAPE, 90) + 0.03 * clouds(rng, SHAPE, 8))
    image *= 1 - rng.uniform(0.1, 0.5) * disc(rng, SIDE, 0.5 + 0.5j, rng.uniform(0.05, 0.2), 0.9)
    image += rng.uniform(-0.3, 0.4) * disc(rng, SIDE, complex(rng.random(), 0.5), 0.09, 0.3)
    image *= 1 - rng.uniform(0.15, 0.6) * blur(large_vessels(inner_retina(rng, SIDE)) ** 2, 0.8)
    aperture = cv2.circle(np.zeros(SHAPE, np.float32), (SIDE // 2,) * 2, int(SIDE * rng.uniform(0.45, 0.9)), (1,), -1)
    return image * aperture


def _page(rng: Rng) -> Floats:
    paper = pick(rng, (0, 255, int(rng.integers(256))))
    page = np.full((2 * SIDE, 2 * SIDE), paper, np.uint8)
    size, ink = log_uniform(rng, 7, 60), 255 * (paper < 128)
    first = rng.uniform(0, 1.2 * SIDE)
    for line in range(int(log_uniform(rng, 1, 40))):
        write_text(rng, page, (rng.uniform(5, 60), first + line * size * 1.7), size, int(rng.integers(4, 70)), ink)
    if chance(rng, 0.3):  # a chart
        curve = np.column_stack([np.arange(2 * SIDE), SIDE + 60 * wiggle(rng, 2 * SIDE, log_uniform(rng, 20, 300))])
        cv2.polylines(page, [curve.astype(np.int32)], False, (ink,), int(rng.integers(1, 8)))
    return resize(page, SHAPE).astype(np.float32) / 255


def _noise(rng: Rng) -> Floats:
    if chance(rng, 0.5):
        side = int(log_uniform(rng, 64, 600))
        return resize(rng.random((side, side), dtype=np.float32), SHAPE)
    return rng.uniform(0.3, 0.8) + rng.uniform(0.05, 0.3) * clouds(rng, SHAPE, log_uniform(rng, 8, 80))


def other_picture(rng: Rng) -> Grey:
    makers: Sequence[Callable[[Rng], Floats]] = (_landscape, _photograph, _photograph, _fundus, _page, _noise)
    image = pick(rng, makers)(rng)
    return to_grey(image + log_uniform(rng, 0.001, 0.04) * white_noise(rng, SHAPE))


def montage(rng: Rng, draw_tile: Callable[[], Grey]) -> Grey:
    """Several pictures in a grid, with or without gutters."""
    down, across = pick(rng, GRIDS)
    gutter, ink = int(rng.choice([0, 0, 1, 2, 4])), (pick(rng, (0, 255, int(rng.integers(256)))),)

    def tile() -> Grey:
        picture = resize(draw_tile(), (SIDE // down, SIDE // across))
        return cv2.copyMakeBorder(picture, *(gutter,) * 4, cv2.BORDER_CONSTANT, value=ink)

    return np.block([[tile() for _ in range(across)] for _ in range(down)])
