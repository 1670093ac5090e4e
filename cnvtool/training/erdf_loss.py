"""What ERDF-Net is trained to minimise, in each of its two stages."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cnvtool.networks.erasing import erase_random, erase_salient, salient_area
from cnvtool.networks.erdf import ErdfNet
from cnvtool.networks.outputs import CNV, TYPES
from cnvtool.training.loop import Batch
from cnvtool.training.options import Erasing, TrainOptions

BINARY_WEIGHTS = (0.9, 0.3, 0.3, 0.3)  # of cnv, untypable and the two components, beside 1 for the type
TISSUE_WEIGHT = 4.0  # lesions cover few cells, so this loss is small


@dataclass(frozen=True)
class ErdfLoss:
    options: TrainOptions
    plain: bool = False  # stage 1
    guide: ErdfNet | None = None  # the frozen network that points out the salient area; None: the trained one
    guide_is_plain: bool = True
    erased_share: float = 0.0  # of each batch
    keep_detection: bool = False  # take the CNV target from `guide`, for data that cannot teach it

    def _erase(self, network: ErdfNet, images: Tensor) -> Tensor:
        with torch.no_grad():
            features = (self.guide or network).predict(images, plain=self.guide_is_plain).features
        area = salient_area(features, images.shape[2:], self.options.salient_threshold)
        return erase_salient(images, area, self.options.erase_ratio)

    def __call__(self, network: ErdfNet, batch: Batch) -> Tensor:
        images, target, weight = batch["image"], batch["target"].clone(), batch["weight"]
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
        logits = prediction.logits.float()

        types = -(target[:, TYPES] * logits[:, TYPES].log_softmax(1) * weight[:, TYPES]).sum(1)
        binary = functional.binary_cross_entropy_with_logits(logits[:, CNV:], target[:, CNV:], reduction="none")
        loss = (types + (binary * weight[:, CNV:] * logits.new_tensor(BINARY_WEIGHTS)).sum(1)).mean()
        # Runs on all samples so that every process has the same gradients to exchange.
        tissues = functional.binary_cross_entropy_with_logits(
            network.segment(prediction.pyramid).float(), batch["tissues"], reduction="none"
        )
        known = batch["has_tissues"]
        return loss + TISSUE_WEIGHT * (tissues.mean((1, 2, 3)) * known).sum() / known.sum().clamp(min=1)
