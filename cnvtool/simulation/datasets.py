"""Simulated scans as files with a manifest, which `train` and `evaluate` read like any other."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cnvtool.arrays import Grey
from cnvtool.imaging import encode
from cnvtool.locking import new_folder
from cnvtool.parallel import ordered_map
from cnvtool.simulation import slab_backgrounds
from cnvtool.simulation.bscan import KINDS, simulate_bscan
from cnvtool.simulation.bscan_device import restyle
from cnvtool.simulation.fields import Rng, chance
from cnvtool.simulation.octa import A_SCANS, EVERYDAY, Odds, finish_slab, simulate_eye
from cnvtool.vocabulary import Picture, Sign

BSCAN_COLUMNS = ("image", "patient", "source", "diagnosis", "subtype", "under_rpe_mask", "above_rpe_mask")
OCTA_COLUMNS = (
    *("outer", "choriocapillaris", "mask", "vessel_mask", "patient", "source", "picture", "lesion", "fov_mm"),
    *Sign,
    "pattern",
    *(f"{sign}_{ending}" for ending in ("shown", "degree") for sign in Sign),
)


@dataclass(frozen=True)
class Case:
    cells: dict[str, object]
    images: dict[str, tuple[str, Grey]] = field(default_factory=dict)  # column to file name ending and pixels


def bscan_case(rng: Rng, index: int) -> Case:
    kind = KINDS[index % len(KINDS)]
    scan = simulate_bscan(rng, kind)
    return Case(
        {"diagnosis": "cnv" if scan.subtype else kind, "subtype": scan.subtype or "none"},
        {
            "image": ("bscan", restyle(rng, scan.image)),
            "under_rpe_mask": ("under_rpe_mask", scan.under_rpe),
            "above_rpe_mask": ("above_rpe_mask", scan.above_rpe),
        },
    )


@dataclass(frozen=True, kw_only=True)
class OctaCases:
    inner_slabs: Sequence[Grey] = ()
    choriocapillaris_slabs: Sequence[Grey] = ()
    wrong_share: float = 0.0  # of rows whose first image is not an outer-retina slab

    odds: Odds = EVERYDAY

    def _wrong(self, rng: Rng) -> Case:
        side = int(rng.choice(A_SCANS))
        if self.choriocapillaris_slabs and chance(rng, 0.3):
            picture = Picture.CHORIOCAPILLARIS
            flow = slab_backgrounds.random_view(rng, self.choriocapillaris_slabs, side, 0.5)
        else:
            picture, flow = Picture.INNER, slab_backgrounds.inner_retina(rng, side, self.inner_slabs)
            if chance(rng, 0.25):  # swamped by projection, with the slab errors that mimic a lesion
                flow = slab_backgrounds.outer_background(rng, flow, 0.6, heavy_projection=True, bright=False)
        return Case({"picture": picture}, {"outer": ("wrong", finish_slab(rng, flow, side))})

    def __call__(self, rng: Rng, index: int) -> Case:
        if chance(rng, self.wrong_share):
            return self._wrong(rng)
        eye = simulate_eye(rng, inner_slabs=self.inner_slabs, odds=self.odds)
        cells: dict[str, object] = {"lesion": int(eye.lesion.any()), "fov_mm": eye.fov_mm, "pattern": eye.pattern}
        images = {"outer": ("outer", eye.outer), "choriocapillaris": ("cc", eye.choriocapillaris)}
        if eye.lesion.any():
            cells |= {sign.value: int(present) for sign, present in eye.signs.items()}
            cells |= {f"{sign}_shown": share for sign, share in eye.shown.items()}
            cells |= {f"{sign}_degree": round(degree, 3) for sign, degree in eye.degrees.items()}
            images |= {"mask": ("mask", eye.lesion), "vessel_mask": ("vessel_mask", eye.vessels)}
        return Case(cells, images)


def write_dataset(
    make: Callable[[Rng, int], Case], columns: Sequence[str], out: Path, *, count: int, seed: int, workers: int
) -> Iterator[int]:
    """Write `count` cases and `manifest.csv` into an empty folder, yielding each index as it is done."""

    def write_case(index: int) -> dict[str, object]:
        case = make(np.random.default_rng((seed, index)), index)
        patient = f"sim{seed}-{index:05d}"
        names = {column: f"{patient}_{ending}.png" for column, (ending, _) in case.images.items()}
        for column, (_, pixels) in case.images.items():
            (out / names[column]).write_bytes(encode(pixels, ".png"))
        return {"patient": patient, "source": "simulated"} | case.cells | names

    with new_folder(out), (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        manifest = csv.DictWriter(file, columns)
        manifest.writeheader()
        for index, cells in enumerate(ordered_map(write_case, range(count), workers)):
            manifest.writerow(cells)
            yield index
