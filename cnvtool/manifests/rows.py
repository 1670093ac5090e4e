"""One checked line of a manifest. None is unknown."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from cnvtool.vocabulary import Laterality, Picture, Sign, Subtype


@dataclass(frozen=True, kw_only=True)
class Row:
    number: int  # as the spreadsheet shows it
    image: Path  # the B-scan, or the outer-retina slab
    patient: str | None = None
    visit: str | None = None
    date: datetime.date | None = None
    laterality: Laterality | None = None
    split: str | None = None  # lower case
    use: str | None = None  # lower case
    simulated: bool = False
    has_cnv: bool | None = None  # from `subtype`, `diagnosis`, `lesion` or the presence of labels


AnyRow = TypeVar("AnyRow", bound=Row)


@dataclass(frozen=True)
class Reading:
    """One reader's opinion of a B-scan with CNV."""

    subtype: Subtype | None  # None: untypable
    confidence: int | None  # 1 a toss-up, 2 probable, 3 clear


@dataclass(frozen=True, kw_only=True)
class BScanRow(Row):
    subtype: Subtype | None = None
    diagnosis: str | None = None  # lower case: cnv, normal, drusen, dme, ...
    readings: tuple[Reading, ...] = ()
    shares: tuple[float, ...] = ()  # of further readers who would name each subtype; the rest could not type it
    masks: dict[str, Path] = field(default_factory=dict)  # by component


@dataclass(frozen=True, kw_only=True)
class SlabRow(Row):
    choriocapillaris: Path | None = None
    mask: Path | None = None
    vessel_mask: Path | None = None
    corrected_mask: Path | None = None
    fov_mm: float | None = None
    signs: dict[Sign, bool] = field(default_factory=dict)  # the labelled ones only
    shown: dict[Sign, float] = field(default_factory=dict)  # from 0 to 1; training uses it where a sign has no label
    picture: Picture = Picture.OUTER  # another kind marks an image that must be refused
