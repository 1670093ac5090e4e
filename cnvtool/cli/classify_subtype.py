from pathlib import Path
from typing import Annotated

import typer

from cnvtool.cli import options
from cnvtool.vocabulary import Task


def classify_subtype(
    inputs: Annotated[
        list[Path] | None, typer.Argument(metavar="INPUT...", help="B-scans, volumes or folders.", readable=False)
    ] = None,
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
    """Tell Type 1, Type 2 and mixed CNV apart on OCT B-scans."""
    from cnvtool.cli.analysis import Analysis, Inputs

    analysis = Analysis(Task.SUBTYPE, format, out, model, device, backend, threads, shard, pseudonymise)
    raise typer.Exit(analysis.run(Inputs(inputs or [], files_from, manifest, split)))
