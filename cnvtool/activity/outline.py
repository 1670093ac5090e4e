"""SEG-CNV's reading of a slab: what kind of picture it is, whether it shows a lesion, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cnvtool.activity.preprocess import SlabSettings, segmenter_input
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import fill_holes, resize, sigmoid, softmax, turn, turn_back
from cnvtool.models.loading import Network
from cnvtool.vocabulary import Picture

ALL_VIEWS = range(8)  # averaging over every flip and quarter turn makes the answer the same for each of them
FRAGMENT_SHARE = 0.05  # of the main lesion's evidence; weaker patches are dropped
SURE_PIXEL = 0.85  # a second patch must be this sure of itself on average
CLOSE_UP_MARGIN = 1.3  # in lesion diameters


@dataclass(frozen=True)
class Reading:
    pixels: Floats  # the probability of lesion, on the network's grid
    lesion: float  # the probability that there is one
    picture: dict[Picture, float]

    @property
    def outer_over_deep(self) -> float:
        """From -1 for a plain choriocapillaris slab to 1 for a plain outer-retina slab."""
        return self.picture[Picture.OUTER] - self.picture[Picture.CHORIOCAPILLARIS]

    def outline(self, shape: tuple[int, ...], level: float) -> Mask:
        """The most convincing patch, and any other that is beyond doubt.

        `level` is a share of the highest probability, so that doubt about a lesion does not shrink its outline.
        """
        probability = resize(self.pixels, shape)
        count, labels = cv2.connectedComponents((probability > level * probability.max()).view(np.uint8))
        if count == 1:
            return labels > 0
        inside = labels > 0
        mass = np.bincount(labels[inside], probability[inside], count)
        sureness = mass / np.maximum(np.bincount(labels[inside], minlength=count), 1)
        evidence = mass * sureness**4
        keep = (evidence >= FRAGMENT_SHARE * evidence.max()) & (
            sureness >= min(SURE_PIXEL, sureness[evidence.argmax()])
        )
        return fill_holes(keep[labels])


def read_slab(slab: Grey, network: Network, settings: SlabSettings, views: Sequence[int] = ALL_VIEWS) -> Reading:
    image = segmenter_input(slab, settings)
    masks, verdicts = network(np.stack([turn(image, view) for view in views]))
    pixels = np.mean([turn_back(mask[0], view) for mask, view in zip(sigmoid(masks), views, strict=True)], axis=0)
    verdict = verdicts.mean(axis=0)
    return Reading(pixels, float(sigmoid(verdict[0])), dict(zip(Picture, softmax(verdict[1:]).tolist(), strict=True)))


def _close_up(lesion: Mask, zoom: float) -> tuple[slice, ...]:
    """The part of the slab around the lesion, in the slab's own proportions."""
    left, top, width, height = cv2.boundingRect(lesion.view(np.uint8))
    share = max(CLOSE_UP_MARGIN * height / lesion.shape[0], CLOSE_UP_MARGIN * width / lesion.shape[1], 1 / zoom)
    sides = []
    for start, length, whole in zip((top, left), (height, width), lesion.shape, strict=True):
        margin = round((share * whole - length) / 2)
        size = min(length + 2 * margin, whole)
        first = min(max(start - margin, 0), whole - size)
        sides.append(slice(first, first + size))
    return tuple(sides)


def _opposite_views(lesion: Mask) -> list[int]:
    """Two views chosen by where the lesion's weight lies, so that a turned slab shows the network the same two."""
    moments = (cv2.moments(np.ascontiguousarray(turn(lesion, view)).view(np.uint8)) for view in ALL_VIEWS)
    order = np.argsort([2 * each["nu30"] + each["nu03"] for each in moments])
    return [int(order[0]), int(order[-1])]


def outline_lesion(slab: Grey, reading: Reading, network: Network, settings: SlabSettings, level: float) -> Mask:
    """The reading's outline, redrawn with equal weight on a magnified second look at it."""
    lesion = reading.outline(slab.shape, level)
    if settings.zoom == 1 or not lesion.any():
        return lesion
    part, pixels = _close_up(lesion, settings.zoom), resize(reading.pixels, slab.shape).copy()
    if slab[part].shape == slab.shape:
        return lesion
    closer = read_slab(slab[part], network, settings, _opposite_views(lesion[part]))
    pixels[part] = (pixels[part] + resize(closer.pixels, slab[part].shape)) / 2
    return replace(reading, pixels=pixels).outline(slab.shape, level)
