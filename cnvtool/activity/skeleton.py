"""Centre lines of vessels, and the graph that they form."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Integers, Mask

# Each neighbour's bit, anticlockwise from the east.
NEIGHBOUR_BITS = np.array([[8, 4, 2], [16, 0, 1], [32, 64, 128]], np.float32)
_BITS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(bool)
_CHAIN_TOLERANCE = 1.0  # pixels; within this a run of pixels counts as straight, which removes the staircase


def _removable(bits: Mask) -> Mask:
    """Guo and Hall's conditions for deleting a pixel in the first of the two passes."""
    sides, corners = bits[:, ::2], bits[:, 1::2]
    following = np.roll(sides, -1, axis=1)
    crossings = (~sides & (corners | following)).sum(axis=1)
    neighbours = np.minimum((sides | corners).sum(axis=1), (corners | following).sum(axis=1))
    return (
        (crossings == 1)
        & (neighbours >= 2)
        & (neighbours <= 3)
        & ~((bits[:, 1] | bits[:, 2] | ~bits[:, 7]) & bits[:, 0])
    )


_KEEP = [(~_removable(bits)).astype(np.uint8) for bits in (_BITS, np.roll(_BITS, 4, axis=1))]
_BRANCHES = (_BITS & ~np.roll(_BITS, 1, axis=1)).sum(axis=1).astype(np.uint8)


def _neighbourhood(pixels: Integers) -> Integers:
    return cv2.filter2D(pixels, -1, NEIGHBOUR_BITS, borderType=cv2.BORDER_CONSTANT)


def thin(mask: Mask) -> Mask:
    """Guo-Hall thinning. scikit-image has it too, but importing that takes longer than a whole analysis."""
    pixels = mask.astype(np.uint8)
    count = -1
    while count != (count := cv2.countNonZero(pixels)):
        for keep in _KEEP:
            pixels &= cv2.LUT(_neighbourhood(pixels), keep)
    return pixels.view(bool)


@dataclass(frozen=True)
class Graph:
    lengths: Floats  # of each segment between junctions or ends, in pixels
    chords: Floats  # the straight distance between its ends; 0 for a closed ring
    junctions: int
    end_points: int
    loops: int


def _segment(outline: Integers) -> tuple[float, float]:
    """The contour of an open line runs out and back, so it is twice the line's length."""
    simple = cv2.approxPolyDP(outline, _CHAIN_TOLERANCE, closed=True)
    if cv2.contourArea(outline) > len(outline) / 2:
        return cv2.arcLength(simple, closed=True), 0
    points = outline[:, 0]
    turns = np.flatnonzero((np.roll(points, 1, axis=0) == np.roll(points, -1, axis=0)).all(axis=1))
    chord = float(np.hypot(*(points[turns[0]] - points[turns[-1]]))) if len(turns) else 0
    return max(cv2.arcLength(simple, closed=True) / 2, chord), chord


def trace(skeleton: Mask) -> Graph:
    pixels = np.pad(skeleton, 1).view(np.uint8)
    code = _neighbourhood(pixels)
    branches = cv2.LUT(code, _BRANCHES) * pixels
    block = cv2.erode(pixels, np.ones((2, 2), np.uint8))  # where two diagonals cross
    forks = cv2.dilate(((branches >= 3) | (block > 0)).view(np.uint8), np.ones((3, 3), np.uint8)) & pixels
    outlines, levels = cv2.findContours(pixels & ~forks, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = [outline for index, outline in enumerate(outlines) if levels[0, index, 3] < 0]
    lengths, chords = np.array([_segment(outline) for outline in outer]).reshape(-1, 2).T
    junctions = cv2.connectedComponents(forks)[0] - 1
    # A junction's own pixels, and the step from each of its segments into it.
    joining = cv2.countNonZero(cv2.dilate(forks, np.ones((3, 3), np.uint8)) & pixels) - junctions
    return Graph(
        np.append(lengths, joining),
        np.append(chords, 0),
        junctions=junctions,
        end_points=int(np.count_nonzero(branches == 1)),
        loops=cv2.connectedComponents(1 - pixels, connectivity=4)[0] - 2,
    )
