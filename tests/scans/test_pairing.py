from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CC_CODE, EN_FACE, OUTER_CODE, dicom

from cnvtool.scans import names
from cnvtool.scans.pairing import pair_slabs, with_name
from cnvtool.scans.scan import Header, Layer

OPTOVUE = "12345678_Doe_Jane__1001_HD Angio Retina_{}_2020-01-02_10-11-12_F_1950-01-01_Enface-400x400-{}.png"
CIRRUS = "DOE_JANE__12345678_19500101_Female_Angio (3mmx3mm)_{}_OS_{}_Angiography_{}.bmp"
PLEX = (
    "doe_jane__12345678_19500101_Unknown_Angiography 3x3 mm_20200102101112_OD_20200304101112 - {}.AngiographyEnface.jpg"
)


def by_name(*files):
    return pair_slabs([Path(file) for file in files], lambda path: with_name(Header(), path))


@pytest.mark.parametrize(
    ("outer", "deep"),
    [
        (OPTOVUE.format("OD", "Outer Retina"), OPTOVUE.format("OD", "Choroid Capillary")),
        (CIRRUS.format("2" * 14, "3" * 14, "Avascular"), CIRRUS.format("2" * 14, "4" * 14, "Choriocapillaris")),
        (PLEX.format("ORCC"), PLEX.format("Choriocapillaris")),
        ("enface_outer.png", "ENFACE_chorio.tif"),
        ("visit2/Outer Retina.tif", "visit2/CC.tif"),
        ("Deep_Anna_outer.png", "Deep_Anna_cc.png"),
        ("outer/case 1.2.png", "cc/case 1.2.png"),
    ],
)
def test_names_that_pair(outer, deep):
    [pair] = by_name(deep, outer)
    assert (pair.first, pair.choriocapillaris) == (Path(outer), Path(deep))


@pytest.mark.parametrize(
    ("outer", "deep"),
    [
        (OPTOVUE.format("OD", "Outer Retina"), OPTOVUE.format("OS", "Choriocapillaris")),
        (CIRRUS.format("2" * 14, "3" * 14, "Avascular"), CIRRUS.format("5" * 14, "3" * 14, "Choriocapillaris")),
        ("visit1/outer.png", "visit2/cc.png"),
        ("case1_outer.png", "case11_cc.png"),
        ("a_outer.png", "a_cc_mask.png"),
    ],
)
def test_names_that_do_not(outer, deep):
    assert [pair.choriocapillaris for pair in by_name(outer, deep)] == [None, None]


def test_an_ambiguous_pair_lists_its_candidates():
    [pair] = by_name("a_outer.png", "a_cc.png", "a_chorio.png")
    assert (pair.choriocapillaris, pair.candidates) == (None, (Path("a_cc.png"), Path("a_chorio.png")))


CASES = st.tuples(st.sampled_from(["", "v1/", "v2/"]), st.text("xyz019 .ü", max_size=4), st.sampled_from(["OD", "OS"]))


@given(st.lists(st.tuples(CASES, st.sampled_from(["outer", "cc"])), unique=True, max_size=14))
def test_slabs_pair_exactly_when_all_else_is_equal(slabs):
    files = {
        Path(f"{visit}p{name}_{side}_{slab}.png"): ((visit, name, side), slab) for (visit, name, side), slab in slabs
    }
    pairs = by_name(*files)
    assert sorted(filter(None, (path for pair in pairs for path in (pair.first, pair.choriocapillaris)))) == sorted(
        files
    )
    for pair in pairs:
        case, slab = files[pair.first]
        assert files.get(pair.choriocapillaris) == ((case, "cc") if slab == "outer" and (case, "cc") in slabs else None)


def test_dicom_slabs_pair_by_tags_and_never_across_eyes_or_visits(tmp_path, eye):
    cases = [("1.1", "R"), ("1.1", "L"), ("1.2", "R"), ("1.3", "")]
    files = [
        dicom(tmp_path / f"{code}{index}", eye.outer, EN_FACE, slab=code, StudyInstanceUID=study, ImageLaterality=side)
        for code in (OUTER_CODE, CC_CODE)
        for index, (study, side) in enumerate(cases)
    ]
    assert [pair.choriocapillaris for pair in pair_slabs(files)] == [*files[4:7], None, None]


@pytest.mark.parametrize(
    ("name", "side"),
    [("ROSS_GOODMAN.png", None), ("x_OD_1.png", "OD"), ("x os.png", "OS"), ("OS/x.png", "OS"), ("OD_vs_OS.png", None)],
)
def test_the_eye_is_a_whole_word(name, side):
    assert names.laterality_of(Path(name)) == side


@pytest.mark.parametrize(
    ("name", "size"),
    [
        (PLEX.format("ORCC"), 3),
        ("Angio (6mmx6mm).bmp", 6),
        ("a_4.5x4.5_outer.png", 4.5),
        ("a_12mm_outer.png", 12),
        (OPTOVUE.format("OD", "Outer Retina"), None),
        ("a_15x9 mm.png", None),
        ("a_3x3_6x6.png", None),
        ("a_304x304.png", None),
    ],
)
def test_field_size_in_a_name(name, size):
    assert names.field_of(Path(name)) == size


def test_words_that_are_no_outer_flow_slab():
    assert names.layer_in("HD Angio Retina_OD.png") is None
    assert names.layer_in("Outerbridge_McCoy.png") is None
    assert names.layer_in("x_Structure_Avascular.bmp") is Layer.OTHER_SLAB
