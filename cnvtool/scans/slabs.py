"""An en-face slab inside its picture, and the masks that go with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cnvtool.arrays import Colour, Grey, Mask
from cnvtool.imaging import resize, resize_mask
from cnvtool.scans.formats import open_scans, read_pixels
from cnvtool.scans.overlays import is_multicoloured, to_plain_grey
from cnvtool.scans.pairing import with_name
from cnvtool.scans.panels import Box, find_panels, is_quartered
from cnvtool.scans.pixels import to_8_bits
from cnvtool.scans.scan import Header, Layer, ScanError, UngradableError, WrongScanError

Source: TypeAlias = Path | Grey | Colour

SMALLEST_SLAB = 96  # pixels a side
LONGEST_SLAB = 1.9  # times its width; wide-field scans reach 15 × 9 mm, and two slabs side by side are 2
SQUARISH = 1.35
BLACK = 8
SEVERAL_PANELS = "The picture shows several panels: export or crop each slab on its own."


@dataclass(frozen=True)
class Slab:
    image: Grey  # the slab alone, in square pixels
    header: Header
    box: Box  # where it lies in the picture
    shape: tuple[int, ...]  # of the picture
    path: Path | None

    @property
    def cropped(self) -> bool:
        return self.box.shape != self.shape

    def restore(self, mask: Mask) -> Mask:
        """A mask of the slab, at the size and place that it has in the picture."""
        return self.box.restore(resize_mask(mask, self.box.shape), self.shape)

    def read_mask(self, source: Source) -> Mask:
        """The inverse of `restore`."""
        return resize_mask(np.ascontiguousarray(self.box.cut(read_mask(source, self.shape))), self.image.shape)


def read_mask(source: Source, shape: tuple[int, ...] | None) -> Mask:
    """An outline that somebody drew, in any one colour on black, on a picture of `shape`."""
    try:
        pixels = read_pixels(source) if isinstance(source, Path) else to_8_bits(source)
    except ScanError as error:
        raise ScanError(f"The mask cannot be used. {error}") from error
    values = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    if shape and values.shape != shape:
        sizes = [f"{each[1]} × {each[0]}" for each in (values.shape, shape)]
        raise ScanError("The mask has {} pixels but the image {}: draw it at the image's size.".format(*sizes))
    share = values / max(int(values.max()), 1)
    mask = share > 0.5
    if np.count_nonzero((share > 0.15) & (share < 0.85)) > 0.5 * np.count_nonzero(mask):
        raise ScanError("The mask has many shades: save the lesion alone, filled in white on black.")
    if np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean() > 0.9 and not mask.all():
        raise ScanError("The mask is white around its edge: save the lesion in white on black.")
    return mask


def _is_squarish(box: Box) -> bool:
    return max(box.shape) <= SQUARISH * min(box.shape)


def _has_hard_edges(image: Grey) -> bool:
    """A panel's signal runs right up to its edge, unlike a lesion that merely lies on a black slab."""
    return all(np.mean(line > BLACK) > 0.4 for line in (image[1], image[-2], image[:, 1], image[:, -2]))


def _find_slab(grey: Grey) -> Box:
    if int(grey.max()) - int(grey.min()) <= BLACK:
        raise UngradableError("The image is blank, or nearly so.")
    panels = [box for box in find_panels(grey) if min(box.shape) >= SMALLEST_SLAB]
    if sum(_is_squarish(box) and _has_hard_edges(box.cut(grey)) for box in panels) > 1:
        raise UngradableError(SEVERAL_PANELS)
    if not panels:
        return Box.whole(grey)
    # Blink lines are blank too, so pieces that are not pictures of their own are joined again.
    largest = max(panels, key=lambda box: box.area)
    rows, columns = (np.flatnonzero(np.ptp(grey, axis=axis) > BLACK) for axis in (1, 0))
    whole = Box.whole(grey)
    if len(rows) == 0 or len(columns) == 0:
        return whole
    trimmed = Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)
    box = largest if len(panels) == 1 and max(largest.shape) <= 1.05 * min(largest.shape) else trimmed
    framed = min(grey[0, 0], grey[-1, -1]) > 4 * BLACK or _has_hard_edges(box.cut(grey))
    return box if framed and min(box.shape) >= SMALLEST_SLAB else whole


def _read(source: Source) -> tuple[Grey | Colour, Header]:
    if not isinstance(source, Path):
        return to_8_bits(source), Header()
    scan, *others = open_scans(source)
    if scan.header.layer is Layer.BSCAN or others:
        raise WrongScanError("This holds B-scans, not an en-face slab: use classify-subtype for it.")
    if scan.frame_count > 1:
        raise UngradableError("This file holds several images: export each slab on its own.")
    return scan.frame(0), with_name(scan.header, source)


def load_slab(source: Source, *, simulated: bool = False) -> Slab:
    """A `simulated` slab is known to fill its picture, however much its artefacts resemble gutters and seams."""
    pixels, header = _read(source)
    path = source if isinstance(source, Path) else None
    if simulated:
        return Slab(to_plain_grey(pixels), header, Box.whole(pixels), pixels.shape[:2], path)
    if is_multicoloured(pixels):
        raise UngradableError("This is a colour picture. If it is a colour-coded slab, export it in grey.")
    grey = to_plain_grey(pixels)
    if min(grey.shape) < SMALLEST_SLAB:
        raise UngradableError("The image is too small to show vessels: export it at full size.")
    box = _find_slab(grey)
    stretch = header.spacing_mm[0] / header.spacing_mm[1] if header.spacing_mm else 1
    shape = (round(box.shape[0] * stretch), box.shape[1])
    if max(shape) > LONGEST_SLAB * min(shape):
        raise UngradableError("The picture is too long for one en-face slab: it may be a B-scan or a montage.")
    image = resize(np.ascontiguousarray(box.cut(grey)), shape)
    if is_quartered(image):
        raise UngradableError(SEVERAL_PANELS)
    return Slab(image, header, box, grey.shape, path)
