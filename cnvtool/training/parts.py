"""The parts of a model that can be trained, and what trains each."""

from collections.abc import Sequence
from enum import StrEnum
from importlib import import_module
from pathlib import Path

from cnvtool.errors import require_torch_extra
from cnvtool.manifests.rows import Row
from cnvtool.training.options import TrainOptions
from cnvtool.vocabulary import Task


class Part(StrEnum):
    SUBTYPE = "subtype"
    SEGMENTATION = "segmentation"
    CRITERIA = "criteria"
    GATE = "gate"

    @property
    def task(self) -> Task:
        return Task.SUBTYPE if self in (Part.SUBTYPE, Part.GATE) else Task.ACTIVITY

    def train(self, rows: Sequence[Row], out: Path, options: TrainOptions) -> None:
        """Write a model folder in which this part is new."""
        require_torch_extra("Training")
        getattr(import_module(f"cnvtool.training.{self}"), f"train_{self}")(rows, out, options)
