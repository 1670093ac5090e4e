import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from cnvtool.cli import options
from cnvtool.cli.documents import print_document
from cnvtool.cli.messages import progress_bar, say
from cnvtool.errors import UsageError, require_torch_extra
from cnvtool.training.options import Erasing, TrainOptions
from cnvtool.vocabulary import Task

FOLDS_FOLDER = "folds"


def evaluate(
    task: Task,
    manifest: options.LabelledManifest,
    model: options.ModelName = None,
    split: options.Split = None,
    format: options.FormatOption = options.Format.TABLE,
    out: options.Out = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="Cross-validate by patient, training with the options below.")
    ] = None,
    inner_folds: Annotated[
        int | None, Option(min=1, metavar="N", help="Nested folds that choose the number of epochs.")
    ] = None,
    start_from: options.StartFrom = None,
    preset: options.PresetOption = TrainOptions.preset,
    epochs: options.Epochs = None,
    seed: options.Seed = 0,
    backbone: options.Backbone = None,
    pretrained: options.Pretrained = True,
    distil: options.Distil = False,
    fifm: options.Fifm = True,
    aofu: options.Aofu = True,
    two_stage: options.TwoStage = True,
    erasing: options.ErasingOption = Erasing.SALIENT,
    salient_threshold: options.SalientThreshold = TrainOptions.salient_threshold,
    erase_ratio: options.EraseRatio = TrainOptions.erase_ratio,
    region_masks: options.RegionMasks = True,
) -> None:
    """Measure a model on labelled scans, or cross-validate a way of training."""
    start_from = start_from or (model if folds else None)
    training = TrainOptions.among(locals())
    if folds:
        require_torch_extra("Cross-validation")
    elif inner_folds or training != TrainOptions(device=device, threads=threads):
        raise UsageError("Training options need --folds: without it, a model is only measured.")
    from cnvtool.cli.labelled import read_labelled, require_patients
    from cnvtool.evaluation import presenting
    from cnvtool.evaluation.outcomes import run_rows
    from cnvtool.evaluation.summary import figures_of, score, summarise
    from cnvtool.locking import new_folder
    from cnvtool.models.loading import Model, load_model

    def load(name: str | Path | None) -> Model:
        return load_model(name, task, device=device, backend=backend, threads=threads)

    labelled = read_labelled(manifest, task, split)
    start = load(start_from or model)
    seen = frozenset() if folds and not start_from else start.stored.training_images()
    with ExitStack() as stack:
        if out:
            stack.enter_context(new_folder(out, FOLDS_FOLDER))
        parts = [(labelled.rows, start.stored.folder)]
        if folds:
            from cnvtool.training.cross_validation import cross_validate

            require_patients(labelled.rows, manifest)
            work = out / FOLDS_FOLDER if out else Path(stack.enter_context(tempfile.TemporaryDirectory()))
            trained = cross_validate(task, labelled.rows, folds, inner_folds, training, work)
            parts = [(fold.tested, fold.model) for fold in trained]
        with progress_bar(len(labelled.rows), "Evaluating") as advance:
            per_part = [run_rows(rows, load(folder), seen, advance) for rows, folder in parts]
        outcomes = [outcome for part in per_part for outcome in part]
        scores = score(task, outcomes)
        summary = summarise(task, outcomes, scores, type3=labelled.type3)
        if not summary["figures"]:
            raise UsageError(f"The manifest {manifest} has no labels to compare with.")
        if folds:
            summary["folds"] = [{"images": len(part), "figures": figures_of(score(task, part))} for part in per_part]
            summary["model"] = summary["model"] | {
                "name": "of each fold",
                "trained_on": "the patients of the other folds",
            }
        if out:
            folders = [folder for rows, folder in parts for _ in rows]
            presenting.write_evaluation(out, summary, outcomes, scores, lambda index: load(folders[index]))
            say(f"Report: {out / 'report.html'}")
    print_document(summary, format, table=presenting.print_table, csv=presenting.print_csv)
