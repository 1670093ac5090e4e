"""Training samples for SEG-CNV, with the wrong pictures that it must refuse."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional

from cnvtool.activity.preprocess import SlabSettings, segmenter_input
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, resize, to_grey, turn
from cnvtool.networks.layers import resize_like
from cnvtool.networks.segmenter import Segmenter
from cnvtool.simulation.bscan import KINDS, simulate_bscan
from cnvtool.simulation.bscan_device import reframe, restyle
from cnvtool.simulation.fields import Rng, chance, log_uniform, pick, white_noise
from cnvtool.simulation.marks import compress
from cnvtool.simulation.other_pictures import montage, other_picture
from cnvtool.training.loop import Batch, Sample
from cnvtool.vocabulary import Picture

MASK_SIDE = 128
STORED_SIDE = 320  # keeps thousands of slabs in memory, with room to zoom
CHORIOCAPILLARIS_SHARE, OTHER_SHARE = 0.15, 0.07


@dataclass(frozen=True)
class LabelledSlab:
    image: Grey
    picture: Picture = Picture.OUTER
    mask: Grey | None = None  # 0 to 255; None where no lesion is to be outlined

    @classmethod
    def stored(cls, image: Grey, picture: Picture, mask: Mask | None = None) -> "LabelledSlab":
        shape = (min(max(image.shape), STORED_SIDE),) * 2
        kept = resize(mask.astype(np.uint8) * 255, shape) if mask is not None and mask.any() else None
        return cls(resize(image, shape), picture, kept)


def make_sample(slab: LabelledSlab, settings: SlabSettings) -> Sample:
    shape = (MASK_SIDE, MASK_SIDE)
    mask = np.zeros(shape) if slab.mask is None else resize(slab.mask, shape) / 255
    return {
        "image": segmenter_input(slab.image, settings),
        "mask": mask[None].astype(np.float32),
        "picture": np.eye(len(Picture))[list(Picture).index(slab.picture)],
    }


def vary_look(rng: Rng, image: Grey) -> Grey:
    """Sharpness, gamma, black level, noise and compression."""
    if chance(rng, 0.2):
        image = resize(resize(image, (round(len(image) * rng.uniform(0.45, 0.9)),) * 2), image.shape)
    values: Floats = image.astype(np.float32) / 255
    if chance(rng, 0.1):
        values = np.maximum(values + rng.uniform(0.3, 1) * (values - blur(values, 1.2)), 0)
    values = cv2.pow(values, float(np.exp(rng.normal(0, 0.18)))) * log_uniform(rng, 0.75, 1.15)
    if chance(rng, 0.2):
        values = values + rng.uniform(-0.06, 0.08) + rng.uniform(0, 0.035) * white_noise(rng, image.shape)
    return compress(rng, to_grey(values)) if chance(rng, 0.1) else to_grey(values)


def _reframe(rng: Rng, slab: LabelledSlab) -> LabelledSlab:
    side, view = len(slab.image), int(rng.integers(8))
    zoom = log_uniform(rng, 1, 1.8 if slab.picture == Picture.OUTER else 1.3) if chance(rng, 0.5) else 1
    rows, columns = (round(side / max(zoom * rng.uniform(0.9, 1.1), 1)) for _ in range(2))
    top, left = rng.integers(side - rows + 1), rng.integers(side - columns + 1)
    crop = (slice(top, top + rows), slice(left, left + columns))
    if slab.mask is not None and slab.mask[crop].sum() < 0.5 * slab.mask.sum():
        crop = (slice(None), slice(None))
    image, mask = (part if part is None else turn(part[crop], view).copy() for part in (slab.image, slab.mask))
    return LabelledSlab(vary_look(rng, np.asarray(image)), slab.picture, mask)


class SlabSampler:
    def __init__(self, slabs: Sequence[LabelledSlab], deep: Sequence[LabelledSlab], settings: SlabSettings) -> None:
        """`deep` are the choriocapillaris partners, which serve as wrong pictures."""
        self.slabs, self.deep, self.settings = slabs, deep, settings

    def _other(self, rng: Rng) -> Grey:
        if chance(rng, 0.3):
            scan = simulate_bscan(rng, str(rng.choice(KINDS))).image
            return restyle(rng, reframe(rng, [scan], self.settings.side)[0])
        if chance(rng, 0.45):
            pools = [pool for pool in (self.slabs, self.slabs, self.deep) if pool]
            return montage(rng, lambda: pick(rng, pick(rng, pools)).image)
        return other_picture(rng)

    def __call__(self, rng: Rng) -> Sample:
        if chance(rng, OTHER_SHARE):
            return make_sample(LabelledSlab(self._other(rng), Picture.OTHER), self.settings)
        pool = self.deep if self.deep and chance(rng, CHORIOCAPILLARIS_SHARE) else self.slabs
        return make_sample(_reframe(rng, pick(rng, pool)), self.settings)


def segmenter_loss(network: Segmenter, batch: Batch, *, pixel_weight: float) -> Tensor:
    """Dice loss on slabs with a lesion, cross-entropy on pixels, and the two verdicts."""
    logits, verdict = (output.float() for output in network(batch["image"]))
    truth, kind = batch["mask"], batch["picture"]
    logits = resize_like(logits, truth) if logits.shape != truth.shape else logits
    predicted, has_lesion = logits.sigmoid(), (truth.amax((1, 2, 3)) > 0.5).float()
    overlap = 2 * (predicted * truth).sum((1, 2, 3)) / ((predicted + truth).sum((1, 2, 3)) + 1e-3)
    dice = ((1 - overlap) * has_lesion).sum() / has_lesion.sum().clamp(min=1)
    # A choriocapillaris slab may well show the lesion, so it teaches nothing about outlines.
    judged = 1 - kind[:, list(Picture).index(Picture.CHORIOCAPILLARIS)]
    pixels = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2, 3))
    lesion = functional.binary_cross_entropy_with_logits(verdict[:, 0], has_lesion, reduction="none")
    picture = functional.cross_entropy(verdict[:, 1:], kind, label_smoothing=0.02)
    return dice + ((pixel_weight * pixels + 0.3 * lesion) * judged).mean() + 0.5 * picture
