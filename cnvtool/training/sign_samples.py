"""Training samples for the five classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cnvtool.activity.preprocess import SignSettings
from cnvtool.activity.regions import Halo, sign_inputs
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, resize, to_grey, turn
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, pick
from cnvtool.simulation.marks import compress
from cnvtool.training.loop import Batch, Sample
from cnvtool.vocabulary import Sign

INPUTS = ("lesion", "arcade", "halo")
LABEL_DOUBT = 0.04  # no reading of these signs is certain
TWINS = tuple(f"twin_{name}" for name in INPUTS)  # the same lesion, re-exported and varied anew
STEADINESS = 0.6  # the weight of the squared gap between the twins' logits; keeps a verdict through a re-export
DETAILED_SIDES = (160, 512)  # a smaller slab has no detail to spare, and a larger one none to add
BORDERLINE_WEIGHT = 0.6  # of a sign that has no label but a share, beside 1 for a label


def stored_inputs(outer: Grey, deep: Grey | None, lesion: Mask, settings: SignSettings) -> list[Grey]:
    """As bytes, to keep thousands in memory."""
    halo = None if deep is None else Halo.find(deep, lesion)
    return [to_grey(part) for part in sign_inputs(outer, lesion, halo, settings)]


@dataclass(frozen=True)
class LabelledLesion:
    inputs: list[Grey]
    truth: Floats  # per Sign: 1, 0, or NaN where unlabelled
    target: Floats  # per Sign: the label, else how plainly it shows from 0 to 1, else NaN
    twin: list[Grey] | None = None  # the inputs from a re-export of the slab

    @classmethod
    def prepare(
        cls,
        outer: Grey,
        deep: Grey | None,
        lesion: Mask,
        signs: Mapping[Sign, bool],
        shown: Mapping[Sign, float],
        settings: SignSettings,
    ) -> "LabelledLesion":
        values = np.array([[each.get(sign, np.nan) for sign in Sign] for each in (signs, shown)], np.float32)
        if deep is None:
            values[:, list(Sign).index(Sign.HALO)] = np.nan
        truth, shares = values
        return cls(stored_inputs(outer, deep, lesion, settings), truth, np.where(np.isfinite(truth), truth, shares))

    def labels(self) -> Sample:
        return {
            "target": np.nan_to_num(self.target),
            "weight": np.where(np.isfinite(self.truth), 1, BORDERLINE_WEIGHT * np.isfinite(self.target)),
        }

    def sample(self) -> Sample:
        inputs = {name: part.astype(np.float32) / 255 for name, part in zip(INPUTS, self.inputs, strict=True)}
        return inputs | self.labels()


def reexport(rng: Rng, slab: Grey) -> Grey:
    """The slab after a spell as a smaller picture, and perhaps as a JPEG."""
    scale = min(rng.uniform(0.65, 0.95) * np.clip(len(slab), *DETAILED_SIDES) / len(slab), 1)
    small = resize(slab, tuple(round(scale * side) or 1 for side in slab.shape))
    return resize(compress(rng, small) if chance(rng, 0.4) else small, slab.shape)


def _warp(image: Floats, matrix: Floats) -> Floats:
    side = image.shape[-1]
    shift = (np.eye(2) - matrix) @ np.full(2, (side - 1) / 2)
    return np.stack([cv2.warpAffine(plane, np.column_stack([matrix, shift]), (side, side)) for plane in image])


def _degrade(rng: Rng, planes: Floats) -> Floats:
    """Blur, grain, shading and gamma, which keep a classifier off the simulator's finest detail."""
    shape = planes.shape[1:]
    if chance(rng, 0.5):
        sigma = rng.uniform(0.4, 1.5)
        planes = np.stack([blur(plane, sigma) for plane in planes])
    grain = rng.uniform(0, 0.16) * clouds(rng, shape, log_uniform(rng, 1.5, 6))
    shading = rng.uniform(0, 0.25) * clouds(rng, shape, log_uniform(rng, 15, 80))
    return np.clip(planes * np.exp(grain + shading), 0, 1) ** np.float32(np.exp(rng.normal(0, 0.16)))


def _vary(rng: Rng, inputs: Sequence[Grey]) -> list[Floats]:
    view, matrix, warped = int(rng.integers(8)), np.eye(2) + rng.normal(0, 0.06, (2, 2)), chance(rng, 0.5)
    turned = [np.ascontiguousarray(turn(part, view), np.float32) / 255 for part in inputs]
    lesion, *others = (_warp(part, matrix) if warped else part for part in turned)
    return [_degrade(rng, lesion), *others]


class SignSampler:
    """The paper's augmentation (turns, flips, zoom and shear), and the look. `balance` 1 weighs both answers alike."""

    def __init__(self, lesions: Sequence[LabelledLesion], *, balance: float, twins: bool) -> None:
        self.lesions, self.twins = lesions, twins
        truth = np.array([lesion.truth for lesion in lesions])
        present, absent = (truth == 1).sum(axis=0) + 1, (truth == 0).sum(axis=0) + 1
        self.weights = ((present + absent) / 2 / np.array([absent, present])) ** balance

    def __call__(self, rng: Rng) -> Sample:
        lesion = pick(rng, self.lesions)
        sample = lesion.labels() | dict(zip(INPUTS, _vary(rng, lesion.inputs), strict=True))
        if self.twins:
            sample |= zip(TWINS, _vary(rng, lesion.twin or lesion.inputs), strict=True)
        return sample | {"weight": sample["weight"] * mix(self.weights[0], self.weights[1], sample["target"])}


def signs_loss(network: nn.Module, batch: Batch) -> Tensor:
    groups = [[batch[name] for name in names] for names in (INPUTS, TWINS) if names[0] in batch]
    [logits] = network(*(torch.cat(parts) for parts in zip(*groups, strict=True)))
    logits = logits.float().unflatten(0, (len(groups), -1))
    target = LABEL_DOUBT + (1 - 2 * LABEL_DOUBT) * batch["target"]
    losses = functional.binary_cross_entropy_with_logits(logits, target.expand_as(logits), reduction="none")
    return (losses.mean(0) * batch["weight"] + STEADINESS * (logits[0] - logits[-1]).square()).sum(1).mean()
