"""An evaluation as one record, and the caveats that must go with it."""

from collections.abc import Sequence
from dataclasses import asdict

from cnvtool.evaluation.activity import score_activity
from cnvtool.evaluation.outcomes import Outcome
from cnvtool.evaluation.scores import Scores
from cnvtool.evaluation.subtype import score_subtype
from cnvtool.manifests.splits import patient_of
from cnvtool.results import Record
from cnvtool.vocabulary import Status, Task

FORMAT_VERSION = 1
FEW_PATIENTS = 10


def score(task: Task, outcomes: Sequence[Outcome]) -> Scores:
    return score_subtype(outcomes) if task == Task.SUBTYPE else score_activity(outcomes)


def figures_of(scores: Scores) -> Record:
    """Those that the labels allow."""
    return {name: asdict(estimate) for name, estimate in scores.figures.items() if estimate.n}


def summarise(task: Task, outcomes: Sequence[Outcome], scores: Scores, *, type3: int = 0) -> Record:
    rows = [outcome.row for outcome in outcomes]
    seen, patients = sum(outcome.trained_on for outcome in outcomes), len(set(map(patient_of, rows)))
    simulated, unnamed = sum(row.simulated for row in rows), sum(not row.patient for row in rows)
    caveats = {
        f"{seen} of these {len(rows)} images were trained on, so the figures flatter the model.": seen,
        f"{simulated} images are simulated: this is no clinical validation.": simulated,
        f"{unnamed} rows name no patient and count as one each, which can make the figures look better.": unnamed,
        f"With only {patients} patients the intervals are rough.": patients < FEW_PATIENTS,
        f"{type3} Type 3 rows were set aside.": type3,
    }
    return {
        "format_version": FORMAT_VERSION,
        "task": str(task),
        "model": outcomes[0].record["model"],
        "images": len(rows),
        "patients": patients,
        "trained_on_images": seen,
        "type3_set_aside": type3,
        "statuses": {str(status): sum(each.record["status"] == status for each in outcomes) for status in Status},
        "caveats": [caveat for caveat, applies in caveats.items() if applies],
        "figures": figures_of(scores),
        "confusion": scores.confusion,
        **scores.curves,
    }
