import datetime

import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from samples import CC_CODE, EN_FACE, OUTER_CODE, STORAGE, dicom, item, save

from cnvtool.scans.formats import open_scans, read_pixels
from cnvtool.scans.scan import Layer, NotAScanError, ScanError, WrongScanError

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 20, 30), np.uint8)


def header(path, sop_class=EN_FACE, **elements):
    return open_scans(dicom(path / "file", FRAMES[0], sop_class, **elements))[0].header


@pytest.mark.parametrize(
    "syntax", [None, uid.ImplicitVRLittleEndian, uid.RLELossless, uid.DeflatedExplicitVRLittleEndian]
)
def test_frames_come_in_stack_order(tmp_path, syntax):
    groups = [item(FrameContentSequence=[item(InStackPositionNumber=place)]) for place in (3, 1, 2)]
    [scan] = open_scans(dicom(tmp_path / "no-suffix", FRAMES, syntax=syntax, PerFrameFunctionalGroupsSequence=groups))
    assert np.array_equal([scan.frame(index) for index in range(3)], FRAMES[[1, 2, 0]])


@pytest.mark.parametrize(("syntax", "name"), [(uid.JPEGBaseline8Bit, "f.jpg"), (uid.JPEG2000Lossless, "f.j2k")])
def test_jpeg_frames_are_decoded(tmp_path, bscan, syntax, name):
    frames = [bscan, bscan // 2]
    data = encapsulate([save(tmp_path / name, frame, quality=98).read_bytes() for frame in frames])
    [scan] = open_scans(dicom(tmp_path / "a.dcm", frames, syntax=syntax, PixelData=data))
    assert np.abs(scan.frame(1).astype(int) - frames[1]).mean() < 2


@pytest.mark.parametrize(("syntax", "advice"), [(uid.JPEG2000, "Zeiss scrambles"), (uid.JPEGLSLossless, "pyjpegls")])
def test_undecodable_frames_get_advice(tmp_path, syntax, advice):
    elements = {"PixelData": encapsulate([bytes(200)]), "Manufacturer": "Carl Zeiss Meditec"}
    with pytest.raises(ScanError, match=advice):
        read_pixels(dicom(tmp_path / "a.dcm", FRAMES[0], syntax=syntax, **elements))


def test_pixels_come_as_a_viewer_shows_them(tmp_path):
    grey = FRAMES[0]
    assert np.array_equal(read_pixels(dicom(tmp_path / "a", grey.astype(np.uint16) * 16)), grey)
    assert np.array_equal(read_pixels(dicom(tmp_path / "b", 255 - grey, shown_as="MONOCHROME1")), grey)
    assert np.array_equal(read_pixels(dicom(tmp_path / "c", np.dstack(FRAMES), shown_as="RGB")), np.dstack(FRAMES))
    table = (np.arange(256)[::-1] * 257).astype("<u2").tobytes()
    palette = {
        f"{colour}PaletteColorLookupTable{part}": value
        for colour in ("Red", "Green", "Blue")
        for part, value in (("Descriptor", [256, 0, 16]), ("Data", table))
    }
    assert np.array_equal(
        read_pixels(dicom(tmp_path / "d", 255 - grey, shown_as="PALETTE COLOR", **palette))[..., 1], grey
    )


def test_a_truncated_volume_keeps_its_first_frames(tmp_path):
    path = dicom(tmp_path / "a.dcm", FRAMES)
    path.write_bytes(path.read_bytes()[:-100])
    [scan] = open_scans(path)
    assert np.array_equal(scan.frame(0), FRAMES[0])
    with pytest.raises(ScanError):
        scan.frame(2)


def test_spacing_is_rows_then_columns_wherever_it_is_kept(tmp_path):
    groups = [item(PixelMeasuresSequence=[item(PixelSpacing=[0.004, 0.012])])]
    assert header(tmp_path, PixelSpacing=[0.004, 0.012]).spacing_mm == (0.004, 0.012)
    assert header(tmp_path, SharedFunctionalGroupsSequence=groups).spacing_mm == (0.004, 0.012)
    assert header(tmp_path, PerFrameFunctionalGroupsSequence=groups).spacing_mm == (0.004, 0.012)
    assert header(tmp_path, f"{STORAGE}.7", PixelSpacing=[0.01, 0.01]).spacing_mm is None


@pytest.mark.parametrize("spacing", [[0, 0], [1, 1], None])
def test_implausible_spacing_is_unknown(tmp_path, spacing):
    assert header(tmp_path, PixelSpacing=spacing).spacing_mm is None


def test_the_eye_comes_from_the_most_specific_element(tmp_path):
    frame = [item(FrameAnatomySequence=[item(FrameLaterality="L")])]
    assert header(tmp_path, ImageLaterality="R", SharedFunctionalGroupsSequence=frame).laterality == "OD"
    assert header(tmp_path, SharedFunctionalGroupsSequence=frame, Laterality="R").laterality == "OS"
    assert header(tmp_path, ImageLaterality="", Laterality="L").laterality == "OS"
    assert header(tmp_path, ImageLaterality="B").laterality is None
    assert header(tmp_path, StudyDate="20200102").date == datetime.date(2020, 1, 2)


@pytest.mark.parametrize(
    ("elements", "layer"),
    [
        ({"slab": OUTER_CODE}, Layer.OUTER),
        ({"slab": "128306"}, Layer.OUTER),
        ({"slab": CC_CODE}, Layer.CHORIOCAPILLARIS),
        ({"slab": "128265"}, Layer.OTHER_SLAB),
        ({"slab": "128272", "ImageComments": "Outer Retina"}, Layer.OTHER_SLAB),
        ({"ImageComments": "Outer Retina (PAR), upper: 70"}, Layer.OUTER),
    ],
)
def test_slab_codes(tmp_path, elements, layer):
    assert header(tmp_path, **elements).layer is layer


@pytest.mark.parametrize("ending", ["104.1", "66", "66.5", "66.8", "81.1"])
def test_other_objects_are_skipped(tmp_path, ending):
    with pytest.raises(NotAScanError):
        open_scans(dicom(tmp_path / "a.dcm", None, f"{STORAGE}.{ending}"))


def test_flow_volumes_and_oversized_ones_are_refused(tmp_path):
    with pytest.raises(WrongScanError, match="flow"):
        open_scans(dicom(tmp_path / "a.dcm", FRAMES, f"{STORAGE}.77.1.5.8"))
    with pytest.raises(ScanError, match="limit"):
        open_scans(dicom(tmp_path / "b.dcm", FRAMES, NumberOfFrames=10**6))
