"""Each family's forward pass and chain rule, on NumPy and in ONNX, beside Keras's layers and automatic gradient."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from onnx import helper

from zoo.export.onnx_file import IR_VERSION, save_valid
from zoo.export.onnx_graph import Graph
from zoo.model.keras_view import as_layer
from zoo.networks.arrays import NUMPY
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.profile import ProfileNetwork
from zoo.networks.rules import RuleNetwork
from zoo.networks.toeplitz import ToeplitzNetwork
from zoo.training.ensemble.ranking import fit_ranks

RANDOM = np.random.default_rng(0)


def block(network, projection=None):
    weights = RANDOM.normal(0, 0.7, network.size)
    if isinstance(network, BankNetwork):
        network.split(weights)[2][:] += 3  # the middle of a ramp
    return Block(network, weights, projection)


NARROW = block(ParallelNetwork(12, 5, (3, 4, 2), 2))
WIDE = block(ParallelNetwork(12, 2, (32, 1), 2))
SUBSETS = block(ParallelNetwork(12, 3, (4, 1), 2, ((0, 1), (11, 1), (2, 3))))
TOEPLITZ = block(
    ToeplitzNetwork(9, (("conv", 4), ("down", 2), ("conv", 2), ("down", 3)), 2), RANDOM.normal(size=(12, 9))
)
BANK = block(BankNetwork(6, 2, ((0, 1), (0, 3), (2, 2)), 6, 2, True, 2))
NORMALIZED = block(BankNetwork(6, 2, ((0, 1), (1, 2)), 4, 1, False, 2, True))
STRETCHED = block(BankNetwork(9, 2, ((1, 1),), 4, 1, False, 2, stretch=True))
RANKS = fit_ranks(RANDOM.lognormal(size=(200, 12)) - 1, 5, whiten=True)
EMBEDDED = replace(block(EmbeddedNetwork(17, 3, (6, 4, 2), 2, periodic=5, frequencies=3)), ranks=RANKS)
ADDITIVE = replace(block(EmbeddedNetwork(17, 1, (2,), 2)), ranks=RANKS)
SCREENED = block(ParallelNetwork(2, 2, (3, 1), 2), np.eye(12)[:, [9, 4]] @ RANDOM.normal(size=(2, 2)))
TRIPLES = np.random.default_rng(1).integers(5, size=(150, 3)).tolist()
RULES = RuleNetwork(12, 2, (1, 1, 4, 11, 7), ((3,), (0, 1), (2, 4), *map(tuple, TRIPLES)))
MODELS = {
    "screened": BlockSum((SCREENED,)),
    "embedded": BlockSum((EMBEDDED, ADDITIVE, WIDE), RANDOM.normal(size=2)),
    "signals": BlockSum((NORMALIZED, STRETCHED, block(ProfileNetwork(6, 2, 16, 2)))),
    "long profile": BlockSum((block(ProfileNetwork(75, 1, 40, 2)),)),
    "narrow": BlockSum((NARROW,), RANDOM.normal(size=2)),
    "wide": BlockSum((WIDE,)),
    "subsets": BlockSum((SUBSETS,)),
    "toeplitz": BlockSum((TOEPLITZ,), RANDOM.normal(size=2)),
    "bank": BlockSum((BANK,)),
    "bank of odd length": BlockSum((block(BankNetwork(21, 1, ((1, 1), (2, 3)), 4, 1, False, 2)),)),
    "clipped sum": BlockSum((WIDE, NARROW, SUBSETS, TOEPLITZ), RANDOM.normal(size=2), 1.6),
    "rules": BlockSum((block(RULES), WIDE), RANDOM.normal(size=2)),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_view_has_the_same_outputs_and_slopes(name, tmp_path):
    model, random = MODELS[name], np.random.default_rng(1)
    x, slopes = random.normal(size=(40, model.blocks[0].inputs)), random.normal(size=(40, 2))
    if name in ("signals", "long profile"):
        x[np.arange(x.shape[1]) >= random.integers(x.shape[1] + 1, size=(40, 1))] = np.nan
    with tf.GradientTape() as tape:
        tape.watch(watched := tf.constant(x))
        outputs = as_layer("network", model)(watched)
    expected = {"f": outputs.numpy(), "df": tf.convert_to_tensor(tape.gradient(outputs, watched, slopes)).numpy()}
    assert expected["df"].any()
    if model.bound:
        assert (np.abs(expected["f"]) == model.bound).any()

    views = [{"f": model(x), "df": model.pull_back(x, slopes, NUMPY)}]
    for graph in (Graph(), Graph(rows_last=True)):
        inputs = graph.turned(graph.input("x", x[:1])), graph.input("slopes", slopes[:1])
        built = graph.finish({"f": model(inputs[0], graph), "df": model.pull_back(*inputs, graph)})
        proto = helper.make_model(built, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", 17)])
        run = save_valid(proto, tmp_path / "model.onnx")
        views.append(run({"x": x, "slopes": slopes}))
        assert run({"x": x[:0], "slopes": slopes[:0]})["df"].shape == x[:0].shape
    for view in views:
        for key, values in expected.items():
            np.testing.assert_allclose(view[key], values, atol=1e-9)
