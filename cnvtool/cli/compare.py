from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cnvtool.cli import options
from cnvtool.cli.documents import print_document
from cnvtool.cli.messages import say
from cnvtool.vocabulary import Laterality


def compare(
    folders: Annotated[
        list[Path], Argument(metavar="RESULTS_DIR...", help="From assess-activity --out, oldest first.")
    ],
    format: options.FormatOption = options.Format.TABLE,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write a report with outlines and a trend plot.")
    ] = None,
    same_field: Annotated[
        bool, Option("--same-field", help="The slabs show the same field, so compare sizes without a scale.")
    ] = False,
    patient: Annotated[str | None, Option(help="Take only this patient's results from the folders.")] = None,
    eye: Annotated[Laterality | None, Option(case_sensitive=False, help="Take only this eye's results.")] = None,
) -> None:
    """Follow one eye's lesion across visits."""
    from cnvtool.followup import presenting
    from cnvtool.followup.changes import compare_visits
    from cnvtool.followup.visits import read_visits
    from cnvtool.locking import new_folder

    visits = read_visits(folders, patient=patient, eye=eye)
    comparison = compare_visits(visits, same_field=same_field)
    if out:
        with new_folder(out):
            presenting.write_comparison(out, visits, comparison)
        say(f"Report: {out / 'report.html'}")
    print_document(comparison, format, table=presenting.print_table, csv=presenting.print_csv)
