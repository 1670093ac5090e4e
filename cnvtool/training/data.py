"""Choosing and loading the rows of a training run, and holding some patients out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from cnvtool.errors import UsageError
from cnvtool.manifests.rows import AnyRow, Row
from cnvtool.manifests.splits import assign_folds, check_no_leak, patient_of
from cnvtool.models.runtime import usable_cpus
from cnvtool.parallel import ordered_map
from cnvtool.scans.fingerprints import fingerprint_file
from cnvtool.scans.scan import ScanError
from cnvtool.training.options import TrainOptions

Loaded = TypeVar("Loaded")

MOST_HELD_OUT = 800  # images; more would only slow every epoch
ENOUGH_REAL = 200  # images; with so many, simulated ones are not needed for stopping and calibration


def for_each_row(function: Callable[[AnyRow], Loaded], rows: Sequence[AnyRow], threads: int | None) -> list[Loaded]:
    """Apply `function` to every row, and report all that cannot be read at once."""

    def attempt(row: AnyRow) -> Loaded | ScanError:
        try:
            return function(row)
        except ScanError as error:
            return ScanError(f"  row {row.number} ({row.image}): {error}")

    results = list(ordered_map(attempt, rows, threads or usable_cpus()))
    if problems := [str(result) for result in results if isinstance(result, ScanError)]:
        raise UsageError("\n".join(["These rows cannot be used:", *problems]))
    return [result for result in results if not isinstance(result, ScanError)]


def fingerprint_rows(rows: Sequence[Row], threads: int | None) -> list[str]:
    return for_each_row(lambda row: fingerprint_file(row.image), rows, threads)


def training_rows(rows: Sequence[AnyRow], threads: int | None) -> list[AnyRow]:
    """Those not reserved for testing, after making sure that nothing reserved is among them."""
    reserved = [row.split in ("validation", "test") or row.use == "check" for row in rows]
    if all(reserved):
        raise UsageError("Every row is marked validation, test or check: choose the rows to train on with --split.")
    if any(reserved):
        check_no_leak(rows, reserved, fingerprint_rows(rows, threads))
    return [row for row, aside in zip(rows, reserved, strict=True) if not aside]


def _described(cell: object) -> object:
    """A file goes by its name alone, so that its folder may move."""
    if isinstance(cell, dict):
        return {key: _described(value) for key, value in cell.items()}
    return cell.name if isinstance(cell, Path) else repr(cell)


@dataclass(frozen=True)
class Division(Generic[AnyRow]):
    training: list[AnyRow]
    held_out: list[AnyRow]  # steers early stopping, calibration and thresholds
    fingerprints: list[str]  # of both

    @property
    def identity(self) -> object:
        """Changes with any image or label, so that a run resumes only on the same data."""
        cells = (vars(row).values() for row in self.training + self.held_out)
        return [self.fingerprints, [list(map(_described, row)) for row in cells]]


def divide(rows: Sequence[AnyRow], stratum: Callable[[AnyRow], Hashable], options: TrainOptions) -> Division[AnyRow]:
    real = [row for row in rows if not row.simulated]
    dealt = real if len(real) >= ENOUGH_REAL else rows
    patients = len(set(map(patient_of, dealt)))
    if patients < 2:
        raise UsageError("Training needs labelled images of at least two patients, so that one can be held out.")
    count = min(max(options.hold_out, round(len(dealt) / MOST_HELD_OUT)), patients)
    fingerprints = fingerprint_rows(rows, options.threads)
    # Whatever the run's seed, so that a further round on the same data calibrates on patients that it never learnt.
    folds = dict(zip(map(patient_of, dealt), assign_folds(dealt, count, stratum, seed=0), strict=True))
    held = [folds.get(patient_of(row)) == options.held_group % count for row in rows]
    check_no_leak(rows, held, fingerprints)
    training, held_out = ([row for row, out in zip(rows, held, strict=True) if out == side] for side in (False, True))
    return Division(training, held_out, fingerprints)


def describe_rows(rows: Sequence[Row], noun: str) -> str:
    simulated = sum(row.simulated for row in rows)
    counts = {"simulated": simulated, "local": len(rows) - simulated}
    return " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count) + f" {noun}"
