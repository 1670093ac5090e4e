"""Millimetres per pixel, from the few sources that can be trusted."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from cnvtool.errors import UsageError
from cnvtool.scans.names import field_of

FOV_RANGE_MM = (0.5, 30.0)  # from a tight crop to a wide-field montage
SQUARE_TOLERANCE = 0.005  # exports are often a pixel out


class ScaleSource(StrEnum):
    OPTION = "option"
    MANIFEST = "manifest"
    DICOM = "dicom"
    FILENAME = "filename"


@dataclass(frozen=True)
class Scale:
    spacing_mm: tuple[float, float]  # between rows, between columns
    source: ScaleSource

    @classmethod
    def of_field(cls, fov_mm: float, shape: tuple[int, ...], source: ScaleSource) -> "Scale":
        """`fov_mm` is the slab's width; its pixels are taken to be square."""
        return cls((fov_mm / shape[1],) * 2, source)

    def field_mm(self, shape: tuple[int, ...]) -> tuple[float, float]:
        return self.spacing_mm[0] * shape[0], self.spacing_mm[1] * shape[1]


def check_fov(fov_mm: float | None) -> float | None:
    if fov_mm is not None and not FOV_RANGE_MM[0] <= fov_mm <= FOV_RANGE_MM[1]:
        raise UsageError("The field of view must be from {:g} to {:g} mm, not {:g}.".format(*FOV_RANGE_MM, fov_mm))
    return fov_mm


def scale_in_file(
    path: Path | None, spacing_mm: tuple[float, float] | None, shape: tuple[int, ...], *, cropped: bool
) -> Scale | None:
    if spacing_mm:
        return Scale(spacing_mm, ScaleSource.DICOM)
    named = field_of(path) if path else None
    whole = not cropped and abs(shape[0] / shape[1] - 1) <= SQUARE_TOLERANCE
    return Scale.of_field(named, shape, ScaleSource.FILENAME) if named and whole else None
