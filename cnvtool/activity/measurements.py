"""Measurements of a lesion and its vessels. docs/measurements.md gives each formula."""

import cv2
import numpy as np

from cnvtool.activity.regions import rim_of
from cnvtool.activity.skeleton import trace
from cnvtool.arrays import Grey, Mask
from cnvtool.imaging import distance_to, fill_holes, outline_shape

Measurements = dict[str, float | None]

SHORTEST_SEGMENT = 5  # pixels; shorter ones are always straight
BOX_SIZES = (2, 4, 8, 16, 32)
RING_COUNT = 3
RING_WIDTH_MM = 0.2
RING_WIDTH_SHARE = 1 / 30  # of the slab's width where the scale is unknown: 0.2 mm of a 6 mm field
SMALLEST_RING = 30  # pixels


def _tight(mask: Mask) -> Mask:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return mask[top : top + height, left : left + width]


def fractal_dimension(skeleton: Mask) -> float | None:
    """The slope of box counting, over boxes up to a quarter of the skeleton's extent."""
    mask = _tight(skeleton)
    sizes = [size for size in BOX_SIZES if 4 * size <= max(mask.shape)]
    if len(sizes) < 2:
        return None
    rows, columns = np.nonzero(mask)
    counts = [np.count_nonzero(np.bincount(rows // size * mask.shape[1] + columns // size)) for size in sizes]
    return float(-np.polyfit(np.log(sizes), np.log(counts), 1)[0])


def lacunarity(vessels: Mask, lesion: Mask) -> float | None:
    """The mean over box sizes of 1 + (spread / mean)² of the vessel mass in boxes gliding inside the lesion."""
    values = []
    for size in BOX_SIZES[:-1]:
        mass, cover = (
            cv2.boxFilter(
                part.view(np.uint8), cv2.CV_32F, (size, size), normalize=False, borderType=cv2.BORDER_CONSTANT
            )
            for part in (vessels, lesion)
        )
        inside = mass[cover == size**2]
        if len(inside) >= size**2 and inside.any():
            values.append(1 + inside.var() / inside.mean() ** 2)
    return float(np.mean(values)) if values else None


def flow_deficits(choriocapillaris: Grey, lesion: Mask, ring_width: float) -> list[float | None]:
    """Per ring: the percentage of pixels more than one standard deviation below the mean beyond the rings."""
    ring = np.minimum(np.ceil(distance_to(lesion) / ring_width), RING_COUNT + 1).astype(np.uint8)
    beyond = ring > RING_COUNT
    mean, spread = cv2.meanStdDev(choriocapillaris, mask=beyond.view(np.uint8))
    totals = np.bincount(ring.ravel(), minlength=RING_COUNT + 2)
    dark = np.bincount(ring[choriocapillaris < mean.item() - spread.item()], minlength=RING_COUNT + 2)
    enough = np.minimum(totals, totals[-1]) >= SMALLEST_RING
    return [100 * dark[index] / totals[index] if enough[index] else None for index in range(1, RING_COUNT + 1)]


def _sized(name: str, pixels: float | None, mm_per_pixel: float | None, power: int) -> Measurements:
    millimetres = None if pixels is None or mm_per_pixel is None else pixels * mm_per_pixel**power
    return {f"{name}_px": pixels, f"{name}_mm{'2' if power == 2 else ''}": millimetres}


def measure_lesion(lesion: Mask, mm_per_pixel: float | None) -> Measurements:
    diameter, solidity = outline_shape(lesion)
    return {
        **_sized("lesion_area", int(np.count_nonzero(lesion)), mm_per_pixel, 2),
        **_sized("greatest_diameter", diameter, mm_per_pixel, 1),
        "solidity": solidity,
    }


def measure_vessels(
    vessels: Mask, skeleton: Mask, lesion: Mask, mm_per_pixel: float | None, zoom: float = 1
) -> Measurements:
    """The masks have `zoom` of their pixels to one pixel of the slab, in which the results are given."""
    graph = trace(skeleton)
    area, length = np.count_nonzero(vessels), float(graph.lengths.sum())
    open_segments = graph.chords >= SHORTEST_SEGMENT
    chords = graph.chords[open_segments].sum()
    gaps = rim_of(lesion) & ~vessels
    return {
        **_sized("vessel_area", area / zoom**2, mm_per_pixel, 2),
        "vessel_density_percent": 100 * area / np.count_nonzero(lesion),
        **_sized("skeleton_length", length / zoom, mm_per_pixel, 1),
        "junctions": graph.junctions,
        "end_points": graph.end_points,
        "loops": graph.loops,
        **_sized("mean_calibre", area / length / zoom if length else None, mm_per_pixel, 1),
        "tortuosity": graph.lengths[open_segments].sum() / chords if chords else None,
        "fractal_dimension": fractal_dimension(skeleton),
        "lacunarity": lacunarity(vessels, lesion),
        "rim_closure_percent": 100 * fill_holes(vessels)[gaps].mean() if gaps.any() else None,
    }


def measure_halo(
    choriocapillaris: Grey | None, halo: Mask | None, lesion: Mask, mm_per_pixel: float | None
) -> Measurements:
    width = RING_WIDTH_MM / mm_per_pixel if mm_per_pixel else RING_WIDTH_SHARE * lesion.shape[1]
    deficits = [None] * RING_COUNT if choriocapillaris is None else flow_deficits(choriocapillaris, lesion, width)
    return {
        **_sized("halo_area", None if halo is None else int(np.count_nonzero(halo)), mm_per_pixel, 2),
        **{f"flow_deficit_ring{index}_percent": value for index, value in enumerate(deficits, 1)},
    }


def rounded(measurements: Measurements) -> Measurements:
    """Plain numbers of six significant digits; counts stay whole."""
    return {
        name: value if value is None or isinstance(value, int) else float(f"{value:.6g}")
        for name, value in measurements.items()
    }
