"""The constants of each surrogate loss in Shen et al., from its definition φ(a), where a = y·f(x).

The paper tabulates hinge and cross entropy. The rest, and their rates, we derive from its definitions.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace

from zoo.errors import ZooError
from zoo.networks.margins import MARGINS, LossName, Margin
from zoo.theory.quantities import quantity

_SCALARS = SimpleNamespace(abs=abs, exp=math.exp, log=math.log, log1p=math.log1p)


@dataclass(frozen=True)
class LossConstants:
    formula: str = quantity("φ(a), where a = y·f(x)")
    minimiser: str = quantity("f₀, where η = P(Y = 1 | x)")
    calibration: str = quantity("ψ(θ): ψ(excess 0-1 risk) ≤ excess φ-risk; H is the binary entropy")
    bound: float = quantity("B ≥ |f|")
    truncation: float = quantity("T ≤ B, where f₀ is clipped")
    largest: float = quantity("φ_B, the largest loss on [-B, B]")
    lipschitz: float = quantity("B_φ, the Lipschitz constant on [-B, B]")
    truncation_error: float = quantity("Δ(T), the least loss on [-T, T] less the least of all")


@dataclass(frozen=True)
class Surrogate:
    """A convex loss, least at a = `least_at` and infinite at `pole`."""

    margin: Margin
    formula: str
    minimiser: str
    calibration: str
    psi: Callable[[float], float]
    least_at: float = math.inf
    pole: float = -math.inf

    def value(self, a: float) -> float:
        return 0.0 if a == math.inf else float(self.margin.value(a, _SCALARS)) + 0.0  # no negative zero

    def constants(self, bound: float, truncation: float) -> LossConstants:
        if -bound <= self.pole:
            raise ZooError(f"This loss is infinite at {self.pole}, so bound must be below {-self.pole}, not {bound}.")
        if truncation > bound:
            raise ZooError(f"The setting truncation must be at most bound, which is {bound:.6g}, not {truncation}.")
        return LossConstants(
            formula=self.formula,
            minimiser=self.minimiser,
            calibration=self.calibration,
            bound=bound,
            truncation=truncation,
            largest=self.value(-bound),
            lipschitz=self.margin.slope(-bound),
            truncation_error=self.value(min(truncation, self.least_at)) - self.value(self.least_at),
        )

    def misclassification(self, excess_risk: float) -> float:
        """ψ⁻¹: the excess 0-1 risk that an excess φ-risk allows, which is at most 1."""
        low, high = 0.0, 1.0
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if self.psi(middle) < excess_risk else (low, middle)
        return high


def _entropy_gap(theta: float) -> float:
    """log 2 - H((1 + θ)/2), for θ < 1. The paper's θ² is too large: θ²/2 is the bound that holds."""
    return theta * math.atanh(theta) + math.log1p(-(theta**2)) / 2


_ENTROPY_GAP = "log 2 - H((1 + θ)/2)"

LOSSES = {
    "hinge": Surrogate(MARGINS["hinge"], "max(1 - a, 0)", "sign(2η - 1)", "θ", lambda t: t, least_at=1),
    "cross-entropy": Surrogate(
        MARGINS["cross-entropy"], "-log(0.5 + a)", "η - 0.5", _ENTROPY_GAP, _entropy_gap, least_at=0.5, pole=-0.5
    ),
    "logistic": Surrogate(MARGINS["logistic"], "log(1 + exp(-a))", "logit η", _ENTROPY_GAP, _entropy_gap),
    "exponential": Surrogate(
        MARGINS["exponential"], "exp(-a)", "logit(η)/2", "1 - √(1 - θ²)", lambda t: t**2 / (1 + math.sqrt(1 - t**2))
    ),
    "least-squares": Surrogate(MARGINS["least-squares"], "(1 - a)²", "2η - 1", "θ²", lambda t: t**2, least_at=1),
}


def floored(floor: float) -> Surrogate:
    """Section 5's modified cross entropy, which is flat from a = `floor` = 0.5 - 1/log n on."""
    corner = 2 * floor  # past this θ the minimiser stays at the floor, so ψ goes on along its tangent
    return replace(
        LOSSES["cross-entropy"],
        formula=f"-log(0.5 + min(a, {floor:.4g}))",
        minimiser=f"η - 0.5, clipped at ±{floor:.4g}",
        calibration=f"{_ENTROPY_GAP}, linear past θ = {corner:.4g}",
        psi=lambda theta: _entropy_gap(min(theta, corner)) + max(theta - corner, 0) * math.atanh(corner),
        least_at=floor,
    )


def rate_exponent(name: LossName, d: int, smoothness: float) -> float:
    """The power of n in the excess φ-risk, up to logarithms. It halves where B_φ must grow as a power of n."""
    return -smoothness / (d + 2 * smoothness) / (2 if name in ("cross-entropy", "exponential") else 1)


def balanced_bound(name: LossName, n: int, d: int, smoothness: float) -> float:
    """T = B that makes Δ(T) fall at that rate. For the cross entropies (section 5) it is negative while n is small."""
    exponent = rate_exponent(name, d, smoothness)
    match name:
        case "cross-entropy":
            return 0.5 - n**exponent  # the paper drops the exponent's minus sign
        case "floored-cross-entropy":
            return 0.5 - 1 / math.log(n)
        case "logistic" | "exponential":
            return -exponent * math.log(n)
    return 1.0
