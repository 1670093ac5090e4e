import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnvtool.errors import UsageError
from cnvtool.manifests import values
from cnvtool.manifests.reading import read_bscan_manifest, read_slab_manifest

SPELLINGS = {
    "type1": ["Type 1", "1", "I", "type_1", "1.0", "Type I MNV"],
    "type2": ["TYPE2", "2", "ii", "Type-2 CNV"],
    "mixed": ["Mix", "mixed", "1+2", "Type 1 + Type 2", "Mixed type"],
    None: ["", "n/a"],
}
LABELS = st.sampled_from([(label, text) for label, texts in SPELLINGS.items() for text in texts])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifest")
    (folder / "Scans").mkdir()
    (folder / "Scans" / "a b.png").touch()
    return folder


def written(folder, text):
    (folder / "m.csv").write_text(text, encoding="utf-8")
    return folder / "m.csv"


@given(
    rows=st.lists(st.tuples(LABELS, st.text("ü,;\"' 7", max_size=5).map("p{}x".format), st.booleans()), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    title=st.sampled_from([[], [["Gradings, 2020; images"], []]]),
    case=st.sampled_from([str.lower, str.upper, " {} ".format]),
    image=st.sampled_from(["Scans/a b.png", "scans\\A B.PNG", ".\\Scans\\a b.png", "D:\\Study\\Scans\\a b.png"]),
    workbook=st.booleans(),
)
def test_every_way_of_saving_reads_the_same(folder, rows, delimiter, encoding, title, case, image, workbook):
    grid, numbers = [*title, [case(name) for name in ("patient", "image", "subtype")]], []
    for (_, text), patient, after_blank in rows:
        grid += [["", "", ""]] * after_blank + [[patient, image, text]]
        numbers.append(len(grid))
    path = folder / ("m.xlsx" if workbook else "m.csv")
    if workbook:
        book = openpyxl.Workbook()
        for line in grid:
            book.active.append([int(cell) if cell.isdigit() else cell for cell in line])
        book.save(path)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(grid)
    read = read_bscan_manifest(path).rows
    assert [(row.subtype, row.patient) for row in read] == [(label, patient) for (label, _), patient, _ in rows]
    assert [row.number for row in read] == numbers
    assert {row.image for row in read} == {folder / "Scans" / "a b.png"}


def test_all_problems_are_listed_at_once(folder):
    lines = ("image,subtype,eye", "{0},type 4,", "", "missing.png,1,", "{0},1,both", ",2,", "{0},1,,x")
    text = "\n".join(lines).format("Scans/a b.png")
    with pytest.raises(UsageError) as caught:
        read_bscan_manifest(written(folder, text))
    problems = str(caught.value).splitlines()[1:]
    assert [line.split(":")[0].strip() for line in problems] == ["row 2", "row 4", "row 5", "row 6", "row 7"]
    assert "OD or OS" in problems[2]


def test_an_ambiguous_date_is_not_guessed(folder):
    with pytest.raises(UsageError, match="day and month could be swapped"):
        read_bscan_manifest(written(folder, "image,date\na.png,01/02/2020"), labels=False)


def test_type_3_is_set_aside(folder):
    manifest = read_bscan_manifest(
        written(folder, "image,subtype\n" + "".join(f"Scans/a b.png,{each}\n" for each in ("3", "III", "Type 3", "II")))
    )
    assert (manifest.type3, [row.subtype for row in manifest.rows]) == (3, ["type2"])


def test_two_drive_paths_never_fall_on_one_file(folder):
    with pytest.raises(UsageError, match="ends alike"):
        read_bscan_manifest(written(folder, "image\nC:\\one\\Scans\\a b.png\nC:\\two\\Scans\\a b.png"))


def test_another_encoding_is_named_as_the_cause(folder):
    (folder / "m.csv").write_bytes("image,patient\nScans/a b.png,Müller".encode("cp1252"))
    with pytest.raises(UsageError, match="CSV UTF-8"):
        read_bscan_manifest(folder / "m.csv")


def test_signs_may_be_partly_labelled(folder):
    [row] = read_slab_manifest(written(folder, "Outer,Shape,Loops,Halo,FOV (mm)\nScans/a b.png,Yes,no,,6 x 6 mm")).rows
    assert (row.signs, row.fov_mm) == ({"shape": True, "anastomoses": False}, 6)


def test_how_plainly_a_sign_shows_is_a_share(folder):
    [row] = read_slab_manifest(written(folder, "outer;shape_shown;halo_shown\nScans/a b.png;0,25;40 %")).rows
    assert row.shown == {"shape": 0.25, "halo": 0.4}
    with pytest.raises(UsageError, match="from 0 to 1"):
        read_slab_manifest(written(folder, "outer,shape_shown\nScans/a b.png,40"))


@pytest.mark.parametrize(
    "text", ["2020-01-31", "31.01.2020", "31/1/2020", "01/31/2020", "20200131", "2020-01-31 00:00:00"]
)
def test_unambiguous_dates(text):
    assert values.parse_date(text) == datetime.date(2020, 1, 31)


def test_class_folders(tmp_path):
    for name in ("Type 1/anna/a.png", "mixed/b.png", "normal/c.png", "type3/d.png", "mixed/Thumbs.db"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    manifest = read_bscan_manifest(tmp_path)
    read = {(row.subtype, row.has_cnv, row.patient) for row in manifest.rows}
    assert (read, manifest.type3) == ({("type1", True, "anna"), ("mixed", True, None), (None, False, None)}, 1)


def test_the_pco_namd_layout(tmp_path):
    book = openpyxl.Workbook()
    for line in (("Code", "Age", "MNV Type"), (1, 70, 1), ("002", 80, "Mix"), (3, 75, 3)):
        book.active.append(line)
    book.save(tmp_path / "labels.xlsx")
    for code in ("001", "002"):
        (tmp_path / "PCO-nAMD_MNV" / code).mkdir(parents=True)
        (tmp_path / "PCO-nAMD_MNV" / code / "oct.png").touch()
    manifest = read_bscan_manifest(tmp_path / "labels.xlsx")
    assert [(row.patient, row.subtype) for row in manifest.rows] == [("001", "type1"), ("002", "mixed")]
    assert manifest.type3 == 1
