"""The visits of one eye, read from results folders and checked against each other."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cnvtool.errors import UsageError
from cnvtool.reporting.stored import read_records, read_run
from cnvtool.results import Record
from cnvtool.vocabulary import Status, Task


@dataclass(frozen=True)
class Visit:
    folder: Path
    record: Record

    @property
    def date(self) -> datetime.date | None:
        return self.record["date"] and datetime.date.fromisoformat(self.record["date"])


def _read_folder(folder: Path, patient: str | None, eye: str | None) -> list[Visit]:
    if read_run(folder)["task"] != Task.ACTIVITY:
        raise UsageError(f"{folder} holds subtypes, but compare needs the results of assess-activity.")
    records = [
        record
        for record in read_records(folder)
        if record["status"] != Status.SKIPPED
        and patient in (None, record["patient"])
        and eye in (None, record["laterality"])
    ]
    if not records:
        raise UsageError(f"{folder} holds no result{' of that patient and eye' if patient or eye else ''}.")
    if len(records) > 1 and not all(record["patient"] and (record["date"] or record["visit"]) for record in records):
        raise UsageError(
            f"{folder} holds {len(records)} results that are not known to be one eye's visits: "
            "analyse each visit into its own folder, or give patient and date in a manifest."
        )
    for record in records:
        if not Status(record["status"]).answered:
            raise UsageError(f"A scan in {folder} is {record['status']}, so it cannot be compared. {record['reason']}")
    if all(record["date"] for record in records):
        records.sort(key=lambda record: record["date"])
    return [Visit(folder, record) for record in records]


def read_visits(folders: Sequence[Path], *, patient: str | None = None, eye: str | None = None) -> list[Visit]:
    visits = [visit for folder in folders for visit in _read_folder(folder, patient, eye)]
    if len(visits) < 2:
        raise UsageError("Comparing needs at least two visits.")
    for field, plural, option in (("patient", "patients", "--patient"), ("laterality", "eyes", "--eye")):
        if len({visit.record[field].casefold() for visit in visits if visit.record[field]}) > 1:
            raise UsageError(f"These results are of different {plural}. In a batch's folder, choose one with {option}.")
    dates = [visit.date for visit in visits if visit.date]
    if any(later < earlier for earlier, later in pairwise(dates)):
        raise UsageError(f"The visits must be given oldest first, but their dates run {', '.join(map(str, dates))}.")
    return visits


def doubts_about(visits: Sequence[Visit]) -> list[str]:
    """What a reader must know before trusting the comparison."""
    records = [visit.record for visit in visits]
    doubts = {
        "It is unknown whether these are the same patient.": not all(record["patient"] for record in records),
        "It is unknown whether these are the same eye.": not all(record["laterality"] for record in records),
        "Some dates are unknown: give them in a manifest.": not all(record["date"] for record in records),
        "Different models made these results, which itself can change them.": len(
            {r["model"]["sha256"] for r in records}
        )
        > 1,
        "Some outlines were supplied and some are the model's.": len({r["outline_source"] for r in records} - {None})
        > 1,
        "A lesion is doubtful, so check its outline.": any(record["status"] == Status.UNCERTAIN for record in records),
        "A lesion is cut by the edge of its image, so its size is a lower bound.": any(
            r["touches_edge"] for r in records
        ),
    }
    return [doubt for doubt, applies in doubts.items() if applies]
