import cv2
import numpy as np
import pytest
from skimage import data

import cnvtool
from cnvtool.results import Region


def fundus(rows, columns):
    picture = cv2.cvtColor(cv2.resize(data.retina()[300:1100, 300:1100, 1], (columns, rows)), cv2.COLOR_GRAY2RGB)
    for row in range(60, rows - 50, 30):
        cv2.line(picture, (40, row), (columns - 40, row), (0, 255, 0))
    return picture


def colour(scan):
    return cv2.cvtColor(scan, cv2.COLOR_GRAY2RGB)


def with_footer(picture):
    footer = np.zeros((100, picture.shape[1], 3), np.uint8)
    return np.vstack([picture, cv2.putText(footer, "Doe, Jane 01.01.1950 OD", (10, 40), 0, 0.7, (255, 255, 255))])


def with_marks(scan):
    picture = cv2.line(colour(scan), (190, 0), (190, 496), (0, 255, 0), 2)
    return cv2.line(cv2.rectangle(picture, (5, 5), (70, 45), (70, 190, 70), -1), (0, 200), (384, 230), (255, 0, 0))


def with_wedge(scan):
    return cv2.fillPoly(scan.copy(), [np.array([(0, 0), (383, 0), (0, 50)])], 255)


EXPORTS = {
    "beside a fundus": (lambda scan: np.hstack([fundus(496, 496), colour(scan)]), (0, 496)),
    "with a footer too": (lambda scan: with_footer(np.hstack([fundus(496, 496), colour(scan)])), (0, 496)),
    "above a fundus": (lambda scan: np.vstack([colour(scan), fundus(384, 384)]), (0, 0)),
    "in black padding": (lambda scan: np.pad(scan, 150), (150, 150)),
    "in white padding": (lambda scan: np.pad(scan, 40, constant_values=255), (40, 40)),
    "black on white": (lambda scan: 255 - scan, (0, 0)),
    "under lines and a button": (with_marks, (0, 0)),
    "with a white wedge": (with_wedge, (0, 0)),
    "mirrored": (lambda scan: scan[:, ::-1], (0, 0)),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_bare_scans_answer(bscan, name):
    dress, corner = EXPORTS[name]
    bare, dressed = cnvtool.classify_subtype(bscan), cnvtool.classify_subtype(dress(bscan))
    assert dressed.subtype == bare.subtype == "type1"
    assert dressed.probabilities == pytest.approx(bare.probabilities, abs=0.03)
    assert vars(dressed.region) == pytest.approx(vars(Region(*corner, *bscan.shape)), abs=2)
    assert dressed.inverted == (name == "black on white")


@pytest.mark.parametrize("stack", [np.hstack, np.vstack])
def test_several_scans_are_refused(bscan, stack):
    result = cnvtool.classify_subtype(stack([np.pad(bscan, 4, constant_values=255)] * 2))
    assert (result.status, result.reason[:27]) == ("ungradable", "The picture shows 2 B-scans")


@pytest.mark.parametrize("name", ["camera", "astronaut", "retina", "page", "text", "moon", "rocket", "coins", "brick"])
def test_photographs_and_text_get_no_answer(name):
    picture = getattr(data, name)()
    for shown in (picture, picture[..., 1]) if picture.ndim == 3 else (picture,):
        result = cnvtool.classify_subtype(shown)
        assert (result.status, result.probabilities) == ("ungradable", None)


def test_slabs_noise_blanks_and_turned_scans_get_no_answer(eye, bscan):
    noise = np.random.default_rng(0).integers(0, 256, (496, 512), np.uint8)
    pictures = [
        eye.outer,
        eye.choriocapillaris,
        noise,
        noise * 0,
        noise * 0 + 255,
        bscan.T,
        bscan[::-1],
        bscan[::8, ::8],
    ]
    assert [cnvtool.classify_subtype(picture).status for picture in pictures] == ["ungradable"] * len(pictures)


def test_real_screenshots(real_data):
    results = {each.input.rpartition("/")[2]: each for each in cnvtool.classify_many(real_data / "exports")}
    assert results["spectralis_ir_plus_bscan_onh.jpg"].region == Region(0, 496, 496, 768)
    assert results["triton_bscan_above_fundus.png"].region.height <= 155
    assert results["spectralis_screenshot_macula.png"].status == results["triton_angio_bscan.png"].status == "no_cnv"
    assert (
        results["triton_two_bscans_flow_overlay.png"].status
        == results["maestro2_octa_4slabs.png"].status
        == "ungradable"
    )
    assert "ok" not in [each.status for each in results.values()]


def test_real_scans_beside_a_real_fundus_and_in_jpeg_padding(real_data):
    def jpeg(picture):
        return cv2.imdecode(cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 85))[1], cv2.IMREAD_UNCHANGED)

    infrared = cv2.imread(str(real_data / "exports" / "spectralis_ir_plus_bscan_onh.jpg"))[:, :496]
    for path in sorted(real_data.glob("bscans/validation/cnv*"))[::20]:
        scan = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        for picture, left in ((np.hstack([infrared, colour(scan)]), 496), (np.pad(scan, 53, constant_values=128), 53)):
            region = cnvtool.classify_subtype(jpeg(picture)).region
            assert region.left >= left - 2 and 0.85 * 384 <= region.width <= 386
