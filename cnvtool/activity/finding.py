"""What the analysis of slab pixels concludes, before any file or patient is attached."""

from dataclasses import dataclass, field

from cnvtool.arrays import Mask
from cnvtool.vocabulary import Activity, Sign, Status


@dataclass(frozen=True)
class Criterion:
    present: bool | None = None  # None: the image cannot show it
    probability: float | None = None


@dataclass(frozen=True)
class LesionMasks:
    """Each has the size of the outer-retina slab that was analysed."""

    lesion: Mask
    vessels: Mask
    skeleton: Mask
    arcade: Mask
    halo: Mask | None  # None without a choriocapillaris slab


@dataclass(frozen=True)
class ActivityFinding:
    """The answer for one eye. Everything after `reason` is filled only where there is an outline."""

    status: Status
    reason: str | None = None
    cnv_probability: float | None = None
    criteria: dict[Sign, Criterion] = field(default_factory=lambda: dict.fromkeys(Sign, Criterion()))
    score: int | None = None
    activity: Activity | None = None
    measurements: dict[str, float | None] | None = None
    touches_edge: bool | None = None
    masks: LesionMasks | None = field(default=None, compare=False, repr=False)
