"""The theorems of Shen et al., worked out for one problem."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from zoo.errors import ZooError
from zoo.settings import resolve, setting
from zoo.theory import losses, shen
from zoo.theory.losses import LossConstants, LossName
from zoo.theory.quantities import LARGEST_CONSTANT, Magnitude, Sample, TheoryResult, open_constant, quantity

FALLBACK_BOUND = 0.25  # the middle of the cross entropies' range, for an n at which section 5's choice is negative


@dataclass(frozen=True)
class ToeplitzSettings:
    loss: LossName = setting("cross-entropy", "the surrogate loss φ")
    bound: float | None = setting(None, "B; by default the choice that gives the rate", above=0, maximum=500)
    truncation: float | None = setting(None, "T; by default B", above=0)
    filter_length: int = setting(2, "s, the shortest filter length", minimum=2)
    width_factor: int = setting(1, "N", minimum=1)
    depth_factor: int | None = setting(None, "M; by default section 5's", minimum=1)
    norm: float = setting(1.0, "B₀, the target's Hölder or Sobolev norm", above=0, maximum=LARGEST_CONSTANT)
    integrability: float | None = setting(None, "p of the Sobolev space; by default ∞", minimum=1)
    failure_probability: float = setting(0.05, "δ", above=0, below=1)
    intrinsic_dimension: int | None = setting(None, "d_M; set it for Theorems 2.4 and 4.7", minimum=1)
    distortion: float = setting(0.5, "ε of the manifold's embedding", minimum=1e-6, below=1)
    c0: float = open_constant(1.0, "C₀ of the stochastic error in Theorem 4.6")
    c1: float = open_constant(1.0, "C₁ of the stochastic error in Theorem 4.7")
    c2: float = open_constant(1.0, "C₂ of the manifold's approximation error and radius")
    embedding_constant: float = open_constant(1.0, "the factor that the O of equation 9 hides")


@dataclass(frozen=True)
class Guarantee:
    """A class of networks for inputs of one dimension, and the bounds on its empirical risk minimiser."""

    depth_factor: int = quantity("M; section 5 takes ⌊n^(d/(2d + 4β))⌋")
    width: Magnitude = quantity("W of (7), which by (5) is also the longest filter allowed")
    depth: Magnitude = quantity("L, at most (4)")
    size: Magnitude = quantity("S, at most (6)")
    holder_error: Magnitude = quantity("E|f - f_CNN| for a Hölder f: Theorem 2.2, or 2.4 on a manifold")
    stochastic_error: Magnitude = quantity("Theorem 4.2, with probability 1 - δ")
    approximation_error: Magnitude = quantity("B_φ·holder_error + Δ(T)")
    excess_risk: Magnitude = quantity("their sum: Theorem 4.6, or 4.7 on a manifold")
    excess_misclassification: float = quantity("ψ⁻¹(excess_risk), at most 1")
    rate_exponent: float = quantity("the excess risk's power of n, up to logarithms, with the default M and B")
    loss: LossConstants = quantity("Loss")


@dataclass(frozen=True)
class Sobolev:
    prefactor: Magnitude = quantity("C₀(d, β, p)")
    value_error: Magnitude = quantity("C₀·(NM)^(-2β/d), in Lᵖ")
    derivative_error: Magnitude = quantity("C₀·(NM)^(-2(β - 1)/d), in W¹ᵖ")


@dataclass(frozen=True)
class Manifold(Guarantee):
    reduced_dimension: int = quantity("d_ε of (9), which stands for d above")
    radius: Magnitude = quantity("ρ_ε of (10), the farthest that inputs may lie from the manifold")


@dataclass(frozen=True)
class ToeplitzTheory(Guarantee, TheoryResult):
    problem: Sample = quantity("Problem")
    sobolev: Sobolev | None = quantity("Sobolev (Theorem 2.1)")
    manifold: Manifold | None = quantity("Manifold")
    settings: ToeplitzSettings = quantity("Settings")
    notes: list[str] = quantity("Notes")


def toeplitz(n: int, d: int, smoothness: float, **constants: Any) -> ToeplitzTheory:
    """What Shen et al. prescribe and promise. `constants` are the fields of `ToeplitzSettings`.

    >>> theory = toeplitz(10**6, 1, 1)
    >>> theory.depth_factor, theory.width.value
    (10, 12996)
    """
    problem = resolve(Sample, {"n": n, "d": d, "smoothness": smoothness})
    settings = resolve(ToeplitzSettings, constants)
    prefactor = shen.holder_prefactor(problem.d, problem.smoothness, settings.norm)
    ambient = _guarantee(problem, settings, problem.d, prefactor, settings.c0)
    manifold = _manifold(problem, settings)
    return ToeplitzTheory(
        **vars(ambient),
        problem=problem,
        sobolev=_sobolev(problem, settings, ambient.depth_factor),
        manifold=manifold,
        settings=settings,
        notes=list(_notes(problem, settings, ambient, manifold)),
    )


def _guarantee(problem: Sample, settings: ToeplitzSettings, d: int, prefactor: Magnitude, constant: float) -> Guarantee:
    n, smoothness = problem.n, problem.smoothness
    depth_factor = settings.depth_factor or shen.balanced_depth_factor(n, d, smoothness)
    width = shen.width(d, smoothness, settings.width_factor)
    if settings.filter_length > width:
        raise ZooError(f"The setting filter_length must be at most the width, {width:,}, not {settings.filter_length}.")
    depth = shen.depth(smoothness, depth_factor, width, settings.filter_length)
    size = shen.size(width, depth)

    balanced = losses.balanced_bound(settings.loss, n, d, smoothness)
    balanced = balanced if balanced > 0 else FALLBACK_BOUND
    bound = settings.bound or balanced
    surrogate = losses.floored(balanced) if settings.loss == "floored-cross-entropy" else losses.LOSSES[settings.loss]
    loss = surrogate.constants(bound, settings.truncation or bound)
    holder = prefactor * shen.decay(d, smoothness, settings.width_factor * depth_factor)
    stochastic = shen.stochastic_error(n, size, depth, loss.largest, constant, settings.failure_probability)
    approximation = loss.lipschitz * holder + loss.truncation_error
    excess = stochastic + approximation
    return Guarantee(
        depth_factor=depth_factor,
        width=Magnitude.of(width),
        depth=Magnitude.of(depth),
        size=Magnitude.of(size),
        holder_error=holder,
        stochastic_error=stochastic,
        approximation_error=approximation,
        excess_risk=excess,
        excess_misclassification=surrogate.misclassification(10 ** min(excess.log10, 0)),
        rate_exponent=losses.rate_exponent(settings.loss, d, smoothness),
        loss=loss,
    )


def _sobolev(problem: Sample, settings: ToeplitzSettings, depth_factor: int) -> Sobolev | None:
    d, smoothness, scale = problem.d, problem.smoothness, settings.width_factor * depth_factor
    if not smoothness.is_integer():
        return None
    prefactor = shen.sobolev_prefactor(d, smoothness, settings.norm, settings.integrability or math.inf)
    return Sobolev(prefactor, *(prefactor * shen.decay(d, smoothness - order, scale) for order in (0, 1)))


def _manifold(problem: Sample, settings: ToeplitzSettings) -> Manifold | None:
    d, smoothness, intrinsic = problem.d, problem.smoothness, settings.intrinsic_dimension
    if intrinsic is None:
        return None
    if intrinsic > d:
        raise ZooError(f"The setting intrinsic_dimension must be at most d, which is {d}, not {intrinsic}.")
    reduced = shen.reduced_dimension(d, intrinsic, settings.distortion, settings.embedding_constant)
    prefactor = shen.manifold_prefactor(d, reduced, smoothness, settings.norm, settings.distortion, settings.c2)
    guarantee = _guarantee(problem, settings, reduced, prefactor, settings.c1)
    scale = settings.width_factor * guarantee.depth_factor
    radius = shen.manifold_radius(d, reduced, smoothness, settings.distortion, settings.c2, scale)
    return Manifold(**vars(guarantee), reduced_dimension=reduced, radius=radius)


def _notes(problem: Sample, settings: ToeplitzSettings, ambient: Guarantee, manifold: Manifold | None) -> Iterator[str]:
    n, d, smoothness, loss = problem.n, problem.d, problem.smoothness, settings.loss
    yield "The risk bounds are for an exact minimiser of the empirical risk, which gradient descent does not promise."
    if ambient.excess_risk.log10 >= math.log10(ambient.loss.largest):
        yield "Theorem 4.6 says nothing at this n: its bound exceeds the largest possible loss."
    dimensions = [d, manifold.reduced_dimension] if manifold else [d]
    if settings.bound is None and any(losses.balanced_bound(loss, n, each, smoothness) <= 0 for each in dimensions):
        yield f"Section 5's choice of B is not positive at this n, so {FALLBACK_BOUND} stands in for it."
    if loss == "hinge" or (loss == "least-squares" and ambient.loss.bound > 1):
        yield "This loss is outside Assumption 4.3(b), which needs φ non-increasing and continuously differentiable."
    if not loss.endswith("cross-entropy"):
        yield "Section 5 covers only the cross entropies. We derive this loss's default B and rate from Theorem 4.6."
    if not smoothness.is_integer():
        yield "Theorem 2.1 is left out: it needs a whole-number smoothness."
    if manifold and manifold.reduced_dimension >= d:
        yield "Theorems 2.4 and 4.7 gain nothing here: they need d_ε below d."
