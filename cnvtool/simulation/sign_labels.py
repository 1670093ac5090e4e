"""Labels for a simulated lesion, read from the finished picture. A borderline sign gets none."""

from collections.abc import Mapping
from dataclasses import dataclass

from cnvtool.arrays import Floats, Grey, Mask
from cnvtool.imaging import distance_to, equivalent_radius, sigmoid
from cnvtool.simulation.appearance import Appearance
from cnvtool.simulation.fields import ramp
from cnvtool.vocabulary import Sign

LEAST_FIDELITY = 0.55  # below it, a reader mostly finds that the picture cannot show the signs
BORDERLINE = (0.4, 0.6)


@dataclass(frozen=True)
class SignReading:
    label: bool | None  # None where it is borderline
    shown: float  # from 0 to 1, which ranks the borderline ones

    @classmethod
    def of(cls, present: bool, absent: bool, shown: Floats | float) -> "SignReading":
        """Each sign has a test for being clearly present and one for being clearly absent."""
        return cls(None if present == absent else bool(present), round(float(shown), 3))


@dataclass(frozen=True)
class Formula:
    """How plainly a sign shows, from 0 to 1: a logistic function of some fields of Appearance."""

    bias: float
    weights: dict[str, float]

    def __call__(self, appearance: Appearance) -> float:
        return float(sigmoid(self.bias + sum(getattr(appearance, name) * each for name, each in self.weights.items())))


# Fitted by benchmarks/sign_labels.py to a vision-language model's readings of simulated lesions.
FORMULAS = {
    Sign.SHAPE: Formula(
        -13.92, {"fineness": 1.04, "solidity": 7.19, "fidelity": 4.91, "enclosed": 4.35, "density": -3.18}
    ),
    Sign.BRANCHING: Formula(-5.5, {"fineness": 1.55, "loops_seen": 0.53, "density": 0.98}),
    Sign.ANASTOMOSES: Formula(-6.02, {"loops_drawn": 0.71, "loops_seen": 0.36, "fidelity": 3.97}),
    Sign.ARCADE: Formula(-8.3, {"closure": 1.44, "rim_enclosed": 2.92, "solidity": 5.82, "fidelity": 0.85}),
}


def read_vessel_signs(appearance: Appearance | None, degrees: Mapping[Sign, float]) -> dict[Sign, SignReading]:
    """A label needs the picture and the sign's own degree to agree: loops that only the arcade closes get none."""
    if appearance is None:
        return {}
    if appearance.fidelity < LEAST_FIDELITY:  # teaches doubt, where the formulas would teach absence
        return dict.fromkeys(FORMULAS, SignReading(None, 0.5))
    low, high = BORDERLINE
    shares = {sign: formula(appearance) for sign, formula in FORMULAS.items()}
    return {
        sign: SignReading.of(shown > high and degrees[sign] > 0.5, shown < low and degrees[sign] <= 0.5, shown)
        for sign, shown in shares.items()
    }


def read_halo(choriocapillaris: Grey, lesion: Mask) -> dict[Sign, SignReading]:
    radius, distance = equivalent_radius(lesion), distance_to(lesion)
    near = (distance > 1) & (distance <= max(3, 0.2 * radius))
    far = (distance > max(8, 0.9 * radius)) & (distance <= max(20, 1.5 * radius))
    if not near.any() or far.sum() < near.sum():
        return {}
    loss = 1 - choriocapillaris[near].mean() / max(choriocapillaris[far].mean(), 1e-6)
    return {Sign.HALO: SignReading.of(loss >= 0.35, loss <= 0.12, ramp(loss, 0.12, 0.35))}
