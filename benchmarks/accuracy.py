"""Measure a model on the public scans, and print the figures of docs/accuracy.md.

python benchmarks/accuracy.py {subtype|activity} DATA [--model MODEL] [--write-card]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np

import cnvtool
from cnvtool.arrays import Grey
from cnvtool.evaluation.outcomes import run_rows
from cnvtool.evaluation.statistics import Estimate, proportion
from cnvtool.evaluation.summary import score
from cnvtool.imaging import resize, to_grey
from cnvtool.manifests.reading import read_manifest
from cnvtool.manifests.rows import Row
from cnvtool.models.loading import Model, load_model
from cnvtool.scans.formats import read_pixels
from cnvtool.scans.overlays import to_plain_grey
from cnvtool.simulation import datasets
from cnvtool.vocabulary import Task

Figures = dict[str, dict[str, Estimate]]

# Not looked at while the simulator and the thresholds were developed.
UNSEEN_EYES = {
    *("cnvseg-heidelberg_2", "cnvseg-svision_2", "cnvseg-zeiss_2", "plexelite-C", "plexelite-E"),
    *("myopic-b", "myopic-f", "myopic-g", "myopic-i", "ucsd-e11", "ucsd-e13"),
}
CHANGES: dict[str, Callable[[Grey], Grey]] = {
    "mirrored": np.fliplr,
    "resized_0.75": lambda image: resize(image, tuple(round(0.75 * side) for side in image.shape)),
    "resized_2": lambda image: cv2.resize(image, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
    "jpeg_70": lambda image: cv2.imdecode(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 70))[1], 0),
    "gamma_0.8": lambda image: to_grey((image / 255) ** 0.8),
    "gamma_1.25": lambda image: to_grey((image / 255) ** 1.25),
}


def grey(path: Path) -> Grey:
    return to_plain_grey(read_pixels(path))


def evaluated(rows: Sequence[Row], model: Model) -> dict[str, Estimate]:
    return score(model.card.task, run_rows(rows, model, frozenset())).figures


def survival(
    rows: Sequence[Row], answer: Callable[[Row, Callable[[Grey], Grey]], object], changes: dict
) -> dict[str, Estimate]:
    """Among the rows that get an answer, the share that keep exactly that answer."""
    first = {row.number: answer(row, np.asarray) for row in rows}
    rows = [row for row in rows if first[row.number]]
    kept = {name: [answer(row, change) == first[row.number] for row in rows] for name, change in changes.items()}
    every = proportion(np.concatenate(list(kept.values())), rows * len(kept))
    return {name: proportion(np.array(hits), rows) for name, hits in kept.items()} | {"all_changes": every}


def refused(
    files: Sequence[Path], analyse: Callable[[Grey], cnvtool.SubtypeResult | cnvtool.ActivityResult]
) -> Estimate:
    """From the pixels alone, without the help of the file's name."""
    rows = [Row(number=0, image=file) for file in files]
    return proportion(np.array([analyse(grey(file)).status == "ungradable" for file in files]), rows)


def montages_refused(rows: Sequence[Row], assess: Callable[[Grey], cnvtool.ActivityResult]) -> Estimate:
    """Four slabs without gutters, the hardest kind; every other montage is resized afterwards."""
    rng, slabs = np.random.default_rng(99), [grey(row.image) for row in rows]

    def montage(index: int) -> Grey:
        side = int(rng.integers(150, 330))
        tiles = [resize(slabs[each], (side, side)) for each in rng.choice(len(slabs), 4, replace=False)]
        return resize(np.block([tiles[:2], tiles[2:]]), (round(2 * side * rng.uniform(0.7, 1.5) ** (index % 2)),) * 2)

    made = [Row(number=index, image=Path(str(index))) for index in range(200)]
    return proportion(np.array([assess(montage(row.number)).status == "ungradable" for row in made]), made)


def subtype_figures(data: Path, model: Model) -> Figures:
    def classify(image: Grey | Path) -> cnvtool.SubtypeResult:
        return cnvtool.classify_subtype(image, model=model.stored.folder)

    manifest = read_manifest(data / "bscans" / "manifest.csv", Task.SUBTYPE)
    splits = {name: manifest.select(name).rows for name in ("validation", "test")}
    figures = {f"{name}, model-labelled": evaluated(rows, model) for name, rows in splits.items()}
    both = splits["validation"] + splits["test"]
    figures["ok answers that survive"] = survival(
        both, lambda row, change: classify(change(grey(row.image))).subtype, CHANGES
    )
    slabs = [file for pattern in ("*_outer.png", "*_cc.png", "*.jpg") for file in data.glob(f"octa/*/{pattern}")]
    figures["wrong pictures"] = {"slabs_refused": refused(slabs, classify)}
    others = sorted(data.glob("bscans/other-devices/*"))
    print(
        "other devices:",
        sorted(Counter((file.name.split("_")[0], str(classify(file).status)) for file in others).items()),
    )
    return figures


def activity_figures(data: Path, model: Model) -> Figures:
    def assess(*slabs: Grey) -> cnvtool.ActivityResult:
        return cnvtool.assess_activity(*slabs, model=model.stored.folder)

    def verdict(row: Row, change: Callable[[Grey], Grey]) -> object:
        return assess(*(change(grey(path)) for path in (row.image, row.choriocapillaris) if path)).activity

    rows = read_manifest(data / "octa" / "manifest.csv", Task.ACTIVITY).rows
    groups = {
        "all real slabs; signs model-labelled": rows,
        "real slabs unseen in development; signs model-labelled": [row for row in rows if row.patient in UNSEEN_EYES],
        **{
            name: [row for row in rows if row.mask and row.image.parent.name == name]
            for name in ("cnvseg", "wang2021", "plexelite")
        },
    }
    figures = {name: evaluated(group, model) for name, group in groups.items()}
    for name in ("cnvseg", "wang2021", "plexelite"):
        figures[name] = {key: figures[name][key] for key in ("dice", "vessel_dice")}
    with tempfile.TemporaryDirectory() as folder:
        list(
            datasets.write_dataset(
                datasets.OctaCases(), datasets.OCTA_COLUMNS, Path(folder), count=1000, seed=99, workers=2
            )
        )
        figures["fresh simulated eyes"] = evaluated(read_manifest(Path(folder), Task.ACTIVITY).rows, model)
    figures["verdicts that survive"] = survival(rows, verdict, CHANGES | {"quarter_turn": np.rot90})
    pairs = [row for row in rows if row.choriocapillaris]
    swapped = [assess(grey(row.choriocapillaris), grey(row.image)).status == "ungradable" for row in pairs]
    figures["wrong pictures"] = {
        "unseen_inner_slabs_refused": refused(sorted(data.glob("octa/inner-retina/*.jpg"))[80:], assess),
        "unseen_choriocapillaris_refused": refused([row.choriocapillaris for row in pairs], assess),
        "swapped_pairs_refused": proportion(np.array(swapped), pairs),
        "gutterless_montages_refused": montages_refused(rows, assess),
        "bscans_refused": refused(
            sorted(data.glob("bscans/other-devices/*")) + sorted(data.glob("bscans/test/*")), assess
        ),
    }
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Task)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--write-card", action="store_true", help="Put the figures into the model's card.")
    arguments = parser.parse_args()
    model = load_model(arguments.model, arguments.task)
    groups = (subtype_figures if arguments.task == Task.SUBTYPE else activity_figures)(arguments.data, model)
    groups = {name: {key: each for key, each in figures.items() if each.n} for name, figures in groups.items()}
    for name, figures in groups.items():
        print(f"\n{name}", *(f"| {key} | {each} | {each.n} |" for key, each in figures.items()), sep="\n")
    if arguments.write_card:
        plain = {name: {key: asdict(each) for key, each in figures.items()} for name, figures in groups.items()}
        replace(model.card, figures=plain).write(model.stored.folder)


if __name__ == "__main__":
    main()
