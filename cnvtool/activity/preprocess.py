"""From slabs to the networks' inputs, for training and for inference."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import matching_gamma, resize, to_grey

DIMMEST_PEAK = 50  # grey level; a darker slab is not brightened further, since it holds only noise
WINDOW_MARGIN = 1.2  # the classifiers' window, in lesion diameters
HALO_WINDOW_MARGIN = 2.4


@dataclass(frozen=True, kw_only=True)
class SlabSettings:
    side: int = 256  # of the segmenter's input
    tone: float | None = None  # the slab's mean after a power law, which undoes the export's gamma


@dataclass(frozen=True, kw_only=True)
class SignSettings:
    side: int = 128  # of the classifiers' inputs
    halo_side: int = 64
    region_masks: bool = True  # SEG-PA and SEG-DH feed their classifiers
    tone: float | None = None  # as for the segmenter, but of the lesion's window


def brighten(image: Grey, tone: float | None = None) -> Floats:
    """Scaled so that the brightest flow is 1, and with a `tone` raised to the power that gives it this mean."""
    counts = np.cumsum(np.bincount(image.ravel(), minlength=256))
    peak = max(int(np.searchsorted(counts, 0.998 * counts[-1])), DIMMEST_PEAK)
    table = np.minimum(np.arange(256, dtype=np.float32) / peak, 1)
    return cv2.LUT(image, table ** matching_gamma(image, peak, tone) if tone else table)


def segmenter_input(slab: Grey, settings: SlabSettings) -> Floats:
    """The slab at one tone, then at its own: how dark the gaps are is what tells one kind of slab from another."""
    small = resize(slab, (settings.side, settings.side))
    return np.stack([brighten(small, settings.tone), brighten(small)]) if settings.tone else brighten(small)[None]


@dataclass(frozen=True)
class Window:
    """A square around the lesion, which may reach past the image."""

    top: int
    left: int
    size: int

    @classmethod
    def around(cls, lesion: Mask, margin: float) -> "Window":
        left, top, width, height = cv2.boundingRect(lesion.astype(np.uint8))
        size = max(round(max(width, height) * margin), 8)
        return cls(top + (height - size) // 2, left + (width - size) // 2, size)

    def _overlap(self, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        starts = (self.top, self.left)
        image = tuple(
            slice(max(start, 0), min(start + self.size, end)) for start, end in zip(starts, shape, strict=True)
        )
        window = tuple(slice(part.start - start, part.stop - start) for part, start in zip(image, starts, strict=True))
        return image, window

    def cut(self, image: Grey | Mask, side: int) -> Grey:
        """The window at `side` pixels; a mask comes out from 0 to 255, and what lies outside is 0."""
        inside, within = self._overlap(image.shape)
        square = np.zeros((self.size, self.size), np.uint8)
        square[within] = image[inside] * np.uint8(255) if image.dtype == bool else image[inside]
        return resize(square, (side, side))

    def retone(self, image: Grey, tone: float) -> Grey:
        """A copy of `image` in which the window is brightened to `tone`."""
        inside, copy = self._overlap(image.shape)[0], image.copy()
        copy[inside] = to_grey(brighten(image[inside], tone))
        return copy

    def place(self, mask: Mask, shape: tuple[int, ...], *, share: float = 0.5) -> Mask:
        """The inverse of `cut`, for a mask: the pixels that it covers by more than `share`."""
        inside, within = self._overlap(shape)
        whole = np.zeros(shape, bool)
        whole[inside] = resize(mask.astype(np.uint8) * 255, (self.size, self.size))[within] > 255 * share
        return whole
