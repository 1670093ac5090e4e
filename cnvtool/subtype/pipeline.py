"""From a file or an array of B-scans to its result."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cnvtool.arrays import Grey
from cnvtool.jobs import Job, Label, region_of
from cnvtool.models.loading import Model
from cnvtool.parallel import ordered_map
from cnvtool.results import FrameResult, SubtypeResult, View
from cnvtool.scans.formats import open_scans
from cnvtool.scans.names import layer_in
from cnvtool.scans.pairing import with_name
from cnvtool.scans.pixels import to_8_bits
from cnvtool.scans.scan import Header, Layer, Scan, ScanError, WrongScanError, check_limits
from cnvtool.subtype.analysis import analyse_bscan
from cnvtool.subtype.finding import SubtypeFinding
from cnvtool.subtype.locate import LocatedBScan, locate_bscan
from cnvtool.subtype.pooling import pool_frames

NOT_BSCANS = {
    **dict.fromkeys((Layer.OUTER, Layer.CHORIOCAPILLARIS, Layer.OTHER_SLAB), "an en-face slab"),
    Layer.PHOTOGRAPH: "a photograph",
}


def _array_scan(array: Grey) -> Scan:
    frames = array if array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4) else array[None]
    check_limits(1, 1, len(frames))
    return Scan(Header(), len(frames), lambda index: to_8_bits(frames[index]))


def _answer(finding: SubtypeFinding) -> dict[str, Any]:
    return {
        name: getattr(finding, name) for name in ("status", "reason", "subtype", "probabilities", "cnv_probability")
    }


def _analyse(scan: Scan, index: int, model: Model) -> tuple[SubtypeFinding, LocatedBScan, View]:
    with model.slots:
        located = locate_bscan(scan.frame(index), model)
        finding, activation = analyse_bscan(located.image, model)
    return finding, located, View(index, located.image, activation)


def _single(scan: Scan, model: Model) -> dict[str, Any]:
    finding, located, view = _analyse(scan, 0, model)
    return _answer(finding) | {"region": region_of(located.box), "inverted": located.inverted, "views": (view,)}


def _volume(scan: Scan, model: Model) -> dict[str, Any]:
    def attempt(index: int) -> SubtypeFinding:
        try:
            return _analyse(scan, index, model)[0]
        except ScanError as error:
            return SubtypeFinding(error.status, str(error))

    findings = list(ordered_map(attempt, range(scan.frame_count), model.workers))
    pooled = pool_frames(findings, model.card.thresholds)
    # No pixels are kept while the volume is read, so the few frames that decided are read again.
    views = tuple(_analyse(scan, index, model)[2] for index in pooled.deciding_frames)
    return _answer(pooled) | {
        "frames": tuple(FrameResult(frame=index, **_answer(finding)) for index, finding in enumerate(findings)),
        "deciding_frames": pooled.deciding_frames,
        "views": views,
    }


def _classify(job: Job, scan: Scan, model: Model, label: Label) -> SubtypeResult:
    try:
        job.check_eye(scan.header)
        if scan.header.layer in NOT_BSCANS:
            raise WrongScanError(f"The header says that this is {NOT_BSCANS[scan.header.layer]}, not a B-scan.")
        answer = _single(scan, model) if scan.frame_count == 1 else _volume(scan, model)
    except ScanError as error:
        answer = job.failure(error)
    header = with_name(scan.header, job.source) if isinstance(job.source, Path) else scan.header
    return SubtypeResult(**job.identify(header, model, label), **answer)


def classify_job(job: Job, model: Model, label: Label = str) -> list[SubtypeResult]:
    """One result per series. A scan that cannot be analysed gives a result too, never an exception."""
    source = job.source
    try:
        if isinstance(source, Path) and job.in_folder and layer_in(source.name) is Layer.MASK:
            raise WrongScanError("Its name says that this is a mask, not a scan.")
        scans = open_scans(source) if isinstance(source, Path) else [_array_scan(source)]
    except ScanError as error:
        header = with_name(Header(), source) if isinstance(source, Path) else Header()
        return [SubtypeResult(**job.identify(header, model, label), **job.failure(error))]
    results = [_classify(job, scan, model, label) for scan in scans]
    return results if len(results) == 1 else [replace(each, series=n) for n, each in enumerate(results, 1)]
