"""One input with all that is known about it beforehand."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from cnvtool.models.loading import Model
from cnvtool.results import ModelInfo, Region
from cnvtool.scans.panels import Box
from cnvtool.scans.scale import ScaleSource
from cnvtool.scans.scan import Header, ScanError, WrongScanError
from cnvtool.scans.slabs import Source
from cnvtool.vocabulary import Laterality, Status

Label: TypeAlias = Callable[[Path], str]  # how a path is to appear in results


@dataclass(frozen=True, slots=True)
class Job:
    source: Source
    in_folder: bool = False  # found by searching, rather than named by the user
    patient: str | None = None
    visit: str | None = None
    date: datetime.date | None = None
    laterality: Laterality | None = None
    choriocapillaris: Source | None = None
    candidates: tuple[Path, ...] = ()  # of an ambiguous pair
    mask: Source | None = None
    fov_mm: float | None = None
    fov_source: ScaleSource = ScaleSource.OPTION

    def identify(self, header: Header, model: Model, label: Label) -> dict[str, Any]:
        """The fields that every result starts with."""
        date = self.date or header.date
        return {
            "input": shown(self.source, label),
            "laterality": self.laterality or header.laterality,
            "patient": self.patient,
            "visit": self.visit,
            "date": date and date.isoformat(),
            "model": ModelInfo.of(model.card),
        }

    def check_eye(self, header: Header) -> None:
        if self.laterality and header.laterality and self.laterality != header.laterality:
            raise ScanError(f"The manifest says {self.laterality} but the file {header.laterality}: correct one.")

    def failure(self, error: ScanError) -> dict[str, Any]:
        skipped = self.in_folder and isinstance(error, WrongScanError)
        return {"status": Status.SKIPPED if skipped else error.status, "reason": str(error)}


def shown(source: Source | None, label: Label) -> str | None:
    return label(source) if isinstance(source, Path) else None


def region_of(box: Box) -> Region:
    return Region(box.top, box.left, *box.shape)
