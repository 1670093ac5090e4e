"""From the frames of a volume to one answer for the eye."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cnvtool.arrays import Floats
from cnvtool.subtype.analysis import decide
from cnvtool.subtype.finding import SubtypeFinding
from cnvtool.vocabulary import Status, Subtype

CHANCE_SHARE = 0.05  # of a healthy volume's frames may be doubtful by chance, as long as none is likely CNV
LIKELY = 0.8  # a single frame this likely to show CNV is never put down to chance
DISSENT_SHARE = 0.1  # of the typed frames may name a second part by error
MOST_DECIDING = 3


def _shares(frames: Sequence[SubtypeFinding]) -> Floats:
    return np.array([list((frame.probabilities or {}).values()) for frame in frames])


def _pool_types(frames: Sequence[SubtypeFinding], thresholds: Mapping[str, float]) -> Floats:
    """A part, under or above the RPE, is present if the frames that show it best show it."""
    lesions = [frame for frame in frames if (frame.cnv_probability or 0) >= thresholds["cnv"] or frame.subtype]
    typed = np.array([frame.status == Status.OK for frame in lesions])
    witnesses = 1 + int(DISSENT_SHARE * typed.sum())
    # A frame torn between Type 2 and mixed names no type, yet is sure of the part above the RPE.
    parts = (1 - _shares(lesions)[:, other] for other in (1, 0))
    under, above = (np.sort(part[typed | (part >= thresholds["type"])])[-witnesses:].mean() for part in parts)
    pooled = np.array([1 - above, 1 - under, max(under + above - 1, 0)])
    return pooled / pooled.sum()


def _deciding(frames: Sequence[SubtypeFinding], read: list[int]) -> tuple[int, ...]:
    """The best frame of each type that was named, then the next best."""

    def strength(index: int) -> tuple[bool, float]:
        frame = frames[index]
        lean = max((frame.probabilities or {}).values()) if frame.subtype else 1
        return frame.status == Status.OK, (frame.cnv_probability or 0) * lean

    ranked = sorted(read, key=strength, reverse=True)
    firsts = [next((i for i in ranked if frames[i].subtype == subtype), None) for subtype in Subtype]
    chosen = dict.fromkeys([index for index in firsts if index is not None] + ranked)
    return tuple(sorted(list(chosen)[:MOST_DECIDING]))


def pool_frames(frames: Sequence[SubtypeFinding], thresholds: Mapping[str, float]) -> SubtypeFinding:
    read = [index for index, frame in enumerate(frames) if frame.status.answered]
    if not read:
        return SubtypeFinding(frames[0].status, frames[0].reason)
    cnv = np.array([frames[index].cnv_probability for index in read], float)
    typed = [frame for frame in frames if frame.status == Status.OK]
    if typed:
        answer = decide(_pool_types(frames, thresholds), cnv.max(), 0, thresholds)
        named = {frame.subtype for frame in typed}
        if (answer.subtype != Subtype.MIXED and len(named) > 1) or answer.status != Status.OK:
            reason = "The frames disagree on the type, so the lesion may be mixed: review the deciding frames."
            answer = replace(answer, status=Status.UNCERTAIN, subtype=None, reason=reason)
    else:
        lean = np.average(_shares([frames[index] for index in read]), axis=0, weights=cnv + 1e-6)
        # Noise strikes frames singly, whereas a faint lesion shows in neighbours.
        strongest_pair = np.minimum(cnv[1:], cnv[:-1]).max(initial=0)
        doubtful = np.count_nonzero(cnv >= thresholds["no_cnv"])
        by_chance = doubtful <= CHANCE_SHARE * len(read) and cnv.max() < LIKELY and strongest_pair < LIKELY / 2
        answer = decide(lean / lean.sum(), np.sort(cnv)[-1 - doubtful] if by_chance else cnv.max(), 1, thresholds)
    if len(read) < len(frames) and answer.status == Status.NO_CNV:
        reason = f"{len(frames) - len(read)} of {len(frames)} frames could not be read, so CNV is not ruled out."
        answer = replace(answer, status=Status.UNCERTAIN, reason=reason)
    return replace(answer, deciding_frames=_deciding(frames, read))
