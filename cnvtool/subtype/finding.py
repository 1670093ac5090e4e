"""What the analysis of B-scan pixels concludes, before any file or patient is attached."""

from dataclasses import dataclass

from cnvtool.arrays import Floats, Grey
from cnvtool.vocabulary import Status, Subtype


@dataclass(frozen=True)
class ActivationMap:
    """Evidence for the answer, on the network's coarse grid over the flattened retinal band."""

    cells: Floats  # 0 to 1
    top: Floats  # the band's upper edge per network column, as a share of the image's height
    height: float  # the band's height, as a share of the image's height

    def render(self, shape: tuple[int, int]) -> Grey:
        """The map from 0 to 255, laid over the analysed image resized to `shape` (rows, columns)."""
        from cnvtool.subtype.band import unflatten

        return unflatten(self.cells * 255, self.top, self.height, shape)


@dataclass(frozen=True)
class SubtypeFinding:
    """The answer for one B-scan, or pooled over a volume."""

    status: Status
    reason: str | None = None
    subtype: Subtype | None = None
    probabilities: dict[Subtype, float] | None = None
    cnv_probability: float | None = None
    deciding_frames: tuple[int, ...] = ()  # of a pooled answer, counted from 0
