"""Cross-validation by patient. Each fold's model is made by the ordinary training, which never sees that fold."""

import hashlib
import statistics
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cnvtool.errors import UsageError
from cnvtool.manifests.rows import BScanRow, Row, SlabRow
from cnvtool.manifests.splits import assign_folds, check_no_leak
from cnvtool.models.card import CARD_FILE, ModelCard
from cnvtool.training.data import fingerprint_rows
from cnvtool.training.options import Preset, TrainOptions
from cnvtool.training.parts import Part
from cnvtool.vocabulary import Task

NETWORKS = {Part.SUBTYPE: "classifier", Part.SEGMENTATION: "segmenter", Part.CRITERIA: "signs"}


@dataclass(frozen=True)
class Fold:
    tested: list[Row]
    model: Path


def _stratum(row: Row) -> Hashable:
    if isinstance(row, SlabRow):
        return row.has_cnv, row.mask is None, sum(row.signs.values())
    return row.has_cnv, isinstance(row, BScanRow) and row.subtype


def _parts(task: Task, rows: Sequence[Row]) -> list[Part]:
    if task == Task.SUBTYPE:
        return [Part.SUBTYPE]
    slabs = [row for row in rows if isinstance(row, SlabRow)]
    labelled = {Part.SEGMENTATION: any(row.mask for row in slabs), Part.CRITERIA: any(row.signs for row in slabs)}
    if not any(labelled.values()):
        raise UsageError("Cross-validation needs masks or labelled signs to train on.")
    return [part for part, has_labels in labelled.items() if has_labels]


def _train_once(part: Part, rows: Sequence[Row], out: Path, options: TrainOptions) -> Path:
    if not (out / CARD_FILE).exists():
        part.train(rows, out, options)
    return out


def _train_nested(part: Part, rows: Sequence[Row], out: Path, options: TrainOptions, inner_folds: int) -> Path:
    """Inner folds of the training patients choose the number of epochs. With one, it is plain early stopping."""
    if inner_folds > 1:
        options = replace(options, hold_out=inner_folds)
        inner = (
            _train_once(part, rows, out / f"inner-{k + 1}", replace(options, held_group=k)) for k in range(inner_folds)
        )
        best = [ModelCard.read(folder).training[NETWORKS[part]]["best_epoch"] for folder in inner]
        options = replace(options, epochs=statistics.median_high(best))
    return _train_once(part, rows, out / "model", options)


def cross_validate(
    task: Task, rows: Sequence[Row], count: int, inner_folds: int | None, options: TrainOptions, work: Path
) -> list[Fold]:
    """Train a model per fold below `work`, where a later call with the same data and options resumes."""
    inner_folds = inner_folds or (count if task == Task.ACTIVITY and options.preset == Preset.PAPER else 1)
    sides, fingerprints = (assign_folds(rows, count, _stratum, options.seed), fingerprint_rows(rows, options.threads))
    check_no_leak(rows, sides, fingerprints)
    run = repr((count, inner_folds, replace(options, device="", threads=None), rows, fingerprints))
    work = work / hashlib.sha256(run.encode(errors="backslashreplace")).hexdigest()[:12]
    folds = []
    for fold in range(count):
        training, tested = (
            [row for row, side in zip(rows, sides, strict=True) if (side == fold) == held] for held in (False, True)
        )
        chained = options
        for part in _parts(task, rows):
            model = _train_nested(part, training, work / f"fold-{fold + 1}" / part, chained, inner_folds)
            chained = replace(options, rest_from=str(model))
        folds.append(Fold(tested, model))
    return folds
