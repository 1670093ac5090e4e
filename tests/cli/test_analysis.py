import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from samples import COMMAND, EN_FACE, OUTER_CODE, dicom, save

import cnvtool

COMMON = {"input", "status", "reason", "laterality", "patient", "visit", "date", "model", "files"}


def test_records_have_the_contracts_fields(classify, assess, scans, pair):
    [subtype], [activity] = classify(scans / "scan0.png").records, assess(*pair).records
    assert subtype.keys() >= COMMON | {"subtype", "probabilities", "cnv_probability", "frames"}
    assert activity.keys() >= COMMON | {
        "choriocapillaris",
        "criteria",
        "score",
        "activity",
        "measurements",
        "scale_source",
    }
    assert subtype["model"].keys() == {"name", "sha256", "trained_on"}
    assert subtype == cnvtool.classify_subtype(scans / "scan0.png").to_dict()
    assert activity == cnvtool.assess_activity(*pair).to_dict()


def test_all_formats_tell_the_same(cli, classify, scans):
    records = classify(scans).records
    assert json.loads(cli("classify-subtype", scans, "--format", "json").out) == records
    rows = list(csv.DictReader(io.StringIO(cli("classify-subtype", scans, "--format", "csv").out)))
    assert [float(row["probability_type2"]) for row in rows] == [each["probabilities"]["type2"] for each in records]
    table = cli("classify-subtype", scans).out
    assert table.count("not a medical device") == table.count("trained on") == 1
    assert "none seen in this image; other disease not assessed" in table and "Type 1" in table


def test_an_answer_does_not_depend_on_its_neighbours(classify, scans):
    alone = [classify(path, "--threads", 1).records[0] for path in sorted(scans.iterdir())]
    assert classify(scans, "--threads", 3).records == alone


def test_a_messy_folder(classify, tmp_path, bscan):
    for name in ("scan10.png", "scan2_OD.png", "Müller 左眼/scan 1.2_OS.png"):
        save(tmp_path / name, bscan)
    for name in ("._scan.png", ".DS_Store", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"\0\5\26\7")
    (tmp_path / "letter.pdf").write_bytes(b"%PDF-1.4")
    dicom(tmp_path / "DICOMDIR", None, "1.2.840.10008.1.3.10")
    dicom(tmp_path / "slab", bscan, EN_FACE, slab=OUTER_CODE)
    (tmp_path / "up").symlink_to(tmp_path)
    outcome = classify(tmp_path)
    assert [(Path(each["input"]).name, each["status"], each["laterality"]) for each in outcome.records] == [
        ("DICOMDIR", "skipped", None),
        ("letter.pdf", "skipped", None),
        ("scan 1.2_OS.png", "ok", "OS"),
        ("scan2_OD.png", "ok", "OD"),
        ("scan10.png", "ok", None),
        ("slab", "skipped", None),
    ]
    assert outcome.code == 0 and "3 ok" in outcome.err and "3 skipped" in outcome.err
    assert classify(tmp_path / "letter.pdf").code == classify(tmp_path / "slab").code == 1


def test_one_bad_file_never_stops_the_rest(classify, scans, monkeypatch):
    (scans / "scan2.png").write_bytes((scans / "scan2.png").read_bytes()[:5000])
    outcome = classify(scans, scans.parent / "missing.png")
    assert [each["status"] == "error" for each in outcome.records] == [False, False, True, False, False, False, True]
    assert outcome.code == 1
    monkeypatch.setattr("cnvtool.subtype.pipeline.analyse_bscan", lambda *_: 1 / 0)
    assert [each["status"] for each in classify(scans).records] == ["error"] * 6


def test_an_empty_folder_is_exit_1(cli, tmp_path):
    outcome = cli("classify-subtype", tmp_path, "--format", "json")
    assert (outcome.code, json.loads(outcome.out)) == (1, [])


@pytest.mark.parametrize(
    "call",
    [
        "classify-subtype",
        "classify-subtype a.png --shard 0/2",
        "classify-subtype a.png --threads 0",
        "classify-subtype a.png --manifest m.csv",
        "classify-subtype a.png --format xml",
        "assess-activity a.png --fov-mm 0",
        "assess-activity a.png --fov-mm nan",
        "assess-activity a_outer.png b_outer.png --mask m.png",
        "evaluate subtype m.csv --epochs 3",
    ],
)
def test_a_wrong_call_is_exit_2(cli, call):
    outcome = cli(*call.split())
    assert (outcome.code, outcome.out) == (2, "")


def test_lists_and_manifests(classify, assess, scans, pair, monkeypatch):
    monkeypatch.chdir(scans)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'\xef\xbb\xbfscan3.png\r\n\r\n"scan1.png"\r\n')))
    assert [each["input"] for each in classify("--files-from", "-").records] == ["scan3.png", "scan1.png"]
    manifest = pair[0].with_name("m.csv")
    manifest.write_text(
        "outer;choriocapillaris;patient;eye;visit;date;fov_mm;mask\na_outer.png;a_cc.png;p;L;2;31.1.2020;4,5;x"
    )
    [record] = assess("--manifest", manifest, "--fov-mm", 3).records
    known = [record[key] for key in ("patient", "laterality", "visit", "date", "scale_source", "outline_source")]
    assert known == ["p", "OS", "2", "2020-01-31", "manifest", "model"]


def test_the_shards_union_is_the_whole(assess, pair):
    for name in "bcde":
        for path in pair:
            shutil.copy(path, path.with_name(name + path.name[1:]))
    shards = [record for part in "123" for record in assess(pair[0].parent, "--shard", f"{part}/3").records]
    assert sorted(shards, key=lambda record: record["input"]) == assess(pair[0].parent).records
    assert len(shards) == 5 and all(record["choriocapillaris"] for record in shards)


def test_the_demo_writes_nothing_unless_asked(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = cli("demo").out
    assert shown.count("Simulated, not a patient") == 2 and "Type 1 CNV" in shown and "Active, 5 of 5" in shown
    assert not list(tmp_path.iterdir())
    assert cli("demo", "--out", "kept").code == 0
    assert len(list(tmp_path.glob("kept/*/report.html"))) == 2
    assert cli("--version").out == f"cnvtool {cnvtool.__version__}\n"


@pytest.mark.skipif(not shutil.which("taskset"), reason="needs Linux")
def test_one_core_a_closed_pipe_and_a_full_disk_end_cleanly(scans):
    command = [*COMMAND, "classify-subtype", scans, "--format", "jsonl"]
    core = str(min(os.sched_getaffinity(0)))
    pinned = subprocess.run(["taskset", "-c", core, *command], capture_output=True, text=True)
    assert (pinned.returncode, pinned.stderr.count("\n")) == (0, 1)
    for shown in ("jsonl", "table"):
        with subprocess.Popen([*command, "--format", shown], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 141)
    with Path("/dev/full").open("w") as full:
        stopped = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (stopped.returncode, stopped.stderr.count("\n")) == (1, 1) and "No space left" in stopped.stderr
