"""Write the manifest that the shipped ERDF-Net was fine-tuned on: the public B-scans with outlines, and grafts.

python benchmarks/outlines.py DATA/bscans OUT

Both tables are model-labelled. A vision-language model saw each picture once, blind to its other labels and under the
same protocol, and guessed the percentage of readers who would name each subtype.

bscan_outlines.csv has the training scans with CNV. For those it also outlined each component, doubtful ones included.
An outline is a row of x and y in the scan's pixels, and a semicolon parts two of them.

graft_readings.csv has grafts between those scans, in the order in which each seed draws them. They leave out the
patients that `--split train --hold-out 8` holds out, so under any other division they would leak.
"""

import argparse
import csv
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from grafts import draw_grafts
from relabel import read_table

from cnvtool.arrays import Grey
from cnvtool.evaluation.statistics import proportion
from cnvtool.manifests.reading import read_bscan_manifest
from cnvtool.manifests.rows import BScanRow
from cnvtool.models.loading import load_model
from cnvtool.scans.formats import read_pixels
from cnvtool.training.bscan_labels import LabelledScan, load_scan
from cnvtool.training.options import TrainOptions
from cnvtool.training.subtype import divide_bscans
from cnvtool.vocabulary import COMPONENTS, Subtype, Task

Cells = dict[str, object]
HERE = Path(__file__).parent
FAINTEST_OUTLINE = 32


def fill(outlines: str, shape: tuple[int, ...]) -> Grey:
    mask = np.zeros(shape, np.uint8)
    for outline in filter(None, outlines.split(";")):
        cv2.fillPoly(mask, [np.array(outline.split(), np.int32).reshape(-1, 2)], (255,))
    return mask


def labelled(reading: dict[str, str], masks: Sequence[Grey], stem: Path) -> Cells:
    """Write the masks, and return the cells that name them and give the shares."""
    cells: Cells = {f"{subtype}_share": int(reading[subtype]) / 100 for subtype in Subtype}
    for name, mask in zip(COMPONENTS, masks, strict=True):
        cv2.imwrite(f"{stem}_{name}.png", mask)
        cells[f"{name}_mask"] = f"{stem.name}_{name}.png"
    return cells


def outlined_rows(scans: Path, out: Path) -> Iterator[Cells]:
    readings = {row["image"]: row for row in read_table(HERE / "bscan_outlines.csv")}
    for row in read_table(scans / "manifest.csv"):
        image = (scans / row["image"]).resolve()
        cells: Cells = {**row, "image": image}
        if reading := readings.get(row["image"]):
            shape = read_pixels(image).shape[:2]
            cells |= labelled(reading, [fill(reading[name], shape) for name in COMPONENTS], out / image.stem)
        yield cells


def print_agreement(rows: Sequence[BScanRow]) -> None:
    typed = [row for row in rows if row.subtype and row.shares]
    agreement = proportion(np.array([list(Subtype)[np.argmax(row.shares)] == row.subtype for row in typed]), typed)
    print(f"The largest share names the agreed type in {agreement} of {agreement.n} scans.")


def lenders(rows: Sequence[BScanRow]) -> list[LabelledScan]:
    model, training = load_model(None, Task.SUBTYPE), divide_bscans(rows, TrainOptions(hold_out=8)).training
    return [load_scan(row, model).narrowed() for row in training if row.masks]


def grafted_rows(scans: Sequence[LabelledScan], out: Path) -> Iterator[Cells]:
    for seed, readings in groupby(read_table(HERE / "graft_readings.csv"), lambda row: int(row["seed"])):
        for index, (reading, (image, tissues)) in enumerate(zip(readings, draw_grafts(scans, seed), strict=False)):
            name = f"graft-{seed}-{index}"
            cv2.imwrite(str(out / f"{name}.png"), image)
            masks = [(tissues[..., each] > FAINTEST_OUTLINE) * np.uint8(255) for each in range(len(COMPONENTS))]
            cells = {"image": f"{name}.png", "patient": name, "split": "train", "diagnosis": "cnv"}
            yield cells | {"source": "simulated"} | labelled(reading, masks, out / name)


def write_table(path: Path, rows: Sequence[Cells]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        table.writeheader()
        table.writerows(rows)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    real = list(outlined_rows(given.scans, given.out))
    rows = read_bscan_manifest(write_table(given.out / "real.csv", real)).select("train").rows
    print_agreement(rows)
    write_table(given.out / "manifest.csv", [*real, *grafted_rows(lenders(rows), given.out)])


if __name__ == "__main__":
    main()
