"""What ERDF-Net is trained to minimise, in each of its two stages."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.networks.erasing import erase_random, erase_salient, salient_area
from cnvtool.networks.erdf import ErdfNet, Prediction
from cnvtool.networks.layers import resize_like
from cnvtool.networks.outputs import CNV, HINTS, TYPES
from cnvtool.training.loop import Batch
from cnvtool.training.options import Erasing, TrainOptions

BINARY_WEIGHTS = (0.9, 0.3, 0.3, 0.3)  # of cnv, untypable and the two components, beside 1 for the type
TISSUE_WEIGHT = 4.0  # lesions cover few cells, so this loss is small
HINT_WEIGHT = 0.4


def label_loss(logits: Tensor, tissues: Tensor, batch: Batch, tissue_weight: float = TISSUE_WEIGHT) -> Tensor:
    """Of the logits of OUTPUTS, and of the maps of TISSUES where a sample has them."""
    logits, target, weight = logits.float(), batch["target"], batch["weight"]
    types = -(target[:, TYPES] * logits[:, TYPES].log_softmax(1) * weight[:, TYPES]).sum(1)
    binary = functional.binary_cross_entropy_with_logits(logits[:, CNV:], target[:, CNV:], reduction="none")
    loss = (types + (binary * weight[:, CNV:] * logits.new_tensor(BINARY_WEIGHTS)).sum(1)).mean()
    # Runs on all samples so that every process has the same gradients to exchange.
    truth, known = batch["tissues"], batch["has_tissues"]
    cells = functional.binary_cross_entropy_with_logits(resize_like(tissues.float(), truth), truth, reduction="none")
    return loss + tissue_weight * (cells.mean((2, 3)) * known).sum() / known.sum().clamp(min=1)


def _hint_loss(network: ErdfNet, prediction: Prediction, batch: Batch) -> Tensor:
    errors = [
        (resize_like(project(level).float(), batch[name]) - batch[name]).square().mean((1, 2, 3))
        for name, project, level in zip(HINTS, network.hints, prediction.pyramid[1:], strict=True)
    ]
    return (torch.stack(errors) * batch["has_hints"]).mean()


@dataclass(frozen=True)
class ErdfLoss:
    options: TrainOptions
    plain: bool = False  # stage 1
    guide: ErdfNet | None = None  # the frozen network that points out the salient area; None: the trained one
    guide_is_plain: bool = True
    erased_share: float = 0.0  # of each batch
    keep_detection: bool = False  # take the CNV target from `guide`, for data that cannot teach it
    tissue_weight: float = TISSUE_WEIGHT

    def _erase(self, network: ErdfNet, images: Tensor) -> Tensor:
        with torch.no_grad():
            features = (self.guide or network).predict(images, plain=self.guide_is_plain).features
        area = salient_area(features, images.shape[2:], self.options.salient_threshold)
        return erase_salient(images, area, self.options.erase_ratio)

    def __call__(self, network: ErdfNet, batch: Batch) -> Tensor:
        images, target = batch["image"], batch["target"].clone()
        if self.keep_detection and self.guide:
            with torch.no_grad():
                target[:, CNV] = self.guide.predict(images).logits[:, CNV].sigmoid()
        count = round(len(images) * self.erased_share) if network.training else 0
        erased = None
        if count and self.options.erasing == Erasing.RANDOM:
            images = torch.cat([erase_random(images[:count]), images[count:]])
        elif count and self.options.erasing == Erasing.SALIENT and self.options.fifm:
            erased = self._erase(network, images[:count])
        prediction = network.predict(images, erased, plain=self.plain)
        tissues = network.segment(prediction.pyramid)
        loss = label_loss(prediction.logits, tissues, batch | {"target": target}, self.tissue_weight)
        return loss + HINT_WEIGHT * _hint_loss(network, prediction, batch) if "has_hints" in batch else loss
