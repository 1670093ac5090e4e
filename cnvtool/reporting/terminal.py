"""Records for a person at a terminal: one case in full, or a batch a row at a time."""

import shutil
from typing import Any, TextIO

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from cnvtool.reporting import wording
from cnvtool.reporting.fields import QUANTITIES
from cnvtool.reporting.text import printable
from cnvtool.results import Record
from cnvtool.vocabulary import NO_CNV_REASON, Sign, Status, Task

COLOURS = {Status.OK: "cyan", Status.UNCERTAIN: "yellow", Status.UNGRADABLE: "magenta", Status.ERROR: "red"}
MARKS = {True: "+", False: "-", None: "?"}
BAR_WIDTH = 24
WIDEST_CARD = 92
PIPED_SIZE = (130, 24)


class _Console(Console):
    @property
    def file(self) -> Any:
        return self._file  # rich would write past the proxy that keeps a progress bar below the rows

    @file.setter
    def file(self, file: Any) -> None:
        self._file = file

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit, with another code than the other formats


def open_console(file: TextIO) -> Console:
    """Shows every string as it is: nothing in a file's name can become markup."""
    return _Console(
        file=file, width=shutil.get_terminal_size(PIPED_SIZE).columns, markup=False, emoji=False, highlight=False
    )


def plain_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(printable(heading), overflow="fold")
    return table


def _probabilities(record: Record) -> Table:
    grid = Table.grid("", "", "", padding=(0, 2))
    grid.columns[1].justify = "right"
    shares = {"CNV present": record["cnv_probability"]}
    if wording.lean(record):
        shares |= {f"  if so, {wording.SUBTYPES[key]}": share for key, share in record["probabilities"].items()}
    for name, share in shares.items():
        grid.add_row(name, wording.percent(share), Text("━" * round(BAR_WIDTH * share), "cyan"))
    return grid


def _signs(record: Record) -> Table:
    table = plain_table("Sign", "Finding", "Probability", "Measured")
    for line in wording.sign_lines(record):
        table.add_row(*line, style="bold" if line.state == wording.STATES[True] else None)
    return table


def _card(record: Record) -> Panel:
    colour = COLOURS.get(record["status"], "default")
    parts: list[RenderableType] = [Text(printable(wording.title(record)), overflow="fold")]
    parts += filter(None, [printable(wording.context(record))])
    parts += ["", Text.assemble((wording.headline(record), f"bold {colour}"), (f"  ({record['status']})", "dim"))]
    parts.append(printable(wording.explanation(record)))
    if record["cnv_probability"] is not None:
        parts += ["", _probabilities(record)]
    if record.get("deciding_frames"):
        parts.append(f"Deciding frames, counted from 0: {', '.join(map(str, record['deciding_frames']))}")
    if record.get("measurements"):
        sizes = (QUANTITIES[key] for key in ("lesion_area", "greatest_diameter", "vessel_area"))
        line = ", ".join(f"{size.label} {size.text(record['measurements'])}" for size in sizes)
        hint = "" if record["scale_source"] else " Give --fov-mm for millimetres."
        parts += ["", _signs(record), "", f"{line.capitalize()}.{hint}"]
    return Panel(Group(*parts), border_style=colour)


def _cells(record: Record) -> dict[str, str]:
    cells = {"Eye": record["laterality"] or "", "Status": record["status"]}
    answered = Status(record["status"]).answered
    if "subtype" in record:
        lean = wording.lean(record)
        chance = wording.percent(record["probabilities"][lean]) if lean else ""
        name = f"{'' if record['subtype'] else 'leans '}{wording.SUBTYPES[lean]}" if lean else ""
        return cells | {"Subtype": f"{name} {chance}", "CNV": wording.percent(record["cnv_probability"]) * answered}
    graded = bool(record["activity"])
    return cells | {
        "Verdict": record["activity"] or "",
        "Signs": "".join(MARKS[record["criteria"][sign]["present"]] for sign in Sign) * graded,
        "Area": QUANTITIES["lesion_area"].text(record["measurements"]) * graded,
    }


class TableWriter:
    """Columns have fixed widths, so that rows can be shown before the batch is done."""

    def __init__(self, file: TextIO, task: Task, *, single: bool) -> None:
        self._console, self._single = open_console(file), single
        own = {"Subtype": 17, "CNV": 4} if task == Task.SUBTYPE else {"Verdict": 13, "Signs": 5, "Area": 11}
        self._widths = {"Eye": 3, "Status": 10} | own
        self._name_width = max(min(self._console.width - sum(self._widths.values()) - 2 * len(self._widths), 60), 12)
        self._model: Record | None = None
        self._legend: dict[str, str] = {}

    def _row(self, name: str, cells: dict[str, str], style: str) -> None:
        pieces = Text(name).wrap(self._console, self._name_width, overflow="fold", justify="left")
        pieces[0].append("".join(f"  {cells[key]:{width}}" for key, width in self._widths.items()), style)
        self._console.print(pieces, soft_wrap=True)

    def write(self, record: Record) -> None:
        if self._single:
            self._console.print(_card(record), width=min(self._console.width, WIDEST_CARD))
        else:
            if self._model is None:
                self._row("Scan", {key: key for key in self._widths}, "bold")
                self._console.print("─" * (self._name_width + sum(width + 2 for width in self._widths.values())))
            self._row(printable(wording.title(record)), _cells(record), COLOURS.get(record["status"], ""))
            self._explain(record)
        self._model = record["model"]

    def _explain(self, record: Record) -> None:
        """What is the same for many rows goes once into the legend."""
        if record["reason"] == NO_CNV_REASON:
            self._legend[Status.NO_CNV] = NO_CNV_REASON.removeprefix("CNV: ")
        elif remarks := wording.remarks(record):
            self._console.print(Padding(Text(printable(remarks), "dim"), (0, 0, 0, 2), expand=False))
        if record.get("activity"):
            self._legend["Signs"] = f"{', '.join(Sign)}: + present, - absent, ? not judged."
            self._legend[record["activity"]] = wording.VERDICT_MEANINGS[record["activity"]]

    def close(self) -> None:
        if self._legend:
            self._console.print("", *(f"{key}: {meaning}" for key, meaning in sorted(self._legend.items())), sep="\n")
        if self._model:
            trained = printable(f"Model {self._model['name']}, trained on {self._model['trained_on']}.")
            self._console.print(trained, wording.DISCLAIMER, sep="\n", style="dim", soft_wrap=True)
