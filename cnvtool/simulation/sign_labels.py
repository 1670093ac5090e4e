"""Labels for a simulated lesion, read from what survives in the image. A borderline sign gets none."""

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import distance_to, fill_holes
from cnvtool.simulation.neovessels import Network
from cnvtool.vocabulary import Sign

SMALLEST_LABELLED_PX = 22  # diameter; no sign can be read in fewer pixels
LEAST_VISIBLE_SHARE = 0.6  # of the vessels, above the noise
# The measure of each sign, with the value up to which it is absent and from which it is present.
BOUNDS = {
    Sign.SHAPE: (0.35, 0.65),  # the degree of definition
    Sign.BRANCHING: (8.0, 12.0),  # meshes across the lesion
    Sign.ANASTOMOSES: (0.05, 0.2),  # closed loops per mesh, without the arcade
    Sign.ARCADE: (0.25, 0.7),  # share of the rim's gaps that visible vessels close
    Sign.HALO: (0.12, 0.35),  # loss of choriocapillaris signal next to the lesion
}


def _decide(measures: dict[Sign, float]) -> dict[Sign, bool]:
    clear = {sign: value for sign, value in measures.items() if not BOUNDS[sign][0] < value < BOUNDS[sign][1]}
    return {sign: bool(value >= BOUNDS[sign][1]) for sign, value in clear.items()}


def label_vessel_signs(network: Network, definition: float, noise: float, pixel: float) -> dict[Sign, bool]:
    """`noise` is the brightness that drowns a vessel; `pixel` is the size of a finished pixel in drawn ones."""
    diameter = 2 * np.sqrt(network.region.sum() / np.pi)
    everything = np.maximum(network.inner, network.arcade)[network.region]
    visible_share = np.mean(everything[everything >= np.percentile(everything, 75)] > noise)
    if diameter / pixel < SMALLEST_LABELLED_PX or visible_share < LEAST_VISIBLE_SHARE:
        return {}
    measures = {Sign.SHAPE: definition, Sign.BRANCHING: network.meshes_across}
    mesh = diameter / network.meshes_across
    ridges = network.inner > cv2.blur(network.inner, (int(mesh) | 1,) * 2) * 0.95
    vessels = ridges & (network.inner > max(0.5 * noise, 0.2)) & network.region
    if mesh / pixel >= 3.5:  # finer meshes run together
        holes = cv2.connectedComponentsWithStats((fill_holes(vessels) & ~vessels).view(np.uint8), connectivity=4)[2]
        loops = np.count_nonzero(holes[1:, cv2.CC_STAT_AREA] >= max(2 * pixel**2, 0.03 * mesh**2))
        measures[Sign.ANASTOMOSES] = loops / (np.pi / 4 * network.meshes_across**2)
    rim = network.region & (distance_to(~network.region) <= 1.5)
    gaps = rim & (distance_to(vessels) > 1.5)
    if gaps.sum() > 0.2 * rim.sum() or network.arcade.any():
        closed = distance_to(network.arcade > max(0.6 * noise, 0.15)) <= 1.5 + 0.02 * diameter
        measures[Sign.ARCADE] = float(closed[gaps if gaps.any() else rim].mean())
    signs = _decide(measures)
    if network.meshes_across < 10 and signs.get(Sign.ARCADE, True) and signs.get(Sign.ANASTOMOSES) is False:
        del signs[Sign.ANASTOMOSES]  # in so coarse a lesion the arcade's own loops reach the centre
    return signs


def label_halo(choriocapillaris: Grey | Floats, lesion: Mask) -> dict[Sign, bool]:
    radius = np.sqrt(lesion.sum() / np.pi)
    distance = distance_to(lesion)
    near = (distance > 1) & (distance <= max(3, 0.2 * radius))
    far = (distance > max(8, 0.7 * radius)) & (distance <= max(20, 1.3 * radius))
    if 2 * radius < SMALLEST_LABELLED_PX or not near.any() or far.sum() < near.sum():
        return {}
    return _decide({Sign.HALO: 1 - choriocapillaris[near].mean() / max(choriocapillaris[far].mean(), 1e-6)})
