"""Cutting an exported picture into its panels, along blank gutters and sharp seams."""

from typing import NamedTuple

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask

SMALLEST_PANEL = 48  # pixels a side; captions and toolbars are thinner
BLANK_SPREAD = 6  # grey levels along a line of padding, allowing for JPEG
JPEG_BLOCK, DARK_PADDING = 16, 32
DEEPEST_RIPPLE = 96  # grey levels; a line that strays further holds the corner of a tilted scan
SEAM_STEP = 10  # the least step in grey level across a seam
SEAM_SHARPNESS = 5  # times the step between lines a little further off
QUARTERED_STEP, QUARTERED_BREAK = 1.75, 0.18  # real single slabs stay below 1.2, and 0.02 (0.17 in a coarse JPEG)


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


def _ringing(lines: Grey, blank: int, step: int) -> int:
    """How many lines next to the line `blank` are still padding, rippled by JPEG. Black ones do no harm."""
    if not 0 <= blank < len(lines) or (level := float(lines[blank].mean())) < DARK_PADDING:
        return 0
    ripple = np.abs(lines[blank + step * np.arange(1, JPEG_BLOCK + 1)] - level)
    return int(np.cumprod((ripple.mean(axis=1) <= BLANK_SPREAD) & (ripple.max(axis=1) <= DEEPEST_RIPPLE)).sum())


def _between_gutters(image: Grey, axis: int) -> list[tuple[int, int]]:
    lines = image if axis == 0 else image.T
    runs = _runs(image.max(axis=1 - axis) - image.min(axis=1 - axis) > BLANK_SPREAD)
    return [
        (start + _ringing(lines, start - 1, 1), end - _ringing(lines, end, -1))
        for start, end in runs
        if end - start > 2 * JPEG_BLOCK
    ]


def _steps(lines: Floats, reach: int) -> Floats:
    """For each boundary between lines: how much those `reach` before and after it differ."""
    padded = np.pad(lines, ((reach, reach), (0, 0)), "edge")
    steps = np.sort(np.abs(padded[2 * reach - 1 : -1] - padded[: len(lines)]), axis=1)
    return steps[:, steps.shape[1] // 2]  # the median, since a button or a shadow spans only part of a line


def _seam_strength(image: Grey, axis: int) -> Floats:
    """For each boundary between lines, the step across it as a multiple of the steps nearby; 0 if too small."""
    length = image.shape[axis]
    strips = cv2.resize(image, (24, length) if axis == 0 else (length, 24), interpolation=cv2.INTER_AREA)
    lines = (strips if axis == 0 else strips.T).astype(np.float32)
    near, across = _steps(lines, 1), _steps(lines, 4)
    # A marker line has a sharp edge too, but the same picture on both sides.
    sides = [np.min([np.roll(across, way * shift) for shift in (8, 12, 16)], axis=0) for way in (1, -1)]
    strength = across / np.maximum(np.maximum(*sides), 0.1) * ((across > SEAM_STEP) & (near > 0.4 * across))
    strength[: SMALLEST_PANEL // 4] = strength[-SMALLEST_PANEL // 4 :] = 0
    return strength


def _between_seams(image: Grey, axis: int) -> list[tuple[int, int]]:
    strength = _seam_strength(image, axis)
    cuts = [start + int(strength[start:end].argmax()) for start, end in _runs(strength > SEAM_SHARPNESS)]
    return list(zip([0, *cuts], [*cuts, len(strength)], strict=True))


def split_at(image: Grey, box: Box, column: int) -> list[Box]:
    halves = (box.part(1, 0, column), box.part(1, column, box.shape[1]))
    return [panel for half in halves for panel in find_panels(image, box=half)]


def halve(image: Grey, box: Box) -> list[Box]:
    """The panels left and right of the strongest vertical seam, however weak that is."""
    strength = _seam_strength(box.cut(image), 1)[SMALLEST_PANEL:-SMALLEST_PANEL]
    if not strength.any():
        return []
    return split_at(image, box, SMALLEST_PANEL + int(strength.argmax()))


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


def _midline_step(image: Grey) -> float:
    """The smaller of the two midlines' steps in brightness, in multiples of the usual step."""
    small = cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA)
    ratios = []
    for turned in (small, small.T):
        lines = np.log(cv2.resize(turned.astype(np.float32), (8, 64), interpolation=cv2.INTER_AREA) + 8)
        # The lines that touch the boundary are passed over, since a crosshair may lie there.
        steps = np.abs(lines[3:] - lines[:-3]).mean(axis=1)
        edge = np.abs(np.diff(lines, axis=0)).mean(axis=1)
        ratios.append(min(edge[31] / (np.sort(edge)[47] + 1e-3), 2 * steps[30] / (np.sort(steps)[45] + 1e-3)))
    return float(min(ratios))


def _midline_break(image: Grey) -> float:
    """How much less alike the texture is across both midlines than across other lines."""
    small = np.sqrt(cv2.resize(image, (192, 192), interpolation=cv2.INTER_AREA), dtype=np.float32)
    drops = []
    for lines in (small, small.T):
        texture = lines - cv2.blur(lines, (31, 1))
        texture /= np.sqrt(cv2.blur(texture**2, (31, 1)) + 0.01)
        texture /= np.linalg.norm(texture, axis=1, keepdims=True) + 1e-6
        likeness = (texture[1:] * texture[:-1]).sum(axis=1)
        dips = np.minimum(likeness[:-2], likeness[2:]) - likeness[1:-1]
        drops.append(dips[94] - np.sort(dips)[-6])  # JPEG's blocks and motion leave dips elsewhere too
    return float(np.mean(drops) if min(drops) > 0 else min(drops))


def is_quartered(image: Grey) -> bool:
    """Whether four pictures meet without gutters."""
    return _midline_step(image) > QUARTERED_STEP or _midline_break(image) > QUARTERED_BREAK
