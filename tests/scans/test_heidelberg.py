from types import SimpleNamespace
from unittest.mock import MagicMock

import eyepy
import numpy as np
import pytest
from eyepy.core.utils import to_vol_intensity
from eyepy.io.he.e2e_format import TypesEnum
from samples import bscan, save

from cnvtool.scans import heidelberg
from cnvtool.scans.formats import open_scans


def series_xml(side, names):
    images = "".join(
        f"<Image><ImageType><Type>OCT</Type></ImageType><ImageData><ExamURL>file:///C:\\x\\{name}</ExamURL></ImageData></Image>"
        for name in names
    )
    return f"<Series><Laterality>{side}</Laterality>{images}</Series>"


def test_an_xml_export_is_one_record_per_series_and_its_pictures_none(tmp_path, classify):
    for name in "abc":
        save(tmp_path / f"{name}.tif", bscan("type1"))
    date = "<StudyDate><Date><Year>2020</Year><Month>1</Month><Day>2</Day></Date></StudyDate>"
    body = series_xml("R", ["a.tif", "b.tif"]) + series_xml("L", ["c.tif"])
    (tmp_path / "export.xml").write_text(f"<HEDX><BODY><Patient><Study>{date}{body}</Study></Patient></BODY></HEDX>")
    records = classify(tmp_path).records
    assert [(each["series"], each["laterality"], each["date"], each["subtype"]) for each in records] == [
        (1, "OD", "2020-01-02", "type1"),
        (2, "OS", "2020-01-02", "type1"),
    ]


def test_each_series_of_an_e2e_file_is_read(tmp_path, monkeypatch, classify):
    """No readable .e2e file can be distributed, so eyepy's reader is stood in for."""

    def series(side, kind):
        frame = SimpleNamespace(
            folders={TypesEnum.bscanmeta: [], TypesEnum.image: []},
            get_meta=lambda: {"size_x": 384, "size_y": 496},
            get_bscan=lambda: to_vol_intensity(bscan(kind)),
        )
        return SimpleNamespace(slices={0: frame}, folders={TypesEnum.laterality: []}, laterality=lambda: side)

    reader = MagicMock(series=[series("OD", "type1"), series("OS", "normal")])
    monkeypatch.setattr(heidelberg, "HeE2eReader", lambda path: reader)
    (tmp_path / "both.e2e").write_bytes(b"CMDb")
    assert [(each["laterality"], each["status"]) for each in classify(tmp_path).records] == [
        ("OD", "ok"),
        ("OS", "no_cnv"),
    ]


@pytest.mark.parametrize("name", ["TEST_T_2707_0.vol", "dummy_volume.vol"])
def test_vol_frames_equal_those_of_a_whole_import(real_data, name):
    path = real_data / "exports" / name
    [scan] = open_scans(path)
    assert scan.header.laterality == "OD"
    assert np.array_equal([scan.frame(index) for index in range(scan.frame_count)], eyepy.import_heyex_vol(path).data)


def test_real_exports(real_data, classify):
    folder = real_data / "exports"
    vol, xml, e2e = classify(
        folder / "TEST_T_2707_0.vol", folder / "heyex-xml/test_dummy.xml", folder / "e2e_minimized.E2E"
    ).records
    assert (vol["status"], vol["date"]) == ("no_cnv", "2023-06-28")
    assert (xml["status"], len(xml["frames"])) == ("ungradable", 10)
    assert e2e["status"] == "error" and "export" in e2e["reason"]
