"""The Keras engine on TensorFlow: one device under XLA, or several through `tf.distribute`."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from zoo.engines.devices import Function, cluster
from zoo.errors import ZooError

_LOST = (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError, tf.errors.DeadlineExceededError)


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


@contextmanager
def _full_precision() -> Iterator[None]:
    """The same switch keeps a TPU from bfloat16."""
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(before)


class TensorFlowBackend:
    def __init__(self, device: str) -> None:
        if device == "gpu" and not has_gpu():
            raise ZooError(
                "TensorFlow sees no GPU. Install the `cuda` extra and check the driver, or use --device cpu."
            )
        self.kind, self._strategy = device, _strategy(device)
        self.count = self._strategy.num_replicas_in_sync if self._strategy else 1
        self.description = f"TensorFlow, {self.count} {device.upper()}{'s' * (self.count > 1)}"
        if config := cluster():
            self.description += f" in {sum(map(len, config['cluster'].values()))} processes"

    def shard(self, array: Any) -> Any:
        if not self._strategy:
            return self.share(array)
        parts = (np.split if isinstance(array, np.ndarray) else tf.split)(array, self.count)
        places = iter(self._strategy.extended.worker_devices)

        def place(context: Any) -> Any:
            with tf.device("CPU:0" if self.kind == "tpu" else next(places)):  # a TPU fetches its own arguments
                return tf.identity(parts[context.replica_id_in_sync_group])

        return self._strategy.experimental_distribute_values_from_function(place)

    def share(self, array: np.ndarray) -> Any:
        with self._first_device():
            return tf.identity(array)

    def fetch(self, array: Any) -> np.ndarray:
        return np.array(array)

    def gradient(self, function: Function, weights: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(weights)
            value = function(weights)
        return tape.gradient(value, weights)

    def summed(self, function: Function) -> Function:
        if not (strategy := self._strategy):
            return function
        each = self._on_each(function)
        return lambda own, shared: strategy.reduce("sum", each(own, shared), axis=None)

    def joined(self, function: Function) -> Function:
        if not (strategy := self._strategy):
            return function
        each = self._on_each(function)
        return lambda own, shared: tf.nest.map_structure(partial(strategy.gather, axis=0), each(own, shared))

    def compile(self, function: Function) -> Function:
        # XLA cannot span devices, so with several it compiles each device's work and a graph holds the loop.
        compiled = _graph(function, xla=not self._strategy)

        def call(*arguments: Any) -> Any:
            try:
                with _full_precision(), self._first_device():
                    return compiled(*arguments)
            except tf.errors.ResourceExhaustedError as error:
                raise MemoryError(f"The {self.kind.upper()} cannot hold this network and its rows.") from error
            except _LOST as error:
                if not cluster():
                    raise
                advice = "a worker was lost. Start every worker again, with --resume"
                raise ConnectionError(errno.ECONNRESET, advice, "Cluster") from error

        return call

    def _on_each(self, function: Function) -> Function:
        compiled, strategy = _graph(function, xla=True), self._strategy
        return lambda own, shared: strategy.run(compiled, (own, shared))

    def _first_device(self) -> Any:
        return tf.device("GPU:0" if self.kind == "gpu" else "CPU:0")


def _graph(function: Function, xla: bool) -> Function:
    # Without `partial`, TensorFlow takes the programs of different networks for one, and warns that it is retraced.
    return tf.function(partial(function), jit_compile=xla, autograph=False)


def _strategy(device: str) -> Any:
    """None for one device."""
    if device == "tpu":
        return _tpu_strategy()
    if not cluster():
        names = [logical.name for logical in tf.config.list_logical_devices(device.upper())]
        return tf.distribute.MirroredStrategy(names) if len(names) > 1 else None
    try:
        if device == "cpu":
            tf.config.set_visible_devices([], "GPU")
        return tf.distribute.MultiWorkerMirroredStrategy()
    except RuntimeError as error:
        raise ZooError(f"Cannot join the cluster ({error}). Train before anything else uses TensorFlow.") from error


def _tpu_strategy() -> Any:
    if cluster():
        raise ZooError("A TPU is driven by one process. Unset TF_CONFIG.")
    # The resolver reads TPU_NAME itself, but too late to see `local`: it would look that name up in the cloud.
    name = "local" if os.environ.get("TPU_NAME") == "local" else None
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver.connect(name)
        return tf.distribute.TPUStrategy(resolver)
    except (ValueError, ImportError, RuntimeError, OSError, tf.errors.OpError) as error:
        raise ZooError(
            f"TensorFlow finds no TPU ({str(error).strip().partition(chr(10))[0]}). Set TPU_NAME (to `local` on a TPU "
            "VM), or install the `tpu` extra and set KERAS_BACKEND=jax, or use --device cpu."
        ) from error
