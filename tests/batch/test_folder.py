import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from samples import COMMAND, bscan, dicom, save

from cnvtool.locking import exclusive_folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_results_folder(classify, scans, tmp_path):
    save(scans / "again" / "scan0.png", bscan("type1", 0))
    out = tmp_path / "out"
    records = classify(scans, "--out", out).records
    assert [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()] == records
    assert len({record["files"]["heatmap"] for record in records if (out / record["files"]["heatmap"]).exists()}) == 7
    run = json.loads((out / "run.json").read_text())
    assert (run["format_version"], run["device"], sum(run["counts"].values())) == (1, "cpu", 7)
    assert run["model"]["sha256"] == records[0]["model"]["sha256"] and "onnxruntime" in run["versions"]


def test_running_again_analyses_only_what_is_new_or_changed(classify, scans, monkeypatch):
    out = scans / "results"  # inside the input, where it must not be taken for scans
    first = classify(scans, "--out", out).records
    save(scans / "scan0.png", bscan("normal"))
    save(scans / "scan9.png", bscan("type1"))
    (out / first[2]["files"]["heatmap"]).unlink()
    second = classify(scans, "--out", out)
    assert "4 came from the earlier run" in second.err and "1 of the inputs changed" in second.err
    assert second.records[1:6] == first[1:] and second.records[0]["status"] == "no_cnv"
    assert all((out / record["files"]["heatmap"]).exists() for record in first)
    assert json.dumps(first[0]) in (out / "journal.jsonl").read_text()
    monkeypatch.setattr("cnvtool.batch.running.analyse_job", None)
    assert classify(scans, "--out", out).records == second.records


def test_nothing_is_overwritten(classify, assess, scans, pair, tmp_path):
    out = tmp_path / "out"
    [record] = assess(*pair, "--out", out).records
    before = contents(tmp_path)
    refused = [
        assess(*pair, "--out", out, "--fov-mm", 3),
        assess(*pair, "--out", out, "--mask", out / record["files"]["lesion_mask"]),
        assess(scans / "scan0.png", "--out", out),
        classify(scans, "--out", out),
        classify(scans, "--out", scans),
        classify(scans, "--out", scans / "scan0.png"),
    ]
    with exclusive_folder(out):
        refused.append(assess(*pair, "--out", out))
    assert [outcome.code for outcome in refused] == [2] * 7 and "Another run" in refused[-1].err
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_a_stopped_run_resumes_to_the_same_output(classify, scans, tmp_path, stop):
    for copy in range(7):
        shutil.copytree(scans, tmp_path / "many" / str(copy))
    classify(tmp_path / "many", "--out", tmp_path / "whole")
    command = [*COMMAND, "classify-subtype", tmp_path / "many", "--format", "jsonl", "--out", tmp_path / "broken"]
    for lines in (1, 9, 20, 42) if stop == "SIGKILL" else (3,):
        with subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            assert all(process.stdout.readline() for _ in range(lines))
            process.send_signal(getattr(signal, stop))
            assert b"Traceback" not in process.communicate()[1]
    assert classify(tmp_path / "many", "--out", tmp_path / "broken").code == 0
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


@pytest.mark.parametrize("failing", ["write_bytes", "replace"])
def test_a_full_disk_and_a_torn_line_lose_nothing(classify, scans, tmp_path, monkeypatch, failing):
    classify(scans, "--out", tmp_path / "whole")
    works, room = getattr(Path, failing), iter(range(5))

    def until_full(*arguments):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return works(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Path, failing, until_full)
        stopped = classify(scans, "--out", tmp_path / "broken", "--threads", 1)
    assert stopped.code == 1 and "No space left" in stopped.err
    with (tmp_path / "broken" / "journal.jsonl").open("a") as journal:
        journal.write('{"place": "cut sh')
    classify(scans, "--out", tmp_path / "broken")
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


def test_no_header_names_a_patient_in_any_output(classify, tmp_path):
    secrets = {"PatientName": "Zebulon^Quux", "PatientID": "MRN998877", "PatientBirthDate": "19430521"}
    outcome = classify(dicom(tmp_path / "a.dcm", [bscan("type1")] * 2, **secrets), "--out", tmp_path / "out")
    written = b"".join(contents(tmp_path / "out").values()) + (outcome.out + outcome.err).encode()
    assert not [word for word in (b"Zebulon", b"MRN998877", b"19430521", b"1943-05-21") if word in written]


def test_pseudonyms_replace_paths_everywhere(assess, eye, tmp_path, monkeypatch):
    monkeypatch.setenv("CNVTOOL_HOME", str(tmp_path / "home"))
    folder, out = tmp_path / "Zebulon", tmp_path / "Zebulon-results"
    for name in ("a_outer", "a_cc", "b_outer", "b_cc", "b_chorio"):
        save(folder / f"Zebulon_{name}.png", eye.outer if "outer" in name else eye.choriocapillaris)
    (folder / "Zebulon.png").write_text("broken")
    assess(folder, "--pseudonymise")
    assert not (tmp_path / "home").exists()
    manifest = tmp_path / "Zebulon.csv"
    manifest.write_text("outer,patient\nZebulon/Zebulon_a_outer.png,Zebulon")
    outcomes = [assess(folder, "--pseudonymise", "--out", out) for _ in range(2)]
    outcomes += [
        assess("--manifest", manifest, "--pseudonymise", *more) for more in ([], ["--out", out, "--fov-mm", 3])
    ]
    manifest.write_text("outer,laterality\na.png,Zebulon")
    outcomes.append(assess("--manifest", manifest, "--pseudonymise"))
    assert [each.code for each in outcomes] == [1, 1, 0, 2, 2] and outcomes[0].out == outcomes[1].out
    assert "Zebulon" not in repr([contents(out), outcomes])
    pseudonym = outcomes[2].records[0]["input"]
    assert f"{pseudonym},{folder / 'Zebulon_a_outer.png'}" in (tmp_path / "home" / "pseudonyms.csv").read_text()
    monkeypatch.setenv("CNVTOOL_HOME", str(tmp_path / "elsewhere"))
    assert pseudonym not in assess(folder, "--pseudonymise").out
    assert assess(folder, "--pseudonymise", "--out", tmp_path).code == 2
