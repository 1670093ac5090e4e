"""What a user can choose about a training run."""

from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any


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
    rest_from: str | None = None  # the model to copy the rest from, if not `start_from`
    preset: Preset = Preset.DEFAULT
    epochs: int | None = None  # None: the recipe's own
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
    pretrained: bool = True  # start from ImageNet where there is no model to start from
    # The patients are dealt into `hold_out` groups, and one steers stopping and calibration.
    hold_out: int = 5
    held_group: int = 0
    about: Path | None = None  # a JSON file with the card's trained_on, training_data and limits

    # ERDF-Net
    backbone: str | None = None
    distil: bool = False  # train a larger teacher first, and learn from its answers too
    fifm: bool = True
    aofu: bool = True
    two_stage: bool = True
    erasing: Erasing = Erasing.SALIENT
    salient_threshold: float = 0.75
    erase_ratio: float = 0.5

    # CNV-Net
    region_masks: bool = True  # False: the arcade and halo classifiers see images, not SEG-PA and SEG-DH

    @property
    def base(self) -> str | None:
        """The model whose other networks, thresholds and descriptions are kept."""
        return self.rest_from or self.start_from

    @classmethod
    def among(cls, values: dict[str, Any]) -> "TrainOptions":
        """From the entries of `values` that are training options."""
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})
