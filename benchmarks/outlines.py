"""Add the shares and outlines of bscan_outlines.csv to the public B-scans: write their masks, and a manifest.

python benchmarks/outlines.py DATA/bscans OUT

They are model-labelled: a vision-language model saw each training scan with CNV once, blind to its other readings and
under the same protocol. It guessed the percentage of readers who would name each subtype, and outlined each component,
doubtful ones included. An outline is a row of x and y in the scan's pixels, and a semicolon parts two of them.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
from relabel import read_table

from cnvtool.arrays import Grey
from cnvtool.scans.formats import read_pixels
from cnvtool.vocabulary import COMPONENTS, Subtype


def fill(outlines: str, shape: tuple[int, ...]) -> Grey:
    mask = np.zeros(shape, np.uint8)
    for outline in filter(None, outlines.split(";")):
        cv2.fillPoly(mask, [np.array(outline.split(), np.int32).reshape(-1, 2)], (255,))
    return mask


def write_outlined(scans: Path, out: Path) -> None:
    read = {row["image"]: row for row in read_table(Path(__file__).with_name("bscan_outlines.csv"))}
    rows = read_table(scans / "manifest.csv")
    added = [f"{subtype}_share" for subtype in Subtype] + [f"{name}_mask" for name in COMPONENTS]
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        manifest = csv.DictWriter(file, [*rows[0], *added])
        manifest.writeheader()
        for row in rows:
            image = (scans / row["image"]).resolve()
            cells: dict[str, object] = {"image": image}
            if reading := read.get(row["image"]):
                cells |= {f"{subtype}_share": int(reading[subtype]) / 100 for subtype in Subtype}
                shape = read_pixels(image).shape[:2]
                for name in COMPONENTS:
                    cells[f"{name}_mask"] = mask = f"{image.stem}_{name}.png"
                    cv2.imwrite(str(out / mask), fill(reading[name], shape))
            manifest.writerow(row | cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path)
    parser.add_argument("out", type=Path)
    write_outlined(**vars(parser.parse_args()))
