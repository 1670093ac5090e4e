"""Finding the one B-scan in a picture: past padding, overlays, a fundus panel and an inverted display."""

from collections.abc import Callable, Iterator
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


def _layouts(grey: Grey, boxes: list[Box]) -> Iterator[list[Box]]:
    """Ways to cut the picture into panels, the safest first."""
    yield boxes
    # A flat retina has long horizontal edges of its own, so those do not count as seams at first.
    if (finer := find_panels(grey, seam_axes=(1, 0))) != boxes:
        yield [box for box in finer if min(box.shape) >= 2 * SMALLEST_PANEL]
    largest = max(boxes, key=lambda box: box.area)
    yield halve(grey, largest)  # a dim fundus beside a noisy scan makes a weak seam
    if largest.shape[1] > 1.5 * largest.shape[0]:
        # Spectralis puts a square fundus on the left, which may leave no seam at all.
        yield split_at(grey, largest, largest.shape[0])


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
    attempts = (_candidates(pixels, grey, layout, is_bscan) for layout in _layouts(grey, boxes))
    found = next(filter(None, attempts), list[LocatedBScan]())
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
