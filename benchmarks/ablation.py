"""Train ERDF-Net and its ablations under one budget, and print their figures as a Markdown table.

python benchmarks/ablation.py BSCAN_MANIFEST WORK_FOLDER [EPOCHS]
"""

import json
import subprocess
import sys
from pathlib import Path

from cnvtool.evaluation.statistics import Estimate

CNVTOOL = Path(sys.executable).with_name("cnvtool")
VARIANTS = {
    "backbone alone": "--no-fifm --no-aofu --erasing none",
    "backbone with Random Erasing": "--no-fifm --no-aofu --erasing random",
    "full ERDF-Net": "",
}
FIGURES = ("accuracy", "macro_sensitivity", "macro_auc")


def main(manifest: str, work: str, epochs: str = "4") -> None:
    print("| | accuracy | balanced accuracy | macro AUC |\n|---|---|---|---|")
    for name, flags in VARIANTS.items():
        model = Path(work) / name.replace(" ", "-")
        if not (model / "card.json").exists():
            budget = ("--split", "train", "--hold-out", "8", "--epochs", epochs)
            subprocess.run([CNVTOOL, "train", "subtype", manifest, *budget, *flags.split(), "--out", model], check=True)
        command = [
            CNVTOOL,
            "evaluate",
            "subtype",
            manifest,
            "--split",
            "validation",
            "--model",
            model,
            "--format",
            "json",
        ]
        figures = json.loads(subprocess.check_output(command))["figures"]
        print(f"| {name} |", *(f"{Estimate(**figures[key])} |" for key in FIGURES), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
