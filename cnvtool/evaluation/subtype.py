"""The ERDF-Net paper's figures, with calibration and the price of abstaining."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from cnvtool.arrays import Floats, Mask
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.scores import Scores, confusion, detection, has_status
from cnvtool.evaluation.statistics import Bootstrap, Statistic, auc, macro, mean_of, ratio
from cnvtool.manifests.rows import BScanRow
from cnvtool.reporting.wording import lean
from cnvtool.results import Record
from cnvtool.vocabulary import Status, Subtype

CONFIDENCE_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9)
REFUSED = "refused"


def _answer(record: Record) -> str:
    """The type named or leant to. Missing the lesion, or refusing the scan, is a wrong answer."""
    return lean(record) or (Status.NO_CNV if record["status"] == Status.NO_CNV else REFUSED)


def _calibration_error(confidence: Floats, right: Mask, bins: list[Mask]) -> Statistic:
    def statistic(weights: Floats) -> Floats:
        gaps = [np.abs(weights @ ((right - confidence) * among)) for among in bins]
        return ratio(np.sum(gaps, axis=0), weights @ np.any(bins, axis=0))

    return statistic


def _coverage_curve(confidence: Floats, right: Mask) -> list[dict[str, float]]:
    order = np.argsort(-confidence, kind="stable")
    counts = sorted({int(np.ceil(share * len(order))) for share in np.linspace(0.05, 1, 20)} - {0})
    return [
        {"answered": round(count / len(order), 4), "accuracy": round(float(right[order[:count]].mean()), 4)}
        for count in counts
    ]


def score_subtype(outcomes: Sequence[Outcome]) -> Scores:
    rows = [cast(BScanRow, outcome.row) for outcome in outcomes]
    records = [outcome.record for outcome in outcomes]
    labels = np.array([row.subtype or (Status.NO_CNV if row.has_cnv is False else "") for row in rows], str)
    answers = np.array([_answer(record) for record in records], str)
    shares = np.array(
        [list((record["probabilities"] or dict.fromkeys(Subtype, 0)).values()) for record in records], float
    )
    typed, right, ok = np.isin(labels, list(Subtype)), labels == answers, has_status(outcomes, Status.OK)
    clear = typed & [bool(row.readings) and all((each.confidence or 0) >= 2 for each in row.readings) for row in rows]
    untypable = np.array([bool(row.readings) and not any(each.subtype for each in row.readings) for row in rows])
    confidence = shares.max(axis=1) * np.isin(answers, list(Subtype))
    places = np.digitize(confidence, CONFIDENCE_EDGES)
    bins = [typed & (confidence > 0) & (places == place) for place in range(len(CONFIDENCE_EDGES) + 1)]

    bootstrap = Bootstrap(rows)
    present = [(index, subtype) for index, subtype in enumerate(Subtype) if subtype in labels]
    areas = {subtype: auc(shares[:, index], labels == subtype, typed) for index, subtype in present}
    rejections = {
        subtype: ((answers != subtype) & (answers != REFUSED), typed & (labels != subtype)) for _, subtype in present
    }

    def sensitivity(among: Mask) -> Statistic:
        return macro([mean_of(right, among & (labels == subtype)) for subtype in set(labels[among])])

    figures = {
        "accuracy": bootstrap.share(right, typed),
        "macro_auc": bootstrap(macro(list(areas.values())), typed),
        "macro_sensitivity": bootstrap(sensitivity(typed), typed),
        "macro_specificity": bootstrap(macro([mean_of(*pair) for pair in rejections.values()]), typed),
        "share_answered": bootstrap.share(ok, typed),
        "accuracy_when_answered": bootstrap.share(right, typed & ok),
        "calibration_error": bootstrap(_calibration_error(confidence, right, bins), np.any(bins, axis=0)),
        "confident_readings_accuracy": bootstrap.share(right, clear),
        "confident_readings_macro_sensitivity": bootstrap(sensitivity(clear), clear),
        "untypable_answered": bootstrap.share(ok, untypable),
        **detection(outcomes, bootstrap, typed, labels == Status.NO_CNV),
    }
    for _, subtype in present:
        figures[f"{subtype}_sensitivity"] = bootstrap.share(right, labels == subtype)
        figures[f"{subtype}_specificity"] = bootstrap.share(*rejections[subtype])
        figures[f"{subtype}_auc"] = bootstrap(areas[subtype], typed)
    calibration = [
        {
            "confidence": round(float(confidence[among].mean()), 4),
            "accuracy": round(float(right[among].mean()), 4),
            "n": int(among.sum()),
        }
        for among in bins
        if among.any()
    ]
    missed = typed & (answers == Status.NO_CNV)
    wrong = sorted(
        np.flatnonzero((labels != "") & ~right), key=lambda index: -(missed[index] + ok[index] + confidence[index])
    )
    return Scores(
        figures,
        confusion(labels.tolist(), answers.tolist(), [*Subtype, Status.NO_CNV], [*Subtype, Status.NO_CNV, REFUSED]),
        {"calibration": calibration, "accuracy_by_share_answered": _coverage_curve(confidence[typed], right[typed])},
        [(int(index), f"labelled {labels[index]}") for index in wrong],
    )
