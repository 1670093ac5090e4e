"""One result per input. `to_dict` gives the record that docs/results.md defines."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeAlias

from cnvtool.activity.finding import Criterion, LesionMasks
from cnvtool.arrays import Grey
from cnvtool.models.card import ModelCard
from cnvtool.scans.scale import ScaleSource
from cnvtool.subtype.finding import ActivationMap
from cnvtool.vocabulary import Activity, Laterality, Sign, Status, Subtype

Record: TypeAlias = dict[str, Any]


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.repr}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, str) else value


@dataclass(frozen=True)
class ModelInfo:
    name: str
    sha256: str
    trained_on: str

    @classmethod
    def of(cls, card: ModelCard) -> "ModelInfo":
        return cls(card.name, card.sha256, card.trained_on)


@dataclass(frozen=True)
class Region:
    """The part of the picture that was analysed, in pixels."""

    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True, kw_only=True)
class Result:
    input: str | None  # None for an array
    status: Status
    reason: str | None = None
    laterality: Laterality | None = None
    patient: str | None = None
    visit: str | None = None
    date: str | None = None
    model: ModelInfo
    files: dict[str, str] = field(default_factory=dict)
    region: Region | None = None
    cnv_probability: float | None = None

    def to_dict(self) -> Record:
        return _plain(self)


@dataclass(frozen=True, kw_only=True)
class FrameResult:
    frame: int  # counted from 0
    status: Status
    reason: str | None
    subtype: Subtype | None
    probabilities: dict[Subtype, float] | None
    cnv_probability: float | None


@dataclass(frozen=True)
class View:
    """A B-scan as it was analysed, and the evidence in it."""

    frame: int
    image: Grey
    activation: ActivationMap


@dataclass(frozen=True, kw_only=True)
class SubtypeResult(Result):
    subtype: Subtype | None = None
    probabilities: dict[Subtype, float] | None = None
    inverted: bool | None = None
    series: int | None = None
    deciding_frames: tuple[int, ...] | None = None
    frames: tuple[FrameResult, ...] | None = None
    views: tuple[View, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class SlabViews:
    """The slabs as they were analysed, aligned and in square pixels."""

    outer: Grey
    choriocapillaris: Grey | None
    masks: LesionMasks | None
    mm_per_pixel: float | None
    picture_shape: tuple[int, ...]  # of the input


@dataclass(frozen=True, kw_only=True)
class ActivityResult(Result):
    choriocapillaris: str | None = None
    criteria: dict[Sign, Criterion] = field(default_factory=lambda: dict.fromkeys(Sign, Criterion()))
    score: int | None = None
    activity: Activity | None = None
    measurements: dict[str, float | None] | None = None
    scale_source: ScaleSource | None = None
    pixel_spacing_mm: tuple[float, float] | None = None
    outline_source: str | None = None  # model or supplied
    touches_edge: bool | None = None
    masks: LesionMasks | None = field(default=None, repr=False, compare=False)  # at the input's size
    views: SlabViews | None = field(default=None, repr=False, compare=False)
