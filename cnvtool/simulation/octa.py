"""Paired outer-retina and choriocapillaris slabs with known lesions."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, distance_to, equivalent_radius, resize, resize_mask, to_grey
from cnvtool.simulation import slab_backgrounds as backgrounds
from cnvtool.simulation.appearance import Appearance, Drawing, measure_appearance
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, paste, ramp
from cnvtool.simulation.marks import add_marks, compress
from cnvtool.simulation.neovessels import grow_network
from cnvtool.simulation.sign_labels import SignReading, read_halo, read_vessel_signs
from cnvtool.vocabulary import Sign

A_SCANS = (232, 245, 256, 304, 304, 320, 350, 400, 500)  # along a side, as the devices sample
SMALLEST_LESION_MM2 = 0.05
SMALLEST_LABELLED_PX = 24  # diameter; no sign can be read in fewer pixels
LARGEST_LESION_SHARE = 0.55  # of the field


@dataclass(frozen=True)
class Odds:
    """How often each kind of eye is drawn."""

    lesions: tuple[float, float, float] = (0.2, 0.74, 0.06)  # none, one, two
    heavy_projection: float = 0.24
    orcc: float = 0.08
    faint: float = 0.15
    anywhere: float = 0.0  # the lesion is no more likely at the centre than elsewhere
    decoy: float = 0.0  # bright and dark patches at the fovea, without vessels
    false_rim: float = 0.0  # vessels along the edge that form no arcade
    smallest_radius: float = 0.0  # as a share of the field


EVERYDAY = Odds()
TRAPS = Odds((0.28, 0.66, 0.06), heavy_projection=0.32, orcc=0.13, faint=0.1, anywhere=0.45, decoy=0.42)
SIGNS = Odds((0, 1, 0), heavy_projection=0.12, orcc=0.03, false_rim=0.6, smallest_radius=0.075)


@dataclass(frozen=True)
class SimulatedEye:
    outer: Grey
    choriocapillaris: Grey
    lesion: Mask
    vessels: Mask
    fov_mm: float
    signs: dict[Sign, bool]  # those that the image shows clearly
    shown: dict[Sign, float]  # how plainly, from 0 to 1, borderline ones included
    degrees: dict[Sign, float]
    pattern: str | None
    appearance: Appearance | None  # of a single lesion


def _radius(rng: Rng, fov_mm: float) -> float:
    """As a share of the field: mostly a tenth or so, with tails to the smallest and the largest."""
    least, most = np.sqrt(np.array([SMALLEST_LESION_MM2 / fov_mm**2, LARGEST_LESION_SHARE]) / np.pi)
    return log_uniform(rng, least, most) if chance(rng, 0.35) else log_uniform(rng, 0.06, 0.26)


def finish_slab(rng: Rng, image: Floats, size: int) -> Grey:
    """From flow signal to an exported picture."""
    image = backgrounds.add_motion(rng, image.astype(np.float32))
    if chance(rng, 0.3):
        image = blur(image, rng.uniform(0.4, 0.9))
    picture = to_grey(cv2.pow(np.maximum(image, 0), float(np.exp(rng.normal(0, 0.13)))))
    picture = add_marks(rng, resize(picture, (size, size)))
    return compress(rng, picture) if chance(rng, 0.2) else picture


def _halo(rng: Rng, region: Mask, radius: float, width: float) -> Floats:
    """1 at the lesion, falling to 0 at an uneven distance of about `width` radii."""
    reach = max(4, radius * width) * np.exp(
        0.3 * clouds(rng, region.shape, radius + 4) + 0.2 * clouds(rng, region.shape, 7)
    )
    return ramp(distance_to(region), 1.5 * reach, 0.5 * reach)


def simulate_eye(
    rng: Rng,
    *,
    lesions: int | None = None,
    degrees: dict[Sign, float] | None = None,
    size: int | None = None,
    extent: float | None = None,
    inner_slabs: Sequence[Grey] = (),
    odds: Odds = EVERYDAY,
) -> SimulatedEye:
    """Whatever is not given is drawn at random.

    `extent` is the lesion's radius as a share of the field. Real `inner_slabs` make projected vessels true to life.
    """
    side, fov_mm = int(rng.choice(A_SCANS)), float(rng.choice([3, 6]))
    size = size or (side if chance(rng, 0.7) else round(log_uniform(rng, 128, 1024)))
    count = int(rng.choice(3, p=odds.lesions)) if lesions is None else lesions
    degrees = {sign: float(rng.beta(0.45, 0.45)) for sign in Sign} | (degrees or {})
    inner = backgrounds.inner_retina(rng, side, inner_slabs)
    # Without a lesion, a slab full of projected vessels cannot be told from an inner one.
    heavy_projection = count > 0 and chance(rng, odds.heavy_projection)
    bright = chance(rng, 0.12 if count else 0.02)  # likewise a bright one from the choriocapillaris
    grain = log_uniform(rng, 0.42, 1.15)
    outer = backgrounds.outer_background(rng, inner, grain, heavy_projection=heavy_projection, bright=bright)
    # Under heavy projection a real lesion looks just like a decoy, so none is added there.
    if odds.decoy and not heavy_projection and chance(rng, odds.decoy):
        outer = backgrounds.add_decoys(rng, outer)
    deep = backgrounds.choriocapillaris_background(rng, inner)
    orcc = count > 0 and chance(rng, odds.orcc)  # a slab that takes in the choriocapillaris too
    if orcc:
        sheet = deep * rng.uniform(0.4, 0.6) / deep.mean()
        outer = mix(sheet, rng.uniform(0.7, 0.95), backgrounds.large_vessels(inner) * rng.uniform(0.4, 1))

    flow, arcade, covered = np.zeros((3, side, side), np.float32)
    radius = side * (extent or _radius(rng, fov_mm)) * (0.7 if heavy_projection and not orcc else 1)
    radius = max(radius, side * rng.uniform(0, 0.35) * orcc)
    if radius < side * odds.smallest_radius and chance(rng, 0.8):
        radius = side * log_uniform(rng, odds.smallest_radius, 0.3)
    false_rim = bool(odds.false_rim) and chance(rng, odds.false_rim)
    shares = (1, rng.uniform(0.3, 0.7))[:count]
    networks = [grow_network(rng, max(radius * share, 5), degrees, false_rim=false_rim) for share in shares]
    for index, network in enumerate(networks):
        spread = 0.25 if index or chance(rng, 0.5 if heavy_projection else 0.2) else 0.1
        centre = complex(*np.clip(rng.normal(0.5, spread, 2), 0.08, 0.92)) * side
        if odds.anywhere and chance(rng, odds.anywhere):
            centre = complex(*rng.uniform(0.07, 0.93, 2)) * side
        paste(flow, np.maximum(network.inner, network.arcade), centre)
        paste(arcade, network.arcade, centre)
        paste(covered, network.region.astype(np.float32), centre)
    region = covered > 0
    vessels = np.zeros_like(region)
    if networks:
        if chance(rng, 0.18):  # a worn RPE lets the noise around the lesion shine
            beside = (centre + radius * complex(*rng.normal(0, 0.6, 2))) / side
            worn = backgrounds.disc(rng, side, beside, radius / side * rng.uniform(1, 2), rng.uniform(0.2, 0.7))
            outer = outer * (1 + worn * rng.uniform(0.3, 1.2) * ramp(float(outer.mean()), 0.4, 0.15))
        around = blur(outer, 0.6)[distance_to(region) < 12]
        noise = float(around.mean() + 1.3 * around.std())
        if chance(rng, 0.4):
            outer = outer * (1 - rng.uniform(0.15, 0.6) * _halo(rng, region, radius, log_uniform(rng, 0.1, 1.5)))
        if orcc or (chance(rng, 0.5) and not heavy_projection):
            outer = outer * (1 - rng.uniform(0, 0.6) * blur(covered, 1.5))
        peak = min(max(log_uniform(rng, 0.45, 1.25), noise * 1.5), 1.3)
        if chance(rng, 0.5 if heavy_projection or orcc else odds.faint):
            peak = max(noise * (rng.uniform(0.8, 1.4) if orcc else rng.uniform(1.05, 2)), 0.2)
        elif degrees[Sign.SHAPE] < 0.4 and chance(rng, 0.5):
            peak = min(peak, max(noise * rng.uniform(1.5, 3), 0.25))
        speckle = np.exp(rng.uniform(0.08, 0.34) * backgrounds.grain(rng, side, grain * rng.uniform(1, 1.3)))
        if chance(rng, 0.25):  # slow flow falls under the device's threshold, and vessels turn to beads
            speckle = np.clip(1 + rng.uniform(0.3, 0.55) * backgrounds.grain(rng, side, grain * 1.2), 0, 1.5)
            peak = min(peak, max(noise * rng.uniform(1.6, 3), 0.4))
        signal = blur(flow, grain * rng.uniform(0.7, 1.2)) * speckle * peak
        vessels = region & (flow > 0.12) & (flow > 0.9 * blur(flow, max(2, radius / 6)))
        power = rng.uniform(1.2, 3)
        outer = (np.maximum(outer, 0) ** power + signal**power) ** (1 / power)

        darkness = 0.9 * float(ramp(degrees[Sign.HALO], 0.15, 1.1))
        deep = deep * (1 - darkness * _halo(rng, region, radius, log_uniform(rng, 0.2, 0.8)))
        under = deep * rng.uniform(0.3, 1) + signal * rng.choice([0, rng.uniform(0.2, 0.7)])
        deep = mix(deep, under, blur(covered, 2) * rng.uniform(0.5, 1))

    lesion = resize_mask(region, (size, size))
    choriocapillaris, picture = finish_slab(rng, deep, size), finish_slab(rng, outer, size)
    readings: dict[Sign, SignReading] = {}
    appearance = None
    if 2 * min(equivalent_radius(region), equivalent_radius(lesion)) >= SMALLEST_LABELLED_PX:
        if count == 1:  # two lesions need not agree
            appearance = measure_appearance(picture, Drawing(flow, arcade, region, vessels, networks[0].meshes_across))
        readings = read_vessel_signs(appearance, degrees) | read_halo(choriocapillaris, lesion)
    return SimulatedEye(
        picture,
        choriocapillaris,
        lesion,
        resize_mask(vessels, (size, size)),
        fov_mm,
        {sign: reading.label for sign, reading in readings.items() if reading.label is not None},
        {sign: reading.shown for sign, reading in readings.items()},
        degrees,
        networks[0].pattern if networks else None,
        appearance,
    )
