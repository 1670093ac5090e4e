"""Detachments, subretinal masses, fluid, drusen and atrophy, inserted into a retina."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, ramp, wiggle
from cnvtool.simulation.retina import SHAPE, Retina, draw_retina, shift_rows
from cnvtool.vocabulary import Subtype

KINDS = ("type1", "type2", "mixed", "normal", "drusen")
COLUMNS = SHAPE[1]
RPE_ROWS = 9.0
ABOVE, BELOW = 250, 110  # rows around Bruch's membrane that a lesion can change


@dataclass(frozen=True)
class SimulatedBScan:
    image: Grey
    subtype: Subtype | None
    under_rpe: Mask  # with the RPE that it lifts
    above_rpe: Mask
    rpe: Mask


@dataclass(frozen=True)
class _Heights:
    """The thickness of each inserted layer in each column, in rows."""

    detachment: Floats
    mass: Floats
    fluid: Floats
    atrophy: Floats  # 0 to 1
    age: float  # 0 a fresh lesion; 1 a mottled scar on a broken RPE, under a thin retina


def _dome(rng: Rng, centre: float, half_width: float, height: float, roughness: float) -> Floats:
    across = (np.arange(COLUMNS) - centre) / half_width
    across = across + rng.uniform(-0.3, 0.3) * np.maximum(1 - across**2, 0)
    outline = np.maximum(1 - across**2, 0) ** log_uniform(rng, 0.6, 2)
    lobes = roughness * wiggle(rng, COLUMNS, half_width * rng.uniform(0.25, 0.7))
    return height * outline * np.exp(lobes + 0.25 * roughness * wiggle(rng, COLUMNS, 7))


def _drusen(rng: Rng, count: int) -> Floats:
    largest, spread = log_uniform(rng, 7, 22), rng.uniform(35, 110)
    bumps, roughness = np.zeros(COLUMNS), rng.uniform(0.02, 0.16)
    for half_width in rng.uniform(3, largest, count):
        height = half_width * rng.uniform(0.7, 1.7)
        bumps = np.maximum(bumps, _dome(rng, rng.normal(COLUMNS / 2, spread), half_width, height, roughness))
    return bumps


def _plan(rng: Rng, kind: str) -> _Heights:
    centre = rng.normal(COLUMNS / 2, 35) if chance(rng, 0.65) else rng.uniform(0.1, 0.9) * COLUMNS
    detachment, mass, fluid, atrophy = np.zeros((4, COLUMNS))
    small = kind != "mixed" and chance(rng, 0.2)
    half_width = log_uniform(rng, 13, 30) if small else log_uniform(rng, 35, 140)
    age = rng.uniform(0.3, 1) if kind in tuple(Subtype) and chance(rng, 0.55) else 0
    if kind in ("type1", "mixed"):
        height = log_uniform(rng, 11 if kind == "type1" else 14, min(85, 1.1 * half_width))
        height = log_uniform(rng, 38, 75) if small else height  # taller than any druse
        detachment = np.minimum(_dome(rng, centre, half_width, height, rng.uniform(0.05, 0.45)), 110)
        centre += rng.uniform(-0.9, 0.9) * half_width
    if kind in ("type2", "mixed"):
        half_width = half_width if small else log_uniform(rng, 20 + 15 * age, 120 if kind == "type2" else 85)
        height = log_uniform(rng, 20, 50) if small else log_uniform(rng, 14, min(70 - 20 * age, 1.4 * half_width))
        mass = np.minimum(_dome(rng, centre, half_width, height, rng.uniform(0.08, 0.3) + 0.12 * age), 85)
    if kind == "type2":
        detachment = _dome(rng, centre, half_width, rng.uniform(0, 3.5), 0.4)
    if kind in tuple(Subtype) and chance(rng, 0.6 - 0.45 * age):
        pool = _dome(rng, centre + rng.normal(0, 35), half_width + rng.uniform(10, 70), log_uniform(rng, 10, 50), 0.1)
        solid = detachment + mass
        fluid = np.maximum(pool + rng.uniform(0, 0.9) * blur(solid[None], 18)[0] - solid, 0)
    if kind == "drusen" or (kind != "normal" and chance(rng, 0.3)):
        bumps = _drusen(rng, int(log_uniform(rng, 2, 28)))
        detachment = np.maximum(detachment, bumps if kind == "drusen" else np.minimum(0.5 * bumps, 8))
    if kind != "normal" and chance(rng, 0.4 if kind == "drusen" else 0.15):
        patch = _dome(rng, rng.normal(COLUMNS / 2, 70), rng.uniform(15, 90), 3, 0.5)
        atrophy = np.clip(patch, 0, 1) * ramp(detachment + mass + fluid, 18, 6)
    if chance(rng, 0.6 * age):
        patch = _dome(rng, centre, half_width + rng.uniform(10, 70), 2, 0.7)
        atrophy = np.maximum(atrophy, np.clip(patch, 0, 1) * ramp(detachment + mass + fluid, 10, 3))
    detachment, mass, fluid, atrophy = np.array([detachment, mass, fluid, atrophy], np.float32)
    return _Heights(detachment, mass, fluid, atrophy, age)


def _tissue(rng: Rng, height: Floats, bend: Floats, level: float, unevenness: float, age: float) -> Floats:
    """Mottled, partly laminated tissue whose layers follow `bend`."""
    layered = shift_rows(clouds(rng, height.shape, rng.uniform(12, 50), rng.uniform(2.5, 5)), height - bend)
    patches = clouds(rng, height.shape, rng.uniform(10, 35), rng.uniform(8, 25))
    mottle = clouds(rng, height.shape, rng.uniform(2.5, 5), rng.uniform(2, 4))
    streaks = 0.08 * age * wiggle(rng, COLUMNS, 5)
    return level * (1 + streaks + unevenness * ((rng.random() + 0.5 * age) * layered + patches + (0.5 + age) * mottle))


def _add_cysts_and_foci(rng: Rng, image: Floats, depth: Floats, near: Floats, dark: float, bright: float) -> Floats:
    if chance(rng, 0.25):
        zone = ramp(depth, 12, 24) * ramp(depth, 62, 48) * near
        holes = clouds(rng, image.shape, rng.uniform(5, 13), rng.uniform(10, 24)) + 2.2 * zone
        image = mix(image, dark * 1.1, 0.9 * ramp(holes, 2.3, 2.6) * ramp(zone, 0.1, 0.4))
    if chance(rng, 0.5):
        zone = ramp(depth, 0, 6) * ramp(depth, 50, 25) * near
        image = mix(image, bright * 0.9, ramp(clouds(rng, image.shape, 3, 4), 2.0, 2.8) * zone)
    return image


def _add_optic_disc(rng: Rng, image: Floats, height: Floats, dark: float, bright: float) -> tuple[Floats, Floats]:
    """Wide scans reach the nerve head, where the RPE ends in bright tissue. Returns the columns taken, too."""
    inwards = np.arange(COLUMNS)[:: rng.choice([-1, 1])] - COLUMNS * rng.uniform(0.84, 0.95)
    rim = rng.uniform(75, 105) - rng.uniform(0, 170) * ramp(inwards, 6, rng.uniform(25, 60)) ** 2
    streaks = 1 + 0.15 * clouds(rng, height.shape, 5, 60) + 0.08 * clouds(rng, height.shape, 1.5)
    tissue = rng.uniform(0.6, 0.95) * streaks * np.exp(np.minimum(height - rim, 0) / rng.uniform(90, 220))
    taken = ramp(inwards, -8, 5)
    nerve = mix(dark, bright, tissue * ramp(height, rim + 1, rim - 1))
    return mix(image, nerve, taken * ramp(height, -BELOW, -BELOW / 2) * ramp(height, 150, 120)), taken


def insert_lesion(rng: Rng, retina: Retina, kind: str) -> SimulatedBScan:
    """Give `retina` the pathology `kind`, one of KINDS."""
    plan = _plan(rng, kind)
    first, last = max(int(retina.bruch.min()) - ABOVE, 0), int(retina.bruch.max()) + BELOW
    source = retina.image[first:last].astype(np.float32)
    bruch = retina.bruch - first
    height = bruch - np.arange(len(source), dtype=np.float32)[:, None]
    smooth = blur(source, 1.5)
    bright = float(np.median(shift_rows(smooth, bruch[None] - 4)))
    dark = min(float(np.percentile(smooth[::8, ::8], 10)), 0.4 * bright)
    grain = shift_rows(source - smooth, bruch - 32 - np.abs(height % 36 - 18))[:, ::-1]

    rpe_top = plan.detachment + RPE_ROWS
    mass_top = rpe_top + plan.mass
    fluid_top = mass_top + plan.fluid
    lift = fluid_top - RPE_ROWS
    near = ramp(blur(lift[None], 12)[0], 2, 12)
    # The outer retina follows every bump; the inner retina drapes over them and swells or thins.
    draped = np.maximum(blur(lift[None], rng.uniform(10, 28))[0] * rng.uniform(0.6, 1.1), lift - 28)
    draped = (
        draped + (rng.uniform(-6, 22) * near if kind in tuple(Subtype) else 0) - 22 * blur(plan.atrophy[None], 8)[0]
    )
    depth = height - fluid_top
    draped = draped - 24 * plan.age * near
    moved = np.where(height > rpe_top + 1, mix(lift, draped, ramp(depth, 8, 55)), plan.detachment) * (height > 0)
    image = shift_rows(source, bruch - height + moved)

    damage = np.maximum(near * rng.uniform(0.2, 1.2) * (1 + 0.4 * wiggle(rng, COLUMNS, 25)), plan.atrophy)
    damage = np.maximum(damage, ramp(plan.mass, 2, 10) * rng.uniform(0.7, 1))
    faded = mix(dark, bright, rng.uniform(0.22, 0.42)) + grain
    image = mix(
        image, faded, np.clip(damage, 0, 1) * ramp(depth, -1, 1) * ramp(depth, 20 - 8 * plan.age, 12 - 8 * plan.age)
    )
    image = _add_cysts_and_foci(rng, image, depth, near * (kind != "drusen"), dark, bright)

    def between(low: Floats | float, high: Floats, softness: float = 1) -> Floats:
        return ramp(height, low - 1, low + 1) * ramp(height, high + softness, high - softness)

    serous = kind != "drusen" and chance(rng, 0.22 * (1 - plan.age))
    level = rng.uniform(0.03, 0.15) if serous else rng.uniform(0.3, 0.62) + 0.1 * plan.age
    content = _tissue(rng, height, plan.detachment * rng.random(), level, 0.05 if kind == "drusen" else 0.15, plan.age)
    content = content * np.exp(np.minimum(height - plan.detachment, 0) / log_uniform(rng, 35, 250))
    detached = ramp(plan.detachment, 0.5, 2)
    image = mix(image, mix(dark, bright, content) + grain, between(0, plan.detachment) * detached)
    membrane = np.exp(-((height / 1.3) ** 2)) * ramp(plan.detachment, 3, 8)
    image = mix(image, 0.75 * bright + grain, membrane * rng.uniform(0.1, 0.9))

    pool = between(mass_top, fluid_top + 1.2 * wiggle(rng, COLUMNS, 3)) * ramp(plan.fluid, 0.5, 2.5)
    image = mix(image, mix(dark, bright, log_uniform(rng, 0.02, 0.16)) + grain, pool)
    level = rng.uniform(0.48, 1.0)
    lump = _tissue(rng, height, mass_top * rng.random(), level, 0.1 + 0.04 * plan.age, plan.age)
    lump = mix(dark, bright, np.minimum(lump, 1.15)) + grain * rng.uniform(1, 1.8)
    ragged = mass_top + (rng.uniform(0, 2) + 1.5 * plan.age) * clouds(rng, height.shape, 5)
    above = between(rpe_top, ragged, rng.uniform(1, 5)) * ramp(plan.mass, 1, 5)
    image = mix(image, lump, above)

    rpe = between(plan.detachment, rpe_top)
    engulfed = ramp(plan.mass, 4, 20) * (rng.uniform(0, 0.9 if kind == "type2" else 0.5) + 0.3 * plan.age)
    image = mix(image, 0.85 * lump, rpe * np.clip(engulfed * (1 + 0.4 * wiggle(rng, COLUMNS, 14)), 0, 1))
    if plan.age:  # the RPE clumps
        clumps = np.exp(-(((height - plan.detachment - 5 - 2 * wiggle(rng, COLUMNS, 5)) / 7) ** 2))
        image = image * (1 + 0.16 * plan.age * near * clumps * clouds(rng, height.shape, 4, 4))
    worn = np.clip(near * (rng.uniform(0, 0.35) + 0.12 * plan.age) * (1 + wiggle(rng, COLUMNS, 6)), 0, 1)
    image = mix(image, faded, rpe * np.maximum(worn, plan.atrophy * ramp(height, 1.5, 3.5)))

    through = plan.atrophy * rng.uniform(0.3, 0.9) + worn * 0.8 + plan.age * near * rng.uniform(0, 0.6)
    light = np.exp(-(plan.mass * rng.uniform(0, 1.3) + plan.detachment * rng.uniform(0, 1.2)) / 100)
    light = light * (1 + through * (1 + 0.4 * wiggle(rng, COLUMNS, 4)))
    beneath = ramp(height, 0, -3) * ramp(height, -BELOW, -BELOW / 2)
    image = image + beneath * (light - 1) * np.maximum(smooth - dark, 0)

    if chance(rng, 0.15) and not (lift[:70].any() or lift[-70:].any()):
        image, taken = _add_optic_disc(rng, image, height, dark, bright)
        rpe = rpe * (1 - taken)

    def placed(window: Floats) -> Mask:
        return np.pad(window > 0.5, ((first, SHAPE[0] - first - len(window)), (0, 0)))

    whole = retina.image.copy()
    whole[first:last] = cv2.convertScaleAbs(np.clip(image, 0, 240))
    return SimulatedBScan(
        whole,
        Subtype(kind) if kind in tuple(Subtype) else None,
        placed(between(0, rpe_top) * detached * (kind in ("type1", "mixed"))),
        placed(above),
        placed(rpe * (1 - plan.atrophy)),
    )


def simulate_bscan(rng: Rng, kind: str) -> SimulatedBScan:
    """A wholly synthetic B-scan of `kind`, one of KINDS."""
    return insert_lesion(rng, draw_retina(rng), kind)
