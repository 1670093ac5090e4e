"""Running jobs on all cores, with their records in input order."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cnvtool.jobs import Job, Label, shown
from cnvtool.models.loading import Model
from cnvtool.parallel import ordered_map
from cnvtool.results import ActivityResult, Record, Result, SubtypeResult
from cnvtool.scans.scan import Header
from cnvtool.vocabulary import Status, Task

if TYPE_CHECKING:
    from cnvtool.batch.journal import Key
    from cnvtool.batch.privacy import Pseudonyms


def analyse_job(job: Job, model: Model, label: Label = str) -> Sequence[Result]:
    """Whatever goes wrong with one input becomes its result, so that it cannot stop the others."""
    analyse: Callable[[Job, Model, Label], Sequence[Result]]
    if model.card.task == Task.SUBTYPE:
        from cnvtool.subtype.pipeline import classify_job as analyse
    else:
        from cnvtool.activity.pipeline import assess_job as analyse
    try:
        return analyse(job, model, label)
    except Exception as error:
        blank = SubtypeResult if model.card.task == Task.SUBTYPE else ActivityResult
        reason = f"The analysis of this file failed unexpectedly ({type(error).__name__}): please report it."
        return [blank(**job.identify(Header(), model, label), status=Status.ERROR, reason=reason)]


@dataclass
class Batch:
    jobs: Sequence[Job]
    model: Model
    pseudonyms: "Pseudonyms | None" = None
    resumed: int = 0  # jobs taken from an earlier run
    replaced: int = 0  # jobs whose input has changed since

    def label(self, path: Path) -> str:
        return self.pseudonyms.path(path) if self.pseudonyms else str(path)

    def _analyse(self, job: Job) -> Sequence[Result]:
        if self.pseudonyms and job.patient:
            job = replace(job, patient=self.pseudonyms.patient(job.patient))
        return analyse_job(job, self.model, self.label)

    def run(self) -> Generator[list[Record], None, None]:
        """The records of each job."""
        return ordered_map(lambda job: [each.to_dict() for each in self._analyse(job)], self.jobs, self.model.workers)

    def run_into(self, out: Path, settings: dict[str, Any]) -> Generator[list[Record], None, None]:
        """The same, written to a results folder and resumed from it."""
        from cnvtool.batch.folder import sha256, writing_results

        def work(job: Job) -> tuple["Key", list[Record], bool]:
            key = folder.key(job)
            if earlier := folder.earlier(key):
                typed = {"input": job.source, "choriocapillaris": job.choriocapillaris}
                paths = {name: shown(source, self.label) for name, source in typed.items() if name in earlier[0]}
                return key, [record | paths for record in earlier], True
            results = self._analyse(job)
            return (
                key,
                [each.to_dict() | {"files": folder.add_pictures(each, key, n)} for n, each in enumerate(results)],
                False,
            )

        digest = self.pseudonyms.digest if self.pseudonyms else sha256
        with writing_results(out, self.jobs, self.model, settings, digest) as (folder, take):
            if self.pseudonyms:
                sources = (each for job in self.jobs for each in (job.source, job.choriocapillaris))
                paths = (each for each in sources if isinstance(each, Path))
                self.pseudonyms.remember(paths, (job.patient for job in self.jobs if job.patient))
            with closing(ordered_map(work, self.jobs, self.model.workers)) as finished:
                for key, records, resumed in finished:
                    self.resumed += resumed
                    self.replaced += not resumed and folder.remember(key, records)
                    for record in records:
                        take(record)
                    yield records
