"""SEG-CNV's reading of a slab: what kind of picture it is, whether it shows a lesion, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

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
