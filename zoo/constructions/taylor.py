"""Kohler's Theorem 3: a parallel logistic network that follows a piecewise Taylor polynomial."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import block_diag

from zoo.constructions.checking import Construction, Function, measure, require_positive, require_whole
from zoo.constructions.products import MAX_NEURONS, Piece, as_model, monomial, product_tree
from zoo.errors import ZooError
from zoo.system.memory import require_memory
from zoo.theory.kohler import degree

Powers = tuple[int, ...]
Derivative = Callable[[np.ndarray, Powers], np.ndarray]

OPEN_GATE = 40.0  # σ(40) is 1 in float64


def taylor_network(
    function: Function,
    d: int,
    smoothness: float,
    num_cells: int,
    derivative: Derivative | None = None,
    bound: float = 1.0,
) -> Construction:
    """One `ParallelLogistic` within c/K^p of a (p, C)-smooth function on [-A, A]^d.

    It computes Σₖ Pₖ(x)·Πⱼ σ(M·(xⱼ - uₖⱼ)) over the cells' lower corners uₖ, where the polynomials Pₖ at or below
    a corner add up to the Taylor polynomial there. Each monomial of each Pₖ is one subnetwork.

    Args:
        function: maps points `(n, d)` to values `(n,)`.
        d: the number of inputs.
        smoothness: p.
        num_cells: K, the cells along each axis.
        derivative: needed for p > 1. `derivative(points, (1, 0))` is ∂f/∂x₁ at the points, and so on.
        bound: A.
    """
    require_whole("d", d, 1)
    require_whole("num_cells", num_cells, 1)
    require_positive("smoothness", smoothness)
    require_positive("bound", bound)
    q, num_neurons = degree(smoothness), math.ceil(2 * smoothness + 2 * d)
    if num_neurons > MAX_NEURONS:
        raise ZooError(f"Float64 cannot hold this network. Keep d + smoothness to at most {MAX_NEURONS // 2}.")
    if q and derivative is None:
        raise ZooError(f"A smoothness of {smoothness} needs derivatives up to order {q}. Pass `derivative`.")
    monomials = [powers for powers in itertools.product(range(q + 1), repeat=d) if sum(powers) <= q]
    count, width = int(num_cells) ** d * len(monomials), num_neurons * (q + d)
    require_memory(32 * count * width**2, f"A network of {count:,} subnetworks", "Lower `num_cells`.")

    def values(points: np.ndarray, orders: Powers = ()) -> np.ndarray:
        name, found = (
            ("derivative", derivative(points, orders)) if derivative and any(orders) else ("function", function(points))
        )
        found = np.asarray(found, float)
        if found.shape not in ((len(points),), (len(points), 1)) or not np.isfinite(found).all():
            raise ZooError(f"`{name}` must return one finite number for each row of its (n, {d}) points.")
        return found.ravel()

    # The construction is laid out on [-1, 1]^d, in x/A, so that its factors are small whatever A is.
    corners = np.array(list(itertools.product(np.linspace(-1, 1, num_cells + 1)[:-1], repeat=d)))
    derivatives = {orders: values(bound * corners, orders) * bound ** sum(orders) for orders in monomials}
    taylor = np.array([_coefficient(powers, corners, derivatives) for powers in monomials])
    increments = taylor.reshape(-1, *[num_cells] * d)
    for axis in range(1, d + 1):  # the paper's recursion for Pₖ is a backward difference along every axis
        increments = np.diff(increments, axis=axis, prepend=0)

    first = _factors(monomials, corners, num_cells, num_neurons)
    blocks = [first._replace(kernel=first.kernel / bound), *product_tree(q + d, num_neurons)]
    coefficients = increments.ravel() * float(num_cells) ** (q + d)
    rounding = np.finfo(float).eps * np.abs(coefficients).sum() * np.abs(blocks[-1].readout).sum()
    if rounding > np.abs(taylor).max() / num_cells**smoothness:
        raise ZooError(
            f"Float64 cannot hold this network: rounding errors of up to {rounding:.1e} would hide what "
            f"{num_cells} cells gain. Lower `num_cells` or `smoothness`."
        )
    return measure(as_model(blocks, coefficients, "taylor"), values, bound, batch_size=max(1, 2**23 // (count * width)))


def _coefficient(powers: Powers, corners: np.ndarray, derivatives: dict[Powers, np.ndarray]) -> np.ndarray:
    """The coefficient of x^powers in each corner u's Taylor polynomial, Σⱼ Dʲf(u)·(x - u)ʲ/j!."""
    total = np.zeros(len(corners))
    for orders, value in derivatives.items():
        if ((rest := np.subtract(orders, powers)) >= 0).all():
            total += value * np.prod((-corners) ** rest, axis=1) / math.prod(map(math.factorial, [*powers, *rest]))
    return total


def _factors(monomials: Sequence[Powers], corners: np.ndarray, num_cells: int, num_neurons: int) -> Piece:
    """The first layer, for each monomial and corner: q factors that are an input or 1, then d gates, all over K."""
    q, d = max(map(sum, monomials)), corners.shape[1]
    identity = monomial(1, num_neurons)
    slope = num_cells * math.log(num_cells) ** 2
    # The paper has a gate on the cube's lower faces too. It is ½ there, and for d > 1 that error never falls.
    on_face = corners == -1
    gate_kernel = np.where(on_face, 0, slope)[:, None, :] * np.eye(d)
    gate_bias = np.where(on_face, OPEN_GATE, -slope * corners)

    kernels, biases = [], []
    for powers in monomials:
        chosen = np.repeat(np.eye(d + 1), [*powers, q - sum(powers)], axis=1)  # rows: x₁ … x_d, then the constant 1
        weights = np.kron(chosen, identity.kernel) / num_cells
        weights[d] += np.tile(identity.bias, q)
        weights = np.broadcast_to(weights, (len(corners), *weights.shape))
        kernels.append(np.concatenate([weights[:, :d], gate_kernel], axis=2))
        biases.append(np.concatenate([weights[:, d], gate_bias], axis=1))
    return Piece(
        np.concatenate(kernels), np.concatenate(biases), block_diag(*[identity.readout] * q, np.eye(d) / num_cells)
    )
