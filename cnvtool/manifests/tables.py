"""A CSV file or workbook as numbered rows of text under a header."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

from cnvtool.errors import UsageError

DELIMITERS = ",;\t|"
HEADER_SEARCH_ROWS = 30

Grid = list[list[str]]


@dataclass(frozen=True)
class Table:
    header: list[str]  # lower case, with underscores between words
    rows: list[tuple[int, list[str]]]  # the row's number as a spreadsheet shows it, and its cells


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _sheets(path: Path, content: bytes) -> Iterator[Grid]:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except (BadZipFile, KeyError, ValueError, OSError) as error:
        raise UsageError(f"{path} is not a readable workbook: save it again as .xlsx or CSV.") from error
    for sheet in workbook.worksheets:
        for merged in list(sheet.merged_cells.ranges):  # a patient's cell often spans that patient's rows
            sheet.unmerge_cells(merged.coord)
            for row in range(merged.min_row + 1, merged.max_row + 1):
                sheet.cell(row, merged.min_col).value = sheet.cell(merged.min_row, merged.min_col).value
        yield [[_cell_text(value) for value in row] for row in sheet.iter_rows(values_only=True)]


def _readings(path: Path, content: bytes) -> Iterator[Grid]:
    try:
        text = content.decode("utf-8-sig")
        for delimiter in sorted(DELIMITERS, key=text.count, reverse=True):
            yield list(csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise UsageError(f"{path} is not a table in UTF-8: save it as 'CSV UTF-8' or as .xlsx.") from error


def _trim(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\u200b", "").strip()


def read_table(path: Path, is_header: Callable[[list[str]], bool], wanted: str) -> Table:
    """The table under the first row that `is_header` accepts; `wanted` describes that row to the user."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"The manifest {path} cannot be read ({error.strerror}).") from error
    for grid in _sheets(path, content) if content.startswith(b"PK\3\4") else _readings(path, content):
        for index, cells in enumerate(grid[:HEADER_SEARCH_ROWS]):
            header = [re.sub(r"[\W_]+", "_", cell.casefold()).strip("_") for cell in cells]
            if is_header(header):
                below = [(number, list(map(_trim, row))) for number, row in enumerate(grid, 1) if row != cells]
                return Table(header, [(number, row) for number, row in below if number > index and any(row)])
    raise UsageError(f"{path} has no header row with {wanted}.")
