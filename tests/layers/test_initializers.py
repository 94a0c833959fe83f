import math

import keras
import numpy as np
import pytest
from scipy import stats

from zoo.layers import InputUniform, NearIdentity, ParallelLogistic, SymmetricUniform


@pytest.mark.parametrize(
    ("initializer", "bound"),
    [
        (SymmetricUniform(2.5, seed=0), 2.5),
        (InputUniform(num_rows=1000, num_inputs=4, smoothness=1, scale=0.5, seed=0), 0.5 * math.log(1000) * 10**0.5),
    ],
)
def test_the_papers_starts_are_uniform_within_their_bounds(initializer, bound):
    values = np.asarray(initializer((5000,), "float64"))
    assert 0.99 * bound < np.abs(values).max() <= bound
    assert stats.kstest(values, stats.uniform(-bound, 2 * bound).cdf).pvalue > 0.001


def test_weights_that_share_a_seeded_initializer_are_independent_and_repeatable():
    def hidden_kernels():
        layer = ParallelLogistic(20, 4, 8, hidden_initializer=SymmetricUniform(seed=3))
        layer.build((None, 8))
        return [each.kernel.numpy().ravel() for each in layer.hidden[1:3]]

    assert abs(np.corrcoef(hidden_kernels())[0, 1]) < 0.1
    np.testing.assert_array_equal(hidden_kernels(), hidden_kernels())


def test_a_filter_starts_near_the_identity():
    assert np.asarray(NearIdentity(noise=0.0)((5,))).tolist() == [0, 0, 1, 0, 0]
    away = np.asarray(NearIdentity(noise=0.2, seed=0)((2001,), "float64")) - np.eye(2001)[1000]
    assert np.linalg.norm(away) == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    "initializer", [SymmetricUniform(2.5, seed=1), InputUniform(50, 3, 1.5, 0.3, seed=2), NearIdentity(0.3, seed=3)]
)
def test_the_config_makes_the_same_initializer(initializer):
    copy = keras.initializers.deserialize(keras.initializers.serialize(initializer))
    np.testing.assert_array_equal(copy((7,)), initializer((7,)))
