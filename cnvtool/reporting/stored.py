"""Reading a results folder, and replacing its files safely."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cnvtool.errors import UsageError
from cnvtool.results import Record

FORMAT_VERSION = 1
RUN_FILE, RECORDS_FILE, REPORT_FILE = "run.json", "results.jsonl", "report.html"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_run(folder: Path) -> dict[str, Any]:
    try:
        run = json.loads((folder / RUN_FILE).read_bytes())
        newer = run["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{folder} is not a results folder written by --out: it has no valid {RUN_FILE}.") from error
    if newer:
        raise UsageError(f"The results in {folder} were written by a newer cnvtool: upgrade to read them.")
    return run


def read_records(folder: Path) -> Iterator[Record]:
    try:
        with (folder / RECORDS_FILE).open("rb") as lines:
            yield from (json.loads(line) for line in lines if line.strip())
    except (OSError, ValueError) as error:
        raise UsageError(f"{folder / RECORDS_FILE} is missing or damaged: run the analysis again.") from error
