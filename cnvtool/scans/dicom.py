"""DICOM files, decoded a frame at a time."""

import warnings
from pathlib import Path

import numpy as np
import pydicom
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder, pixel_array

from cnvtool.arrays import Grey
from cnvtool.scans.dicom_header import describe, frame_order
from cnvtool.scans.pixels import to_8_bits
from cnvtool.scans.scan import Scan, ScanError, check_limits, decoding

# pydicom's warnings quote the values that it dislikes, which may be names and record numbers.
warnings.filterwarnings("ignore", module=r"pydicom\.")

ZEISS_ADVICE = "Zeiss scrambles some JPEG 2000 files, so export the scan from the viewer as PNG or BMP"


def _check_decodable(syntax: uid.UID) -> None:
    try:
        available = get_decoder(syntax).is_available
    except NotImplementedError:
        raise ScanError("This DICOM compression is not supported: export the scan uncompressed.") from None
    if not available:
        plug_in = "pyjpegls" if syntax in uid.JPEGLSTransferSyntaxes else "python-gdcm"
        raise ScanError(f"This DICOM compression needs a plug-in: pip install {plug_in}, or export uncompressed.")


def _as_shown(values: Grey, dataset: Dataset) -> Grey:
    interpretation = dataset.get("PhotometricInterpretation")
    if interpretation == "PALETTE COLOR":
        values = apply_color_lut(values, dataset)
    shown = to_8_bits(values)
    return np.invert(shown) if interpretation == "MONOCHROME1" else shown


def open_dicom(path: Path) -> Scan:
    with decoding("DICOM file"), path.open("rb") as file:
        dataset = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        header, element = describe(dataset), file.tell()
        count = int(dataset.get("NumberOfFrames") or 1)
        check_limits(dataset.Rows, dataset.Columns, count)
        order = frame_order(dataset, count)
        syntax = dataset.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
        _check_decodable(syntax)
        options = as_pixel_options(dataset, pixel_keyword="PixelData", pixel_vr="OW")
        plain = file.read(4) == b"\xe0\x7f\x10\x00"
    scrambled = syntax in uid.JPEG2000TransferSyntaxes and "zeiss" in str(dataset.get("Manufacturer", "")).lower()

    def frame(index: int) -> Grey:
        with decoding("DICOM image", *([ZEISS_ADVICE] if scrambled else [])), path.open("rb") as file:
            if not plain:  # deflated, big-endian or floating point
                return _as_shown(pixel_array(pydicom.dcmread(file), index=order[index]), dataset)
            # Going straight to the pixels spares parsing a long header again for every frame.
            file.seek(element + (8 if syntax.is_implicit_VR else 12))
            return _as_shown(get_decoder(syntax).as_array(file, index=order[index], **options)[0], dataset)

    return Scan(header, count, frame)
