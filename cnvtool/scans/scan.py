"""A scan as it comes out of a file, and the ways in which that can fail."""

import datetime
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto

from cnvtool.arrays import Grey
from cnvtool.errors import CnvtoolError
from cnvtool.vocabulary import Laterality, Status

MAX_PIXELS = 40_000_000  # per image or frame; a 5K screenshot has 15 million
MAX_FRAMES = 4096  # the densest real volumes have about 1,000


class ScanError(CnvtoolError):
    """An input that gets no answer. The message never quotes a header or a path."""

    status = Status.ERROR


class NotAScanError(ScanError):
    status = Status.SKIPPED


class UngradableError(ScanError):
    status = Status.UNGRADABLE


class WrongScanError(UngradableError):
    """Declared by its header or name to be for another purpose. Inside a folder it is merely skipped."""


class Layer(Enum):
    """What a header or a file name says that a picture shows."""

    BSCAN = auto()
    OUTER = auto()
    CHORIOCAPILLARIS = auto()
    OTHER_SLAB = auto()
    PHOTOGRAPH = auto()
    MASK = auto()


@dataclass(frozen=True, kw_only=True)
class Header:
    layer: Layer | None = None
    laterality: Laterality | None = None
    date: datetime.date | None = None
    spacing_mm: tuple[float, float] | None = None  # between rows, between columns
    # These serve only to pair slabs, and never leave memory.
    patient: str | None = field(default=None, repr=False)
    study: str | None = field(default=None, repr=False)
    acquisition: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Scan:
    """One image or series. A frame is decoded when asked for, from any thread: 8-bit grey or RGB."""

    header: Header
    frame_count: int
    frame: Callable[[int], Grey]


def check_limits(rows: int, columns: int, frames: int = 1) -> None:
    if rows * columns > MAX_PIXELS:
        raise ScanError(
            f"The image has {columns} × {rows} pixels, over the limit of {MAX_PIXELS:,}: export it at its own size."
        )
    if frames > MAX_FRAMES:
        raise ScanError(f"The volume has more than the limit of {MAX_FRAMES:,} frames: export it in parts.")
    if min(rows, columns, frames) < 1:
        raise ScanError("The file holds no image: export it again.")


@contextmanager
def decoding(what: str, advice: str = "export or copy it again") -> Iterator[None]:
    """Turn whatever a decoder raises into a ScanError, without its text, which can quote patient data."""
    try:
        yield
    except ScanError:
        raise
    except Exception as error:
        raise ScanError(f"The {what} is damaged or incomplete: {advice}.") from error
