"""CNV-Net's classical segmentations: the vessels, the peripheral arcade (SEG-PA) and the dark halo (SEG-DH)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cnvtool.activity.preprocess import HALO_WINDOW_MARGIN, WINDOW_MARGIN, SignSettings, Window, brighten
from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import blur, distance_to, equivalent_radius, resize, resize_mask

# Lengths are shares of the slab's side or of the lesion's radius, so that no result depends on the export's size.
WORKING_SIDE = 512
SPECKLE_SIGMA = 1.0  # working pixels
NEIGHBOURHOOD_SIGMA = 7.0  # working pixels; a vessel is brighter than this neighbourhood
LOCAL_WEIGHT = 0.5  # of that neighbourhood in the threshold, beside Otsu's for the whole lesion
SMALLEST_SPECK = 6  # working pixels
RING_SHARE = 0.3  # SEG-PA's ring, inwards from the outline
HALO_REACH = 1.0  # how far SEG-DH may grow
HALO_DARKNESS = 0.72  # it takes pixels below this share of the signal further out
HALO_GRID = 96


def drop_specks(mask: Mask, smallest: float, connectivity: int = 8) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
    return mask & (stats[:, cv2.CC_STAT_AREA] >= smallest)[labels]


def binarise_vessels(image: Grey, lesion: Mask) -> Mask:
    smooth = blur(image.astype(np.float32), SPECKLE_SIGMA)
    surroundings = smooth[distance_to(lesion) <= NEIGHBOURHOOD_SIGMA].astype(np.uint8)
    otsu, _ = cv2.threshold(surroundings, 0, 255, cv2.THRESH_OTSU)
    threshold = LOCAL_WEIGHT * blur(smooth, NEIGHBOURHOOD_SIGMA) + (1 - LOCAL_WEIGHT) * otsu
    vessels = drop_specks((smooth > threshold) & lesion, SMALLEST_SPECK)
    return lesion & ~drop_specks(~vessels, SMALLEST_SPECK / 2, connectivity=4)


def rim_of(lesion: Mask) -> Mask:
    depth = distance_to(~np.pad(lesion, 1))[1:-1, 1:-1]
    return lesion & (depth <= max(RING_SHARE * equivalent_radius(lesion), 2))


def seg_pa(vessels: Mask, lesion: Mask) -> Mask:
    """The gaps between vessels within a ring at the lesion's rim."""
    return rim_of(lesion) & ~vessels


def seg_dh(enhanced: Floats, lesion: Mask, inside: Mask) -> Mask:
    """Grow from the lesion's border through the dark pixels of an enhanced choriocapillaris image."""
    distance = distance_to(lesion)
    reach = HALO_REACH * equivalent_radius(lesion)
    dark = inside & ~lesion & (distance <= reach) & (enhanced < HALO_DARKNESS)
    _, labels = cv2.connectedComponents(dark.view(np.uint8), connectivity=4)
    return dark & np.isin(labels, labels[dark & (distance <= 2)])


def enhance(choriocapillaris: Grey, lesion: Mask, inside: Mask) -> Floats:
    """Smoothed, and relative to the signal away from the lesion, which becomes 1."""
    weight = inside.astype(np.float32)
    smooth = blur(choriocapillaris * weight, 1.2) / (blur(weight, 1.2) + 1e-6)
    far = inside & (distance_to(lesion) > 0.7 * equivalent_radius(lesion))
    reference = smooth[far] if far.sum() > 0.02 * far.size else smooth[inside]
    return np.where(inside, smooth / max(float(np.percentile(reference, 60)), 8), 1).astype(np.float32)


@dataclass(frozen=True)
class Regions:
    """The lesion's surroundings at the working resolution, in square pixels."""

    window: Window  # on the slab
    image: Grey
    lesion: Mask
    vessels: Mask
    arcade: Mask

    @classmethod
    def find(cls, outer: Grey, lesion: Mask) -> "Regions":
        window = Window.around(lesion, WINDOW_MARGIN)
        side = max(round(window.size * WORKING_SIDE / np.sqrt(outer.size)), 8)
        image, cover = window.cut(outer, side), window.cut(lesion, side)
        outline = cover >= min(128, cover.max())
        vessels = binarise_vessels(image, outline)
        return cls(window, image, outline, vessels, seg_pa(vessels, outline))


@dataclass(frozen=True)
class Halo:
    window: Window
    enhanced: Floats
    lesion: Mask
    mask: Mask
    visible_share: float  # of the lesion's immediate surroundings, inside the image

    @classmethod
    def find(cls, choriocapillaris: Grey, lesion: Mask) -> "Halo":
        window = Window.around(lesion, HALO_WINDOW_MARGIN)
        image, cover, field = (window.cut(part, HALO_GRID) for part in (choriocapillaris, lesion, np.ones_like(lesion)))
        outline, inside = cover >= min(128, cover.max()), field > 127
        enhanced = enhance(image, outline, inside)
        near = ~outline & (distance_to(outline) <= max(0.4 * equivalent_radius(outline), 1))
        return cls(window, enhanced, outline, seg_dh(enhanced, outline, inside), float(inside[near].mean()))


def sign_inputs(outer: Grey, lesion: Mask, halo: Halo | None, settings: SignSettings) -> list[Floats]:
    """The inputs of the lesion, arcade and halo classifiers. Each starts with the paper's own, then adds context."""
    if settings.tone:
        outer = Window.around(lesion, WINDOW_MARGIN).retone(outer, settings.tone)
    regions, shape = Regions.find(outer, lesion), (settings.side,) * 2
    image = brighten(resize(regions.image, shape))
    inside = resize(regions.lesion.astype(np.float32), shape)
    rim = image * resize_mask(rim_of(regions.lesion), shape)
    gaps = resize(regions.arcade.astype(np.float32), shape)
    deep = np.zeros((3, *(settings.halo_side,) * 2), np.float32)
    if halo:
        flow = np.minimum(halo.enhanced / 2, 1)
        parts = (halo.mask if settings.region_masks else flow, flow, halo.lesion)
        deep = np.stack([resize(part.astype(np.float32), deep.shape[1:]) for part in parts])
    return [np.stack([image * inside, image]), np.stack([gaps, rim] if settings.region_masks else [image] * 2), deep]
