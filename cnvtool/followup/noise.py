from cnvtool.reporting.fields import QUANTITIES

NOISE = dict.fromkeys(QUANTITIES, (0.1, 0))
