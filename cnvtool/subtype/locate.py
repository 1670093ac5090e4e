"""Finding the one B-scan in a picture: past padding, overlays, a fundus panel and an inverted display."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Colour, Floats, Grey
from cnvtool.imaging import resize, sigmoid
from cnvtool.models.loading import Model
from cnvtool.scans.overlays import is_multicoloured, to_plain_grey
from cnvtool.scans.panels import SMALLEST_PANEL, Box, find_panels, halve, split_at
from cnvtool.scans.scan import UngradableError
from cnvtool.subtype.band import clear_wedges

GATE_SIDE = 128
SMALLEST_SCAN = 96  # pixels a side; in fewer the RPE is thinner than a pixel
MOST_PANELS = 12  # only the largest are looked at
FRAGMENT_SHARE = 0.15  # a B-scan this much smaller than the largest is a thumbnail or a mirror ghost


@dataclass(frozen=True)
class LocatedBScan:
    image: Grey  # white on black
    box: Box  # in the picture as a viewer shows it
    inverted: bool


def gate_input(image: Grey) -> Floats:
    small = resize(clear_wedges(resize(image, (2 * GATE_SIDE,) * 2)), (GATE_SIDE,) * 2).astype(np.float32)
    return (small / max(float(small.max()), 40))[None]


def _candidates(
    pixels: Grey | Colour, grey: Grey, boxes: list[Box], is_bscan: Callable[[Grey], bool]
) -> list[LocatedBScan]:
    found = []
    for box in sorted(boxes, key=lambda box: -box.area)[:MOST_PANELS]:
        if box.shape[1] < SMALLEST_SCAN or is_multicoloured(box.cut(pixels)):
            continue
        panel = np.ascontiguousarray(box.cut(grey))
        for inverted in (False, True) if cv2.mean(panel)[0] > 110 else (False,):
            image = cv2.bitwise_not(panel) if inverted else panel
            if is_bscan(image):
                found.append(LocatedBScan(image, box, inverted))
                break
    return [each for each in found if each.box.area >= FRAGMENT_SHARE * found[0].box.area]


def locate_bscan(pixels: Grey | Colour, model: Model) -> LocatedBScan:
    def is_bscan(image: Grey) -> bool:
        [logit] = model.networks["gate"](gate_input(image)[None])
        return bool(sigmoid(logit.item()) >= model.card.thresholds["bscan"])

    grey = to_plain_grey(pixels)
    if min(grey.shape) < SMALLEST_SCAN:
        raise UngradableError("The image is too small to show the retina's layers: export it at full size.")
    boxes = find_panels(grey, seam_axes=(1,))
    if not boxes:
        raise UngradableError("The image is blank, or nearly so.")
    # A flat retina has long horizontal edges of its own, so those count as seams only as a last resort.
    found = _candidates(pixels, grey, boxes, is_bscan)
    if not found and (finer := find_panels(grey, seam_axes=(1, 0))) != boxes:
        found = _candidates(pixels, grey, [box for box in finer if min(box.shape) >= 2 * SMALLEST_PANEL], is_bscan)
    if not found:  # a dim fundus beside a noisy scan makes a weak seam
        found = _candidates(pixels, grey, halve(grey, max(boxes, key=lambda box: box.area)), is_bscan)
    if not found and (wide := max(boxes, key=lambda box: box.area)).shape[1] > 1.5 * wide.shape[0]:
        # Spectralis puts a square fundus on the left, which may leave no seam at all.
        found = _candidates(pixels, grey, split_at(grey, wide, wide.shape[0]), is_bscan)
    if len({round(each.box.shape[1], -1) for each in found}) == len(found) > 1:
        # Scans side by side are equally wide, so this seam may be the edge of a shadow in a single one.
        joined = _candidates(pixels, grey, find_panels(grey), is_bscan)
        found = joined if joined and joined[0].box.area >= sum(each.box.area for each in found) else found
    if len(found) > 1:
        raise UngradableError(f"The picture shows {len(found)} B-scans: export or crop one at a time.")
    if not found and is_multicoloured(pixels):
        raise UngradableError("This is a colour picture. If it is a B-scan in false colour, export it in grey.")
    if not found:
        raise UngradableError("This does not look like a single, upright OCT B-scan of the retina.")
    return found[0]
