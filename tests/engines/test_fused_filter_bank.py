import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops

from zoo.engines import choose_engine
from zoo.model.keras_view import as_layer
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.filter_bank import BankNetwork


def random_case(network, rows, dtype):
    random = np.random.default_rng(0)
    weights = random.normal(size=network.size).astype(dtype)
    network.split(weights)[2][:] += 3  # the middle of a ramp
    x = random.normal(size=(rows, network.inputs)).astype(dtype)
    if not network.keep_samples:
        x[np.arange(network.inputs) >= random.integers(2 * network.inputs, size=(rows, 1))] = np.nan
    return weights, x


@settings(derandomize=True, max_examples=12, deadline=None)
@given(
    network=st.builds(
        BankNetwork,
        length=st.integers(1, 70),
        channels=st.integers(1, 3),
        scales=st.lists(st.tuples(st.integers(0, 3), st.integers(1, 3)), min_size=1, max_size=4).map(tuple),
        filters=st.sampled_from([4, 6, 10]),
        mixtures=st.integers(1, 2),
        keep_samples=st.booleans(),
        read_outs=st.sampled_from([0, 0, 2]),
        normalize=st.booleans(),
        stretch=st.booleans(),
    ).filter(lambda network: not (network.stretch and network.keep_samples)),
    rows=st.sampled_from([1, 7, 150]),
    dtype=st.sampled_from(["float32", "float64"]),
)
def test_the_fused_kernel_agrees_with_the_layer(network, rows, dtype):
    weights, x = random_case(network, rows, dtype)
    expected = ops.convert_to_numpy(as_layer("network", BlockSum((Block(network, weights),)))(x))
    actual = choose_engine("fused").outputs(network, weights, x)
    assert actual.dtype == dtype
    np.testing.assert_allclose(actual, expected, atol=100 * np.finfo(dtype).eps * np.abs(expected).max())
