"""What cnvtool is timed against: the papers' backbones alone, at 224 px in fp32, one image at a time.

python benchmarks/baseline.py {subtype|activity} {torch|GRAPH.onnx} FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

PASSES = {"subtype": 1, "activity": 4}  # CNV-Net has four VGG16 classifiers


def backbone(task: str) -> Any:
    """With random weights, which run as fast as trained ones and need no loading."""
    import torchvision

    if task == "subtype":
        return torchvision.models.resnet50().eval()
    return torchvision.models.vgg.make_layers(torchvision.models.vgg.cfgs["D"]).eval()


def runner(task: str, engine: str) -> Callable[[Any], Any]:
    if engine == "torch":
        import torch

        network = backbone(task)
        return torch.inference_mode()(lambda image: network(torch.from_numpy(image)))
    import onnxruntime

    session = onnxruntime.InferenceSession(engine)
    return lambda image: session.run(None, {"image": image})


def main(task: str, engine: str, folder: str) -> None:
    run = runner(task, engine)
    for path in sorted(Path(folder).glob("*" if task == "subtype" else "*_outer.*")):
        pixels = np.asarray(Image.open(path).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR), np.float32)
        for _ in range(PASSES[task]):
            run(np.ascontiguousarray(pixels.transpose(2, 0, 1)[None] / 255))


if __name__ == "__main__":
    main(*sys.argv[1:])
