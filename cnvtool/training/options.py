"""What a user can choose about a training run."""

from dataclasses import dataclass
from enum import StrEnum


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class Erasing(StrEnum):
    SALIENT = "salient"
    RANDOM = "random"
    NONE = "none"


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    start_from: str | None = None  # a model's name or folder
    preset: Preset = Preset.DEFAULT
    epochs: int | None = None  # None: the recipe's own
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
    pretrained: bool = True  # start from ImageNet where there is no model to start from
    # The patients are dealt into `holdout_folds` groups, and one steers stopping and calibration.
    holdout_folds: int = 5
    holdout_fold: int = 0
    trained_on: str | None = None  # the training data in a few words, for the card
    licence: str | None = None

    # ERDF-Net
    backbone: str | None = None
    fifm: bool = True
    aofu: bool = True
    two_stage: bool = True
    erasing: Erasing = Erasing.SALIENT
    salient_threshold: float = 0.75
    erase_ratio: float = 0.5

    # CNV-Net
    region_masks: bool = True  # False: the arcade and halo classifiers see images, not SEG-PA and SEG-DH
