import csv
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

RELABEL = Path(__file__).parents[2] / "benchmarks" / "relabel.py"


def test_the_kept_readings_still_describe_what_the_simulator_draws(cli, real_data, tmp_path):
    inner, eyes = tmp_path / "inner", tmp_path / "eyes"
    inner.mkdir()
    for slab in sorted(real_data.glob("octa/inner-retina/*.jpg"))[:80]:
        shutil.copy(slab, inner)
    options = ("--count", 50, "--seed", 5, "--mix", "signs", "--inner-retina", inner, "--out", eyes)
    assert cli("simulate", "octa", *options).code == 0
    relabelled = subprocess.run([sys.executable, RELABEL, eyes], capture_output=True, text=True, check=True).stdout
    drawn, read = (
        list(csv.DictReader(each.splitlines())) for each in ((eyes / "manifest.csv").read_text(), relabelled)
    )
    assert all(Path(row["outer"]).is_file() for row in read)
    assert np.mean([float(row["arcade_shown"] or 0) * 4 % 1 == 0 for row in read]) > 0.9
    pairs = [
        (one[sign] == "1", float(other[f"{sign}_shown"]) > 0.5)
        for one, other in zip(drawn, read, strict=True)
        for sign in ("shape", "branching", "anastomoses", "arcade")
        if one[sign] and float(other[f"{sign}_shown"]) != 0.5
    ]
    assert len(pairs) > 80 and np.mean([label == reading for label, reading in pairs]) > 0.9
