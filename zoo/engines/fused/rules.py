"""The kernels for smooth rules: their forward pass, and the greedy search that boosting makes for the next rule."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from zoo.engines.fused.simd import (
    VECTOR_BYTES,
    address,
    for_kernel,
    kernel,
    lanes,
    load,
    part,
    power_of_two,
    spread,
    store,
)
from zoo.networks.rules import RuleNetwork
from zoo.system.threads import share_out

_SHARD_ROWS = 1024
_SEARCHED = 0.15
"""The search ignores a row for which the rule so far is below this."""
_SATURATED = 8.0


def outputs(network: RuleNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    x, parts = for_kernel(x, x.dtype), network.split(for_kernel(weights, x.dtype))
    results = np.empty((len(x), network.outputs), x.dtype)
    shards = [slice(*each) for each in pairwise([*range(0, len(x), _SHARD_ROWS), len(x)])]

    def shard(i: int, worker: int) -> None:
        scratch = np.zeros((len(network.reads) + 1 + network.outputs, VECTOR_BYTES // x.itemsize), x.dtype)
        _sweep(x[shards[i]], *network.tables, *parts, scratch, results[shards[i]])

    share_out(shard, len(shards))
    return results


@kernel
def _sweep(
    x: Any, reads: Any, gates: Any, ends: Any, sharpness: Any, threshold: Any, outer: Any, scratch: Any, results: Any
) -> None:
    """A vector of rows at a time. The scratch has a line for each gate, one for an input, and one for each output."""
    lines, column, width = address(scratch), len(reads), lanes(address(scratch))
    for start in range(0, len(x), width):
        count = min(width, len(x) - start)
        for j in range(len(reads)):
            if j == 0 or reads[j] != reads[j - 1]:
                for t in range(count):
                    scratch[column, t] = x[start + t, reads[j]]
            exponent = (load(lines, column * width) - threshold[j]) * (sharpness[j] * -math.log2(math.e))
            store(lines, j * width, 1 / (1 + power_of_two(exponent)))
        scratch[column + 1 :] = 0
        first = 0
        for r in range(len(ends)):
            value = load(lines, gates[first] * width)
            for j in range(first + 1, ends[r]):
                value = value * load(lines, gates[j] * width)
            first = ends[r]
            for o in range(outer.shape[1]):
                place = (column + 1 + o) * width
                store(lines, place, load(lines, place) + value * spread(address(outer), r * outer.shape[1] + o))
        for t in range(count):
            for o in range(outer.shape[1]):
                results[start + t, o] = scratch[column + 1 + o, t]


def add_rules(
    data: tuple[np.ndarray, ...], scores: np.ndarray, tried: np.ndarray, rate: float, penalty: float, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """A rule for each line of `tried (rules, gates, inputs)`, which has the inputs that each of its gates may read.

    `data` has the inputs `(d, n)` and their bins, the thresholds `(d, cuts)` and their sharpness, which is 0 for none,
    the classes as indicators `(n, outputs)`, and the row weights. Each rule's Newton step is added to `scores`, times
    `rate`. A gate must leave `fewest` rows on each side, and `penalty` is added to every curvature.

    The results are each rule's gates, as 2·(input·cuts + cut) + (1 if it rises) or -1 for none; and its outer weights.
    """
    (count, classes), cuts = scores.shape, data[2].shape[1]
    gates, outer = np.full(tried.shape[:2], -1), np.zeros((len(tried), classes))
    by_row = np.zeros((count, 2, classes)), np.zeros(count), np.zeros(count, np.int32)
    searched = np.zeros((count, classes + 1), np.float32), np.zeros(count, np.int32)
    sums = np.zeros((cuts + 1, classes + 2), np.float32), np.zeros((2, classes + 2))
    _boost(data, scores, tried, rate, penalty, fewest, by_row, searched, sums, gates, outer)
    return gates, outer


@kernel
def _boost(
    data: Any, scores: Any, tried: Any, rate: float, penalty: float, fewest: int,
    by_row: Any, searched: Any, sums: Any, gates: Any, outer: Any,
) -> None:  # fmt: skip
    """The rule so far is `values[a]` on the row `covered[a]`, for a below `count`, and about 0 on the others."""
    (lines, bins, thresholds, sharpness, y, weights), (derivatives, values, covered) = data, by_row
    for i in range(len(y)):
        _differentiate(scores, y, weights, i, derivatives)
    for r in range(len(tried)):
        count, gain = len(y), 0.0
        for i in range(count):
            covered[i], values[i] = i, 1
        for depth in range(tried.shape[1]):
            rows = _collect(by_row, count, weights, searched, sums[1])
            gate, gain = _best_gate(bins, sharpness, tried[r, depth], searched, rows, sums, penalty, fewest, gain)
            if gate < 0:
                continue
            gates[r, depth], (line, cut), kept = gate, divmod(gate // 2, thresholds.shape[1]), 0
            slope = sharpness[line, cut] if gate % 2 else -sharpness[line, cut]
            for a in range(count):
                z = slope * (lines[line, covered[a]] - thresholds[line, cut])
                if z > -_SATURATED:
                    values[kept] = values[a] / (1 + math.exp(-z)) if z < _SATURATED else values[a]
                    covered[kept], kept = covered[a], kept + 1
            count = kept
        if not gain:
            continue
        for o in range(y.shape[1]):
            pull, curvature = 0.0, penalty
            for a in range(count):
                pull += values[a] * derivatives[covered[a], 0, o]
                curvature += values[a] * values[a] * derivatives[covered[a], 1, o]
            outer[r, o] = rate * pull / curvature
        for a in range(count):
            for o in range(y.shape[1]):
                scores[covered[a], o] += values[a] * outer[r, o]
            _differentiate(scores, y, weights, covered[a], derivatives)


@part
def _differentiate(scores: Any, y: Any, weights: Any, i: int, derivatives: Any) -> None:
    """Minus the slope of row i's log loss by each score, and its curvature. A single score is against a score of 0."""
    classes = y.shape[1]
    top = 0.0 if classes == 1 else scores[i, 0]
    for o in range(classes):
        top = max(top, scores[i, o])
    total = math.exp(-top) if classes == 1 else 0.0
    for o in range(classes):
        derivatives[i, 0, o] = math.exp(scores[i, o] - top)
        total += derivatives[i, 0, o]
    for o in range(classes):
        chance = derivatives[i, 0, o] / total
        derivatives[i, 0, o], derivatives[i, 1, o] = weights[i] * (y[i, o] - chance), weights[i] * chance * (1 - chance)


@part
def _collect(by_row: Any, count: int, weights: Any, searched: Any, totals: Any) -> int:
    """Pack the rows to search, each with its slopes and their mean curvature; and put their sums in `totals[0]`."""
    (derivatives, values, covered), (terms, rows), packed = by_row, searched, 0
    classes = derivatives.shape[2]
    totals[0] = 0
    for a in range(count):
        if values[a] > _SEARCHED and weights[covered[a]] > 0:
            rows[packed], curvature = covered[a], 0.0
            for o in range(classes):
                terms[packed, o] = values[a] * derivatives[covered[a], 0, o]
                totals[0, o] += terms[packed, o]
                curvature += derivatives[covered[a], 1, o]
            terms[packed, classes] = values[a] * curvature / classes
            totals[0, classes] += terms[packed, classes]
            packed += 1
    return packed


@part
def _best_gate(
    bins: Any,
    sharpness: Any,
    tried: Any,
    searched: Any,
    count: int,
    sums: Any,
    penalty: float,
    fewest: int,
    gain: float,
) -> tuple[int, float]:
    """The gate with which a Newton step gains most, and that gain; or -1, if none gains more than `gain`."""
    (terms, rows), (histogram, totals), best = searched, sums, -1
    classes, cuts = terms.shape[1] - 1, sharpness.shape[1]
    for line in tried:
        histogram[:], totals[1], own = 0, 0, bins[line]
        for a in range(count):
            b = own[rows[a]]
            histogram[b, 0] += terms[a, 0]
            histogram[b, 1] += terms[a, 1]
            histogram[b, classes + 1] += 1
            if classes > 1:  # so that two classes do not pay for setting up this loop
                for o in range(2, classes + 1):
                    histogram[b, o] += terms[a, o]
        for cut in range(cuts):
            if not sharpness[line, cut]:
                break
            for o in range(classes + 2):
                totals[1, o] += histogram[cut, o]
            if fewest <= totals[1, classes + 1] <= count - fewest:
                below = above = 0.0
                for o in range(classes):
                    below, above = below + totals[1, o] ** 2, above + (totals[0, o] - totals[1, o]) ** 2
                below /= totals[1, classes] + penalty
                above /= max(totals[0, classes] - totals[1, classes], 0) + penalty
                if max(below, above) > gain:
                    best, gain = 2 * (line * cuts + cut) + (above > below), max(below, above)
    return best, gain
