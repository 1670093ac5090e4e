"""En-face slabs without a lesion: retinal vessels, outer-retina noise, choriocapillaris, and their artefacts."""

from collections.abc import Sequence

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import blur, resize, turn
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, pick, ramp, white_noise, wiggle
from cnvtool.simulation.vessels import Segments, draw_segments, grow_tree, scatter, straighten


def grain(rng: Rng, side: int, size: float) -> Floats:
    """Noise of unit spread whose grains are about `size` pixels in radius, often longer along the rows."""
    noise = blur(white_noise(rng, (side, side)), size * rng.uniform(1, 1.35), size)
    return noise / noise[::3, ::3].std()


def worms(rng: Rng, side: int, size: float) -> Floats:
    """A web of winding threads `size` pixels apart, from 0 to 1."""
    return np.exp(-((clouds(rng, (side, side), size) / rng.uniform(0.25, 0.5)) ** 2))


def disc(rng: Rng, side: int, centre: complex, radius: float, softness: float) -> Floats:
    """An irregular patch, from 0 to 1; `centre` and `radius` are shares of the field."""
    y, x = np.ogrid[0:1:64j, 0:1:64j]
    reach = np.hypot(x - centre.real, y - centre.imag) / radius + 0.2 * clouds(rng, (64, 64), max(64 * radius, 2))
    return cv2.resize(ramp(reach, 1 + softness, 1 - softness), (side, side))


def random_view(rng: Rng, pictures: Sequence[Grey], side: int, least: float) -> Floats:
    """A turned and cropped copy of one of `pictures`, from 0 to 1, keeping at least the share `least`."""
    picture = turn(pick(rng, pictures), int(rng.integers(8)))
    size = int(min(picture.shape) * (1 if chance(rng, 0.4) else rng.uniform(least, 1)))
    top, left = (int((length - size) * rng.beta(3, 3)) for length in picture.shape)
    view = np.ascontiguousarray(picture[top : top + size, left : left + size])
    return resize(view, (side, side)).astype(np.float32) / 255


def inner_retina(rng: Rng, side: int, real: Sequence[Grey] = ()) -> Floats:
    """A superficial slab: arterioles and venules that close in on the avascular fovea."""
    if real and chance(rng, 0.7):
        return random_view(rng, real, side, 0.45)
    fovea = complex(*rng.normal(0.5, 0.04, 2))
    zoom = rng.uniform(1, 2)
    points = scatter(rng, 0.62, rng.uniform(0.04, 0.065) * zoom**0.5)
    points = points[np.abs(points) > 0.05 * zoom]
    entries = 0.8 * np.exp(1j * (np.linspace(0, 2 * np.pi, rng.integers(3, 12), endpoint=False) + rng.uniform(0, 6)))
    tree = grow_tree(rng, points, [int(np.abs(points - entry).argmin()) for entry in entries], 0.13)
    points = (straighten(points, tree, 3) + fovea) * side
    width = side / 330 * zoom**0.5 * rng.uniform(0.9, 1.5) * tree.flow ** rng.uniform(0.3, 0.45)
    brightness = 0.55 + 0.45 * ramp(np.log(tree.flow), 0, 2.5)
    bow = rng.normal(0, 0.07, len(width))
    vessels = draw_segments(rng, Segments(*points[tree.edges.T], width, brightness, bow), (side, side))  # type: ignore[call-arg]
    capillaries = rng.uniform(0.08, 0.2) + rng.uniform(0.2, 0.45) * worms(rng, side, side / rng.uniform(90, 170) * zoom)
    capillaries *= 1 - 0.85 * disc(rng, side, fovea, 0.05 * zoom, 0.2)
    return blur(
        np.maximum(vessels, capillaries) * (1 + rng.uniform(0.1, 0.3) * grain(rng, side, 0.5)), rng.uniform(0.4, 0.8)
    )


def large_vessels(inner: Floats) -> Floats:
    """The part of an inner slab that casts shadows and projections, from 0 to 1."""
    smooth = blur(inner, len(inner) / 300)
    return ramp(smooth, *np.percentile(smooth[::4, ::4], (80, 98)) + np.array([0, 1e-3]))


def _slab_error(rng: Rng, side: int) -> Floats:
    """Where the slab dips into the choroid: a blotch, or bands along the B-scans."""
    if chance(rng, 0.5):
        return disc(rng, side, complex(*rng.uniform(0, 1, 2)), log_uniform(rng, 0.08, 0.45), rng.uniform(0.2, 0.9))
    field = clouds(rng, (side, side), side / rng.uniform(1, 3), side / log_uniform(rng, 2, 14))
    return ramp(field + 0.15 * wiggle(rng, side, 3)[:, None], rng.uniform(0.3, 1.1), 1.8)


def _atrophy(rng: Rng, side: int) -> tuple[Floats, Floats]:
    """A window in the RPE, and the wide, soft choroidal vessels that show through it."""
    window = disc(rng, side, complex(*rng.uniform(0.1, 0.9, 2)), rng.uniform(0.15, 0.5), 0.3)
    size = side / rng.uniform(14, 40)
    layers = [np.exp(-((clouds(rng, (side, side), size * rng.uniform(1, 3), size) / 0.3) ** 2)) for _ in range(2)]
    ridges = np.maximum(layers[0], layers[1].T * rng.random()) * ramp(clouds(rng, (side, side), 2 * size), -2, 1)
    return window, (0.25 + ridges) * (1 + 0.35 * grain(rng, side, 0.6))


def outer_background(rng: Rng, inner: Floats, size: float, *, heavy_projection: bool, bright: bool) -> Floats:
    """Speckle over an avascular slab, with whatever leaks into it from above and below; `size` is its grain."""
    side = len(inner)
    shape = (side, side)
    if chance(rng, 0.45):  # thresholded decorrelation: separate specks on black
        speckle = np.maximum(grain(rng, side, size) + rng.uniform(-1.2 if chance(rng, 0.25) else 0.3, 1.6), 0)
        speckle = speckle / max(float(speckle.mean()), 0.6)
    else:
        spread = rng.uniform(0.33 if bright else 0.25, 0.65)
        speckle = np.exp(spread * grain(rng, side, size) - spread**2 / 2)
    level = rng.uniform(0.28, 0.45) if bright else log_uniform(rng, 0.05, 0.28)
    floor = level * np.exp(rng.uniform(0.03, 0.4) * clouds(rng, shape, side / rng.uniform(1.5, 5)))
    floor *= np.exp(rng.uniform(0, 0.25) * clouds(rng, shape, side / rng.uniform(10, 40)))
    if chance(rng, 0.4):
        floor *= 1 - rng.uniform(0.2, 0.7) * disc(rng, side, 0.5 + 0.5j, rng.uniform(0.05, 0.25), 0.6)
    if chance(rng, 0.35):  # fragments of the deep capillaries
        shreds = worms(rng, side, rng.uniform(5, 16)) * ramp(clouds(rng, shape, rng.uniform(4, 12)), -0.3, 1.6)
        floor += shreds * level * rng.uniform(0.4, 1.3) * ramp(clouds(rng, shape, side / 2), -1.5, 0.5)
    image = floor * speckle
    if heavy_projection:
        projected = np.maximum(inner, 0) ** rng.uniform(0.6, 1.2) * rng.uniform(0.5, 1)
        image = mix(image, projected * (floor / level) ** 0.5, rng.uniform(0.55, 0.95))
    elif chance(rng, 0.35):
        patchy = ramp(clouds(rng, shape, side / log_uniform(rng, 3, 25)), -1.5, 1)
        image += large_vessels(inner) * patchy * log_uniform(rng, 0.06, 0.45) * (0.5 + 0.5 * speckle)
    elif chance(rng, 0.4):
        image *= 1 - rng.uniform(0.4, 0.9) * large_vessels(inner) ** 2
    for _ in range(rng.choice(3, p=(0.3, 0.4, 0.3) if heavy_projection else (0.75, 0.2, 0.05))):
        choroid = rng.uniform(0.25, 0.8) * (1 + rng.uniform(0.12, 0.4) * grain(rng, side, size))
        choroid = choroid * np.exp(rng.uniform(0, 0.25) * clouds(rng, shape, rng.uniform(4, 14)))
        image = np.maximum(image, mix(image, choroid, _slab_error(rng, side)))
    if chance(rng, 0.06):
        window, vessels = _atrophy(rng, side)
        image += window * vessels * rng.uniform(0.1, 0.4)
    for _ in range(rng.integers(1, 7) if chance(rng, 0.15) else 0):  # drusen throw back projected flow
        spot = disc(rng, side, complex(*rng.normal(0.5, 0.18, 2)), rng.uniform(0.015, 0.06), 0.9)
        image *= 1 + spot * rng.uniform(0.3, 1)
    return image


def add_decoys(rng: Rng, image: Floats) -> Floats:
    """Patches of brighter noise, and the dark fovea beside them: a lesion and its halo, but for the vessels."""
    side, fovea = len(image), complex(*rng.normal(0.5, 0.05, 2))
    for _ in range(rng.integers(1, 4)):
        centre, radius = fovea + complex(*rng.normal(0, 0.14, 2)), log_uniform(rng, 0.06, 0.3)
        patch = disc(rng, side, centre, radius, rng.uniform(0.25, 0.9))
        mottle = np.exp(rng.uniform(0, 0.2) * clouds(rng, image.shape, rng.uniform(3, 10)))
        image = mix(image, (image * rng.uniform(1.15, 1.7) + rng.uniform(0, 0.07)) * mottle, patch)
    return image * (1 - rng.uniform(0.2, 0.75) * disc(rng, side, fovea, rng.uniform(0.04, 0.1), rng.uniform(0.2, 0.6)))


def choriocapillaris_background(rng: Rng, inner: Floats) -> Floats:
    """An even, bright, granular sheet of flow with voids and shadows."""
    side = len(inner)
    shape = (side, side)
    if chance(rng, 0.2):  # some devices resolve no voids, and only its brightness tells it from an outer slab
        light = 0.7 * clouds(rng, shape, side / 1.5) + wiggle(rng, side, side / rng.uniform(1, 6))[:, None]
        fovea = disc(rng, side, 0.5 + 0.5j, rng.uniform(0.05, 0.3), 0.9)
        sheet = np.exp(rng.uniform(0.04, 0.2) * light) * (1 - rng.uniform(0, 0.35) * fovea)
        return sheet * (1 + rng.uniform(0.1, 0.26) * grain(rng, side, rng.uniform(0.4, 0.8))) * rng.uniform(0.35, 0.6)
    image = 1 + rng.uniform(0.08, 0.36) * grain(rng, side, log_uniform(rng, 0.45, 1.4))
    image += rng.uniform(0, 0.14) * grain(rng, side, rng.uniform(1.5, 3))
    image *= 1 - rng.uniform(0, 0.6) * ramp(clouds(rng, shape, log_uniform(rng, 2, 6)), rng.uniform(0.4, 1.5), 2)
    image *= np.exp(rng.uniform(0.02, 0.16) * clouds(rng, shape, side / rng.uniform(2, 12)))
    if chance(rng, 0.35):  # drusen and fluid shade wide patches, on some devices to black
        shade = clouds(rng, shape, side / rng.uniform(2, 5)) + 0.6 * clouds(rng, shape, side / rng.uniform(10, 25))
        shade += 0.4 * clouds(rng, shape, side / 60)
        image *= np.exp(np.minimum(shade - rng.uniform(-0.5, 1.5), 0.4) * rng.uniform(0.2, 1))
    if chance(rng, 0.2):
        image *= np.exp(rng.uniform(0.05, 0.3) * wiggle(rng, side, side / rng.uniform(3, 14)))[:, None]
    if chance(rng, 0.5):
        image *= 1 + rng.uniform(-0.6, 0.15) * large_vessels(inner) ** 2
    if chance(rng, 0.12):
        window, vessels = _atrophy(rng, side)
        image = mix(image, 1.2 * vessels, window)
    if chance(rng, 0.3):
        image *= 1 - rng.uniform(0.1, 0.4) * disc(rng, side, 0.5 + 0.5j, rng.uniform(0.08, 0.3), 0.8)
    return image * rng.uniform(0.3, 0.75)


def add_motion(rng: Rng, image: Floats) -> Floats:
    """Row-wise flicker, and the bright or dark lines of saccades and blinks."""
    side = len(image)
    image = image * np.exp(log_uniform(rng, 0.008, 0.14) * wiggle(rng, side, rng.uniform(1, 2.5)))[:, None]
    for _ in range(rng.integers(1, 6) if chance(rng, 0.35) else 0):
        view = image.T if chance(rng, 0.25) else image
        row = rng.integers(side)
        line = view[row : row + rng.integers(1, 4)]
        if chance(rng, 0.6):
            line += np.maximum(wiggle(rng, side, side / 4) + 1, 0) * rng.uniform(0.05, 0.3) * rng.random(line.shape)
        else:
            line *= rng.uniform(0.1, 0.6)
    return image
