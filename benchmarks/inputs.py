"""Inputs for the timings: real B-scans where a folder of them is given, else simulated ones."""

import shutil
import warnings
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from baseline import PASSES, backbone
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from cnvtool.imaging import encode, resize
from cnvtool.scans.formats import read_pixels
from cnvtool.scans.overlays import to_plain_grey
from cnvtool.simulation.bscan import KINDS, simulate_bscan
from cnvtool.simulation.octa import simulate_eye

SCANS, PAIRS, FRAMES = 600, 60, 128


def copy_into(folder: Path, files: list[Path]) -> None:
    folder.mkdir()
    for index, file in enumerate(files):
        shutil.copy(file, folder / f"{index:05d}{file.suffix}")


def write_volume(path: Path, files: list[Path]) -> None:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.OphthalmicTomographyImageStorage, uid.generate_uid()
    frames = np.array([resize(to_plain_grey(read_pixels(file)), (496, 512)) for file in files])
    dataset.set_pixel_data(frames, "MONOCHROME2", 8)
    dataset.save_as(path, enforce_file_format=True)


def prepare(work: Path, bscans: Path | None) -> None:
    rng = np.random.default_rng(2024)
    if bscans is None:
        bscans = work / "drawn"
        bscans.mkdir()
        for index, kind in enumerate(KINDS * 20):
            (bscans / f"{index}.jpg").write_bytes(encode(simulate_bscan(rng, kind).image, ".jpg"))
    files = sorted(bscans.iterdir())
    for name, count in (("scan", 1), ("scans", SCANS), ("1000", 1000), ("10000", 10_000)):
        copy_into(work / name, list(islice(cycle(files), count)))
    for count in (FRAMES, 8 * FRAMES):
        write_volume(work / f"{count}.dcm", list(islice(cycle(files), count)))
    for name, count in (("pair", 1), ("pairs", PAIRS)):
        (work / name).mkdir()
        for index in range(count):
            eye = simulate_eye(rng, lesions=1, size=(400, 304, 512, 640)[index % 4])
            for slab, pixels in (("outer", eye.outer), ("cc", eye.choriocapillaris)):
                (work / name / f"{index}_{slab}.png").write_bytes(encode(pixels, ".png"))
    with warnings.catch_warnings(action="ignore"):
        for task in PASSES:
            example = (torch.zeros(1, 3, 224, 224),)
            torch.onnx.export(backbone(task), example, work / f"{task}.onnx", input_names=["image"], dynamo=False)
