import numpy as np
import pytest
import samples
from PIL import Image
from samples import CC_CODE, EN_FACE, OUTER_CODE, dicom, disc, save

import cnvtool
from cnvtool.evaluation.statistics import dice
from cnvtool.imaging import resize, to_grey, turn
from cnvtool.reporting.fields import MEASUREMENT_KEYS
from cnvtool.simulation.slab_backgrounds import inner_retina


def test_a_lesion_is_outlined_graded_and_measured(eye):
    result = cnvtool.assess_activity(eye.outer, eye.choriocapillaris)
    assert (result.status, result.activity, result.touches_edge) == ("ok", "active", False)
    assert {sign: result.criteria[sign].present for sign in eye.signs} == eye.signs
    assert dice(result.masks.lesion, eye.lesion) > 0.9
    assert list(result.measurements) == MEASUREMENT_KEYS


def test_without_the_second_slab_the_halo_is_unjudged(eye):
    result = cnvtool.assess_activity(eye.outer)
    assert vars(result.criteria["halo"]) == {"present": None, "probability": None}
    assert result.measurements["halo_area_px"] is result.masks.halo is None


@pytest.mark.parametrize("view", [1, 4, 6])
def test_flips_and_turns_move_the_outline_and_nothing_else(eye, view):
    plain, turned = (
        cnvtool.assess_activity(turn(eye.outer, each), turn(eye.choriocapillaris, each)) for each in (0, view)
    )
    assert dice(turn(plain.masks.lesion, view), turned.masks.lesion) > 0.995
    assert (turned.activity, turned.score) == (plain.activity, plain.score)


@pytest.mark.parametrize("gamma", [0.75, 1.3])
def test_a_gamma_changes_neither_the_outline_nor_the_signs(gamma):
    for seed in range(4):
        outer = samples.eye(seed).outer
        plain, changed = (cnvtool.assess_activity(image) for image in (outer, to_grey((outer / 255) ** gamma)))
        assert dice(plain.masks.lesion, changed.masks.lesion) > 0.97
        for sign in ("shape", "branching", "anastomoses", "arcade"):
            assert changed.criteria[sign].probability == pytest.approx(plain.criteria[sign].probability, abs=0.06)


def test_millimetres_come_only_from_a_known_scale(tmp_path, eye):
    three, six, unknown = (cnvtool.assess_activity(eye.outer, fov_mm=size) for size in (3, 6, None))
    assert six.measurements["lesion_area_mm2"] == pytest.approx(4 * three.measurements["lesion_area_mm2"], rel=1e-4)
    assert six.measurements["lesion_area_mm2"] == pytest.approx(36 * six.masks.lesion.mean(), rel=1e-4)
    assert unknown.measurements["lesion_area_mm2"] is unknown.scale_source is None
    named = save(tmp_path / "a_6x6_outer.png", eye.outer)
    assert cnvtool.assess_activity(named).measurements == six.measurements
    assert [cnvtool.assess_activity(named, fov_mm=size).scale_source for size in (None, 3)] == ["filename", "option"]
    assert cnvtool.assess_activity(save(named, eye.outer[20:])).scale_source is None


def test_oblong_pixels_are_measured_rightly(tmp_path, eye):
    side = len(eye.outer)
    tall = dicom(tmp_path / "a.dcm", resize(eye.outer, (3 * side, side)), EN_FACE, PixelSpacing=[0.004, 0.012])
    found, expected = cnvtool.assess_activity(tall), cnvtool.assess_activity(eye.outer, fov_mm=0.012 * side)
    assert (found.scale_source, found.masks.lesion.shape) == ("dicom", (3 * side, side))
    for name in ("lesion_area_mm2", "greatest_diameter_mm"):
        assert found.measurements[name] == pytest.approx(expected.measurements[name], rel=0.04)


def test_masks_match_the_picture_as_a_viewer_shows_it(tmp_path, eye):
    exif = Image.Exif()
    exif[0x0112] = 6
    result = cnvtool.assess_activity(save(tmp_path / "a.jpg", np.rot90(eye.outer[:, 20:]), exif=exif, quality=95))
    assert dice(result.masks.lesion, eye.lesion[:, 20:]) > 0.88


def test_a_lesion_cut_by_the_edge_is_flagged(eye):
    row = int(np.nonzero(eye.lesion)[0].mean())
    assert cnvtool.assess_activity(np.roll(eye.outer, -row, axis=0)[: len(eye.outer) * 3 // 4]).touches_edge


def test_a_supplied_outline_replaces_the_models(tmp_path, pair, assess):
    side = len(samples.eye().outer)
    [record] = assess(*pair, "--mask", save(tmp_path / "m.png", disc(side, 30).astype(np.uint8))).records
    assert (record["outline_source"], record["measurements"]["lesion_area_px"]) == ("supplied", disc(side, 30).sum())
    tiny = cnvtool.assess_activity(*pair, mask=disc(side, 2))
    assert [each.present for each in tiny.criteria.values()] == [None] * 5 and tiny.activity == "indeterminate"
    assert cnvtool.assess_activity(*pair, mask=np.zeros((side, side), bool)).status == "no_cnv"
    for bad, why in (
        (disc(99, 9), "image's size"),
        (~disc(side, 30), "white on black"),
        (samples.eye().outer, "shades"),
    ):
        result = cnvtool.assess_activity(*pair, mask=bad)
        assert result.status == "error" and why in result.reason


def test_a_written_mask_passed_back_gives_the_same_result(tmp_path, pair, assess):
    [first] = assess(*pair, "--out", tmp_path / "out").records
    [second] = assess(*pair, "--mask", tmp_path / "out" / first["files"]["lesion_mask"]).records
    assert (second["measurements"], second["criteria"]) == (first["measurements"], first["criteria"])


def test_wrong_pictures_get_no_verdict(eye, bscan):
    inner = to_grey(inner_retina(np.random.default_rng(0), 304))
    grid = np.block(
        [[inner[:200, :200], eye.outer[:200, :200]], [eye.choriocapillaris[:200, :200], inner[-200:, -200:]]]
    )
    for picture in (inner, eye.choriocapillaris, bscan, grid, np.hstack([eye.outer] * 2), eye.outer * 0):
        result = cnvtool.assess_activity(picture)
        assert (result.status, result.activity, result.masks) == ("ungradable", None, None)


def test_swapped_slabs_are_named_as_such(eye, pair):
    assert "swapped" in cnvtool.assess_activity(eye.choriocapillaris, eye.outer).reason
    assert "swapped" in cnvtool.assess_activity(*pair[::-1]).reason


def test_slabs_of_one_field_are_aligned_and_others_refused(tmp_path, eye):
    larger = resize(eye.choriocapillaris, (700, 700))
    assert cnvtool.assess_activity(eye.outer, larger).criteria["halo"].present is eye.signs["halo"]
    outer = save(tmp_path / "a_OD_3x3_outer.png", eye.outer)
    strangers = [
        larger[:500],
        eye.outer,
        save(tmp_path / "a_OS_cc.png", larger),
        save(tmp_path / "a_6x6_cc.png", larger),
    ]
    for stranger in strangers:
        assert "cannot belong together" in cnvtool.assess_activity(outer, stranger).reason
    slabs = [dicom(tmp_path / code, eye.outer, EN_FACE, slab=code, PatientID=code) for code in (OUTER_CODE, CC_CODE)]
    assert cnvtool.assess_activity(*slabs).status == "ungradable"


def test_a_folder_accounts_for_every_file(pair, eye, assess):
    folder = pair[0].parent
    for name in ("b_outer", "c_cc", "d_outer", "d_cc", "d_chorio", "e_superficial", "a_mask"):
        save(folder / f"{name}.png", eye.outer if "outer" in name else eye.choriocapillaris)
    outcome = assess(folder)
    found = {record["input"].rpartition("/")[2][:-4]: record for record in outcome.records}
    assert {name: record["status"] for name, record in found.items()} == {
        "a_outer": "ok",
        "b_outer": "ok",
        "d_outer": "error",
        **dict.fromkeys(("a_mask", "c_cc", "e_superficial"), "skipped"),
    }
    assert (found["a_outer"]["choriocapillaris"], found["b_outer"]["choriocapillaris"]) == (str(pair[1]), None)
    assert "d_cc.png" in found["d_outer"]["reason"] and "d_chorio.png" in found["d_outer"]["reason"]
    assert outcome.code == 1
