"""The CNV-Net paper's figures. A sign left unjudged counts as a miss, and a missing outline as Dice 0."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from cnvtool.activity.rule import three_of_five
from cnvtool.arrays import Floats, Mask
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.scores import Scores, confusion, detection, has_status
from cnvtool.evaluation.statistics import Bootstrap, Estimate, kappa, macro, mean_of, ratio
from cnvtool.manifests.rows import SlabRow
from cnvtool.vocabulary import Activity, Picture, Sign, Status

NO_VERDICT = "no_verdict"


def _sign_figures(truth: Floats, answer: Floats, bootstrap: Bootstrap) -> dict[str, Estimate]:
    labelled, right = np.isfinite(truth), truth == answer
    present, absent = truth == 1, truth == 0

    def f1(weights: Floats) -> Floats:
        hits = 2 * weights @ (right & present)
        return ratio(hits, hits + weights @ (labelled & ~right))

    return {
        "f1": bootstrap(f1, labelled),
        "sensitivity": bootstrap.share(right, present),
        "specificity": bootstrap.share(right, absent),
        "accuracy": bootstrap.share(right, labelled),
        "balanced_accuracy": bootstrap(macro([mean_of(right, present), mean_of(right, absent)]), labelled),
        "judged": bootstrap.share(np.isfinite(answer), labelled),
    }


def _spread(values: Floats, among: Mask) -> dict[str, object]:
    if not among.any():
        return {}
    quantiles = np.round(np.percentile(values[among], (0, 25, 50, 75, 100)), 4).tolist()
    return {
        "dice_spread": dict(
            zip(("minimum", "lower_quartile", "median", "upper_quartile", "maximum"), quantiles, strict=True)
        )
        | {"standard_deviation": round(float(values[among].std(ddof=int(among.sum() > 1))), 4)},
        "dice_histogram": np.histogram(values[among], 20, (0, 1))[0].tolist(),
    }


def score_activity(outcomes: Sequence[Outcome]) -> Scores:
    rows = [cast(SlabRow, outcome.row) for outcome in outcomes]
    bootstrap = Bootstrap(rows)
    overlaps, vessels = np.array([(each.dice, each.vessel_dice) for each in outcomes], float).T
    truth = np.array([[row.signs.get(sign) for sign in Sign] for row in rows], float)
    answers = np.array([[each.record["criteria"][sign]["present"] for sign in Sign] for each in outcomes], float)
    labels = np.array([three_of_five(map(row.signs.get, Sign))[1] for row in rows], str)
    verdicts = np.array([each.record["activity"] or NO_VERDICT for each in outcomes], str)
    outlined, decided = np.isfinite(overlaps), labels != Activity.INDETERMINATE
    present, absent = (np.array([row.has_cnv is state for row in rows]) for state in (True, False))
    present |= outlined
    figures = {
        "dice": bootstrap.mean(overlaps, outlined),
        "vessel_dice": bootstrap.mean(vessels, np.isfinite(vessels)),
        **detection(outcomes, bootstrap, present, absent),
        "wrong_pictures_refused": bootstrap.share(
            has_status(outcomes, Status.UNGRADABLE), np.array([row.picture != Picture.OUTER for row in rows])
        ),
        "verdict_kappa": bootstrap(kappa(labels, verdicts, decided), decided),
        "verdict_accuracy": bootstrap.share(labels == verdicts, decided),
    }
    for index, sign in enumerate(Sign):
        figures |= {
            f"{sign}_{name}": each
            for name, each in _sign_figures(truth[:, index], answers[:, index], bootstrap).items()
        }

    def label(index: int) -> str:
        parts = [f"{'' if shown else 'no '}{sign}" for sign, shown in rows[index].signs.items()]
        overlap = f"; Dice {overlaps[index]:.2f}" if outlined[index] else ""
        return f"labelled {', '.join(parts) or ('no lesion' if absent[index] else 'lesion')}{overlap}"

    healthy = has_status(outcomes, Status.NO_CNV)
    badness = 2 * (present & healthy) + (absent & ~healthy) + np.nan_to_num(1 - overlaps)
    badness = badness + (np.isfinite(truth) & (truth != answers)).mean(axis=1)
    return Scores(
        figures,
        confusion(labels.tolist(), verdicts.tolist(), [Activity.ACTIVE, Activity.INACTIVE], [*Activity, NO_VERDICT]),
        _spread(overlaps, outlined),
        [(int(index), label(index)) for index in np.argsort(-badness, kind="stable") if badness[index] > 0],
    )
