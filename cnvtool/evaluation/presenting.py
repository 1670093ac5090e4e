"""An evaluation for the terminal, for a spreadsheet and as a report."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TextIO

from cnvtool.batch.planning import row_job
from cnvtool.batch.running import analyse_job
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.scores import Scores
from cnvtool.evaluation.statistics import Estimate
from cnvtool.models.loading import Model
from cnvtool.reporting.charts import Chart
from cnvtool.reporting.pages import data_url, write_page
from cnvtool.reporting.pictures import draw_pictures
from cnvtool.reporting.stored import RECORDS_FILE, REPORT_FILE, replacing
from cnvtool.reporting.streams import write_csv_row
from cnvtool.reporting.terminal import open_console, plain_table
from cnvtool.reporting.text import printable
from cnvtool.reporting.wording import DISCLAIMER
from cnvtool.results import Record

EVALUATION_FILE = "evaluation.json"
WORST_SHOWN = 12


def _figure_rows(summary: Record) -> list[tuple[str, str, str]]:
    return [
        (name.replace("_", " "), str(Estimate(**each)), str(each["n"])) for name, each in summary["figures"].items()
    ]


def _sentences(summary: Record) -> list[str]:
    statuses = ", ".join(f"{count} {status}" for status, count in summary["statuses"].items() if count)
    folds = f" Cross-validated by patient in {len(summary['folds'])} folds." if "folds" in summary else ""
    lines = [f"{summary['images']} images of {summary['patients']} patients: {statuses}.{folds}"]
    if spread := summary.get("dice_spread"):
        lines.append(
            "Dice: " + ", ".join(f"{name.replace('_', ' ')} {value:.3f}" for name, value in spread.items()) + "."
        )
    return [*lines, "Intervals are 95%, from a bootstrap over patients. Refused scans count as wrong."]


def print_table(summary: Record, file: TextIO) -> None:
    console = open_console(file)
    figures = plain_table("Figure", "Value (interval)", "n")
    for row in _figure_rows(summary):
        figures.add_row(*row)
    console.print(figures, "")
    if summary["confusion"]:
        matrix = plain_table("Label \\ answer", *next(iter(summary["confusion"].values())))
        for label, counts in summary["confusion"].items():
            matrix.add_row(label, *map(str, counts.values()))
        console.print(matrix, "")
    console.print(*_sentences(summary), sep="\n")
    for caveat in summary["caveats"]:
        console.print(caveat, style="bold yellow")
    model = summary["model"]
    console.print(
        printable(f"Model {model['name']}, trained on {model['trained_on']}."), DISCLAIMER, sep="\n", style="dim"
    )


def print_csv(summary: Record, file: TextIO) -> None:
    write_csv_row(file, ("figure", "value", "low", "high", "n"))
    for name, estimate in summary["figures"].items():
        write_csv_row(file, (name, *estimate.values()))


def _charts(summary: Record) -> list[Chart]:
    charts = []
    if bins := summary.get("calibration"):
        points = [(each["confidence"], each["accuracy"]) for each in bins]
        charts.append(Chart("Calibration", "probability given", "share right", points, diagonal=True))
    if curve := summary.get("accuracy_by_share_answered"):
        points = [(each["answered"], each["accuracy"]) for each in curve]
        charts.append(Chart("Accuracy against the share answered", "share answered, surest first", "accuracy", points))
    if counts := summary.get("dice_histogram"):
        points = [((index + 0.5) / len(counts), count) for index, count in enumerate(counts)]
        charts.append(Chart("Dice of the outlines", "Dice", "images", points, bars=True))
    return charts


def write_evaluation(
    out: Path, summary: Record, outcomes: Sequence[Outcome], scores: Scores, model_of: Callable[[int], Model]
) -> None:
    """`model_of` gives the model that judged an outcome, by its index."""
    worst = []
    for index, label in scores.worst[:WORST_SHOWN]:
        pictures = draw_pictures(analyse_job(row_job(outcomes[index].row), model_of(index))[0])
        files = {name: data_url(content) for name, (suffix, content) in pictures.items() if suffix == ".jpg"}
        worst.append((outcomes[index].record, label, files))
    with replacing(out / RECORDS_FILE) as draft:
        lines = (json.dumps(each.record | {"row": each.row.number, "dice": each.dice}) + "\n" for each in outcomes)
        draft.write_text("".join(lines), encoding="utf-8")
    write_page(
        out / REPORT_FILE,
        "evaluation.html",
        heading=f"Evaluation: {summary['task']}",
        model=summary["model"] | {"limits": []},
        summary=summary,
        sentences=_sentences(summary),
        figures=_figure_rows(summary),
        charts=_charts(summary),
        worst=worst,
    )
    with replacing(out / EVALUATION_FILE) as draft:
        draft.write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
