"""Labelled rows through the same pipeline as the analysis commands."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cnvtool.arrays import Mask
from cnvtool.batch.planning import row_job
from cnvtool.batch.running import analyse_job
from cnvtool.errors import UsageError
from cnvtool.evaluation.statistics import dice
from cnvtool.manifests.rows import Row, SlabRow
from cnvtool.models.loading import Model
from cnvtool.parallel import ordered_map
from cnvtool.results import ActivityResult, Record
from cnvtool.scans.fingerprints import fingerprint_file
from cnvtool.scans.scan import ScanError
from cnvtool.scans.slabs import read_mask


@dataclass(frozen=True)
class Outcome:
    row: Row
    record: Record
    trained_on: bool
    dice: float | None = None  # 0 where a lesion got no outline
    vessel_dice: float | None = None


def _overlap(row: Row, truth: Path | None, found: Mask | None) -> float | None:
    if truth is None:
        return None
    try:
        mask = read_mask(truth, None if found is None else found.shape)
    except ScanError as error:
        raise UsageError(f"Row {row.number}: {error}") from error
    return None if not mask.any() else 0.0 if found is None else dice(mask, found)


def run_rows(
    rows: Sequence[Row], model: Model, seen: frozenset[str], advance: Callable[[], None] = lambda: None
) -> list[Outcome]:
    """`seen` holds the fingerprints of the images that the model has learnt from."""

    def run(row: Row) -> Outcome:
        result, *others = analyse_job(row_job(row), model)
        advance()
        if others:
            raise UsageError(f"Row {row.number} names a file with several series, so its label fits none.")
        trained_on = False
        with suppress(ScanError):
            trained_on = fingerprint_file(row.image) in seen
        if not (isinstance(row, SlabRow) and isinstance(result, ActivityResult)):
            return Outcome(row, result.to_dict(), trained_on)
        lesion, vessels = (result.masks.lesion, result.masks.vessels) if result.masks else (None, None)
        overlaps = _overlap(row, row.mask, lesion), _overlap(row, row.vessel_mask, vessels)
        return Outcome(row, result.to_dict(), trained_on, *overlaps)

    return list(ordered_map(run, rows, model.workers))
