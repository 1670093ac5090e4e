"""What a DICOM header says of a scan: its kind, eye, date and spacing."""

import contextlib
import datetime
from collections.abc import Iterator
from typing import Any

from pydicom import Dataset

from cnvtool.scans.names import layer_in
from cnvtool.scans.scan import Header, Layer, NotAScanError, WrongScanError
from cnvtool.vocabulary import Laterality

STORAGE = "1.2.840.10008.5.1.4.1.1"
TOMOGRAPHY, EN_FACE, FLOW_VOLUME = (f"{STORAGE}.77.1.5.{number}" for number in (4, 7, 8))
PHOTOGRAPHY = (f"{STORAGE}.77.1.5.1", f"{STORAGE}.77.1.5.2")
NOT_SCANS = {
    f"{STORAGE}.104.1": "a PDF report",
    f"{STORAGE}.66": "raw data in a vendor's own format",
    f"{STORAGE}.66.5": "a surface segmentation",
    f"{STORAGE}.66.8": "a layer segmentation",
    f"{STORAGE}.81.1": "a thickness map",
    "1.2.840.10008.1.3.10": "a directory of other files",
}
FLOW_SLABS = {"128271": Layer.OUTER, "128306": Layer.OUTER, "128273": Layer.CHORIOCAPILLARIS}
STANDARD_SLAB_CODES = range(128257, 128316)  # the other layers, and the structural twins, which show no flow
SPACING_RANGE_MM = (0.0005, 0.1)
EYES = {"R": Laterality.OD, "OD": Laterality.OD, "L": Laterality.OS, "OS": Laterality.OS}


def _in_groups(dataset: Dataset, sequence: str, keyword: str) -> Iterator[Any]:
    for groups in ("PerFrameFunctionalGroupsSequence", "SharedFunctionalGroupsSequence"):
        for group in dataset.get(groups, [])[:1]:
            yield from (item.get(keyword) for item in group.get(sequence, []))


def _layer(dataset: Dataset, sop_class: str) -> Layer | None:
    if sop_class == TOMOGRAPHY:
        return Layer.BSCAN
    for item in dataset.get("OphthalmicImageTypeCodeSequence", []):
        code = str(item.get("CodeValue", ""))
        if code.isdigit() and int(code) in STANDARD_SLAB_CODES:
            return FLOW_SLABS.get(code, Layer.OTHER_SLAB)
    if sop_class == EN_FACE or sop_class in PHOTOGRAPHY:
        named = filter(None, (layer_in(str(dataset.get(key, ""))) for key in ("ImageComments", "SeriesDescription")))
        return next(named, Layer.PHOTOGRAPH if sop_class in PHOTOGRAPHY else None)
    return None


def _spacing(dataset: Dataset) -> tuple[float, float] | None:
    for values in (*_in_groups(dataset, "PixelMeasuresSequence", "PixelSpacing"), dataset.get("PixelSpacing")):
        with contextlib.suppress(TypeError, ValueError):
            row, column = map(float, values)
            if all(SPACING_RANGE_MM[0] <= step <= SPACING_RANGE_MM[1] for step in (row, column)):
                return row, column
    return None


def _date(dataset: Dataset) -> datetime.date | None:
    for keyword in ("AcquisitionDateTime", "AcquisitionDate", "StudyDate", "SeriesDate", "ContentDate"):
        with contextlib.suppress(ValueError):
            return datetime.date.fromisoformat(str(dataset.get(keyword, ""))[:8])
    return None


def describe(dataset: Dataset) -> Header:
    sop_class = str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID", ""))
    if sop_class in NOT_SCANS:
        raise NotAScanError(f"This DICOM file holds {NOT_SCANS[sop_class]}, not a scan.")
    if sop_class == FLOW_VOLUME:
        raise WrongScanError("This volume holds flow, not structure: give the tomography volume or an en-face slab.")
    if "Rows" not in dataset and sop_class and not sop_class.startswith(f"{STORAGE}.7"):
        raise NotAScanError("This DICOM file holds no image.")
    sides = (
        dataset.get("ImageLaterality"),
        *_in_groups(dataset, "FrameAnatomySequence", "FrameLaterality"),
        dataset.get("FrameLaterality"),
        dataset.get("Laterality"),
    )
    return Header(
        layer=_layer(dataset, sop_class),
        laterality=EYES.get(str(next(filter(None, sides), "")).strip().upper()),
        date=_date(dataset),
        spacing_mm=_spacing(dataset) if sop_class in (TOMOGRAPHY, EN_FACE, *PHOTOGRAPHY) else None,
        patient=str(dataset.get("PatientID") or dataset.get("PatientName") or "") or None,
        study=str(dataset.get("StudyInstanceUID", "")) or None,
        acquisition=str(dataset.get("FrameOfReferenceUID") or dataset.get("AcquisitionDateTime") or "") or None,
    )


def frame_order(dataset: Dataset, count: int) -> list[int]:
    """Stored frames by InStackPositionNumber, where every frame has one."""
    positions = [
        item.get("InStackPositionNumber")
        for group in dataset.get("PerFrameFunctionalGroupsSequence", [])
        for item in group.get("FrameContentSequence", [])[:1]
    ]
    known = len(positions) == count and None not in positions
    return sorted(range(count), key=positions.__getitem__) if known else list(range(count))
