"""From a B-scan to the network's input: the retinal band, flattened, at high axial resolution."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey
from cnvtool.imaging import matching_gamma, resize, to_grey

SURVEY_SHAPE = (160, 48)  # rows and columns of the thumbnail on which the retina is located
BAND_SHARE = 0.45  # of a full-depth scan's height: about 0.85 mm of tissue
# The band's height in spreads of the tissue. These bounds rescale cropped or zoomed scans only.
BAND_SPREADS = (5.4, 10.3)
LEAST_SPREAD = 0.011
SHARE_ABOVE_CENTRE = 0.54  # lesions lift the retina, so more room is left above it than below
WEDGE_LEVEL = 243  # alignment wedges are pure white, less what JPEG does to them


@dataclass(frozen=True, kw_only=True)
class BandSettings:
    rows: int = 224
    columns: int = 320
    flatten: bool = True  # False: the whole image is resized, as in the paper
    tone: float | None = None  # the band's mean after a power law, which undoes the export's gamma


@dataclass(frozen=True)
class Band:
    pixels: Floats  # 0 is the noise floor and 1 the brightest tissue
    top: Floats  # upper edge per column, as a share of the image's height
    height: float  # as a share of the image's height

    def cut(self, image: Grey) -> Grey:
        """The same band out of another picture of the scan's size, such as a mask."""
        return _resample(image, self.top, self.height, self.pixels.shape[0])


def clear_wedges(image: Grey) -> Grey:
    """Blacken the white areas that eye tracking leaves at the edges of a scan."""
    rims = (image[0], image[-1], image[:, 0], image[:, -1])
    if sum(np.count_nonzero(rim >= WEDGE_LEVEL) for rim in rims) < 0.05 * image.shape[0]:
        return image
    white = cv2.copyMakeBorder((image >= WEDGE_LEVEL).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=1)
    cv2.floodFill(white, None, (0, 0), (2,))
    wedges = cv2.dilate((white[1:-1, 1:-1] == 2).view(np.uint8), np.ones((5, 5), np.uint8))
    return image * (1 - wedges)


def _resample(image: Grey, top: Floats, height: float, rows: int) -> Grey:
    scaled_rows = max(1, round(rows / height))
    scaled = resize(image, (scaled_rows, len(top)))
    down = (np.arange(rows)[:, None] + top * scaled_rows).astype(np.float32)
    across = np.tile(np.arange(len(top), dtype=np.float32), (rows, 1))
    return cv2.remap(scaled, across, down, cv2.INTER_LINEAR)


def _locate(survey: Floats) -> tuple[Floats, float]:
    """The retina's smooth centre line (polynomial over -1 to 1) and the tissue's mean distance from it.

    Both are in shares of the height. Unlike a count of bright rows, that distance hardly changes with the contrast.
    """
    rows, columns = survey.shape
    tissue = np.clip((survey - 0.22) / 0.25, 0, 1)
    # Weight by the densest stretch of each column, so that floaters and mirror ghosts do not pull the line.
    density = cv2.blur(tissue * survey, (5, rows // 6), borderType=cv2.BORDER_CONSTANT)
    density /= density.max(axis=0) + 1e-6
    weight = tissue * survey * np.clip(density * 2.5 - 0.75, 0, 1)
    mass = weight.sum(axis=0) + 1e-6
    depth = (np.arange(rows) + 0.5) / rows
    centres = depth @ weight / mass
    trust = np.minimum(mass / np.median(mass), 1)
    basis = np.vander(np.linspace(-1, 1, columns), 4)
    share = trust
    for _ in range(3):
        weighted = basis.T * share
        line = np.linalg.solve(weighted @ basis + np.diag([0.3, 0.02, 1e-4, 1e-4]), weighted @ centres)
        share = trust / (1 + ((basis @ line - centres) / 0.03) ** 2)
    bright = np.minimum(survey, 1) ** 2 * np.clip(survey / 0.15 - 1, 0, 1)
    spread = (bright * np.abs(depth[:, None] - basis @ line)).sum(axis=0) / (bright.sum(axis=0) + 1e-6)
    return line, float(np.median(spread[trust > 0.5]))


def _place(survey: Floats, columns: int) -> tuple[Floats, float]:
    """The band's upper edge at each of `columns`, and its height."""
    line, spread = _locate(survey)
    low, high = (max(spread, LEAST_SPREAD) * count for count in BAND_SPREADS)
    height = min(max(BAND_SHARE, low), high)
    return np.polyval(line, np.linspace(-1, 1, columns)) - SHARE_ABOVE_CENTRE * height, height


def extract_band(image: Grey, settings: BandSettings) -> Band:
    """The one preprocessing of a B-scan, for training and for inference."""
    if not settings.flatten:
        whole = resize(image, (settings.rows, settings.columns)).astype(np.float32) / 255
        return Band(whole, np.zeros(settings.columns), 1.0)
    image = clear_wedges(image)
    narrow = resize(image, (image.shape[0], settings.columns))
    survey = cv2.GaussianBlur(resize(narrow, SURVEY_SHAPE).astype(np.float32), (1, 3), 0)
    levels = np.sort(survey[survey > 1.5], axis=None)  # padding and cleared wedges say nothing of the noise
    floor, peak = (float(levels[int(share * len(levels))]) if len(levels) else 0 for share in (0.07, 0.995))
    span = max(peak - floor, 8.0)
    survey = np.maximum(survey - floor, 0) / span
    top, height = _place(survey, settings.columns)
    gamma = 1.0
    if settings.tone:
        sample = _resample(to_grey(survey), resize(top[None], (1, SURVEY_SHAPE[1]))[0], height, 64)
        gamma = matching_gamma(sample, 255, settings.tone)
        top, height = _place(survey**gamma, settings.columns)
    table = np.minimum((np.maximum(np.arange(256, dtype=np.float32) - floor, 0) / span) ** gamma, 1.5)
    return Band(cv2.LUT(_resample(narrow, top, height, settings.rows), table), top, height)


def unflatten(cells: Floats, top: Floats, height: float, shape: tuple[int, int]) -> Grey:
    """Lay a map of the band back over the scan, resized to `shape`."""
    rows, columns = 96, len(top)
    smooth = cv2.resize(cells.astype(np.float32), (columns, rows), interpolation=cv2.INTER_CUBIC)
    down = (((np.arange(2 * rows)[:, None] + 0.5) / (2 * rows) - top) / height * rows - 0.5).astype(np.float32)
    across = np.tile(np.arange(columns, dtype=np.float32), (2 * rows, 1))
    placed = cv2.remap(np.clip(smooth, 0, 255).astype(np.uint8), across, down, cv2.INTER_LINEAR)
    return cv2.resize(placed, shape[::-1])
