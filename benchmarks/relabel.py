"""Join folders of simulated eyes into one manifest, with the readings of sign_readings.csv in place of their labels.

python benchmarks/relabel.py FOLDER... > manifest.csv

The readings are model-labelled: a vision-language model read each lesion once, blind to how it was drawn. A grade runs
from 0, clearly absent, to 4, clearly present, and is empty where the picture cannot show the sign. They belong to
`cnvtool simulate octa --mix signs --inner-retina`, with the first 80 ROSSA slabs and the seed in the patient's name.
A change to what the simulator draws therefore needs new readings.
"""

import argparse
import csv
import sys
from pathlib import Path

from cnvtool.simulation.datasets import OCTA_COLUMNS

FILE_COLUMNS = ("outer", "choriocapillaris", "mask", "vessel_mask")


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_shares() -> dict[str, dict[str, float]]:
    """Per patient and sign, from 0 to 1; NaN where the picture cannot show it."""
    rows = read_table(Path(__file__).with_name("sign_readings.csv"))
    return {row.pop("patient"): {sign: float(grade or "nan") / 4 for sign, grade in row.items()} for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    folders, shares = parser.parse_args().folders, read_shares()
    manifest = csv.DictWriter(sys.stdout, OCTA_COLUMNS)
    manifest.writeheader()
    for folder in folders:
        for row in read_table(folder / "manifest.csv"):
            cells: dict[str, object] = {name: folder / row[name] for name in FILE_COLUMNS if row[name]}
            for sign, share in shares.get(row["patient"], {}).items():
                cells |= {sign: int(share) if share in (0, 1) else "", f"{sign}_shown": share if share >= 0 else 0.5}
            manifest.writerow(row | cells)


if __name__ == "__main__":
    main()
