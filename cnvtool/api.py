"""The Python API. Models load once per process, and every function may be called from several threads."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias, TypedDict, Unpack

import numpy as np

from cnvtool.activity.pipeline import assess_job
from cnvtool.arrays import Grey
from cnvtool.batch.planning import activity_jobs, subtype_jobs, with_field
from cnvtool.errors import UsageError
from cnvtool.jobs import Job
from cnvtool.models.loading import Model, load_model
from cnvtool.parallel import ordered_map
from cnvtool.results import ActivityResult, SubtypeResult
from cnvtool.scans.scale import check_fov
from cnvtool.scans.slabs import Source
from cnvtool.subtype.pipeline import classify_job
from cnvtool.vocabulary import Task

PathLike: TypeAlias = str | os.PathLike[str]


class ModelOptions(TypedDict, total=False):
    model: str | Path | None  # a registered name or a folder; the shipped model by default
    device: str
    backend: str
    threads: int | None


def _load(task: Task, options: ModelOptions) -> Model:
    return load_model(task=task, **{"model": None, **options})  # type: ignore[arg-type]


def _source(given: PathLike | Grey, for_folders: str) -> Source:
    if not isinstance(given, str | os.PathLike):
        return np.asarray(given)
    if Path(given).is_dir():
        raise UsageError(f"{given} is a folder: use cnvtool.{for_folders} for it.")
    return Path(given)


def _paths(inputs: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def classify_subtype(scan: PathLike | Grey, **options: Unpack[ModelOptions]) -> SubtypeResult:
    """The CNV subtype of one B-scan or volume: a file, or an array of rows × columns or frames × rows × columns.

    A scan that cannot be analysed gives a result whose `status` and `reason` say why.
    """
    result, *others = classify_job(Job(_source(scan, "classify_many")), _load(Task.SUBTYPE, options))
    if others:
        raise UsageError("This file holds several series: use cnvtool.classify_many for it.")
    return result


def assess_activity(
    outer: PathLike | Grey,
    choriocapillaris: PathLike | Grey | None = None,
    *,
    fov_mm: float | None = None,
    mask: PathLike | Grey | None = None,
    **options: Unpack[ModelOptions],
) -> ActivityResult:
    """Outline and grade the lesion of one eye. `fov_mm` is the slab's width; `mask` is a corrected outline."""
    deep, outline = (part if part is None else _source(part, "assess_many") for part in (choriocapillaris, mask))
    job = Job(_source(outer, "assess_many"), choriocapillaris=deep, mask=outline, fov_mm=check_fov(fov_mm))
    return assess_job(job, _load(Task.ACTIVITY, options))[0]


def classify_many(inputs: PathLike | Iterable[PathLike], **options: Unpack[ModelOptions]) -> Iterator[SubtypeResult]:
    """`classify_subtype` over files and folders, on all cores, in input order."""
    model = _load(Task.SUBTYPE, options)
    batches = ordered_map(lambda job: classify_job(job, model), subtype_jobs(_paths(inputs)), model.workers)
    return (result for results in batches for result in results)


def assess_many(
    inputs: PathLike | Iterable[PathLike], *, fov_mm: float | None = None, **options: Unpack[ModelOptions]
) -> Iterator[ActivityResult]:
    """`assess_activity` over files and folders, whose slabs are paired by name or DICOM tags."""
    model = _load(Task.ACTIVITY, options)
    jobs = with_field(activity_jobs(_paths(inputs)), fov_mm)
    return ordered_map(lambda job: assess_job(job, model)[0], jobs, model.workers)
