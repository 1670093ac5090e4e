from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cnvtool.cli import options
from cnvtool.cli.messages import progress_bar, say
from cnvtool.errors import UsageError

if TYPE_CHECKING:
    from cnvtool.arrays import Grey


class Modality(StrEnum):
    BSCAN = "bscan"
    OCTA = "octa"


class Mix(StrEnum):
    EVERYDAY = "everyday"
    TRAPS = "traps"
    SIGNS = "signs"


def _slabs_in(folder: Path | None) -> "list[Grey]":
    from cnvtool.scans.discovery import walk
    from cnvtool.scans.names import layer_of
    from cnvtool.scans.scan import Layer, ScanError
    from cnvtool.scans.slabs import load_slab

    try:
        return [load_slab(path).image for path in walk(folder) if layer_of(path) is not Layer.MASK] if folder else []
    except ScanError as error:
        raise UsageError(f"{folder} must be a folder of slabs only. {error}") from error


def simulate(
    modality: Modality,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the images and manifest.csv.")],
    count: Annotated[int, typer.Option(min=1, metavar="N", help="How many scans or eyes.")] = 20,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    inner_retina: Annotated[
        Path | None, typer.Option(metavar="DIR", help="octa: real inner-retina slabs, for projection artefacts.")
    ] = None,
    choriocapillaris: Annotated[
        Path | None, typer.Option(metavar="DIR", help="octa: real choriocapillaris slabs, as wrong pictures.")
    ] = None,
    wrong_share: Annotated[
        float, typer.Option(min=0, max=1, help="octa: the share of rows that are wrong slabs, to teach refusal.")
    ] = 0,
    mix: Annotated[
        Mix, typer.Option(help="octa: traps for the segmenter, or one lesion each for the signs.")
    ] = Mix.EVERYDAY,
) -> None:
    """Write simulated scans with known truth, and their manifest."""
    from cnvtool.models.runtime import choose_runtime
    from cnvtool.simulation import datasets, octa

    workers = choose_runtime(device="cpu", threads=threads).threads
    if modality == Modality.BSCAN:
        done = datasets.write_dataset(
            datasets.bscan_case, datasets.BSCAN_COLUMNS, out, count=count, seed=seed, workers=workers
        )
    else:
        cases = datasets.OctaCases(
            inner_slabs=_slabs_in(inner_retina),
            choriocapillaris_slabs=_slabs_in(choriocapillaris),
            wrong_share=wrong_share,
            odds=getattr(octa, mix.name),
        )
        done = datasets.write_dataset(cases, datasets.OCTA_COLUMNS, out, count=count, seed=seed, workers=workers)
    with progress_bar(count, "Simulating") as advance:
        for _ in done:
            advance()
    say(f"Wrote {count} simulated cases, listed in {out / 'manifest.csv'}.")
