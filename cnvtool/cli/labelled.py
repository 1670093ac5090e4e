"""Reading the manifest of `train` and `evaluate`, and telling the user what was set aside."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cnvtool.cli.messages import say
from cnvtool.errors import UsageError
from cnvtool.manifests.reading import Manifest, read_manifest
from cnvtool.manifests.rows import Row
from cnvtool.vocabulary import Task


def read_labelled(path: Path, task: Task, split: str | None) -> Manifest[Any]:
    manifest = read_manifest(path, task).select(split)
    if manifest.type3:
        say(f"{manifest.type3} Type 3 rows are set aside: the models have no such class.")
    return manifest


def require_patients(rows: Sequence[Row], path: Path) -> None:
    missing = [str(row.number) for row in rows if not row.patient]
    if missing and not path.is_dir():
        where = "every row" if len(missing) == len(rows) else f"rows {', '.join(missing)}"
        raise UsageError(f"Splitting by patient needs the column 'patient', which is empty in {where}.")
    if missing:
        say(f"{len(missing)} scans lie in no patient's folder (CLASS/PATIENT/scan), so each counts as one patient.")
