import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from zoo.data.dataset import load_dataset
from zoo.evaluation.baselines import baseline_outputs, ridge


@pytest.mark.parametrize("noise", [0.1, 10])
@pytest.mark.parametrize("shape", [(60, 4), (15, 40)])
def test_the_linear_baseline_is_scikit_learns_ridge(shape, noise):
    random = np.random.default_rng(0)
    x, new, weights = random.normal(size=shape), random.normal(size=shape), random.uniform(0.2, 2, shape[0])
    y = 3 + x[:, 0] + noise * random.normal(size=shape[0])
    expected = RidgeCV(alphas=np.logspace(-4, 4, 9)).fit(x, y, weights).predict(new)
    np.testing.assert_allclose(ridge(x, y, weights)(new), expected, rtol=1e-6)


def test_a_baseline_knows_the_time_of_day():
    when = pd.date_range("2024-01-01", periods=240, freq="h")
    rows = load_dataset(pd.DataFrame({"when": when, "y": np.sin(2 * np.pi * when.hour / 24 + 1)}), task="regression")
    later = baseline_outputs("linear", rows.take(np.arange(200)), rows.x[200:])
    np.testing.assert_allclose(later["prediction"], rows.y[200:], atol=1e-3)
