"""Kohler's Theorem 1, worked out for one problem."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from zoo.settings import resolve, setting
from zoo.theory import kohler
from zoo.theory.quantities import Magnitude, Sample, TheoryResult, open_constant, quantity


@dataclass(frozen=True)
class ParallelSettings:
    num_subnetworks: int | None = setting(None, "K; by default the power of n that K must outgrow", minimum=1)
    c1: float = open_constant(1.0, "the range of the hidden layers' start; 'sufficiently large'")
    c2: float = open_constant(1.0, "the scale of the input layer's start; 'sufficiently large'")
    c3: float = open_constant(1.0, "the scale of the truncation; c3·c4 ≥ 2")
    c4: float = open_constant(2.0, "a property of the data, E exp(c4·Y²) < ∞")
    c5: float = open_constant(1.0, "the scale of the step size")
    c6: float = open_constant(1.0, "the scale of the number of steps")
    c7: float = open_constant(1.0, "the factor of the error bound, which depends on the data and on ε")


@dataclass(frozen=True)
class ParallelTheory(TheoryResult):
    problem: Sample = quantity("Problem")
    depth: int = quantity("L = ⌈log₂(q + d)⌉ + 1, where q = ⌈p⌉ - 1")
    width: int = quantity("r = 2⌈(2p + d)²⌉")
    tau: float = quantity("τ = 1/(2p + d)")
    input_bound: float = quantity("the input layer starts uniform on ±c2·log(n)·n^τ")
    truncation: float = quantity("β = c3·log n")
    required_exponent: int = quantity("K must outgrow n to the power 4r(r + 1)(L - 1) + r(4d + 6) + 6")
    required_subnetworks: Magnitude = quantity("n to that power")
    num_subnetworks: Magnitude = quantity("K, as used below")
    step_size: Magnitude = quantity("λ = c5/(n·K³)")
    steps: Magnitude = quantity("t = ⌈c6·K³/β⌉")
    flow_time: Magnitude = quantity("λ·t, about c5·c6/(n·β) whatever K is")
    rate_exponent: float = quantity("-2p/(2p + d)")
    error_bound: Magnitude = quantity("c7·n^rate; the theorem bounds the expected L₂ error by this times n^ε")
    settings: ParallelSettings = quantity("Settings")
    notes: list[str] = quantity("Notes")


def parallel(n: int, d: int, smoothness: float, **constants: Any) -> ParallelTheory:
    """What Kohler's Theorem 1 prescribes and promises. `constants` are the fields of `ParallelSettings`.

    >>> theory = parallel(1000, 1, 1)
    >>> theory.depth, theory.width, theory.required_exponent
    (1, 18, 186)
    """
    problem = resolve(Sample, {"n": n, "d": d, "smoothness": smoothness})
    settings = resolve(ParallelSettings, constants)
    n, d, p = problem.n, problem.d, problem.smoothness
    truncation = kohler.truncation(n, settings.c3)
    required = Magnitude.of(n) ** kohler.required_exponent(d, p)
    if settings.num_subnetworks is None:
        count = required
        steps = settings.c6 * count**3 * Magnitude.of(truncation) ** -1
    else:
        count = Magnitude.of(settings.num_subnetworks)
        steps = Magnitude.of(kohler.steps(n, settings.num_subnetworks, settings.c3, settings.c6))
    step_size = settings.c5 * (n * count**3) ** -1
    # Where K³ is astronomical it must cancel on paper: its logarithm would round the other factors away.
    flow_time = step_size * steps if steps.value else (Magnitude.of(n) * truncation) ** -1 * settings.c5 * settings.c6
    return ParallelTheory(
        problem=problem,
        depth=kohler.depth(d, p),
        width=kohler.width(d, p),
        tau=kohler.tau(d, p),
        input_bound=kohler.input_bound(n, d, p, settings.c2),
        truncation=truncation,
        required_exponent=kohler.required_exponent(d, p),
        required_subnetworks=required,
        num_subnetworks=count,
        step_size=step_size,
        steps=steps,
        flow_time=flow_time,
        rate_exponent=kohler.rate_exponent(d, p),
        error_bound=settings.c7 * Magnitude.of(n) ** kohler.rate_exponent(d, p),
        settings=settings,
        notes=list(_notes(p, settings, count.log10 < required.log10)),
    )


def _notes(smoothness: float, settings: ParallelSettings, too_few: bool) -> Iterator[str]:
    yield "The theorem is asymptotic and leaves c1 to c7 open: it promises a rate, and no error at any one n."
    if smoothness < 0.5:
        yield "The theorem does not apply: it needs a smoothness of at least 0.5."
    if settings.c3 * settings.c4 < 2:
        yield "The theorem does not apply: it needs c3·c4 ≥ 2."
    if too_few:
        yield "The theorem does not apply: num_subnetworks is below the power of n that it must outgrow."
