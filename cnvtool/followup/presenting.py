"""A comparison for the terminal, for a spreadsheet and as a report."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from cnvtool.followup.changes import Trend
from cnvtool.followup.noise import NOISE
from cnvtool.followup.visits import Visit
from cnvtool.reporting import wording
from cnvtool.reporting.charts import Chart
from cnvtool.reporting.fields import MEASUREMENT_KEYS, QUANTITIES, Quantity
from cnvtool.reporting.stored import FORMAT_VERSION, REPORT_FILE, read_run, replacing
from cnvtool.reporting.streams import write_csv_row
from cnvtool.reporting.text import printable
from cnvtool.results import Record

COMPARISON_FILE = "comparison.json"
CSV_CHANGES = ("days", "lesion_area_percent", "sqrt_lesion_area_mm", "sqrt_lesion_area_px", *MEASUREMENT_KEYS)


def _signed(value: float) -> str:
    return f"{value:+,.0f}" if abs(value) >= 100 else f"{value:+.3g}"


def _headings(comparison: Record) -> list[str]:
    return [f"Visit {record['visit'] or number}" for number, record in enumerate(comparison["visits"], 1)]


def _measured(quantity: Quantity, record: Record, change: Record | None) -> str:
    value = quantity.text(record["measurements"])
    trend = change["trends"][quantity.name] if change else Trend.NOT_COMPARABLE
    if change is None or trend == Trend.NOT_COMPARABLE:
        return value
    differences = [change[key] for key in quantity.keys if change[key] is not None]
    return f"{value} ({'≈' if trend == Trend.NO_MEASURABLE_CHANGE else _signed(differences[-1])})"


def _rows(comparison: Record) -> list[list[str]]:
    visits, changes = comparison["visits"], comparison["changes"]
    rows = [
        ["Date", *(record["date"] or "unknown" for record in visits)],
        ["Days since the first", "", *("unknown" if each["days"] is None else str(each["days"]) for each in changes)],
        ["Finding", *map(wording.headline, visits)],
    ]
    for sign, (name, _) in wording.SIGNS.items():
        marks = ["", *(" (changed)" * (sign in change["signs_changed"]) for change in changes)]
        rows.append(
            [
                name,
                *(wording.STATES[r["criteria"][sign]["present"]] + mark for r, mark in zip(visits, marks, strict=True)),
            ]
        )
    return rows + [
        [
            quantity.label.capitalize(),
            *(_measured(quantity, *pair) for pair in zip(visits, [None, *changes], strict=True)),
        ]
        for quantity in QUANTITIES.values()
    ]


def _findings(comparison: Record) -> list[str]:
    """A sentence for each later visit."""
    sentences = []
    for heading, record, change in zip(
        _headings(comparison)[1:], comparison["visits"][1:], comparison["changes"], strict=True
    ):
        trend = change["trends"]["lesion_area"]
        size = "the areas cannot be compared"
        if trend != Trend.NOT_COMPARABLE:
            unit = "px" if change["lesion_area_mm2"] is None else "mm"
            area = (
                f"{_signed(change['lesion_area_px'])} px"
                if unit == "px"
                else f"{_signed(change['lesion_area_mm2'])} mm²"
            )
            root = _signed(change[f"sqrt_lesion_area_{unit}"])
            amounts = f"{area}, {change['lesion_area_percent']:+.0f}%, square root {root} {unit}"
            size = "no measurable change in area" if trend == Trend.NO_MEASURABLE_CHANGE else f"the lesion is {trend}"
            size += f" ({amounts})"
        days = "" if change["days"] is None else f", after {change['days']} days"
        shift = change["activity_changed"]
        verdict = f" The verdict went from {shift['from'] or 'none'} to {shift['to'] or 'none'}." if shift else ""
        sentences.append(f"{heading}{days}: {size}.{verdict} {wording.headline(record)}. {wording.explanation(record)}")
    return sentences


LEGEND = "In brackets: the difference from the first visit; ≈ is no measurable change, within the tool's own noise."


def print_table(comparison: Record, file: TextIO) -> None:
    from cnvtool.reporting.terminal import open_console, plain_table

    console, table = open_console(file), plain_table("", *_headings(comparison))
    for row in _rows(comparison):
        table.add_row(*map(printable, row))
    console.print(*map(printable, _findings(comparison)), sep="\n", style="bold")
    console.print("", table, "", LEGEND)
    for note in comparison["notes"]:
        console.print(note, style="yellow")
    console.print(wording.DISCLAIMER, style="dim")


def print_csv(comparison: Record, file: TextIO) -> None:
    write_csv_row(file, ("input", "date", "status", "activity", "lesion_area_trend", "signs_changed", *CSV_CHANGES))
    for record, change in zip(comparison["visits"][1:], comparison["changes"], strict=True):
        known = (record[key] for key in ("input", "date", "status", "activity"))
        write_csv_row(
            file,
            (*known, change["trends"]["lesion_area"], " ".join(change["signs_changed"]), *map(change.get, CSV_CHANGES)),
        )


def _trend_chart(comparison: Record) -> Chart | None:
    first, changes = comparison["visits"][0]["measurements"], comparison["changes"]
    key = "lesion_area_mm2" if any(change["lesion_area_mm2"] is not None for change in changes) else "lesion_area_px"
    dated = all(change["days"] for change in changes)
    times = [0, *(change["days"] for change in changes)] if dated else list(range(1, len(changes) + 2))
    differences = [0, *(change[key] for change in changes)]
    if differences.count(None) == len(changes):
        return None
    points = [(time, first[key] + each) for time, each in zip(times, differences, strict=True) if each is not None]
    half = NOISE["lesion_area"][0] / 2
    return Chart(
        "Lesion area; shaded: no measurable change",
        "days" if dated else "visit",
        "mm²" if key.endswith("mm2") else "pixels of the first visit",
        points,
        band=(first[key] * (1 - half) / (1 + half), first[key] * (1 + half) / (1 - half)),
        x_ticks=times,
    )


def write_comparison(out: Path, visits: Sequence[Visit], comparison: Record) -> None:
    from cnvtool.reporting.pages import data_url, write_page

    def pictures(visit: Visit) -> dict[str, str]:
        paths = {name: visit.folder / visit.record["files"][name] for name in ("scan", "overlay")}
        there = all(path.is_file() and path.resolve().is_relative_to(visit.folder.resolve()) for path in paths.values())
        return {name: data_url(path.read_bytes()) for name, path in paths.items() if there}

    write_page(
        out / REPORT_FILE,
        "comparison.html",
        heading="CNV across visits",
        model=read_run(visits[-1].folder)["model"],
        findings=_findings(comparison),
        notes=comparison["notes"],
        visits=list(zip(_headings(comparison), comparison["visits"], map(pictures, visits), strict=True)),
        rows=_rows(comparison),
        legend=LEGEND,
        chart=_trend_chart(comparison),
    )
    with replacing(out / COMPARISON_FILE) as draft:
        draft.write_text(json.dumps({"format_version": FORMAT_VERSION} | comparison, indent=2) + "\n", encoding="utf-8")
