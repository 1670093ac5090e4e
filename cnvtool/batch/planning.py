"""From paths, lists and manifests to jobs, in the order in which their records will come."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from cnvtool.errors import UsageError
from cnvtool.jobs import Job
from cnvtool.manifests.rows import Row, SlabRow
from cnvtool.scans.discovery import walk
from cnvtool.scans.pairing import pair_slabs, peek
from cnvtool.scans.scale import ScaleSource, check_fov
from cnvtool.scans.scan import Layer


def read_file_list(source: str) -> list[Path]:
    """One path a line, or separated by NUL as `find -print0` writes them; `-` is standard input."""
    try:
        content = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"The list {source} cannot be read ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"The list {source} is not UTF-8 text: save it as UTF-8.") from error
    return [Path(name) for line in re.split("[\0\r\n]", text) if (name := line.strip().strip('"'))]


def _expand(inputs: Iterable[Path]) -> dict[Path, bool]:
    """Each file once, and whether it was found inside a folder."""
    files: dict[Path, bool] = {}
    for path in inputs:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on an impossible name)
        for file in walk(path) if is_folder else [path]:
            files[file] = is_folder and files.get(file, True)
    return files


def subtype_jobs(inputs: Iterable[Path]) -> list[Job]:
    return [Job(path, in_folder) for path, in_folder in _expand(inputs).items()]


def activity_jobs(inputs: Iterable[Path]) -> list[Job]:
    files = _expand(inputs)
    return [
        Job(pair.first, files[pair.first], choriocapillaris=pair.choriocapillaris, candidates=pair.candidates)
        for pair in pair_slabs(list(files))
    ]


def is_one_eye(inputs: Sequence[Path]) -> bool:
    """Two files are OUTER and CHORIO, unless both are labelled as outer slabs."""
    if len(inputs) != 2 or any(map(os.path.isdir, inputs)):
        return False
    return inputs[0] == inputs[1] or any(peek(path).layer is not Layer.OUTER for path in inputs)


def row_job(row: Row) -> Job:
    known = (row.image, False, row.patient, row.visit, row.date, row.laterality)
    if isinstance(row, SlabRow):
        return Job(*known, row.choriocapillaris, (), row.corrected_mask, row.fov_mm, ScaleSource.MANIFEST)
    return Job(*known)


def with_field(jobs: list[Job], fov_mm: float | None) -> list[Job]:
    """Give the option's field size to every job that has none from its manifest."""
    if check_fov(fov_mm) is None:
        return jobs
    return [job if job.fov_mm else replace(job, fov_mm=fov_mm, fov_source=ScaleSource.OPTION) for job in jobs]


def take_shard(jobs: list[Job], shard: str | None) -> list[Job]:
    """Every Nth job from the Ith, counted from 1. A pair is one job, so it stays together."""
    if shard is None:
        return jobs
    match = re.fullmatch(r"([0-9]+)/([0-9]+)", shard.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard needs I/N with I from 1 to N, such as 2/8, not '{shard}'.")
    return jobs[int(match[1]) - 1 :: int(match[2])]
