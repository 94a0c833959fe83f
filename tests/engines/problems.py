"""Small random problems, and Keras's eager gradient as the statement that both engines are held to."""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Batches, Chunk, Members, Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import SQUARED, Loss, margin_loss
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

PARALLEL = ParallelNetwork(3, 5, (7, 3, 2), outputs=2)
INTERACTION = ParallelNetwork(4, 3, (5, 1), subsets=((0, 1), (3, 1), (2, 3)))
TOEPLITZ = ToeplitzNetwork(13, (("conv", 3), ("down", 2), ("conv", 2)), outputs=3)

MARGIN_NAMES = ("hinge", "cross-entropy", "floored-cross-entropy", "logistic", "exponential", "least-squares")
LOSSES = {
    "squared": SQUARED,
    "softmax": Loss("softmax"),
    "huber": Loss("huber", high=0.5),
    "spread": Loss("spread"),
    "tweedie": Loss("tweedie", high=1.3),
    **{name: margin_loss(name, 0.4, 100) for name in MARGIN_NAMES},
    **{f"unbounded {kind}": Loss(kind) for kind in ("hinge", "logistic", "exponential", "least-squares")},
}
TOLERANCE = {"float32": 1e-4, "float64": 1e-10}


def draw(network, count=37, dtype="float64", loss=SQUARED):
    """Weights and weighted rows."""
    random, shape = np.random.default_rng(count), (count, network.outputs)
    if loss.kind == "softmax":
        y = 2 * np.eye(network.outputs)[random.integers(network.outputs, size=count)] - 1
    else:
        y = (
            random.exponential(size=shape)
            if loss.kind in ("squared", "huber", "spread", "tweedie")
            else random.choice([-1, 1], shape)
        )
    arrays = random.normal(size=(count, network.inputs)), y, random.uniform(0.1, 2, count)
    return random.normal(0, 0.5, network.size).astype(dtype), Rows(*(array.astype(dtype) for array in arrays))


def draw_chunk(network, dtype, loss=SQUARED, steps=6, batch=11, turned=(0, 2)):
    weights, table = draw(network, 37, dtype, loss)
    random, blocks = np.random.default_rng(1), weights.reshape(network.num_subnetworks, -1)

    def uniform(high, shape=blocks.shape):
        return random.uniform(0, high, shape).astype(dtype)

    count = len(blocks)
    offset, jitter = uniform(1, (count, network.outputs)), uniform(0.3, (count, network.inputs))
    sizes = {layer: network.sizes[layer] + 1 for layer in turned}
    bases = {layer: np.linalg.qr(uniform(1, (count, size, size)))[0] for layer, size in sizes.items()}
    members = Members(blocks, uniform(0.3), uniform(0.1), uniform(0.05), uniform(0.1), offset, jitter, bases, 0.3)
    rows, positions = random.integers(37, size=(count, 19)), random.integers(19, size=(steps, batch))
    noise, starts = uniform(1, 50 + (network.inputs + sum(network.widths)) * batch), random.integers(50, size=steps)
    by_step = random.random(steps), random.random(steps)
    batches = Batches(rows.astype(np.int32), positions.astype(np.int32), *by_step, noise, starts)
    return Chunk(network, table, loss, members, batches)


def automatic(network, weights, rows, loss):
    """The outputs and the flat gradient of an ordinary Keras model, eagerly and in float64."""
    import keras
    import tensorflow as tf

    from zoo.model.keras_view import as_layer, keras_weights

    model = as_layer("network", BlockSum((Block(network, weights.astype(np.float64)),)))
    x, y, row_weights = (tf.constant(array, tf.float64) for array in (rows.x, rows.y, rows.weights))
    with tf.GradientTape() as tape:
        outputs = model(x)
        risk = tf.reduce_sum(row_weights * loss.rows(y, outputs, keras.ops)) / tf.reduce_sum(row_weights)
    flat = np.full(network.size, np.nan)
    parts = tape.gradient(risk, model.weights)
    for places, part in zip(keras_weights(network, np.arange(network.size)), parts, strict=True):
        flat[places] = tf.convert_to_tensor(part)
    return outputs.numpy(), flat


def member_results(engine, network, dtype, loss=SQUARED):
    """The weights and moments after two chunks of steps, and the members' outputs then."""
    chunk = draw_chunk(network, dtype, loss)
    (members,) = engine.train_members([replace(chunk, members=engine.train_members([chunk])[0])])
    outputs = engine.member_outputs(network, members.weights, chunk.rows.x, chunk.batches.rows)
    return members.weights, np.asarray(members.mean), np.asarray(members.square), outputs


def assert_close(actual, expected, dtype="float64"):
    assert actual.dtype == dtype
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE[dtype] * max(np.abs(expected).max(), 1e-2))
