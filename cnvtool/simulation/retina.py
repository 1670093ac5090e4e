"""A retina without CNV to put lesions into: drawn from nothing, or traced in a real B-scan."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import blur, resize
from cnvtool.simulation.fields import Rng, chance, clouds, mix, ramp, white_noise, wiggle

SHAPE = (496, 384)  # the simulator's grid: 3.9 micrometres a row, about 6 mm across

# Thickness in rows, reflectivity, and the share that is lost at the fovea; from the RPE upwards.
LAYERS = (
    (8, 0.86, 0.0),  # retinal pigment epithelium
    (3, 0.66, 0.0),  # interdigitation zone
    (3, 0.42, -0.8),  # outer segments
    (4, 0.80, 0.0),  # ellipsoid zone
    (4, 0.27, 0.0),  # myoid zone
    (2, 0.42, 0.0),  # external limiting membrane
    (17, 0.21, -0.5),  # outer nuclear layer
    (7, 0.43, 0.9),  # outer plexiform layer
    (9, 0.27, 0.95),  # inner nuclear layer
    (10, 0.46, 0.95),  # inner plexiform layer
    (10, 0.35, 0.95),  # ganglion cells
    (6, 0.72, 0.75),  # nerve fibres
)


@dataclass(frozen=True)
class Retina:
    image: Grey  # of SHAPE
    bruch: Floats  # the row of Bruch's membrane in each column


def draw_retina(rng: Rng) -> Retina:
    rows, columns = SHAPE
    x = np.linspace(-1, 1, columns, dtype=np.float32)
    bruch = rng.uniform(220, 320) + rng.normal(0, 18) * x - rng.uniform(-8, 45) * x**2 + wiggle(rng, columns, 120)
    height = (bruch - np.arange(rows)[:, None]).astype(np.float32)
    from_fovea = x - rng.normal(0, 0.1)
    pit = np.exp(-((from_fovea / rng.uniform(0.12, 0.2)) ** 2)) * rng.choice([1, 1, rng.random()])
    floor = rng.uniform(0.05, 0.12)

    choroid = rng.uniform(35, 85)
    lumina = ramp(clouds(rng, SHAPE, 7, 11), 0.1, 0.9) * ramp(-height, 5, 22) * ramp(-height, choroid, choroid - 12)
    image = floor + rng.uniform(0.36, 0.5) * np.exp(np.minimum(height, 0) / 85) * (1 - 0.55 * lumina)
    edge = np.zeros(columns, np.float32)
    for index, (thickness, reflectivity, lost) in enumerate(LAYERS):
        image = mix(image, reflectivity * rng.uniform(0.9, 1.1), ramp(height, edge - 0.8, edge + 0.8))
        taper = 1 - 0.25 * from_fovea**2 * (index > 5)
        if index == len(LAYERS) - 1:
            taper = 1 + 1.6 * np.maximum(from_fovea * rng.choice([-1, 1]), 0) ** 2
        edge = edge + thickness * rng.uniform(0.85, 1.15) * taper * (1 - lost * pit)
        edge = edge + 0.35 * wiggle(rng, columns, 8)
    image = mix(image, floor, ramp(height, edge - 0.8, edge + 0.8))
    for centre in rng.uniform(-1, 1, rng.integers(0, 6)):
        shadow = np.exp(-(((x - centre) / rng.uniform(0.005, 0.014)) ** 2)) * (1 - pit)
        image = mix(image, floor, 0.45 * shadow * ramp(height, edge - 12, edge - 25))
    image = blur(image.astype(np.float32) * (1 + 0.04 * wiggle(rng, columns, 40)), 0.6, 0.8)
    speckle = blur(white_noise(rng, SHAPE), 0.5, 0.7) * (0.2 if chance(rng, 0.3) else 0.11)
    image = image + speckle * (0.6 + image)
    return Retina(np.clip(image * 255, 0, 240).astype(np.uint8), bruch.astype(np.float32))


def trace_retina(image: Grey) -> Retina | None:
    """Find Bruch's membrane in a scan with a flat RPE; None where it is not plain to see."""
    image = resize(image, SHAPE)
    smooth = blur(image.astype(np.float32), 4, 1.5)
    strips = resize(smooth, (SHAPE[0], SHAPE[1] // 4))
    # The RPE is bright, lies under the dark outer nuclear layer, and the signal falls off below it.
    score = 2 * np.roll(strips, 4, 0) - np.roll(strips, -4, 0) - 0.6 * np.roll(strips, 30, 0)
    score = score + 0.4 * np.roll(strips, 12, 0) + 0.5 * np.minimum(np.roll(strips, 55, 0), 70)
    steps = np.arange(-3, 4)
    totals = [score[:, 0]]
    for column in score.T[1:]:
        reach = np.max([np.roll(totals[-1], step) - 2.0 * abs(step) for step in steps], axis=0)
        totals.append(column + reach)
    path = [int(totals[-1].argmax())]
    for total in totals[-2::-1]:
        candidates = (path[-1] + steps) % SHAPE[0]
        path.append(int(candidates[(total[candidates] - 2.0 * np.abs(steps)).argmax()]))
    x = np.linspace(-1, 1, len(path))
    curve = np.polyfit(x, path[::-1], 6)
    wander = np.abs(np.polyval(curve, x) - path[::-1])
    bruch = np.polyval(curve, np.linspace(-1, 1, SHAPE[1])).astype(np.float32)
    if np.percentile(wander, 95) > 2.5 or bruch.min() < 110 or bruch.max() > SHAPE[0] - 50:
        return None
    return Retina(image, bruch)


def shift_rows(image: Floats, source_rows: Floats) -> Floats:
    """Each output pixel comes from `source_rows` of its own column."""
    across = np.tile(np.arange(source_rows.shape[1], dtype=np.float32), (len(source_rows), 1))
    return cv2.remap(image, across, source_rows.astype(np.float32), cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
