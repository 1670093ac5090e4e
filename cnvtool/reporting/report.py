"""report.html: one case as a page to print, or a batch as a table to work through."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cnvtool.reporting.pages import data_url, write_page
from cnvtool.reporting.stored import REPORT_FILE, read_records
from cnvtool.reporting.wording import urgency
from cnvtool.results import Record
from cnvtool.vocabulary import Task

MOST_EMBEDDED = 100  # cases; the report of a larger batch links to the pictures beside it
FIRST_ROWS = 200
HEADINGS = {Task.SUBTYPE: "CNV subtype on OCT", Task.ACTIVITY: "CNV signs on OCT angiography"}


def _most_urgent_first(folder: Path) -> Iterator[Record]:
    """Reads the records once per level, which keeps memory flat."""
    for level in sorted(set(map(urgency, read_records(folder)))):
        yield from (record for record in read_records(folder) if urgency(record) == level)


def write_report(folder: Path, run: dict[str, Any]) -> None:
    total = sum(run["counts"].values())
    write_page(
        folder / REPORT_FILE,
        "single.html" if total == 1 else "batch.html",
        heading=f"{HEADINGS[run['task']]} · cnvtool {run['versions']['cnvtool']}",
        records=_most_urgent_first(folder),
        picture=lambda name: data_url((folder / name).read_bytes()) if total <= MOST_EMBEDDED else name,
        first_rows=FIRST_ROWS,
        **{key: run[key] for key in ("task", "model", "counts")},
    )
