"""What a simulated lesion looks like in the finished picture. No measurement is of its size or its brightness."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, distance_to, equivalent_radius, fill_holes, outline_shape, resize

SEEN_SPREADS = 0.8  # of the background, by which a vessel must stand out from it
SMALLEST_LOOP_SHARE = 0.001  # of the lesion


@dataclass(frozen=True)
class Drawing:
    """A lesion before noise, blur and export."""

    flow: Floats
    arcade: Floats  # the part of the flow that joins the tips
    region: Mask
    vessels: Mask
    meshes_across: float


@dataclass(frozen=True)
class Appearance:
    fineness: float  # the logarithm of the meshes across it
    solidity: float
    fidelity: float  # the correlation of the picture's detail with the drawn vessels
    density: float  # the share of the lesion that is visible vessel
    enclosed: float  # the share that is visible vessel or ringed by it
    rim_enclosed: float  # likewise, of its outer fifth
    loops_drawn: float  # the logarithm of one more than their number
    loops_seen: float
    closure: float  # the share of its edge with a visible arcade


def _loops(vessels: Mask, smallest: float) -> float:
    holes = cv2.connectedComponentsWithStats((fill_holes(vessels) & ~vessels).view(np.uint8), connectivity=4)[2]
    return float(np.log1p(np.count_nonzero(holes[1:, cv2.CC_STAT_AREA] >= smallest)))


def measure_appearance(picture: Grey, drawing: Drawing) -> Appearance | None:
    """None where too little of the lesion, or of its background, is in the picture."""
    region, radius = drawing.region, equivalent_radius(drawing.region)
    outside, depth = distance_to(region), distance_to(~region)
    beyond = (outside > 1.5) & (outside <= max(0.35 * radius, 5))
    if not beyond.any() or not drawing.vessels.any():
        return None
    smooth = blur(resize(picture, region.shape).astype(np.float32) / 255, max(0.7, radius / 60))
    bright = smooth > smooth[beyond].mean() + SEEN_SPREADS * (smooth[beyond].std() + 0.01)
    seen = drawing.vessels & bright
    enclosed, smallest = fill_holes(seen), max(3, SMALLEST_LOOP_SHARE * region.sum())
    reach = max(1.2 * radius / drawing.meshes_across, 2)
    shown, drawn = ((part - blur(part, reach))[region] for part in (smooth, blur(drawing.flow, 0.7)))
    near_arcade = distance_to((blur(drawing.arcade, 0.7) > 0.15) & bright) <= 1.5 + 0.04 * radius
    return Appearance(
        fineness=float(np.log(drawing.meshes_across)),
        solidity=outline_shape(region)[1],
        fidelity=float(np.cov(shown, drawn, bias=True)[0, 1] / (shown.std() * drawn.std() + 1e-6)),
        density=float(seen[region].mean()),
        enclosed=float(enclosed[region].mean()),
        rim_enclosed=float(enclosed[region & (depth <= max(0.2 * radius, 2))].mean()),
        loops_drawn=_loops(drawing.vessels, smallest),
        loops_seen=_loops(seen, smallest),
        closure=float(near_arcade[region & (depth <= 1.5)].mean()),
    )
