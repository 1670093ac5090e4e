"""The pictures of a result. They show only the analysed area, never a screenshot's caption."""

import cv2
import numpy as np

from cnvtool.activity.finding import LesionMasks
from cnvtool.activity.skeleton import thin
from cnvtool.arrays import Colour, Grey, Mask
from cnvtool.imaging import encode, resize, resize_mask
from cnvtool.results import ActivityResult, Result, SlabViews, SubtypeResult, View

# Okabe and Ito's colours, which people with any colour vision can tell apart; blue first, for OpenCV.
COLOURS = {"lesion": (66, 228, 240), "vessel skeleton": (0, 94, 213), "arcade": (115, 158, 0), "halo": (233, 180, 86)}
WHITE = (255, 255, 255)
BSCAN_HEIGHT, BSCAN_WIDTHS = 400, (512, 800)
PANEL = 512
GAP, FOOTER = 8, 32
HEAT_OPACITY = 0.55
_LEVELS = np.arange(256, dtype=np.uint8)[:, None]
_OPACITY = np.clip((_LEVELS / 255.0 - 0.15) / 0.45, 0, 1) * HEAT_OPACITY
# A heat map is the scan dimmed by the first table plus the colour of the second.
_SCAN_SHARE = np.round(255 * (1 - _OPACITY)).astype(np.uint8)
_HEAT = np.round(cv2.applyColorMap(_LEVELS, cv2.COLORMAP_INFERNO) * _OPACITY[..., None]).astype(np.uint8)


def _write(image: Colour, text: str, at: tuple[int, int]) -> int:
    """Returns the text's width."""
    cv2.putText(image, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, WHITE, 1, cv2.LINE_AA)
    return cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)[0][0]


def _caption(image: Colour, text: str) -> None:
    cv2.rectangle(
        image, (0, 0), (cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)[0][0] + 12, 22), (0, 0, 0), -1
    )
    _write(image, text, (6, 16))


def _side_by_side(panels: list[Colour]) -> Colour:
    gap = np.zeros((len(panels[0]), GAP, *panels[0].shape[2:]), np.uint8)
    return panels[0] if len(panels) == 1 else np.hstack([part for panel in panels for part in (gap, panel)][1:])


def _bscan_panels(view: View, *, numbered: bool) -> tuple[Grey, Colour]:
    width = int(np.clip(view.image.shape[1] * BSCAN_HEIGHT / view.image.shape[0], *BSCAN_WIDTHS))
    source = view.image if view.image.shape[1] <= 2 * width else resize(view.image, (BSCAN_HEIGHT, width))
    scan = cv2.resize(source, (width, BSCAN_HEIGHT))
    heat = view.activation.render(scan.shape)
    dimmed = cv2.multiply(scan, cv2.LUT(heat, _SCAN_SHARE), scale=1 / 255)
    painted = cv2.add(cv2.cvtColor(dimmed, cv2.COLOR_GRAY2BGR), cv2.applyColorMap(heat, _HEAT))
    for panel in (scan, painted) if numbered else ():
        _caption(panel, f"frame {view.frame}")
    return scan, painted


def _subtype_pictures(result: SubtypeResult) -> dict[str, Colour]:
    panels = [_bscan_panels(view, numbered=result.frames is not None) for view in result.views]
    return {
        name: _side_by_side([pair[index] for pair in panels])
        for index, name in enumerate(("scan", "heatmap"))
        if panels
    }


def _tint(image: Colour, mask: Mask, name: str, opacity: float) -> None:
    image[mask] = image[mask] * (1 - opacity) + np.array(COLOURS[name]) * opacity


def _outline(image: Colour, mask: Mask, name: str) -> None:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(image, outlines, -1, COLOURS[name], 1, cv2.LINE_AA)


def _paint(panels: list[Colour], masks: LesionMasks) -> list[str]:
    """Returns the names of what was painted."""
    shape = panels[0].shape[:2]
    _tint(panels[0], resize_mask(masks.arcade, shape), "arcade", 0.4)
    _tint(panels[0], thin(resize(masks.skeleton.astype(np.uint8) * 255, shape) > 60), "vessel skeleton", 1)
    if masks.halo is not None:
        halo = resize_mask(masks.halo, shape)
        _tint(panels[1], halo, "halo", 0.3)
        _outline(panels[1], halo, "halo")
    for panel in panels:
        _outline(panel, resize_mask(masks.lesion, shape), "lesion")
    return [name for name in COLOURS if name != "halo" or masks.halo is not None]


def _with_footer(panels: list[Colour], legend: list[str], mm_per_pixel: float | None) -> Colour:
    picture = np.pad(_side_by_side(panels), ((0, FOOTER), (0, 0), (0, 0)))
    x, y = 8, len(picture) - 11
    for name in legend:
        cv2.rectangle(picture, (x, y - 11), (x + 12, y + 1), COLOURS[name], -1)
        x += _write(picture, name, (x + 17, y)) + 32
    if mm_per_pixel:
        length = next((mm for mm in (2, 1, 0.5, 0.2) if mm / mm_per_pixel <= PANEL / 4.5), 0.1)
        left = picture.shape[1] - 8 - round(length / mm_per_pixel)
        cv2.rectangle(picture, (left, y - 7), (picture.shape[1] - 9, y - 3), WHITE, -1)
        _write(picture, f"{length:g} mm", (left - 62, y))
    return picture


def _slab_pictures(views: SlabViews) -> dict[str, Colour]:
    shape = (round(PANEL * views.outer.shape[0] / views.outer.shape[1]), PANEL)
    slabs = {"outer retina": views.outer, "choriocapillaris": views.choriocapillaris}
    panels = [cv2.cvtColor(resize(slab, shape), cv2.COLOR_GRAY2BGR) for slab in slabs.values() if slab is not None]
    for panel, name in zip(panels, slabs, strict=False):
        _caption(panel, name)
    scale = views.mm_per_pixel and views.mm_per_pixel * views.outer.shape[1] / PANEL
    plain = _with_footer(panels, [], scale)[..., 0]
    legend = _paint(panels, views.masks) if views.masks else []
    return {"scan": plain, "overlay": _with_footer(panels, legend, scale)}


def draw_pictures(result: Result) -> dict[str, tuple[str, bytes]]:
    """Each picture's name, with its file's suffix and content."""
    pictures: dict[str, Colour] = {}
    masks: dict[str, Mask | None] = {}
    if isinstance(result, SubtypeResult):
        pictures = _subtype_pictures(result)
    elif isinstance(result, ActivityResult) and result.views:
        pictures = _slab_pictures(result.views)
        found = result.masks
        # An empty outline of the right size is something to draw on, where a lesion was missed.
        masks = {"lesion_mask": np.zeros(result.views.picture_shape, bool)}
        if found:
            masks = {
                "lesion_mask": found.lesion,
                "vessel_mask": found.vessels,
                "arcade_mask": found.arcade,
                "halo_mask": found.halo,
            }
    files = {name: (".jpg", encode(picture, ".jpg")) for name, picture in pictures.items()}
    return files | {name: (".png", encode(mask, ".png")) for name, mask in masks.items() if mask is not None}
