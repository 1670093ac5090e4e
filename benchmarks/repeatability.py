"""How far each measurement moves when a slab is merely sampled again. Prints the table of followup/noise.py.

python benchmarks/repeatability.py OCTA_MANIFEST
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from accuracy import grey

import cnvtool
from cnvtool.arrays import Floats, Grey
from cnvtool.manifests.reading import read_slab_manifest
from cnvtool.reporting.fields import QUANTITIES

RESAMPLINGS = 4
FOV_MM = 6


def resample(image: Grey, zoom: float, degrees: float, shift: Floats) -> Grey:
    side = (round(image.shape[1] * zoom), round(image.shape[0] * zoom))
    turn = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), degrees, 1)
    turn[:, 2] += shift * len(image)
    moved = cv2.warpAffine(image, turn, image.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return cv2.resize(moved, side, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)


def main(manifest: str) -> None:
    rng, pairs, slabs_used = np.random.default_rng(0), defaultdict(list), 0
    for row in read_slab_manifest(Path(manifest)).rows:
        slabs = [grey(path) for path in (row.image, row.choriocapillaris) if path]
        first = cnvtool.assess_activity(*slabs, fov_mm=FOV_MM)
        if first.status != "ok":
            continue
        slabs_used += 1
        for _ in range(RESAMPLINGS):
            way = 0.75 * (2 / 0.75) ** rng.random(), rng.uniform(-3, 3), rng.uniform(-0.02, 0.02, 2)
            again = cnvtool.assess_activity(*(resample(slab, *way) for slab in slabs), fov_mm=FOV_MM).measurements or {}
            for name, quantity in QUANTITIES.items():
                values = first.measurements[quantity.keys[-1]], again.get(quantity.keys[-1])
                if None not in values:
                    pairs[name].append(values)
    print(f"# {slabs_used} slabs")
    for name, values in pairs.items():
        before, after = np.array(values).T
        moved = np.abs(after - before)
        shares = moved / np.maximum((before + after) / 2, 1e-9)
        # Counts and percentages can be near zero, where a share of them says little.
        floor = 0 if QUANTITIES[name].power else np.median(moved)
        limit = np.percentile(shares * (moved > floor), 95)
        print(f'    "{name}": ({limit:.2g}, {floor:.2g}),  # median {np.median(shares):.1%}, n = {len(values)}')


if __name__ == "__main__":
    main(*sys.argv[1:])
