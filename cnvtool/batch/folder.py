"""A results folder being written: claimed, resumed and finished without losing anything."""

import hashlib
import json
import os
import platform
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import fields
from importlib import metadata
from pathlib import Path
from typing import Any

from cnvtool import __version__
from cnvtool.batch.journal import JOURNAL_FILE, Journal, Key
from cnvtool.errors import UsageError
from cnvtool.jobs import Job
from cnvtool.locking import exclusive_folder, require_empty
from cnvtool.models.loading import Model
from cnvtool.reporting.pictures import draw_pictures
from cnvtool.reporting.report import write_report
from cnvtool.reporting.stored import FORMAT_VERSION, RECORDS_FILE, RUN_FILE, read_records, read_run, replacing
from cnvtool.reporting.streams import CsvWriter
from cnvtool.results import Record, Result
from cnvtool.scans.formats import members
from cnvtool.vocabulary import Status

PICTURES = "pictures"
LONGEST_STEM = 40  # characters; keeps paths short enough for Windows


def _file_digest(path: Path) -> str | None:
    with suppress(OSError, ValueError):  # analysing the file reports this
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class ResultsFolder:
    def __init__(self, path: Path, journal: Journal, digest: Callable[[bytes], str]) -> None:
        self.path, self.journal, self._digest = path, journal, digest
        self.counts: Counter[str] = Counter()

    def place(self, job: Job) -> str:
        return self._digest(os.fsencode(Path(str(job.source)).resolve()))[:24]

    def key(self, job: Job) -> Key:
        values = [getattr(job, field.name) for field in fields(job)]
        parts = [[*map(_file_digest, (each, *members(each)))] if isinstance(each, Path) else each for each in values]
        place = self.place(job)
        return Key(place, self._digest(json.dumps([place, parts], default=str).encode())[:24])

    def earlier(self, key: Key) -> list[Record] | None:
        """The records of an earlier run, if the input is unchanged and all their pictures are there."""
        records = self.journal.find(key)
        complete = records and all((self.path / name).exists() for each in records for name in each["files"].values())
        return records if complete else None

    def add_pictures(self, result: Result, key: Key, series: int) -> dict[str, str]:
        """Names include the input's content, so a file that is there already is this one, or the user's edit of it."""
        stem = re.sub(r"[^A-Za-z0-9-]+", "_", Path(result.input or "").stem).strip("_-")[:LONGEST_STEM] or "scan"
        files = {}
        for name, (suffix, content) in draw_pictures(result).items():
            files[name] = f"{PICTURES}/{stem}-{key.content[:12]}{f'-{series}' if series else ''}_{name}{suffix}"
            if not (self.path / files[name]).exists():
                with replacing(self.path / files[name]) as draft:
                    draft.write_bytes(content)
        return files

    def remember(self, key: Key, records: list[Record]) -> bool:
        """Failures are left out, to be tried again. Returns whether an older version of the input had a result."""
        changed = key.place in self.journal.places and self.journal.find(key) is None
        if any(record["status"] not in (Status.ERROR, Status.SKIPPED) for record in records):
            self.journal.add(key, records)
        return changed


def _describe_run(model: Model, settings: dict[str, Any]) -> dict[str, Any]:
    libraries = ("numpy", "opencv-python-headless", "onnxruntime" if model.runtime.backend == "onnx" else "torch")
    versions = {"cnvtool": __version__, "python": platform.python_version()}
    for name in libraries:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    card = model.card
    return {
        "format_version": FORMAT_VERSION,
        "task": card.task,
        "settings": settings,
        "model": {key: getattr(card, key) for key in ("name", "sha256", "trained_on", "files", "limits")},
        "backend": model.runtime.backend,
        "device": model.runtime.device,
        "versions": versions,
        "complete": False,
        "counts": None,
    }


def _check_same_run(path: Path, run: dict[str, Any]) -> None:
    if not (path / RUN_FILE).exists():
        require_empty(path, f".{RUN_FILE}.partial")
        return
    old = read_run(path)
    if (path / RECORDS_FILE).exists() and not (path / JOURNAL_FILE).exists():
        raise UsageError(f"{path} holds results but no {JOURNAL_FILE} to resume from: choose another --out.")
    changes = {
        "another command": old["task"] != run["task"],
        "another model": old["model"]["sha256"] != run["model"]["sha256"],
        "another version of cnvtool": old["versions"]["cnvtool"] != __version__,
        "other settings": any(old[key] != run[key] for key in ("settings", "backend")),
    }
    for difference, differs in changes.items():
        if differs:
            raise UsageError(f"{path} holds results made with {difference}: choose another --out.")


def _write_run(path: Path, run: dict[str, Any]) -> None:
    with replacing(path / RUN_FILE) as draft:
        draft.write_text(json.dumps(run, indent=2) + "\n", encoding="utf-8")


@contextmanager
def writing_results(
    path: Path, jobs: Sequence[Job], model: Model, settings: dict[str, Any], digest: Callable[[bytes], str]
) -> Iterator[tuple[ResultsFolder, Callable[[Record], None]]]:
    """The folder, and a function that takes each record in order. Leaving without an error finishes the folder."""
    run = _describe_run(model, settings)
    _check_same_run(path, run)  # before the lock too, which would leave its file in a stranger's folder
    with exclusive_folder(path), ExitStack() as stack:
        _check_same_run(path, run)
        if not (path / RUN_FILE).exists():
            _write_run(path, run)
        folder = ResultsFolder(path, stack.enter_context(closing(Journal(path))), digest)
        if folder.journal.places and not folder.journal.places <= set(map(folder.place, jobs)):
            raise UsageError(f"{path} holds results of inputs that are not in this run: choose another --out.")
        (path / PICTURES).mkdir(exist_ok=True)
        with ExitStack() as writing:
            # A first run can be followed as it grows; a later one replaces the file only when it is whole.
            target = path / RECORDS_FILE
            draft = writing.enter_context(replacing(target)) if target.exists() else target
            lines = writing.enter_context(draft.open("w", encoding="utf-8", buffering=1))

            def take(record: Record) -> None:
                folder.counts[record["status"]] += 1
                lines.write(json.dumps(record) + "\n")

            yield folder, take
        run |= {"complete": True, "counts": {status: folder.counts[status] for status in Status}}
        # The byte-order mark is what makes Excel read the file as UTF-8.
        with replacing(path / "results.csv") as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
            table = CsvWriter(file, model.card.task)
            for record in read_records(path):
                table.write(record)
        write_report(path, run)
        _write_run(path, run)
