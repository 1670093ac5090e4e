"""What ERDF-Net's outputs mean, in their order."""

from cnvtool.vocabulary import COMPONENTS

OUTPUTS = ("type1", "type2", "mixed", "cnv", "untypable", *COMPONENTS)
TYPES = slice(0, 3)
CNV, UNTYPABLE, UNDER_RPE, ABOVE_RPE = range(3, 7)
TISSUES = (*COMPONENTS, "rpe")
HINTS = ("hint_16", "hint_32")  # summaries of a teacher's feature maps at these strides
HINT_WIDTH = 64
