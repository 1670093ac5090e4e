import json
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import samples

import cnvtool
from cnvtool import errors
from cnvtool.evaluation.statistics import dice
from cnvtool.models import runtime
from cnvtool.models.loading import load_model
from cnvtool.models.registry import DEFAULT_MODELS, SHIPPED_FOLDER, find_model
from cnvtool.models.torch_backend import Batcher
from cnvtool.vocabulary import Task


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(SHIPPED_FOLDER / "erdf-net", tmp_path / "mine")


def is_one_sentence(outcome, words):
    return outcome.code == 2 and not outcome.out and outcome.err.count("\n") == 1 and words in outcome.err


@pytest.mark.parametrize("name", DEFAULT_MODELS.values())
def test_shipped_cards_are_complete(cli, name):
    card = json.loads(cli("models", "show", name).out)
    assert card["format_version"] == 1 and card["name"] == name
    assert all(card[key] for key in ("architecture", "preprocessing", "labels", "thresholds", "figures", "limits"))
    assert all(source["licence"] != "not stated" for source in card["training_data"])


def test_shipped_weights_stay_under_60_mb():
    assert sum(path.stat().st_size for path in SHIPPED_FOLDER.rglob("*")) < 60e6


def test_add_use_and_remove(cli, classify, copied, scans):
    assert is_one_sentence(cli("models", "add", copied), "exists already")
    assert is_one_sentence(cli("models", "add", copied, "--name", "../escape"), "cannot name")
    assert cli("models", "add", copied, "--name", "clinic").code == 0
    assert "clinic" in cli("models", "list").out
    assert classify(scans / "scan0.png", "--model", "clinic").records[0]["model"]["name"] == "clinic"
    assert cli("models", "remove", "clinic").code == 0
    assert (copied / "card.json").exists() and "clinic" not in cli("models", "list").out
    assert is_one_sentence(cli("models", "remove", "erdf-net"), "shipped")


def test_each_fault_gets_one_sentence(cli, classify, copied, scans, monkeypatch):
    assert is_one_sentence(classify(scans, "--model", "nope"), "no model 'nope'")
    assert is_one_sentence(classify(scans, "--model", "cnv-net"), "is for activity")
    assert is_one_sentence(classify(scans, "--device", "cuda:99"), "No cuda:99 GPU")
    (copied / "classifier.onnx").write_bytes(b"broken")
    assert is_one_sentence(classify(scans, "--model", copied), "damaged")
    (copied / "card.json").write_text('{"format_version": 2}')
    assert is_one_sentence(classify(scans, "--model", copied), "newer cnvtool")
    (copied / "card.json").write_text("[]")
    assert is_one_sentence(classify(scans, "--model", copied), "damaged")
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert is_one_sentence(cli("train", "subtype", "any.csv", "--out", copied), "torch extra")


def test_auto_takes_torch_only_on_a_gpu(monkeypatch):
    for present, expected in ((True, ("torch", "cuda")), (False, ("onnx", "cpu"))):
        monkeypatch.setattr(runtime, "_is_present", lambda device, present=present: present)
        chosen = runtime.choose_runtime()
        assert (chosen.backend, chosen.device) == expected


def test_threads_fit_a_containers_quota(tmp_path):
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert runtime.usable_cpus(tmp_path) == runtime.usable_cpus(tmp_path / "absent")
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    assert runtime.usable_cpus(tmp_path) == 1


def test_a_model_loads_once_and_a_threshold_changes_its_hash(copied):
    assert load_model(None, Task.SUBTYPE) is load_model("erdf-net", Task.SUBTYPE)
    card = json.loads((copied / "card.json").read_text())
    card["thresholds"]["type"] = 0.123
    (copied / "card.json").write_text(json.dumps(card))
    assert find_model(copied).card.sha256 != find_model("erdf-net").card.sha256


def test_analysis_imports_nothing_heavy(scans, pair):
    script = (
        "import sys, cnvtool; cnvtool.classify_subtype(sys.argv[1]); cnvtool.assess_activity(*sys.argv[2:]);"
        "print({'torch', 'scipy', 'skimage', 'pydicom', 'eyepy', 'jinja2'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, scans / "scan0.png", *pair]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def assert_backends_agree(bscans, slabs):
    for scan in bscans:
        one, other = (cnvtool.classify_subtype(scan, backend=backend) for backend in ("onnx", "torch"))
        assert one.probabilities == pytest.approx(other.probabilities, abs=0.02)
        assert one.cnv_probability == pytest.approx(other.cnv_probability, abs=0.02)
    for slab in slabs:
        one, other = (cnvtool.assess_activity(slab, backend=backend) for backend in ("onnx", "torch"))
        assert dice(one.masks.lesion, other.masks.lesion) >= 0.99
        chances = [[each.probability for each in result.criteria.values()] for result in (one, other)]
        assert chances[0] == pytest.approx(chances[1], abs=0.02)


def test_backends_agree_on_simulated_scans(eye):
    assert_backends_agree([samples.bscan("mixed")], [eye.outer])


def test_backends_agree_on_real_scans(real_data):
    assert_backends_agree(
        sorted(real_data.glob("bscans/test/*"))[::4], sorted(real_data.glob("octa/cnvseg/*_outer.png"))
    )


def test_gpu_batches_return_each_caller_its_own_rows():
    sizes, threads = [], set()

    def network(first, second):
        sizes.append(len(first))
        threads.add(threading.get_ident())
        np.linalg.svd(np.ones((150, 150)))  # long enough for the others to queue
        return [first + second, first]

    batcher = Batcher(network)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda n: batcher(np.full(2, n), np.arange(2))[0].tolist(), range(64)))
    assert answers == [[n, n + 1] for n in range(64)]
    assert sum(sizes) == 128
    assert len(threads) == 1
    with pytest.raises(ValueError, match="broadcast"):
        batcher(np.ones(2), np.ones(3))
