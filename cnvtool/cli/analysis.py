"""What the two analysis commands share: gather the inputs, run them, print the records."""

import re
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cnvtool.batch.planning import activity_jobs, read_file_list, row_job, subtype_jobs, take_shard
from cnvtool.batch.running import Batch
from cnvtool.cli.messages import PIPE_CLOSED, progress_bar, say
from cnvtool.cli.options import Format
from cnvtool.errors import UsageError
from cnvtool.jobs import Job
from cnvtool.models.loading import load_model
from cnvtool.reporting.streams import CsvWriter, JsonWriter, Writer
from cnvtool.vocabulary import Status, Task

if TYPE_CHECKING:
    from cnvtool.batch.privacy import Pseudonyms


@dataclass(frozen=True)
class Inputs:
    paths: list[Path]
    files_from: str | None = None
    manifest: Path | None = None
    split: str | None = None

    def jobs(self, task: Task) -> list[Job]:
        if self.manifest and (self.paths or self.files_from):
            raise UsageError("Give either --manifest or other inputs, not both.")
        if self.manifest:
            from cnvtool.manifests.reading import read_manifest

            return list(map(row_job, read_manifest(self.manifest, task, labels=False).select(self.split).rows))
        if self.split:
            raise UsageError("--split selects rows of a manifest: give --manifest too.")
        if not self.paths and not self.files_from:
            raise UsageError("Give at least one scan or folder, or --files-from or --manifest.")
        paths = self.paths + (read_file_list(self.files_from) if self.files_from else [])
        return subtype_jobs(paths) if task == Task.SUBTYPE else activity_jobs(paths)


@dataclass(frozen=True)
class Analysis:
    task: Task
    format: Format = Format.TABLE
    out: Path | None = None
    model: str | None = None
    device: str = "auto"
    backend: str = "auto"
    threads: int | None = None
    shard: str | None = None
    pseudonymise: bool = False
    settings: dict[str, Any] = field(default_factory=dict)  # whatever else can change a result

    def _writer(self, *, single: bool) -> Writer:
        if self.format == Format.TABLE:
            from cnvtool.reporting.terminal import TableWriter

            return TableWriter(sys.stdout, self.task, single=single)
        if self.format == Format.CSV:
            return CsvWriter(sys.stdout, self.task)
        return JsonWriter(sys.stdout, lines=self.format == Format.JSONL)

    def _print_records(self, batch: Batch, counts: Counter[str]) -> bool:
        """Returns whether any input counts against the exit code."""
        settings = self.settings | {"shard": self.shard, "pseudonymise": self.pseudonymise}
        failed = False
        with progress_bar(len(batch.jobs), "Analysing") as advance:
            writer = self._writer(single=len(batch.jobs) == 1)
            with closing(batch.run_into(self.out, settings) if self.out and batch.jobs else batch.run()) as finished:
                try:
                    for records, job in zip(finished, batch.jobs, strict=True):
                        for record in records:
                            status = Status(record["status"])
                            counts[status] += 1
                            failed |= not status.answered and not (status == Status.SKIPPED and job.in_folder)
                            writer.write(record)
                        sys.stdout.flush()
                        advance()
                finally:
                    if counts or not batch.jobs:
                        writer.close()
        return failed

    def _run(self, plan: Callable[[], list[Job]], pseudonyms: "Pseudonyms | None") -> int:
        model = load_model(self.model, self.task, device=self.device, backend=self.backend, threads=self.threads)
        jobs = plan()
        batch = Batch(take_shard(jobs, self.shard), model, pseudonyms)
        counts: Counter[str] = Counter()
        try:
            failed = self._print_records(batch, counts)
        except KeyboardInterrupt:
            say(
                f"Interrupted after {counts.total()} records."
                + " Run the same command again to resume." * bool(self.out)
            )
            raise
        except BrokenPipeError:
            return PIPE_CLOSED
        if len(jobs) > 1:
            summary = ", ".join(f"{counts[status]} {status}" for status in Status)
            say(
                f"{counts.total()} records: {summary}."
                + f" {batch.resumed} came from the earlier run." * bool(batch.resumed)
            )
        if batch.replaced:
            say(f"{batch.replaced} of the inputs changed since the earlier run; journal.jsonl keeps the old results.")
        if self.out and batch.jobs:
            say(f"Report: {'report.html in the results folder' if pseudonyms else self.out / 'report.html'}")
        if not jobs or (not self.shard and not failed and counts[Status.SKIPPED] == counts.total()):
            say("No scan was found.")
            return 1
        return int(failed)

    def run(self, inputs: Inputs, plan: Callable[[], list[Job]] | None = None) -> int:
        """The exit code. `plan` replaces the usual way from inputs to jobs."""
        plan = plan or (lambda: inputs.jobs(self.task))
        if not self.pseudonymise:
            return self._run(plan, None)
        from cnvtool.batch.privacy import Pseudonyms

        try:
            return self._run(plan, Pseudonyms(self.out))
        except UsageError as error:
            named = {"--manifest": inputs.manifest, "--files-from": inputs.files_from, "--out": self.out}
            message = re.sub(r"(?m)^(  row \d+: \w+) is '.*', but( needs to be [^,]*).*", r"\1\2", str(error))
            for option, path in named.items():
                message = re.sub(rf"(?<!\S){re.escape(str(path))}(?!\w)", f"<{option}>", message) if path else message
            raise UsageError(message) from None
