import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from zoo.training.signals import ridge


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(2, 12), st.integers(1, 15), st.integers(1, 3), st.sampled_from([0.01, 1.0, 100.0]))
def test_every_route_equals_refitting_without_each_row(rows, width, outputs, penalty):
    random = np.random.default_rng(rows)
    x, y = random.normal(1, size=(rows, width)), random.normal(5, size=(rows, outputs))
    weights = random.uniform(0.1, 3, rows)
    whole = Ridge(penalty).fit(x, y, weights)
    others = [np.arange(rows) != i for i in range(rows)]
    left_out = [Ridge(penalty).fit(x[keep], y[keep], weights[keep]).predict(x[~keep]) for keep in others]
    left_out = np.reshape(left_out, y.shape)

    sums = ridge.moments(x[:1], y[:1], weights[:1]) + ridge.moments(x[1:], y[1:], weights[1:])
    for solution in ridge.solve_by_rows(x, y, weights, penalty), ridge.solve_by_features(sums, penalty, x, y, weights):
        np.testing.assert_allclose(solution.kernel, whole.coef_.T.reshape(width, outputs), atol=1e-7)
        np.testing.assert_allclose(solution.bias, whole.intercept_, atol=1e-7)
        np.testing.assert_allclose(solution.left_out, left_out, atol=1e-6)
    np.testing.assert_allclose(ridge.leave_one_out(x @ x.T, y, weights, np.array([7, penalty]))[1], left_out, atol=1e-6)
