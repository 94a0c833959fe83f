import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from zoo.training.signals import ridge
from zoo.training.signals.holdouts import Holdout


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(2, 12), st.integers(1, 15), st.integers(1, 3), st.sampled_from([0.01, 1.0, 100.0]))
def test_every_route_equals_refitting_without_each_holdout(rows, width, outputs, penalty):
    random = np.random.default_rng(rows)
    x, y = random.normal(1, size=(rows, width)), random.normal(5, size=(rows, outputs))
    weights = random.uniform(0.1, 3, rows)
    whole = Ridge(penalty).fit(x, y, weights)
    holdouts = [Holdout(random.permutation(rows)[:size], random.integers(size) + 1) for size in range(1, rows)]
    left_out = []
    for each in holdouts:
        rest = np.setdiff1d(np.arange(rows), each.rows)
        left_out += list(Ridge(penalty).fit(x[rest], y[rest], weights[rest]).predict(x[each.checked]))
    left_out = np.reshape(left_out, (-1, outputs))

    sums = ridge.moments(x[:1], y[:1], weights[:1]) + ridge.moments(x[1:], y[1:], weights[1:])
    given = (x, y, weights, penalty, holdouts)
    for solution in ridge.solve_by_rows(*given), ridge.solve_by_features(sums, *given):
        np.testing.assert_allclose(solution.kernel, whole.coef_.T.reshape(width, outputs), atol=1e-7)
        np.testing.assert_allclose(solution.bias, whole.intercept_, atol=1e-7)
        np.testing.assert_allclose(solution.left_out, left_out, atol=1e-6)
    by_penalty = ridge.left_out(x @ x.T, y, weights, np.array([7, penalty]), holdouts)
    np.testing.assert_allclose(by_penalty[1], left_out, atol=1e-6)
