"""Gradient boosting of smooth rules for a classifier: each round adds the one rule that a greedy search finds."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from zoo.engines.fused.rules import add_rules
from zoo.networks.blocks import Block
from zoo.networks.rules import RuleNetwork
from zoo.system.threads import in_threads
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble.context import Context, Trained, best_step
from zoo.training.ensemble.initialization import output_range
from zoo.training.ensemble.portfolio import RULE_STYLE
from zoo.training.ensemble.ranking import SHARPEST
from zoo.training.trainer import Phase

Gate = tuple[int, float, float]
"""Its input, its sharpness and its threshold."""
Rules = dict[tuple[Gate, ...], np.ndarray]

_CHUNK_RULES, _PATIENCE = 20, 5
_ROWS, _NUMBERS = 40_000, 10_000_000
"""A member trains on no more."""


@dataclass(frozen=True)
class _Boosted:
    """For each member, the results of `add_rules` so far. `scores` has those of all their rows, one after another."""

    gates: np.ndarray
    outer: np.ndarray
    scores: np.ndarray
    history: list[dict[str, float]]


def boost(
    context: Context, sides: Sides, phase: Phase, most: int, early_stop: bool, start: Member | None = None
) -> Trained:
    """Members with `most` rounds each, after the rules of `start`. With `early_stop`, they stop together."""
    problem, trainer, x, style = context.problem, context.trainer, context.problem.rows.x, RULE_STYLE
    limit = min(_ROWS, max(_NUMBERS // problem.inputs, 1000))
    own = [np.append(np.sort(a[:limit]), b) for a, b in zip(sides.inside, sides.outside, strict=True)]
    edges = np.cumsum([0, *map(len, own)])
    places = [slice(*edges[m : m + 2]) for m in range(len(own))]
    checked = np.concatenate([np.arange(end - len(b), end) for end, b in zip(edges[1:], sides.outside, strict=True)])
    check = problem.rows.take(np.concatenate(sides.outside))
    used = np.unique(np.concatenate(own))
    lines = np.ascontiguousarray(x[used].T)
    thresholds, sharpness = candidate_gates(lines)
    bins = np.array([np.searchsorted(*pair) for pair in zip(thresholds, lines, strict=True)], np.uint8)
    tries = math.ceil(style.tries * math.sqrt(problem.inputs))
    rate = style.rate / max(context.plan.effort, 1) ** 0.3

    def data_of(m: int) -> tuple[np.ndarray, ...]:
        """A member's out-of-bag rows come along with no weight, and so get their scores."""
        at, weights = np.searchsorted(used, own[m]), problem.rows.weights[own[m]]
        weights[len(weights) - len(sides.outside[m]) :] = 0
        return lines.take(at, axis=1), bins.take(at, axis=1), thresholds, sharpness, problem.rows.y[own[m]] > 0, weights

    def checked_state(
        gates: np.ndarray, outer: np.ndarray, scores: np.ndarray, before: list[dict[str, float]]
    ) -> _Boosted:
        line: dict[str, float] = {"step": gates.shape[1]}
        if check.weights.any():
            line["validation_risk"] = context.loss.risk(check.y, scores[checked], check.weights)
        return _Boosted(gates, outer, scores, [*before, line])

    def advance(state: _Boosted) -> _Boosted:
        scores, shape = state.scores.copy(), (min(_CHUNK_RULES, most - state.gates.shape[1]), style.gates, tries)

        def more(m: int) -> tuple[np.ndarray, np.ndarray]:
            tried = trainer.random(phase.stream, m, len(state.history)).integers(problem.inputs, size=shape)
            return add_rules(data[m], scores[places[m]], tried, rate, style.penalty, style.fewest)

        gates, outer = zip(*in_threads(more, range(len(own))), strict=True)
        return checked_state(np.hstack([state.gates, gates]), np.hstack([state.outer, outer]), scores, state.history)

    def done(state: _Boosted) -> float:
        stale = early_stop and state.gates.shape[1] - best_step(state.history) >= _PATIENCE * _CHUNK_RULES
        return 1.0 if stale else state.gates.shape[1] / most

    def answers(block: Block, rows: np.ndarray) -> np.ndarray:
        return trainer.engine.outputs(block.network, block.weights, x[rows]) + offset

    data, offset = in_threads(data_of, range(len(own))), start.offset if start else output_range(problem)[3]
    scores = np.vstack([answers(start.block, each) for each in own]) if start else np.tile(offset, (edges[-1], 1))
    empty = np.zeros((len(own), 0, style.gates), int), np.zeros((len(own), 0, problem.outputs))
    state = trainer.run(phase.label, checked_state(*empty, scores.astype(np.float64), []), advance, done)
    rounds, share, members = best_step(state.history) if early_stop else most, start.share if start else 1.0, []
    for m, (outside, fold) in enumerate(zip(sides.outside, sides.folds, strict=True)):
        rules = defaultdict(lambda: np.zeros(problem.outputs), _rules_of(start.block) if start else {})
        for codes, outer in zip(state.gates[m, :rounds].tolist(), state.outer[m], strict=False):
            gates = [(*divmod(code // 2, style.cuts), code % 2 * 2 - 1) for code in codes if code >= 0]
            rules[tuple(sorted((i, sign * sharpness[i, cut], thresholds[i, cut]) for i, cut, sign in gates))] += outer
        block = _block_of(rules, problem.inputs, problem.outputs)
        members.append(Member(block, offset, outside, answers(block, outside).astype(x.dtype), fold, share))
    return members, [line for line in state.history if line["step"] <= rounds]


def candidate_gates(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The thresholds `(d, cuts)` between the values of each line, at even quantiles; and their sharpness.

    A gate rises over a part of the way to the next threshold. Those that a line has no use for have a sharpness of 0.
    """
    cuts = RULE_STYLE.cuts
    thresholds, sharpness = np.full((len(lines), cuts), np.inf), np.zeros((len(lines), cuts))
    for i, line in enumerate(np.sort(lines, axis=1)):
        ends = np.flatnonzero(line[1:] > line[:-1])
        if len(ends) > cuts:
            places = np.searchsorted(ends, np.arange(1, cuts + 1) * (len(line) / (cuts + 1)))
            ends = ends[np.unique(places.clip(max=len(ends) - 1))]
        points = np.concatenate([line[:1], (line[ends] + line[ends + 1].astype(np.float64)) / 2, line[-1:]])
        gaps = np.diff(points)
        thresholds[i, : len(ends)] = points[1:-1]
        sharpness[i, : len(ends)] = 1 / np.maximum(RULE_STYLE.softness * np.minimum(gaps[:-1], gaps[1:]), 1 / SHARPEST)
    return thresholds, sharpness


def _rules_of(block: Block) -> Rules:
    network = block.network
    assert isinstance(network, RuleNetwork)
    sharpness, threshold, outer = network.split(block.weights.astype(np.float64))
    gates = list(zip(network.reads, sharpness, threshold, strict=True))
    rules: Rules = defaultdict(lambda: np.zeros(network.outputs))
    for rule, own in zip(network.rules, outer, strict=True):
        rules[tuple(gates[j] for j in rule)] += own
    return rules


def _block_of(rules: Rules, inputs: int, outputs: int) -> Block:
    """A round that found no gate added nothing. If none did, one rule of no weight stands in."""
    rules = {rule: rules[rule] for rule in sorted(rules, key=len) if rule} or {((0, 0.0, 0.0),): np.zeros(outputs)}
    numbers = {gate: j for j, gate in enumerate(sorted({gate for rule in rules for gate in rule}))}
    reads, sharpness, threshold = zip(*numbers, strict=True)
    network = RuleNetwork(inputs, outputs, reads, tuple(tuple(numbers[gate] for gate in rule) for rule in rules))
    return Block(network, np.concatenate([sharpness, threshold, *rules.values()]))
