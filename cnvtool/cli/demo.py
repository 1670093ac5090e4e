from pathlib import Path
from typing import Annotated

import typer

from cnvtool.vocabulary import Sign, Task

BSCAN_SEED, EYE_SEED = 3, 9
BSCAN_KIND = "type1"
DEGREES = dict.fromkeys(Sign, 0.9) | {Sign.BRANCHING: 0.7}


def demo(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the scans, pictures and reports here.")] = None,
) -> None:
    """Run both analyses on simulated scans."""
    import sys

    import numpy as np

    from cnvtool.batch.running import analyse_job
    from cnvtool.cli.analysis import Analysis, Inputs
    from cnvtool.imaging import encode
    from cnvtool.jobs import Job
    from cnvtool.locking import new_folder
    from cnvtool.models.loading import load_model
    from cnvtool.reporting.terminal import TableWriter
    from cnvtool.simulation.bscan import simulate_bscan
    from cnvtool.simulation.octa import simulate_eye

    eye = simulate_eye(np.random.default_rng(EYE_SEED), lesions=1, degrees=DEGREES, extent=0.2)
    scans = {
        "simulated_bscan.png": simulate_bscan(np.random.default_rng(BSCAN_SEED), BSCAN_KIND).image,
        "simulated_outer.png": eye.outer,
        "simulated_choriocapillaris.png": eye.choriocapillaris,
    }
    if out:
        with new_folder(out, *scans, *Task):
            for name, image in scans.items():
                if not (out / name).exists():
                    (out / name).write_bytes(encode(image, ".png"))
    bscan, outer, deep = (out / name if out else image for name, image in scans.items())
    present = ", ".join(sign for sign, shown in eye.signs.items() if shown)
    cases = {
        Task.SUBTYPE: (Job(bscan), f"a B-scan drawn as {BSCAN_KIND}"),
        Task.ACTIVITY: (Job(outer, choriocapillaris=deep, fov_mm=eye.fov_mm), f"an eye drawn with {present}"),
    }
    for (task, (job, truth)), name in zip(cases.items(), scans, strict=False):
        print(f"\nSimulated, not a patient: {truth}.", flush=True)
        if out:
            Analysis(task, out=out / task).run(Inputs([]), [job].copy)
        else:
            table = TableWriter(sys.stdout, task, single=True)
            table.write(analyse_job(job, load_model(None, task))[0].to_dict() | {"input": name})
            table.close()
