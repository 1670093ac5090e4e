"""Fit the simulator's sign formulas to the readings (see relabel.py), and measure how well its labels agree.

python benchmarks/sign_labels.py DATA
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
from accuracy import grey
from relabel import read_shares
from scipy.optimize import minimize

from cnvtool.arrays import Floats, Grey
from cnvtool.evaluation.statistics import proportion
from cnvtool.manifests.rows import Row
from cnvtool.parallel import ordered_map
from cnvtool.simulation.octa import SIGNS, SimulatedEye, simulate_eye
from cnvtool.simulation.sign_labels import FORMULAS

SEED = 5
FITTED = 3072  # readings; the rest measure


def simulate_case(case: int, inner_slabs: list[Grey]) -> SimulatedEye:
    rng = np.random.default_rng((SEED, case))
    rng.random()  # `simulate` first draws whether the case is a wrong picture
    return simulate_eye(rng, inner_slabs=inner_slabs, odds=SIGNS)


def fit(values: Floats, shares: Floats) -> list[float]:
    """The bias, then the weights."""
    known = np.isfinite(values.sum(axis=1) + shares)
    terms, shares = np.insert(values[known], 0, 1, axis=1), shares[known]
    best = minimize(lambda w: np.logaddexp(0, terms @ w).sum() - shares @ terms @ w, np.zeros(terms.shape[1]))
    return best.x.round(2).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    inner_slabs = [grey(file) for file in sorted(parser.parse_args().data.glob("octa/inner-retina/*.jpg"))[:80]]
    readings = {patient: each for patient, each in read_shares().items() if patient.startswith(f"sim{SEED}-")}
    eyes = ordered_map(lambda patient: simulate_case(int(patient.split("-")[1]), inner_slabs), readings, 2)
    appearances, signs = zip(*((eye.appearance, eye.signs) for eye in eyes), strict=True)
    labels = {sign: np.array([each.get(sign, np.nan) for each in signs], float) for sign in FORMULAS}
    for sign, formula in FORMULAS.items():
        values = np.array([[getattr(each, name, np.nan) for name in formula.weights] for each in appearances])
        shares, labelled = np.array([each[sign] for each in readings.values()]), np.isfinite(labels[sign])
        bias, *weights = fit(values[:FITTED], shares[:FITTED])
        decided = FITTED + np.flatnonzero((labelled & (np.abs(shares - 0.5) > 0))[FITTED:])
        rows = [Row(number=case, image=Path(str(case))) for case in decided]
        agreement = proportion(labels[sign][decided] == (shares[decided] > 0.5), rows)
        print(f"{sign}: Formula({bias}, {dict(zip(formula.weights, weights, strict=True))})")
        print(f"  labels {labelled.mean():.2f} of the lesions; agreement {agreement}, n = {agreement.n}")
    for one, other in combinations(labels, 2):
        both = np.isfinite(labels[one] + labels[other])
        print(f"{one} and {other} differ in {np.mean(labels[one][both] != labels[other][both]):.2f} of {both.sum()}")


if __name__ == "__main__":
    main()
