"""Records as JSON, JSON lines or CSV, written as they arrive."""

import csv
import json
from collections.abc import Iterable
from typing import Protocol, TextIO

from cnvtool.reporting.fields import CSV_COLUMNS, flatten
from cnvtool.reporting.text import spreadsheet_text
from cnvtool.results import Record
from cnvtool.vocabulary import Task


class Writer(Protocol):
    def write(self, record: Record) -> None: ...

    def close(self) -> None: ...


class JsonWriter:
    def __init__(self, file: TextIO, *, lines: bool) -> None:
        self._file, self._lines, self._started = file, lines, False

    def write(self, record: Record) -> None:
        line = json.dumps(record)
        self._file.write(f"{line}\n" if self._lines else f"{',' if self._started else '['}\n{line}")
        self._started = True

    def close(self) -> None:
        if not self._lines:
            self._file.write("\n]\n" if self._started else "[]\n")


def write_csv_row(file: TextIO, values: Iterable[object]) -> None:
    cells = (
        spreadsheet_text(value) if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else value
        for value in values
    )
    csv.writer(file, lineterminator="\n").writerow(cells)


class CsvWriter:
    def __init__(self, file: TextIO, task: Task) -> None:
        self._file, self._columns, self._started = file, CSV_COLUMNS[task], False

    def write(self, record: Record) -> None:
        if not self._started:
            write_csv_row(self._file, self._columns)
            self._started = True
        write_csv_row(self._file, map(flatten(record).get, self._columns))

    def close(self) -> None:
        """A table needs no ending."""
