"""How many subnetworks of each kind make the best ensemble, judged on the out-of-bag rows of a race."""

import math

import numpy as np

from zoo.engines.base import Rows
from zoo.evaluation.scores import known_mean
from zoo.networks.losses import SQUARED, Loss
from zoo.training.ensemble.portfolio import CLASS_EVENING, EVENING

_RESAMPLES = 16
_PICKS = 8
_TRUST = 0.8


def averaging_gain(outputs: np.ndarray, replicate: np.ndarray, rows: Rows, loss: Loss) -> float:
    """How much lower the risk of many such members would be than that of one.

    `replicate` answers for the first of the rows, from members with the same data and other random numbers.
    Averaging two removes half of their variance. The estimate is rough, so it errs on the low side.
    """
    own, first = rows.take(np.arange(len(replicate))), outputs[: len(replicate)]
    alone = (loss.risk(own.y, first, own.weights) + loss.risk(own.y, replicate, own.weights)) / 2
    gain = 2 * (alone - loss.risk(own.y, (first + replicate) / 2, own.weights))
    return _TRUST * min(gain, min(gain / (alone + 1e-30), 0.5) * loss.risk(rows.y, outputs, rows.weights))


def ensemble_shares(
    outputs: np.ndarray, gains: np.ndarray, rows: Rows, loss: Loss, size: int, random: np.random.Generator
) -> np.ndarray:
    """Each candidate's share of an ensemble of `size`, from one member's `outputs (candidates, rows, outputs)` each.

    Candidates are added greedily, with replacement. The shares are averaged over random weightings of the rows,
    so that a lead which a few rows explain does not take all; and the fewer the rows, the more they are evened out.
    """
    shares, each = np.zeros(len(outputs)), np.eye(len(outputs))
    for _ in range(_RESAMPLES):
        weights = rows.weights * random.exponential(size=len(rows))
        counts, total = np.zeros(len(outputs)), np.zeros_like(outputs[0])
        for picks in range(1, _PICKS + 1):
            mixes = (counts + each) / picks
            risks = np.average(loss.rows(rows.y, (total + outputs) / picks), axis=1, weights=weights)
            best = np.argmin(risks - mixes**2 @ gains + mixes @ gains / size)
            counts[best], total = counts[best] + 1, total + outputs[best]
        shares += counts
    least, enough = CLASS_EVENING if loss.kind in ("logistic", "softmax") else EVENING
    shares **= min(least + len(rows) / enough, 1)
    return shares / shares.sum()


def apportion(shares: np.ndarray, size: int) -> np.ndarray:
    """Whole numbers that sum to `size`, by D'Hondt's rule, which gives a small share nothing."""
    counts = np.zeros(len(shares), int)
    for _ in range(size):
        counts[np.argmax(shares / (counts + 1))] += 1
    return counts


def is_no_better_than_the_mean(outputs: np.ndarray, rows: Rows) -> bool:
    """Whether a regression's out-of-bag `outputs` gain less than two standard errors over the mean."""
    known = np.flatnonzero(~np.isnan(outputs[:, 0]))
    rows = rows.take(known)
    mean = np.nan_to_num(known_mean(rows.y, rows.weights))
    gains = rows.weights * (SQUARED.rows(rows.y, mean) - SQUARED.rows(rows.y, outputs[known]))
    small = gains.mean() < 0.05 * np.average(SQUARED.rows(rows.y, mean), weights=rows.weights)
    return bool(small and gains.mean() <= 2 * gains.std() / math.sqrt(len(gains)))
