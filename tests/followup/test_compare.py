import json

import numpy as np
import pytest
from samples import disc, save

from cnvtool.imaging import resize


@pytest.fixture
def visit(assess, eye, tmp_path):
    """Analyses the same slab with a round outline of a given radius, or with the model's."""

    def analyse(name, radius=None, *, side=300, patient="p", laterality="OD", date="", fov=3):
        save(tmp_path / f"{name}.png", resize(eye.outer, (side, side)))
        mask = save(tmp_path / f"{name}_mask.png", disc(side, radius)) if radius else ""
        header = "outer,corrected_mask,patient,laterality,date,fov_mm"
        (tmp_path / "m.csv").write_text(f"{header}\n{name}.png,{mask},{patient},{laterality},{date},{fov}")
        assert assess("--manifest", tmp_path / "m.csv", "--out", tmp_path / name).code == 0
        return tmp_path / name

    return analyse


def compare(cli, *arguments):
    return json.loads(cli("compare", *arguments, "--format", "json").out)


def test_changes_are_from_the_first_visit(cli, visit, tmp_path):
    folders = [visit("a", 40, date="2020-01-01"), visit("b", 80, date="2020-02-01"), visit("c", 2, date="2021-01-01")]
    result = compare(cli, *folders, "--out", tmp_path / "report")
    grown, shrunk = result["changes"]
    assert (len(result["visits"]), grown["days"], shrunk["days"], result["notes"]) == (3, 31, 366, [])
    assert grown["lesion_area_mm2"] == pytest.approx(np.pi * (0.8**2 - 0.4**2), rel=0.01)
    assert grown["lesion_area_percent"] == pytest.approx(300, abs=2)
    assert grown["sqrt_lesion_area_mm"] == pytest.approx(np.sqrt(np.pi) * 0.4, rel=0.01)
    assert (grown["trends"]["lesion_area"], shrunk["trends"]["lesion_area"]) == ("larger", "smaller")
    assert shrunk["signs_changed"] and all(each["to"] is None for each in shrunk["signs_changed"].values())
    page = (tmp_path / "report" / "report.html").read_text()
    assert page.count("data:image/jpeg") == 6 and "<polyline" in page
    assert "after 31 days: the lesion is larger" in cli("compare", *folders).out
    assert len(cli("compare", *folders, "--format", "csv").out.splitlines()) == 3
    assert cli("compare", *folders, "--out", folders[0]).code == 2


def test_resampling_is_no_measurable_change(cli, visit):
    [change] = compare(cli, visit("a"), visit("b", side=520))["changes"]
    assert change["trends"]["lesion_area"] == "no_measurable_change"
    assert change["lesion_area_px"] is None and change["lesion_area_mm2"] is not None


def test_sizes_are_compared_only_where_the_scales_allow(cli, visit):
    folders = visit("a", 40, fov="", patient=""), visit("b", 80, side=600, fov="")
    unknown = compare(cli, *folders)
    assert unknown["changes"][0]["lesion_area_px"] is unknown["changes"][0]["lesion_area_percent"] is None
    assert "unknown whether these are the same patient" in unknown["notes"][0]
    assert compare(cli, *folders, "--same-field")["changes"][0]["lesion_area_percent"] == pytest.approx(0, abs=1)
    [change] = compare(cli, visit("c", 80), visit("d", 40, fov=6))["changes"]
    assert change["lesion_area_percent"] == pytest.approx(0, abs=1) and change["junctions"] is None


@pytest.mark.parametrize(
    ("other", "why"),
    [({"patient": "q"}, "patients"), ({"laterality": "OS"}, "eyes"), ({"date": "2019-01-01"}, "oldest first")],
)
def test_what_cannot_be_one_eyes_course_is_refused(cli, visit, other, why):
    outcome = cli("compare", visit("a", date="2020-01-01"), visit("b", **other))
    assert outcome.code == 2 and why in outcome.err


def test_other_folders_are_refused(cli, classify, visit, scans, tmp_path):
    classify(scans, "--out", tmp_path / "subtypes")
    first = visit("a")
    assert [cli("compare", first, *more).code for more in ([], [scans], [tmp_path / "subtypes"])] == [2, 2, 2]
