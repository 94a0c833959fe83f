import gc
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf

import zoo
from tests.engines.problems import (
    INTERACTION,
    LOSSES,
    PARALLEL,
    TOEPLITZ,
    assert_close,
    automatic,
    draw,
    draw_chunk,
)
from tests.tables import smooth
from zoo.engines import choose_engine
from zoo.engines.base import Ball
from zoo.engines.keras import engine as keras_engine
from zoo.engines.keras import tensorflow_backend
from zoo.engines.keras.gpu_ops import GpuOps
from zoo.networks.arrays import NUMPY
from zoo.networks.blocks import Block
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.profile import ProfileNetwork
from zoo.training.signals import ridge
from zoo.training.signals.relevance import Selection


@pytest.fixture
def engine(monkeypatch):
    monkeypatch.setitem(keras_engine.TILE_NUMBERS, "cpu", 1)  # several tiles, the last of them padded
    monkeypatch.setattr(keras_engine, "HOST_WORK", 0)
    return choose_engine("keras", "cpu")


@pytest.mark.parametrize(
    ("network", "dtype", "name"), [(PARALLEL, "float64", "logistic"), (TOEPLITZ, "float32", "softmax")]
)
def test_tiles_add_up_to_the_whole_model(engine, network, dtype, name):
    weights, rows = draw(network, 37, dtype, LOSSES[name])
    outputs, gradient = automatic(network, weights, rows, LOSSES[name])
    assert_close(engine.outputs(network, weights, rows.x), outputs, dtype)
    assert_close(engine.objective(network, rows, LOSSES[name]).gradient(weights), gradient, dtype)
    assert engine.outputs(network, weights, rows.x[:0]).shape == (0, network.outputs)


@pytest.mark.parametrize("network", [PARALLEL, INTERACTION, TOEPLITZ, ParallelNetwork(2, 2, (17, 3, 1))])
def test_a_gpus_sums_term_by_term_are_the_same_function(network):
    weights, rows = draw(network)
    outputs, gradient = automatic(network, weights, rows, SQUARED)
    with tf.GradientTape() as tape:
        ours = network.forward(variable := tf.Variable(weights), tf.constant(rows.x), GpuOps())
        risk = tf.reduce_sum(rows.weights * SQUARED.rows(rows.y, ours, keras.ops)) / rows.weights.sum()
    assert_close(ours.numpy(), outputs)
    assert_close(tape.gradient(risk, variable).numpy(), gradient)


def test_a_whole_descent_compiles_one_program(monkeypatch):
    """Its gradients come from the program for its steps, and its curvature and risks are too small to need one."""
    compiled, graph = [], tensorflow_backend._graph

    def counting(function, xla):
        return graph(lambda *arguments: compiled.append(function) or function(*arguments), xla)

    monkeypatch.setattr(tensorflow_backend, "_graph", counting)
    settings = {"engine": "keras", "num_subnetworks": 3, "width": 2, "steps": 24, "tune": False}
    zoo.train("parallel-gd", smooth(5000), settings=settings | {"validation_fraction": 0}, baseline=False)
    assert len(compiled) == 1


def test_contributions_are_the_fused_engines(engine):
    weights, rows = draw(INTERACTION)
    expected = choose_engine("fused").contributions(INTERACTION, weights, rows.x)
    assert_close(engine.contributions(INTERACTION, weights, rows.x), expected)


@pytest.mark.parametrize(("steps", "radius"), [(1030, None), (5, 0.05)])
def test_descent_is_the_fused_engines(engine, steps, radius):
    start, rows = draw(INTERACTION)
    arguments = start, np.linspace(0.01, 0.1, steps), radius and Ball(start, radius)
    expected = choose_engine("fused").objective(INTERACTION, rows, SQUARED).descend(*arguments)
    assert_close(engine.objective(INTERACTION, rows, SQUARED).descend(*arguments), expected)


def test_the_features_of_signals_and_their_gram_matrix_are_summed_on_the_device(engine):
    networks = BankNetwork(9, 2, ((0, 1), (1, 2)), 4, 1, False, normalize=True), ProfileNetwork(9, 2, 4)
    blocks, rows = [Block(each, draw(each)[0]) for each in networks], draw(networks[0], 150)[1]  # two calls of tiles
    rows.x[::3, 12:] = np.nan
    features = np.hstack([each.network.forward(each.weights, rows.x, NUMPY) for each in blocks])
    columns = np.arange(0, features.shape[1], 3)
    selection = Selection(columns, np.cos(columns), np.sqrt(columns), {})
    design = np.column_stack([(features[:, columns] - np.cos(columns)) * np.sqrt(columns), np.ones(150), rows.y])
    expected = 1 + np.einsum("n,ni,nj->ij", rows.weights, design, design)

    def moments(features, y, weights, ops):
        return ridge.moments(selection(features, ops), y, weights, ops)

    for each in (engine, choose_engine("fused")):
        assert_close(each.summed(moments, np.ones_like(expected), blocks, rows), expected)


def test_new_objectives_and_chunk_lengths_trace_once_and_without_tf32(engine, monkeypatch):
    network, traces, outputs = ParallelNetwork(2, 2, (1,)), [], ParallelNetwork.forward

    def counted(*arguments):
        traces.append(tf.config.experimental.tensor_float_32_execution_enabled())
        return outputs(*arguments)

    monkeypatch.setattr(ParallelNetwork, "forward", counted)
    for count, steps in [(37, 3), (37, 8), (35, 100)]:
        weights, rows = draw(network, count)
        choose_engine("keras", "cpu").objective(network, rows, SQUARED).descend(weights, np.full(steps, 0.01))
    assert traces == [False]
    assert tf.config.experimental.tensor_float_32_execution_enabled()


def test_xla_compiles_no_argument_in_as_a_constant(monkeypatch):
    """It would then compile again for every chunk. Such an argument is missing from the program's parameters."""

    def checking(function, xla):
        def call(*arguments):
            text = graph(function, xla).experimental_get_compiler_ir(*arguments)("hlo")
            assert text[text.index("ENTRY") :].count(" parameter(") == len(tf.nest.flatten(arguments))
            raise StopIteration  # with no need to compile it

        return call

    graph = tensorflow_backend._graph
    monkeypatch.setattr(tensorflow_backend, "_graph", checking)
    engine, network = (
        keras_engine.KerasEngine(tensorflow_backend.TensorFlowBackend("cpu")),
        ParallelNetwork(2, 2, (2, 1)),
    )
    weights, rows = draw(network)
    with pytest.raises(StopIteration):
        engine.objective(network, rows, SQUARED).descend(weights, np.ones(3), Ball(weights, 1.0))
    with pytest.raises(StopIteration):
        engine.train_members([draw_chunk(network, "float64", turned=(0,))])


def test_rows_are_placed_once_and_not_kept_alive(engine, monkeypatch):
    weights, rows = draw(PARALLEL)
    placed, shard = [], engine.backend.shard
    monkeypatch.setattr(engine.backend, "shard", lambda array: placed.append(array.shape) or shard(array))
    for _ in range(3):
        engine.outputs(PARALLEL, weights, rows.x)
    assert len(placed) == 1
    alive = weakref.ref(rows.x)
    del rows
    gc.collect()
    assert alive() is None
