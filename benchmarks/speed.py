"""Time whole processes side by side, and print Markdown tables. Needs the dev extra, Linux and an idle machine.

python benchmarks/speed.py [--bscans FOLDER] [--repeats N] [--device cuda]
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs
from playwright.sync_api import sync_playwright

from cnvtool.reporting.report import write_report
from cnvtool.reporting.stored import read_run

CNVTOOL = Path(sys.executable).with_name("cnvtool")
BASELINE = (sys.executable, Path(__file__).with_name("baseline.py"))
# A small go-between, because a child's peak memory counts that of the process that forked it.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
if done.returncode > 1 or "Traceback" in done.stderr:
    sys.exit(done.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Timer:
    def __init__(self, work: Path, repeats: int) -> None:
        self.work, self.repeats = work, repeats

    def __call__(self, *command: object, repeats: int | None = None) -> tuple[float, float]:
        """The median seconds, and the peak memory in MB."""
        runs = []
        for _ in range(repeats or self.repeats):
            shutil.rmtree(self.work / "out", ignore_errors=True)
            output = subprocess.check_output([sys.executable, "-c", STOPWATCH, *map(str, command)], cwd=self.work)
            runs.append([float(number) for number in output.split()])
        return statistics.median(run[0] for run in runs), max(run[1] for run in runs)


def against_baselines(timer: Timer, options: list[str]) -> None:
    print("| | PyTorch | stock ONNX Runtime | cnvtool | speed-up | with `--out` | peak memory |\n" + "|---" * 7 + "|")
    for label, task, command, folder in (
        ("one B-scan, cold", "subtype", "classify-subtype", "scan"),
        ("one OCTA pair, cold", "activity", "assess-activity", "pair"),
        (f"{inputs.SCANS} B-scans", "subtype", "classify-subtype", "scans"),
        (f"{inputs.PAIRS} pairs", "activity", "assess-activity", "pairs"),
    ):
        repeats = None if folder in ("scan", "pair") else 1  # the baselines need up to a minute for a folder
        eager, stock = (
            timer(*BASELINE, task, engine, folder, repeats=repeats)[0] for engine in ("torch", f"{task}.onnx")
        )
        (ours, _), (written, memory) = (
            timer(CNVTOOL, command, folder, *options, *more) for more in ([], ["--out", "out"])
        )
        times = f"{eager:.2f} s | {stock:.2f} s | {ours:.2f} s | {eager / ours:.1f}x, {stock / ours:.1f}x"
        print(f"| {label} | {times} | {written:.2f} s | {memory:.0f} MB |", flush=True)


def open_large_report(folder: Path, cases: int) -> float:
    lines = (folder / "results.jsonl").read_text().splitlines(keepends=True)
    (folder / "results.jsonl").write_text("".join((lines * cases)[:cases]))
    write_report(folder, read_run(folder) | {"counts": {"ok": cases}})
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto((folder / "report.html").as_uri())
        page.screenshot()
        return time.perf_counter() - start


def everything_else(timer: Timer, options: list[str]) -> None:
    def row(label: str, *command: object, repeats: int = 1) -> None:
        print("| {} | {:.2f} s | {:.0f} MB |".format(label, *timer(*command, repeats=repeats)), flush=True)

    def api(label: str, code: str) -> None:
        row(f"Python: {label}", sys.executable, "-c", f"import cnvtool, glob\n{code}")

    print("\n| | time | peak memory |\n|---|---|---|")
    row("`--help`", CNVTOOL, "--help", repeats=5)
    row("one B-scan, as a table", CNVTOOL, "classify-subtype", "scan", repeats=5)
    for frames in (inputs.FRAMES, 8 * inputs.FRAMES):
        row(f"a DICOM volume of {frames:,} frames", CNVTOOL, "classify-subtype", f"{frames}.dcm", *options)
    for count in (1000, 10_000):
        row(f"{count:,} B-scans with `--out`", CNVTOOL, "classify-subtype", count, *options, "--out", f"out{count}")
    row("the same again, resumed", CNVTOOL, "classify-subtype", 10_000, *options, "--out", "out10000")
    api(f"`classify_subtype`, {inputs.SCANS} calls", "for f in glob.glob('scans/*'): cnvtool.classify_subtype(f)")
    api(f"`classify_many`, {inputs.SCANS} B-scans", "for _ in cnvtool.classify_many('scans'): pass")
    api(f"`assess_many`, {inputs.PAIRS} pairs", "for _ in cnvtool.assess_many('pairs'): pass")
    row("`demo`", CNVTOOL, "demo")
    for kind, task, part, model in (
        ("bscan", "subtype", "subtype", "erdf-net"),
        ("octa", "activity", "segmentation", "cnv-net"),
    ):
        for count in (10, 200):
            row(
                f"`simulate {kind}`, {count} cases",
                CNVTOOL,
                "simulate",
                kind,
                "--count",
                count,
                "--out",
                f"{kind}{count}",
            )
            row(f"`evaluate {task}` on them", CNVTOOL, "evaluate", task, f"{kind}{count}")
        row(
            f"`train {part} --from` on them, one epoch",
            CNVTOOL,
            "train",
            part,
            f"{kind}200",
            "--from",
            model,
            "--epochs",
            1,
            "--out",
            "out",
        )
    for folder in ("pair", "pairs"):
        timer(CNVTOOL, "assess-activity", folder, "--fov-mm", 3, "--out", f"{folder}-out", repeats=1)
    for visits in (2, 30):
        row(f"`compare --out`, {visits} visits", CNVTOOL, "compare", *["pair-out"] * visits, "--out", "out")
    for label, folder in (("B-scans", "out1000"), ("pairs", "pairs-out")):
        print(f"| Chromium opens a report of 5,000 {label} | {open_large_report(timer.work / folder, 5000):.2f} s | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bscans", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        inputs.prepare(Path(work), arguments.bscans)
        timer, options = Timer(Path(work), arguments.repeats), ["--format", "jsonl", "--device", arguments.device]
        against_baselines(timer, options)
        everything_else(timer, options)


if __name__ == "__main__":
    main()
