"""Taking a viewer's coloured lines, buttons and tints off a grey scan."""

import cv2
import numpy as np

from cnvtool.arrays import Colour, Grey, Mask

COLOURED = 24  # grey levels between a pixel's strongest and weakest channel; JPEG noise stays below
VIVID = 70
LINE_WIDTH = 9  # the widest stroke, in pixels, that counts as a line
MOSTLY = 0.35  # of a picture; overlays cover less
SAME_HUE = 0.97  # the length of the mean hue vector of a picture in one tint


def _chroma(pixels: Colour) -> Grey:
    red, green, blue = cv2.split(pixels)
    return cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))


def is_multicoloured(pixels: Grey | Colour) -> bool:
    """True of photographs and false-colour maps, whose brightness is not the scan's."""
    if pixels.ndim == 2:
        return False
    sample = np.ascontiguousarray(pixels[::4, ::4])
    coloured = _chroma(sample) > COLOURED
    if coloured.sum() <= MOSTLY * np.count_nonzero(sample.max(axis=2) > COLOURED) or coloured.mean() < 0.05:
        return False
    hues = cv2.cvtColor(sample, cv2.COLOR_RGB2HSV)[..., 0][coloured]
    return bool(abs(np.exp(2j * np.pi * hues / 180).mean()) < SAME_HUE)


def _grow(mask: Mask, size: int, operation: int = cv2.MORPH_DILATE) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), operation, np.ones((size, size), np.uint8)).view(bool)


def _buttons(chroma: Grey) -> Mask:
    """Rectangles of vivid colour, with their lettering and frame."""
    found = np.zeros(chroma.shape, bool)
    patches = _grow(_grow(chroma > VIVID, LINE_WIDTH, cv2.MORPH_CLOSE), LINE_WIDTH, cv2.MORPH_OPEN)
    for left, top, width, height, area in cv2.connectedComponentsWithStats(patches.view(np.uint8))[2][1:]:
        found[top : top + height, left : left + width] |= area > 0.88 * width * height
    return _grow(found, LINE_WIDTH)


def to_plain_grey(pixels: Grey | Colour) -> Grey:
    """Lines are painted over from their surroundings, buttons go black, and a tint keeps its brightness."""
    if pixels.ndim == 2:
        return pixels
    grey, chroma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), _chroma(pixels)
    if chroma.max() <= COLOURED or np.count_nonzero(chroma > COLOURED) > MOSTLY * np.count_nonzero(grey > COLOURED / 2):
        return grey
    lines = cv2.morphologyEx(chroma, cv2.MORPH_TOPHAT, np.ones((LINE_WIDTH,) * 2, np.uint8)) > COLOURED
    buttons = _buttons(chroma)
    grey[buttons] = 0
    # Only thin strokes are painted over: coloured flow on a slab is the signal itself.
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_grow(lines & ~buttons, 3).view(np.uint8))
    width, height, area = (stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT], stats[:, cv2.CC_STAT_AREA])
    stroke = (area < 2 * LINE_WIDTH * np.maximum(width, height)) | (area < 0.2 * width * height)
    stroke[0] = False
    return cv2.inpaint(grey, stroke[labels].view(np.uint8), 2, cv2.INPAINT_NS)
