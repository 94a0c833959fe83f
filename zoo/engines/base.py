"""The seam between training and arithmetic. An engine computes gradients and runs steps; it decides nothing.

All that crosses the seam is a NumPy array, or a `Resident` one. The precision of the rows is that of the work.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.networks.base import Network
from zoo.networks.blocks import Block
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

Statistic = Callable[[Array, Array, Array, Ops], Array]
"""Of some rows' features, targets and weights. It adds up over rows, and a row of no weight adds nothing."""


@dataclass(frozen=True)
class Rows:
    """Features `(n, d)`, targets `(n, outputs)` and row weights `(n,)`, all float32 or all float64."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.x[rows], self.y[rows], self.weights[rows])

    def thinned(self, most: int) -> "Rows":
        """At most `most` rows, spread evenly over these."""
        return self if len(self) <= most else self.take(np.linspace(0, len(self) - 1, most).astype(int))


@dataclass(frozen=True)
class Ball:
    centre: np.ndarray
    radius: float


class Objective(Protocol):
    """The weighted mean loss of one network over all rows, as a function of its flat weights."""

    def gradient(self, weights: np.ndarray) -> np.ndarray: ...

    def descend(self, weights: np.ndarray, step_sizes: np.ndarray, ball: Ball | None = None) -> np.ndarray:
        """The weights after one `gradient_step` of each size, each followed by `project` if there is a ball."""
        ...


@dataclass(frozen=True)
class Resident:
    """An array that stays on a device until NumPy asks for it. `place` tells its engine where it is."""

    fetch: Callable[[], np.ndarray]
    place: Any

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.fetch(), dtype)


@dataclass(frozen=True)
class Members:
    """M subnetworks in their tanh form (see `ParallelNetwork.from_tanh`), each with its own loss and rows.

    Member m predicts `offset[m]` plus its block's output. A step of size λ moves weight j by about
    `λ·rate[m, j]`, and shrinks it by the share `λ·decay[m, j]`.

    Adam sees the gradient times `rate`. Where layer l has an orthogonal matrix Q = `bases[l][m]`, Adam works in
    that basis: it sees QᵀG for the layer's `(fan_in + 1, fan_out)` gradient G, and its direction D is used as QD.
    The first moments are turned into it for the chunk. The second stay as they are, but none below its first moment's
    square, or the next step along an axis without variance, such as the sum of a column's indicators, would be huge.
    """

    weights: np.ndarray  # (M, block), like the next four
    mean: np.ndarray | Resident
    square: np.ndarray | Resident
    rate: np.ndarray
    decay: np.ndarray
    offset: np.ndarray  # (M, outputs)
    jitter: np.ndarray  # (M, inputs): the deviation of the noise added to each input
    bases: Mapping[int, np.ndarray] = field(default_factory=dict)  # each (M, fan_in + 1, fan_in + 1)
    dropout: float = 0.0  # the deviation of the factor on each SiLU neuron


@dataclass(frozen=True)
class Batches:
    """At step s member m trains on the rows `rows[m, positions[s]]`.

    Its loss is the mean over that batch of row weight times row loss. To input i of the batch's row t it adds
    `jitter[m, i] * noise[noise_starts[s] + i * batch + t]`. SiLU neuron j, counted through all the layers, is
    multiplied by 1 + `dropout` times the noise that input `inputs + j` would have.
    """

    rows: np.ndarray  # (M, rows each), int32
    positions: np.ndarray  # (steps, batch), int32
    step_sizes: np.ndarray  # (steps,): λ
    corrections: np.ndarray  # (steps,): Adam's start-up factor, which multiplies the step but not the decay
    noise: np.ndarray
    noise_starts: np.ndarray  # (steps,), int64


@dataclass(frozen=True)
class Chunk:
    """Some Adam steps for some members."""

    network: ParallelNetwork
    rows: Rows
    loss: Loss
    members: Members
    batches: Batches


class Engine(Protocol):
    description: str
    """For the summary and the card, such as "fused CPU engine, 2 threads"."""
    compiles: bool
    """Whether it runs programs of fixed shapes on a device, and so pays for each new shape and each result."""

    def for_work(self, multiplications: int) -> "Engine":
        """This engine; or the CPU's, if that would have done so much before this one had compiled it."""
        ...

    def outputs(self, network: Network, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The network's untruncated outputs, `(n, outputs)`."""
        ...

    def contributions(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
        """What each subnetwork adds to the outputs, `(n, K, outputs)`."""
        ...

    def summed(self, statistic: Statistic, start: np.ndarray, blocks: Sequence[Block], rows: Rows) -> np.ndarray:
        """`start` plus the rows' statistic, whose features are the outputs of the blocks' networks, side by side."""
        ...

    def objective(self, network: Network, rows: Rows, loss: Loss) -> Objective: ...

    def train_members(self, chunks: Sequence[Chunk]) -> list[Members]:
        """Each chunk's members, with the weights and moments after its steps.

        The next chunks of some or all of them may follow in one call, with new batches, rates, decays and bases.
        """
        ...

    def member_outputs(
        self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """Each tanh-form block of `weights (M, block)` on its own `rows (M, m)` of x: `(M, m, outputs)`, no offset."""
        ...
