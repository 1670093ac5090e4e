"""Labels for a simulated lesion, read from what survives in the image. A borderline sign gets none."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, distance_to, equivalent_radius, fill_holes
from cnvtool.simulation.fields import mix, ramp
from cnvtool.simulation.neovessels import Network
from cnvtool.vocabulary import Sign

SMALLEST_LABELLED_PX = 24  # diameter; no sign can be read in fewer pixels
SECTORS = 16
SECTOR_CONTRAST = 0.9  # spreads of the background by which the rim must stand out to count as seen
RESOLVED_MESH = 3.6  # in blur widths; in finer meshes neighbouring vessels run together


@dataclass(frozen=True)
class SignReading:
    label: bool | None  # None where it is borderline
    shown: float  # from 0 to 1, which ranks the borderline ones

    @classmethod
    def of(cls, present: bool, absent: bool, shown: Floats) -> "SignReading":
        """Each sign has a test for being clearly present and one for being clearly absent."""
        return cls(None, round(float(shown), 3)) if present == absent else cls(bool(present), float(present))


def border_seen(image: Floats, lesion: Mask) -> float:
    """The share of directions in which the lesion's rim stands out from what lies just beyond it."""
    radius, smooth = equivalent_radius(lesion), blur(image, 0.7)
    outside = distance_to(lesion)
    rim = lesion & (distance_to(~lesion) <= max(0.2 * radius, 2))
    beyond = (outside > 1.5) & (outside <= max(0.35 * radius, 5))
    centre = np.mean(np.nonzero(lesion), axis=1)[:, None]

    def by_sector(band: Mask) -> Floats:
        angles = np.arctan2(*(np.nonzero(band) - centre))
        sectors = (angles / (2 * np.pi) * SECTORS % SECTORS).astype(int) % SECTORS
        return np.bincount(sectors, smooth[band], SECTORS) / np.maximum(np.bincount(sectors, minlength=SECTORS), 1)

    return float(np.mean(by_sector(rim) - by_sector(beyond) > SECTOR_CONTRAST * smooth[beyond].std() + 0.02))


def _loops_per_mesh(vessels: Mask, mesh: float, across: float) -> float:
    holes = cv2.connectedComponentsWithStats((fill_holes(vessels) & ~vessels).view(np.uint8), connectivity=4)[2]
    return np.count_nonzero(holes[1:, cv2.CC_STAT_AREA] >= max(2, 0.03 * mesh**2)) / (np.pi / 4 * across**2)


def read_vessel_signs(
    network: Network, degrees: dict[Sign, float], *, border: float, noise: float, blur_width: float, pixel: float
) -> dict[Sign, SignReading]:
    """`border` is from `border_seen`, `noise` the brightness that drowns a vessel, `pixel` a finished pixel's size."""
    diameter, across = 2 * equivalent_radius(network.region), network.meshes_across
    inner, arcade = (blur(part, blur_width) for part in (network.inner, network.arcade))
    everything = np.maximum(inner, arcade)[network.region]
    visible = np.mean(everything[everything >= np.percentile(everything, 75)] > noise)
    if diameter / pixel < SMALLEST_LABELLED_PX or visible < 0.2:
        return {}
    mesh = diameter / across
    resolved = mesh >= RESOLVED_MESH * max(blur_width + 0.4, pixel)
    vessels = (inner > 0.95 * cv2.blur(inner, (int(mesh) | 1,) * 2)) & (inner > max(0.5 * noise, 0.15)) & network.region
    loops = _loops_per_mesh(vessels, mesh, across)
    rim = network.region & (distance_to(~network.region) <= 1.5)
    closure = (distance_to(arcade > max(0.8 * noise, 0.15)) <= 1.5 + 0.02 * diameter)[rim].mean()
    definition, looped = degrees[Sign.SHAPE], degrees[Sign.ANASTOMOSES]
    # In a coarse lesion the arcade's own loops reach the centre.
    tree = looped < 0.3 and loops < 0.06 and resolved and (across >= 11 or closure < 0.3)
    edge = np.maximum(ramp(border, 0.55, 0.95), ramp(closure, 0.7, 0.95))
    return {
        Sign.SHAPE: SignReading.of(
            definition >= 0.65 and (border >= 0.8 or closure >= 0.9),
            closure < 0.75 and border <= (0.8 if definition <= 0.35 else 0.3),
            edge * mix(0.12 if network.lobed else 0.35, 1, ramp(definition, 0.3, 0.7)),
        ),
        Sign.BRANCHING: SignReading.of(
            across >= 13 and visible >= 0.6, across <= 8, ramp(across, 7.5, 13) * ramp(visible, 0, 0.65)
        ),
        Sign.ANASTOMOSES: SignReading.of(
            looped > 0.6 and loops >= 0.13,
            tree or (visible < 0.45 and loops < 0.03),
            np.maximum(ramp(loops, 0.02, 0.14), 0.6 * (not resolved) * ramp(visible, 0.3, 0.9))
            * mix(0.65, 1, ramp(looped, 0.2, 0.6)),
        ),
        Sign.ARCADE: SignReading.of(
            degrees[Sign.ARCADE] > 0.6 and closure >= 0.75 and border >= 0.7,
            closure <= (0.6 if network.broken else 0.2) and (resolved or border < 0.7),
            np.maximum(ramp(closure, 0.45, 0.9), 0.4 * (not resolved) * edge) * mix(0.3, 1, ramp(border, 0.5, 0.9)),
        ),
    }


def read_halo(choriocapillaris: Grey, lesion: Mask) -> dict[Sign, SignReading]:
    radius, distance = equivalent_radius(lesion), distance_to(lesion)
    near = (distance > 1) & (distance <= max(3, 0.2 * radius))
    far = (distance > max(8, 0.9 * radius)) & (distance <= max(20, 1.5 * radius))
    if 2 * radius < SMALLEST_LABELLED_PX or not near.any() or far.sum() < near.sum():
        return {}
    loss = 1 - choriocapillaris[near].mean() / max(choriocapillaris[far].mean(), 1e-6)
    return {Sign.HALO: SignReading.of(loss >= 0.35, loss <= 0.12, ramp(loss, 0.12, 0.35))}
