"""The Keras engine on JAX, with the rows split over one process's devices."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import keras
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from zoo.engines.devices import Function
from zoo.errors import ZooError

_AXIS = "devices"
_SPLIT, _WHOLE = PartitionSpec(_AXIS), PartitionSpec()


def has_gpu() -> bool:
    return jax.default_backend() == "gpu"


class JaxBackend:
    def __init__(self, device: str) -> None:
        try:
            self._mesh = Mesh(jax.local_devices(backend=device), (_AXIS,))
        except RuntimeError as error:
            advice = "Install its build for one, check JAX_PLATFORMS, or change --device."
            raise ZooError(f"JAX sees no {device.upper()}. {advice}") from error
        keras.config.set_x64_mode("explicit_x64")  # or float64 would quietly become float32
        self.kind, self.count = device, self._mesh.size
        self.description = f"JAX, {self.count} {device.upper()}{'s' * (self.count > 1)}"

    def shard(self, array: Any) -> Any:
        return self._place(array, _SPLIT)

    def share(self, array: np.ndarray) -> Any:
        return self._place(array, _WHOLE)

    def fetch(self, array: Any) -> np.ndarray:
        with self._memory_errors():  # a call returns before its work is done, so it may fail only now
            return np.array(array)

    def gradient(self, function: Function, weights: Any) -> Any:
        return jax.grad(function)(weights)

    def summed(self, function: Function) -> Function:
        return self._on_each(lambda own, shared: jax.lax.psum(function(own, shared), _AXIS), _WHOLE)

    def joined(self, function: Function) -> Function:
        return self._on_each(function, _SPLIT)

    def compile(self, function: Function) -> Function:
        compiled = jax.jit(function)

        def call(*arguments: Any) -> Any:
            # Keras's own switch is not enough for gradients: some of JAX's rules would put float32 zeros in them.
            wide = any(array.dtype == np.float64 for array in jax.tree.leaves(arguments))
            with self._memory_errors(), jax.default_matmul_precision("highest"), jax.enable_x64(wide):
                return compiled(*arguments)

        return call

    @contextmanager
    def _memory_errors(self) -> Iterator[None]:
        try:
            yield
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise MemoryError(f"The {self.kind.upper()} cannot hold this network and its rows.") from error

    def _on_each(self, function: Function, result: PartitionSpec) -> Function:
        return jax.shard_map(function, mesh=self._mesh, in_specs=(_SPLIT, _WHOLE), out_specs=result, check_vma=False)

    def _place(self, array: np.ndarray, spec: PartitionSpec) -> Any:
        with self._memory_errors(), jax.enable_x64():  # `device_put` rounds a NumPy float64 otherwise
            return jax.device_put(array, NamedSharding(self._mesh, spec))
