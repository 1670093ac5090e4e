"""Cutting an exported picture into its panels, along blank gutters and sharp seams."""

from typing import NamedTuple

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask

SMALLEST_PANEL = 48  # pixels a side; captions and toolbars are thinner
BLANK_SPREAD = 6  # grey levels along a line of padding, allowing for JPEG
SEAM_STEP = 10  # the least step in grey level across a seam
SEAM_SHARPNESS = 5  # times the step between lines a little further off


class Box(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, image: Grey) -> "Box":
        return cls(0, 0, *image.shape[:2])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.shape[0] * self.shape[1]

    def cut(self, image: Grey) -> Grey:
        return image[self.top : self.bottom, self.left : self.right]

    def part(self, axis: int, start: int, end: int) -> "Box":
        if axis == 0:
            return self._replace(top=self.top + start, bottom=self.top + end)
        return self._replace(left=self.left + start, right=self.left + end)

    def restore(self, mask: Mask, shape: tuple[int, ...]) -> Mask:
        """A mask of this box, on the whole picture."""
        return np.pad(mask, ((self.top, shape[0] - self.bottom), (self.left, shape[1] - self.right)))


def _runs(filled: Mask) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(filled, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _between_gutters(image: Grey, axis: int) -> list[tuple[int, int]]:
    return _runs(image.max(axis=1 - axis) - image.min(axis=1 - axis) > BLANK_SPREAD)


def _steps(lines: Floats, reach: int) -> Floats:
    """For each boundary between lines: how much those `reach` before and after it differ."""
    padded = np.pad(lines, ((reach, reach), (0, 0)), "edge")
    steps = np.sort(np.abs(padded[2 * reach - 1 : -1] - padded[: len(lines)]), axis=1)
    return steps[:, steps.shape[1] // 2]  # the median, since a button or a shadow spans only part of a line


def _between_seams(image: Grey, axis: int) -> list[tuple[int, int]]:
    length = image.shape[axis]
    strips = cv2.resize(image, (24, length) if axis == 0 else (length, 24), interpolation=cv2.INTER_AREA)
    lines = (strips if axis == 0 else strips.T).astype(np.float32)
    near, across = _steps(lines, 1), _steps(lines, 4)
    # A marker line has a sharp edge too, but the same picture on both sides.
    sides = [np.min([np.roll(across, way * shift) for shift in (8, 12, 16)], axis=0) for way in (1, -1)]
    beside = np.maximum(*sides)
    seams = (across > SEAM_STEP) & (across > SEAM_SHARPNESS * beside) & (near > 0.4 * across)
    seams[: SMALLEST_PANEL // 4] = seams[-SMALLEST_PANEL // 4 :] = False
    cuts = [start + int(near[start:end].argmax()) for start, end in _runs(seams)]
    return list(zip([0, *cuts], [*cuts, length], strict=True))


def find_panels(image: Grey, *, seam_axes: tuple[int, ...] = (), box: Box | None = None) -> list[Box]:
    """The pictures inside `image`, without padding. Seams are sought only across `seam_axes`."""
    box = box or Box.whole(image)
    if min(box.shape) < SMALLEST_PANEL:
        return []
    searches = [(_between_gutters, axis) for axis in (0, 1)] + [(_between_seams, axis) for axis in seam_axes]
    for search, axis in searches:
        parts = search(box.cut(image), axis)
        if parts != [(0, box.shape[axis])]:
            return [
                panel for part in parts for panel in find_panels(image, seam_axes=seam_axes, box=box.part(axis, *part))
            ]
    return [box]
