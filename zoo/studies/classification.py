"""A classifier's excess risks. With η known they are integrals over x alone, free of the labels' noise."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from zoo.data.builtin.synthetic import SyntheticProblem
from zoo.networks.losses import margin_loss
from zoo.networks.margins import MARGINS
from zoo.studies import fitting
from zoo.studies.base import Series
from zoo.theory.losses import LossName, rate_exponent

MEASURES = {"excess_risk": "excess surrogate risk", "excess_misclassification": "excess 0-1 risk"}


def excess_risks(scores: np.ndarray, eta: np.ndarray, loss: LossName, n: int) -> dict[str, float]:
    """R(f) - R(f₀) of Shen et al.'s equations 12 and 14, and the same for the sign of f under the 0-1 loss."""
    # f₀ ranges over all functions, so the net's bound B is lifted. Only the floor belongs to the loss itself.
    phi = replace(margin_loss(loss, None, n), low=-math.inf)
    phi = phi if loss == "floored-cross-entropy" else replace(phi, high=math.inf)
    best = np.clip(MARGINS[phi.kind].minimiser(np.clip(eta, 1e-12, 1 - 1e-12), np), -phi.high, phi.high)

    def risk(f: np.ndarray) -> float:
        return float(np.mean(eta * phi.rows(1, f[:, None]) + (1 - eta) * phi.rows(-1, f[:, None])))

    wrong = (scores > 0) != (eta > 0.5)
    return {
        "excess_risk": risk(scores) - risk(best),
        "excess_misclassification": float(np.mean(wrong * np.abs(2 * eta - 1))),
    }


def rates(loss: LossName, d: int, smoothness: float) -> dict[str, float]:
    """Near 0, ψ is linear for hinge and quadratic for the rest, which halves their exponent for the 0-1 risk."""
    exponent = rate_exponent(loss, d, smoothness)
    return {"excess_risk": exponent, "excess_misclassification": exponent / (1 if loss == "hinge" else 2)}


def risk_series(
    name: str,
    recipe: str,
    problem: SyntheticProblem,
    settings: Mapping[str, Any],
    test_rows: int,
    theory: Mapping[str, float],
) -> Series:
    """A recipe's excess risks against n, under the loss in its `settings`."""

    def fit(n: int, seed: int) -> dict[str, float]:
        from zoo.model.numpy_view import network_outputs

        model = fitting.train(recipe, problem, n, seed, settings)
        x = fitting.integration_points(problem, test_rows)
        scores = network_outputs(model.fitted, model.encode(x))[:, 0].astype(float)
        return excess_risks(scores, problem.truth(x), settings["loss"], n)

    return Series(name, fit, theory)
