from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cnvtool.cli import options
from cnvtool.errors import UsageError
from cnvtool.vocabulary import Task


def assess_activity(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="OUTER [CHORIO]", help="One eye's slabs, or folders of slabs to pair.", readable=False),
    ] = None,
    fov_mm: Annotated[float | None, typer.Option(metavar="MM", help="The slab's width, for sizes in mm.")] = None,
    mask: Annotated[Path | None, typer.Option(metavar="FILE", help="A corrected outline, white on black.")] = None,
    format: options.FormatOption = options.Format.TABLE,
    out: options.Out = None,
    model: options.ModelName = None,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    files_from: options.FilesFrom = None,
    manifest: options.ManifestFile = None,
    split: options.Split = None,
    shard: options.Shard = None,
    pseudonymise: options.Pseudonymise = False,
) -> None:
    """Outline, grade and measure a lesion on OCT angiography."""
    from cnvtool.batch.planning import is_one_eye, with_field
    from cnvtool.cli.analysis import Analysis, Inputs
    from cnvtool.jobs import Job

    given = Inputs(inputs or [], files_from, manifest, split)

    def plan() -> list[Job]:
        one_eye = not (files_from or manifest or split) and is_one_eye(given.paths)
        jobs = [Job(given.paths[0], choriocapillaris=given.paths[1])] if one_eye else given.jobs(Task.ACTIVITY)
        if mask and len(jobs) != 1:
            raise UsageError("--mask is for one eye: in a batch, use the manifest's column corrected_mask.")
        return with_field([replace(jobs[0], mask=mask)] if mask else jobs, fov_mm)

    settings = {"fov_mm": fov_mm, "mask_supplied": mask is not None}
    analysis = Analysis(Task.ACTIVITY, format, out, model, device, backend, threads, shard, pseudonymise, settings)
    raise typer.Exit(analysis.run(given, plan))
