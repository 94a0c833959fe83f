"""A sum of smooth rules, each a product of logistic thresholds on single inputs.

It is the rule ensemble of Friedman and Popescu (2008), with σ in place of each step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.networks.base import Network, unflatten

_GROUP = 128
"""So many rules are evaluated at a time, which bounds the memory of a batch."""


@dataclass(frozen=True)
class RuleNetwork(Network):
    """x ↦ Σᵣ outer[r]·Πⱼ gate[j] over j in `rules[r]`, where gate[j] = σ(sharpness[j]·(x[reads[j]] - threshold[j])).

    The weights are `sharpness`, `threshold` and `outer (rules, outputs)`. It is quickest with the rules in order of
    their length.
    """

    inputs: int
    outputs: int
    reads: tuple[int, ...]
    rules: tuple[tuple[int, ...], ...]
    family: str = "rules"

    def __post_init__(self) -> None:
        if not (self.rules and all(self.rules)):
            raise ValueError("There must be a rule, and each needs a gate.")
        if {gate for rule in self.rules for gate in rule} != set(range(len(self.reads))):
            raise ValueError(f"The rules must use the gates 0 to {len(self.reads) - 1}, and no others.")
        if not 0 <= min(self.reads) <= max(self.reads) < self.inputs:
            raise ValueError(f"A gate must read one of the {self.inputs} inputs.")

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [(len(self.reads),), (len(self.reads),), (len(self.rules), self.outputs)]

    @property
    def size(self) -> int:
        return 2 * len(self.reads) + len(self.rules) * self.outputs

    @property
    def work(self) -> int:
        return self.size + 5 * len(self.reads) + len(self.tables[1])

    @property
    def row_width(self) -> int:
        return len(self.reads) + _GROUP

    @cached_property
    def tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`reads`; the gates of one rule after another; and where each rule's end."""
        arrays = self.reads, np.concatenate(self.rules), np.cumsum([len(rule) for rule in self.rules])
        reads, gates, ends = (np.array(each, np.int32) for each in arrays)
        return reads, gates, ends

    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        return unflatten(weights, self.shapes, ops)

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        return self.sums(self.split(weights, ops), x, ops)

    def sums(self, parts: Sequence[Array], x: Array, ops: Ops) -> Array:
        """`forward`, with the weights as `split` gives them."""
        outer, gates = ops.transpose(parts[2], (1, 0)), self._gates(parts, x, ops)
        first, *rest = (ops.matmul(outer[:, own], values) for own, _, values in self._products(gates, ops))
        return ops.transpose(sum(rest, first), (1, 0))

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        """A rule's slope by the argument of one of its gates is the rule times 1 - that gate."""
        sharpness, _, outer = parts = self.split(weights)
        gates, slopes, total = self._gates(parts, x, ops), ops.transpose(slopes, (1, 0)), 0
        rises, lines = (1 - gates) * sharpness[:, None], ops.transpose(x, (1, 0))
        for own, factors, values in self._products(gates, ops):
            shares = values * ops.matmul(outer[own], slopes)
            for each in factors:
                total += ops.sums_at(shares * ops.take(rises, each, axis=0), self.tables[0][each], lines)
        return ops.transpose(total, (1, 0))

    def with_inputs(self, weights: np.ndarray, at: int, count: int) -> tuple["RuleNetwork", np.ndarray]:
        """The same function with `count` more inputs before input `at`, which it ignores."""
        reads = tuple(i + count * (i >= at) for i in self.reads)
        return RuleNetwork(self.inputs + count, self.outputs, reads, self.rules), weights

    def _gates(self, parts: Sequence[Array], x: Array, ops: Ops) -> Array:
        """`(gates, rows)`, so that the arithmetic runs along the long axis."""
        lines = ops.take(ops.transpose(x, (1, 0)), self.tables[0], axis=0)
        return ops.sigmoid((lines - ops.expand_dims(parts[1], 1)) * ops.expand_dims(parts[0], 1))

    def _products(self, gates: Array, ops: Ops) -> Iterator[tuple[slice, np.ndarray, Array]]:
        """For each run of rules of one length: its place, its gates `(length, rules)` and its values."""
        end = 0
        for _, alike in groupby(self.rules, len):
            run = np.array(list(alike), np.int32)
            for group in np.array_split(run, -(-len(run) // _GROUP)):
                values = ops.take(gates, group[:, 0], axis=0)
                for each in group.T[1:]:
                    values = values * ops.take(gates, each, axis=0)
                yield slice(end, end := end + len(group)), group.T, values
