"""Synthetic scans and files for the tests."""

import sys
from functools import cache

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from cnvtool.simulation.bscan import simulate_bscan
from cnvtool.simulation.octa import simulate_eye
from cnvtool.vocabulary import Sign

COMMAND = [sys.executable, "-m", "cnvtool"]
STORAGE = "1.2.840.10008.5.1.4.1.1"
TOMOGRAPHY, EN_FACE = f"{STORAGE}.77.1.5.4", f"{STORAGE}.77.1.5.7"
OUTER_CODE, CC_CODE = "128271", "128273"


@cache
def bscan(kind, seed=3):
    return simulate_bscan(np.random.default_rng(seed), kind).image


@cache
def eye(seed=3, lesions=1):
    return simulate_eye(np.random.default_rng(seed), lesions=lesions, degrees=dict.fromkeys(Sign, 0.9))


def disc(side, radius, centre=None):
    y, x = np.ogrid[:side, :side]
    row, column = centre or (side // 2, side // 2)
    return np.hypot(y - row, x - column) <= radius


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def item(**elements):
    dataset = Dataset()
    dataset.update(elements)
    return dataset


def dicom(path, pixels, sop_class=TOMOGRAPHY, *, slab=None, syntax=None, shown_as="MONOCHROME2", **elements):
    dataset = item(SOPClassUID=sop_class, SOPInstanceUID=uid.generate_uid())
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    if pixels is not None:
        dataset.set_pixel_data(np.asarray(pixels), shown_as, 8 * np.asarray(pixels).itemsize)
    dataset.update(elements)
    if slab:
        dataset.OphthalmicImageTypeCodeSequence = [item(CodeValue=slab, CodingSchemeDesignator="DCM")]
    if syntax == uid.RLELossless:
        dataset.compress(syntax)
    elif syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
        if syntax.is_compressed:
            dataset["PixelData"].is_undefined_length = True
            dataset["PixelData"].VR = "OB"
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path
