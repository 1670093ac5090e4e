"""Training samples for the five classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from cnvtool.activity.preprocess import SignSettings
from cnvtool.activity.regions import Halo, Regions, sign_inputs
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import to_grey, turn
from cnvtool.simulation.fields import Rng, chance, pick
from cnvtool.training.loop import Batch, Sample
from cnvtool.vocabulary import Sign

INPUTS = ("lesion", "arcade", "halo")
LABEL_DOUBT = 0.04  # no reading of these signs is certain


@dataclass(frozen=True)
class LabelledLesion:
    inputs: list[Grey]  # as bytes, to keep thousands in memory
    truth: Floats  # per Sign: 1, 0, or NaN where unlabelled

    @classmethod
    def prepare(
        cls, outer: Grey, deep: Grey | None, lesion: Mask, signs: dict[Sign, bool], settings: SignSettings
    ) -> "LabelledLesion":
        inputs = sign_inputs(Regions.find(outer, lesion), None if deep is None else Halo.find(deep, lesion), settings)
        known = [sign for sign in signs if sign != Sign.HALO or deep is not None]
        truth = np.array([signs[sign] if sign in known else np.nan for sign in Sign], np.float32)
        return cls([to_grey(part) for part in inputs], truth)

    def sample(self) -> Sample:
        return {name: part.astype(np.float32) / 255 for name, part in zip(INPUTS, self.inputs, strict=True)} | {
            "truth": self.truth
        }


def _warp(image: Floats, matrix: Floats) -> Floats:
    side = image.shape[-1]
    shift = (np.eye(2) - matrix) @ np.full(2, (side - 1) / 2)
    return np.stack([cv2.warpAffine(plane, np.column_stack([matrix, shift]), (side, side)) for plane in image])


class SignSampler:
    """The paper's augmentation (turns, flips, zoom and shear), and gamma."""

    def __init__(self, lesions: Sequence[LabelledLesion]) -> None:
        self.lesions = lesions
        truth = np.array([lesion.truth for lesion in lesions])
        present, absent = (truth == 1).sum(axis=0) + 1, (truth == 0).sum(axis=0) + 1
        self.weights = (present + absent) / 2 / np.array([absent, present])

    def __call__(self, rng: Rng) -> Sample:
        sample = pick(rng, self.lesions).sample()
        view, matrix, warped = int(rng.integers(8)), np.eye(2) + rng.normal(0, 0.06, (2, 2)), chance(rng, 0.5)
        for name in INPUTS:
            sample[name] = np.ascontiguousarray(turn(sample[name], view))
            sample[name] = _warp(sample[name], matrix) if warped else sample[name]
        sample["lesion"] = sample["lesion"] ** np.float32(np.exp(rng.normal(0, 0.2)))
        return sample | {"weight": np.where(sample["truth"] == 1, self.weights[1], self.weights[0])}


def signs_loss(network: nn.Module, batch: Batch) -> Tensor:
    [logits] = network(*(batch[name] for name in INPUTS))
    target = LABEL_DOUBT + (1 - 2 * LABEL_DOUBT) * batch["truth"].nan_to_num()
    losses = functional.binary_cross_entropy_with_logits(logits.float(), target, reduction="none")
    return (losses * batch["truth"].isfinite() * batch.get("weight", 1)).sum(1).mean()
