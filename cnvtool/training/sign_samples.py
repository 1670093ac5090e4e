"""Training samples for the five classifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from cnvtool.activity.preprocess import SignSettings
from cnvtool.activity.regions import Halo, sign_inputs
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, to_grey, turn
from cnvtool.simulation.fields import Rng, chance, clouds, log_uniform, mix, pick
from cnvtool.training.loop import Batch, Sample
from cnvtool.vocabulary import Sign

INPUTS = ("lesion", "arcade", "halo")
LABEL_DOUBT = 0.04  # no reading of these signs is certain
BORDERLINE_WEIGHT = 0.6  # of a sign that has no label but a share, beside 1 for a label


@dataclass(frozen=True)
class LabelledLesion:
    inputs: list[Grey]  # as bytes, to keep thousands in memory
    truth: Floats  # per Sign: 1, 0, or NaN where unlabelled
    target: Floats  # per Sign: the label, else how plainly it shows from 0 to 1, else NaN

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
        inputs = sign_inputs(outer, lesion, None if deep is None else Halo.find(deep, lesion), settings)
        values = np.array([[each.get(sign, np.nan) for sign in Sign] for each in (signs, shown)], np.float32)
        if deep is None:
            values[:, list(Sign).index(Sign.HALO)] = np.nan
        truth, shares = values
        return cls([to_grey(part) for part in inputs], truth, np.where(np.isfinite(truth), truth, shares))

    def sample(self) -> Sample:
        return {
            **{name: part.astype(np.float32) / 255 for name, part in zip(INPUTS, self.inputs, strict=True)},
            "target": np.nan_to_num(self.target),
            "weight": np.where(np.isfinite(self.truth), 1, BORDERLINE_WEIGHT * np.isfinite(self.target)),
        }


def _warp(image: Floats, matrix: Floats) -> Floats:
    side = image.shape[-1]
    shift = (np.eye(2) - matrix) @ np.full(2, (side - 1) / 2)
    return np.stack([cv2.warpAffine(plane, np.column_stack([matrix, shift]), (side, side)) for plane in image])


def _degrade(rng: Rng, planes: Floats) -> Floats:
    """Blur, grain, shading and gamma, which keep a classifier off the simulator's finest detail."""
    shape = planes.shape[1:]
    if chance(rng, 0.5):
        sigma = rng.uniform(0.4, 1.2)
        planes = np.stack([blur(plane, sigma) for plane in planes])
    grain = rng.uniform(0, 0.16) * clouds(rng, shape, log_uniform(rng, 1.5, 6))
    shading = rng.uniform(0, 0.25) * clouds(rng, shape, log_uniform(rng, 15, 80))
    return np.clip(planes * np.exp(grain + shading), 0, 1) ** np.float32(np.exp(rng.normal(0, 0.16)))


class SignSampler:
    """The paper's augmentation (turns, flips, zoom and shear), and the look. `balance` 1 weighs both answers alike."""

    def __init__(self, lesions: Sequence[LabelledLesion], *, balance: float) -> None:
        self.lesions = lesions
        truth = np.array([lesion.truth for lesion in lesions])
        present, absent = (truth == 1).sum(axis=0) + 1, (truth == 0).sum(axis=0) + 1
        self.weights = ((present + absent) / 2 / np.array([absent, present])) ** balance

    def __call__(self, rng: Rng) -> Sample:
        sample = pick(rng, self.lesions).sample()
        view, matrix, warped = int(rng.integers(8)), np.eye(2) + rng.normal(0, 0.06, (2, 2)), chance(rng, 0.5)
        for name in INPUTS:
            sample[name] = np.ascontiguousarray(turn(sample[name], view))
            sample[name] = _warp(sample[name], matrix) if warped else sample[name]
        sample["lesion"] = _degrade(rng, sample["lesion"])
        return sample | {"weight": sample["weight"] * mix(self.weights[0], self.weights[1], sample["target"])}


def signs_loss(network: nn.Module, batch: Batch) -> Tensor:
    [logits] = network(*(batch[name] for name in INPUTS))
    target = LABEL_DOUBT + (1 - 2 * LABEL_DOUBT) * batch["target"]
    losses = functional.binary_cross_entropy_with_logits(logits.float(), target, reduction="none")
    return (losses * batch["weight"]).sum(1).mean()
