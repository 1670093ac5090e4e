import csv
import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import save

from cnvtool.reporting.fields import CSV_COLUMNS, QUANTITIES
from cnvtool.reporting.text import spreadsheet_text


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1"])
def test_text_cannot_become_a_formula(text):
    assert not any(re.match(r"\s*[=+@-]", cell) for cell in spreadsheet_text(text).split(";"))


def test_odd_names_stay_text(cli, tmp_path, bscan, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=cmd().png", "[red]x[ :smile:.png", "esc\x1b[2J.png", "Müller.png", os.fsdecode(b"latin\xfc.png")]
    for name in names:
        save(tmp_path / name, bscan)
    for arguments in (names[1:2], [*names, "--out", "out"]):
        shown = cli("classify-subtype", *arguments).out
        assert names[1] in shown and "\x1b" not in shown
    content = (tmp_path / "out" / "results.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    inputs = [row["input"] for row in csv.DictReader(content.decode("utf-8-sig").splitlines())]
    assert inputs == ["'=cmd().png", names[1], "esc\\x1b[2J.png", "Müller.png", "latin\\udcfc.png"]


def test_pictures_leave_out_a_screenshots_caption(classify, tmp_path, bscan):
    caption = np.pad(np.random.default_rng(0).integers(0, 256, (20, 384), np.uint8), ((10, 10), (0, 0)))
    paths = save(tmp_path / "bare.png", bscan), save(tmp_path / "shot.png", np.vstack([bscan, caption]))
    bare, shot = (
        Image.open(tmp_path / "out" / each["files"]["heatmap"])
        for each in classify(*paths, "--out", tmp_path / "out").records
    )
    assert np.array_equal(bare, shot)


def test_the_docs_define_every_field(classify, assess, scans, pair):
    docs = Path(__file__).parents[2] / "docs"
    text = (docs / "results.md").read_text() + (docs / "measurements.md").read_text()
    records = classify(scans / "scan0.png").records + assess(*pair).records
    names = {*records[0], *records[1], *(quantity.keys[0] for quantity in QUANTITIES.values())}
    assert not [name for name in names if f"`{name}`" not in text]
    assert all(len(set(columns)) == len(columns) for columns in CSV_COLUMNS.values())
