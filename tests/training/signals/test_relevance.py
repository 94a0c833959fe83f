import numpy as np
from scipy.stats import f_oneway

from zoo.training.signals.features import Kind
from zoo.training.signals.relevance import Emphasis, Relevance

RANDOM, LABELS = np.random.default_rng(0), np.arange(40) % 3
FEATURES = RANDOM.normal(size=(40, 6)) + LABELS[:, None] * np.arange(6)
RELEVANCE = Relevance(FEATURES, [Kind("all", 1, np.arange(6))], np.where(LABELS[:, None] == np.arange(3), 1.0, -1.0))


def test_the_ratios_are_an_analysis_of_variance_of_the_weighted_rows_alone():
    odds = f_oneway(*(FEATURES[:30][LABELS[:30] == label] for label in range(3))).statistic * 2 / 27
    explained = odds / (1 + odds)
    np.testing.assert_allclose(RELEVANCE.ratios(1.0 * (np.arange(40) < 30)), (explained + 0.02) / (1.05 - explained))


def test_the_telling_features_are_kept_with_a_variance_of_one():
    selection = RELEVANCE.select(RELEVANCE.ratios(np.ones(40)), Emphasis(2), 3)
    assert selection.columns.tolist() == [3, 4, 5]
    np.testing.assert_allclose(selection(FEATURES).var(axis=0).sum(), 1)
