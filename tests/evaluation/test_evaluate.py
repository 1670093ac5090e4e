import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from cnvtool.evaluation import statistics
from cnvtool.evaluation.activity import score_activity
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.subtype import score_subtype
from cnvtool.manifests.rows import BScanRow, Row, SlabRow
from cnvtool.vocabulary import Sign, Subtype


def who(number):
    return {"number": number, "image": Path(str(number)), "patient": str(number)}


def test_weighted_statistics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    truth, answer, weights = rng.integers(0, 3, (3, 80))
    scores, everyone = answer + rng.integers(0, 3, 80), np.ones(80, bool)
    found = (
        statistics.auc(scores, truth == 1, everyone)(weights[None] * 1.0),
        statistics.kappa(truth, answer, everyone)(weights[None] * 1.0),
    )
    assert found[0] == pytest.approx(metrics.roc_auc_score(truth == 1, scores, sample_weight=weights))
    assert found[1] == pytest.approx(metrics.cohen_kappa_score(truth, answer, sample_weight=weights))


def test_intervals_count_patients_not_images():
    def estimate(hits, per_patient):
        return statistics.proportion(hits, [Row(**who(index // per_patient)) for index in range(200)])

    apart, grouped = (estimate(np.arange(200) < 100, size) for size in (1, 20))
    assert apart.value == grouped.value == 0.5
    assert apart.high - apart.low == pytest.approx(0.14, abs=0.02) and grouped.high - grouped.low > 0.5
    assert estimate(np.ones(200, bool), 20).low == pytest.approx(0.72, abs=0.01)


def test_subtype_figures_count_refusals_as_wrong():
    def outcome(number, label, answer):
        shares = answer and {each: 0.8 if each == answer else 0.1 for each in Subtype}
        record = {"status": "ok" if answer else "ungradable", "probabilities": shares}
        return Outcome(BScanRow(**who(number), subtype=Subtype(label), has_cnv=True), record, False)

    cases = [("type1", "type1")] * 3 + [
        ("type1", "type2"),
        ("type2", "type2"),
        ("type2", None),
        *[("mixed", "mixed")] * 2,
    ]
    scores = score_subtype([outcome(number, *case) for number, case in enumerate(cases)])
    expected = {
        "accuracy": 6 / 8,
        "macro_sensitivity": (3 / 4 + 1 / 2 + 1) / 3,
        "macro_specificity": (3 / 4 + 5 / 6 + 5 / 6) / 3,
        "share_answered": 7 / 8,
        "accuracy_when_answered": 6 / 7,
        "calibration_error": 6 / 7 - 0.8,
    }
    assert {name: scores.figures[name].value for name in expected} == pytest.approx(expected, abs=1e-4)
    assert scores.confusion["type2"]["refused"] == 1 and [index for index, _ in scores.worst] == [3, 5]


def test_an_unjudged_sign_is_a_miss():
    def outcome(number, label, answer):
        verdict = {True: "active", False: "inactive", None: "indeterminate"}[answer]
        record = {"status": "ok", "activity": verdict, "criteria": {sign: {"present": answer} for sign in Sign}}
        return Outcome(SlabRow(**who(number), signs=dict.fromkeys(Sign, label)), record, False, dice=number / 4)

    cases = [(True, True), (True, True), (True, None), (False, False), (False, True)]
    figures = score_activity([outcome(number, *case) for number, case in enumerate(cases)]).figures
    expected = {
        "halo_sensitivity": 2 / 3,
        "halo_specificity": 1 / 2,
        "halo_accuracy": 3 / 5,
        "halo_f1": 2 / 3,
        "dice": 0.5,
    }
    assert {name: figures[name].value for name in expected} == pytest.approx(expected, abs=1e-4)
    assert figures["verdict_kappa"].value == pytest.approx((0.6 - 0.44) / 0.56, abs=1e-4)


@pytest.mark.parametrize(("kind", "task", "figure"), [("bscan", "subtype", "accuracy"), ("octa", "activity", "dice")])
def test_evaluate_runs_the_analysis_pipeline(cli, tmp_path, kind, task, figure):
    cli("simulate", kind, "--count", 15, "--seed", 77, "--out", tmp_path / "data")
    manifest, out = tmp_path / "data" / "manifest.csv", tmp_path / "out"
    summary = json.loads(cli("evaluate", task, manifest, "--format", "json", "--out", out).out)
    assert (summary["images"], summary["trained_on_images"]) == (15, 0) and summary["figures"][figure]["value"] > 0.7
    command = "classify-subtype" if task == "subtype" else "assess-activity"
    analysed = cli(command, "--manifest", manifest, "--format", "jsonl").records
    evaluated = map(json.loads, (out / "results.jsonl").read_text().splitlines())
    assert all(record.items() <= other.items() for record, other in zip(analysed, evaluated, strict=True))
    assert "<svg" in (out / "report.html").read_text()
    assert "no clinical validation" in cli("evaluate", task, manifest).out
    assert cli("evaluate", task, manifest, "--format", "csv").out.startswith("figure,value,low,high,n")


def test_the_shipped_model_knows_its_training_images(cli, real_data, tmp_path):
    files = [next((real_data / "bscans" / split).glob("cnv*")) for split in ("train", "validation")]
    (tmp_path / "m.csv").write_text("image,subtype\n" + "".join(f"{file},1\n" for file in files))
    assert "1 of these 2 images were trained on" in cli("evaluate", "subtype", tmp_path / "m.csv").out
