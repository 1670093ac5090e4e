import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import samples

import cnvtool
from cnvtool.cli.app import run
from cnvtool.manifests.reading import read_bscan_manifest
from cnvtool.manifests.rows import BScanRow
from cnvtool.models.loading import load_model
from cnvtool.models.registry import find_model
from cnvtool.scans.fingerprints import fingerprint_file
from cnvtool.subtype.band import BandSettings
from cnvtool.training import subtype_plan
from cnvtool.training.bscan_labels import load_scan
from cnvtool.training.bscan_samples import make_sample
from cnvtool.vocabulary import Task

QUICK = ("--epochs", 1, "--no-imagenet")


@pytest.fixture(scope="module")
def manifests(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for kind, count in (("bscan", "20"), ("octa", "12")):
        assert run(["simulate", kind, "--count", count, "--seed", "5", "--out", str(folder / kind)]) == 0
    return folder / "bscan" / "manifest.csv", folder / "octa" / "manifest.csv"


def rewritten(manifest, name, change):
    header, *lines = manifest.read_text().splitlines()
    manifest.with_name(name).write_text("\n".join([header, *change(lines)]))
    return manifest.with_name(name)


def test_training_and_the_cli_see_equal_tensors(classify, tmp_path, bscan, monkeypatch):
    path = samples.save(tmp_path / "a.png", np.pad(255 - bscan, 30).astype(np.uint16) * 16)
    model, seen = load_model(None, Task.SUBTYPE), []
    network = model.networks["classifier"]
    monkeypatch.setitem(model.networks, "classifier", lambda bands: (seen.append(bands[0]), network(bands))[1])
    classify(path)
    settings = BandSettings(**model.card.preprocessing["classifier"])
    scan = load_scan(BScanRow(number=2, image=path), model)
    assert np.array_equal(make_sample(scan.image, scan.labels, settings)["image"], seen[0])


def test_fine_tuning_on_cnv_alone_keeps_no_cnv(cli, manifests, tmp_path):
    lesions = rewritten(manifests[0], "cnv.csv", lambda lines: [line for line in lines if ",cnv," in line])
    assert cli("train", "subtype", lesions, "--from", "erdf-net", "--epochs", 8, "--out", tmp_path / "mine").code == 0
    assert cli("models", "add", tmp_path / "mine").code == 0
    assert (tmp_path / "mine" / "learning-curves.svg").exists() and not (tmp_path / "mine" / "checkpoints").exists()
    assert find_model("mine").card.files["classifier.onnx"] != find_model("erdf-net").card.files["classifier.onnx"]
    assert {cnvtool.classify_subtype(samples.bscan("normal", seed), model="mine").status for seed in range(5)} == {
        "no_cnv"
    }
    assert "12 of these 20 images were trained on" in cli("evaluate", "subtype", manifests[0], "--model", "mine").out
    assert "finished model" in cli("train", "subtype", lesions, "--out", tmp_path / "mine").err


@pytest.mark.parametrize(
    ("part", "new", "kept"), [("segmentation", "segmenter", "signs"), ("criteria", "signs", "segmenter")]
)
def test_a_part_is_replaced_and_the_rest_copied(cli, manifests, tmp_path, eye, part, new, kept):
    assert cli("train", part, manifests[1], "--from", "cnv-net", "--epochs", 1, "--out", tmp_path / "m").code == 0
    files, shipped = find_model(tmp_path / "m").card.files, find_model("cnv-net").card.files
    assert files[f"{new}.onnx"] != shipped[f"{new}.onnx"] and files[f"{kept}.onnx"] == shipped[f"{kept}.onnx"]
    assert cnvtool.assess_activity(eye.outer, eye.choriocapillaris, model=tmp_path / "m").activity == "active"


@pytest.mark.parametrize(
    "options",
    ["subtype --one-stage --no-aofu --erasing random", "subtype --no-fifm", "subtype --distil", "gate"],
)
def test_other_ways_to_train_give_a_working_model(cli, manifests, tmp_path, bscan, options):
    part, *flags = options.split()
    assert cli("train", part, manifests[0], *flags, *QUICK, "--out", tmp_path / "m").code == 0
    assert cnvtool.classify_subtype(bscan, model=tmp_path / "m").model.name == "m"
    assert all(
        find_model(tmp_path / "m").card.architecture["classifier"][name] == (f"--no-{name}" not in flags)
        for name in ("fifm", "aofu")
    )


def test_a_fine_tuned_gate_still_tells_a_bscan_from_a_slab(cli, manifests, tmp_path, bscan, eye):
    assert cli("train", "gate", manifests[0], "--from", "erdf-net", "--epochs", 1, "--out", tmp_path / "m").code == 0
    assert find_model(tmp_path / "m").card.files["gate.onnx"] != find_model("erdf-net").card.files["gate.onnx"]
    statuses = [cnvtool.classify_subtype(image, model=tmp_path / "m").status for image in (bscan, eye.outer)]
    assert statuses == ["ok", "ungradable"]


def test_only_a_distilled_model_is_distilled_further(cli, manifests, tmp_path, bscan):
    train = ("train", "subtype", manifests[0], *QUICK)
    assert cli(*train, "--distil", "--from", "erdf-net", "--out", tmp_path / "further").code == 0
    found, shipped = (cnvtool.classify_subtype(bscan, model=each) for each in (tmp_path / "further", "erdf-net"))
    assert found.probabilities != shipped.probabilities and found.cnv_probability > 0.8
    assert cli(*train, "--out", tmp_path / "plain").code == 0
    done = cli(*train, "--distil", "--from", tmp_path / "plain", "--out", tmp_path / "m")
    assert done.code == 2 and "--rest-from" in done.err and not (tmp_path / "m").exists()


def test_the_erdf_paper_preset_runs_end_to_end(cli, manifests, tmp_path, bscan, monkeypatch):
    monkeypatch.setattr(subtype_plan, "PAPER_SAMPLES", 16)
    assert cli("train", "subtype", manifests[0], "--preset", "paper", *QUICK, "--out", tmp_path / "m").code == 0
    card = find_model(tmp_path / "m").card
    recipe = {"optimiser": "sgd", "learning_rate": 1e-3, "batch_size": 16, "weight_decay": 5e-4}
    assert card.training["classifier"]["recipe"].items() >= recipe.items()
    assert (card.architecture["classifier"]["backbone"], card.preprocessing["classifier"]["rows"]) == ("resnet50", 224)
    assert sum(cnvtool.classify_subtype(bscan, model=tmp_path / "m").probabilities.values()) == pytest.approx(
        1, abs=1e-3
    )


def test_the_cnv_net_paper_preset_runs_end_to_end(cli, manifests, tmp_path, eye):
    paper = (manifests[1], "--preset", "paper", *QUICK)
    assert cli("train", "segmentation", *paper, "--out", tmp_path / "a").code == 0
    assert (
        cli("train", "criteria", *paper, "--no-region-masks", "--from", tmp_path / "a", "--out", tmp_path / "b").code
        == 0
    )
    stored = find_model(tmp_path / "b")
    assert stored.card.architecture == {
        "segmenter": {"kind": "seg-cnv", "backbone": None, "toned": False},
        "signs": {"kind": "signs-vgg16"},
    }
    replace(stored.card, thresholds=stored.card.thresholds | {"outer": 0, "plainly_outer": 0}).write(
        stored.folder
    )  # one epoch knows no slabs
    assert (
        cnvtool.assess_activity(eye.outer, mask=eye.lesion, model=stored.folder).criteria["shape"].probability
        is not None
    )


def test_leaks_and_missing_patients_stop_training_before_it_starts(cli, manifests, tmp_path):
    twice = rewritten(
        manifests[0], "twice.csv", lambda lines: [lines[0].replace(",sim5-00000,", f",{n},") for n in "abcde"] + lines
    )
    nameless = rewritten(
        manifests[0], "nameless.csv", lambda lines: [lines[0].replace(",sim5-00000,", ",,"), *lines[1:]]
    )
    for manifest, why in ((twice, "the same image"), (nameless, "needs the column 'patient'")):
        for command in (
            ("train", "subtype", manifest, "--out", tmp_path / "m"),
            ("evaluate", "subtype", manifest, "--folds", 4),
        ):
            outcome = cli(*command)
            assert outcome.code == 2 and why in outcome.err
    assert not (tmp_path / "m").exists()


def test_no_folds_model_has_seen_its_test_fold(cli, manifests, tmp_path):
    command = (
        "evaluate",
        "subtype",
        manifests[0],
        "--folds",
        2,
        "--from",
        "erdf-net",
        "--epochs",
        1,
        "--out",
        tmp_path,
    )
    summary = json.loads(cli(*command, "--format", "json").out)
    assert [fold["images"] for fold in summary["folds"]] == [10, 10]
    seen = {
        model.card.sha256: model.training_images()
        for model in (find_model(card.parent) for card in tmp_path.rglob("card.json"))
    }
    prints = {row.number: fingerprint_file(row.image) for row in read_bscan_manifest(manifests[0]).rows}
    for record in map(json.loads, (tmp_path / "results.jsonl").read_text().splitlines()):
        assert [
            prints[record["row"]] in images for sha, images in seen.items() if sha == record["model"]["sha256"]
        ] == [False]
        assert any(prints[record["row"]] in images for images in seen.values())


def test_nested_folds_train_both_parts(cli, manifests, tmp_path, monkeypatch):
    monkeypatch.setattr("cnvtool.training.segmentation.FEWEST_SAMPLES", 16)
    options = (
        "--folds",
        2,
        "--inner-folds",
        2,
        "--from",
        "cnv-net",
        "--epochs",
        1,
        "--out",
        tmp_path,
        "--format",
        "json",
    )
    assert json.loads(cli("evaluate", "activity", manifests[1], *options).out)["figures"]["dice"]["value"] > 0.6
    assert len(list(tmp_path.rglob("card.json"))) == 2 * 2 * 3


def test_two_processes_under_torchrun(manifests, tmp_path, bscan):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "-m",
        "cnvtool",
    ]
    training = ["train", "subtype", manifests[0], "--from", "erdf-net", "--epochs", "2", "--device", "cpu"]
    done = subprocess.run([*launch, *training, "--out", tmp_path / "m"], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("epoch 2 of 2") == 1
    assert cnvtool.classify_subtype(bscan, model=tmp_path / "m").subtype == "type1"
