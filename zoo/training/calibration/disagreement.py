"""Widening an interval to the disagreement among an ensemble's members, which grows where the data run out."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from zoo.engines.base import Engine
from zoo.model.fitted import FittedModel
from zoo.networks.arrays import NUMPY
from zoo.networks.blocks import BlockSum, Ensemble
from zoo.networks.parallel import ParallelNetwork
from zoo.transforms.novelty import Disagreement

_FEWEST_MEMBERS = 4
_ROWS = 2000
_ERROR_DEVIATIONS = 1.2
"""In held-out regions, the ensemble's error is about this many of the members' standard deviations."""
_MOST_WIDENED = 0.03
"""The share of training rows that it may widen. Members whose errors cancel in the mean disagree everywhere."""


def can_disagree(network: BlockSum, shares: np.ndarray | None) -> bool:
    """Whether there are members enough, each a subnetwork."""
    counts = [
        block.network.num_subnetworks if isinstance(block.network, ParallelNetwork) else 0 for block in network.blocks
    ]
    return shares is not None and all(counts) and sum(counts) == len(shares) >= _FEWEST_MEMBERS


def with_disagreement(
    engine: Engine, model: FittedModel, features: np.ndarray, shares: np.ndarray, coverage: float
) -> FittedModel:
    """`features` are those of the training rows."""
    rule, units, features = model.interval, model.units, features[:: 1 + len(features) // _ROWS]
    assert rule and units
    scores, contributions = Ensemble(model.network)(features, NUMPY, engine.contributions)
    part = Disagreement(shares / shares.sum(), contributions.mean(axis=0, dtype=np.float64), np.abs(units.scale))
    prediction = units(scores.astype(np.float64))
    spread = model.spread and model.spread(model.spread_inputs(features, scores, NUMPY), forward=engine.outputs)
    usual = np.exp(rule.log_size(prediction, spread)) * (rule.radius + rule.below) / 2
    ratios = part(contributions.astype(np.float64)) * (prediction if units.log else 1) / (usual + 1e-100)
    deviations = _ERROR_DEVIATIONS * NormalDist().inv_cdf((1 + coverage) / 2)
    gain = part.gain * np.minimum(deviations, 1 / np.quantile(ratios, 1 - _MOST_WIDENED, axis=0))
    return replace(model, disagreement=replace(part, gain=gain), interval=replace(rule, ensemble=True))
