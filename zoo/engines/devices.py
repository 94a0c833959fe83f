"""Where the Keras engine runs: the backend, its devices, and this process's place in a cluster."""

import hashlib
import json
import os
import sys
from collections.abc import Callable, Hashable
from ctypes.util import find_library
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np

from zoo.errors import ZooError
from zoo.system.backend import keras_backend

Function = Callable[..., Any]


class Backend(Hashable, Protocol):
    """What `keras.ops` lacks: gradients, compilation and several devices.

    `summed` and `joined` take a function of one device's part of some `shard`ed arrays and of one `share`d argument.
    Either may be a tuple. What they return is for use inside a `compile`d function.
    """

    kind: str
    """"cpu", "gpu" or "tpu"."""
    count: int
    """The devices on all hosts together."""
    description: str

    def shard(self, array: Any) -> Any:
        """Give each device an equal run of the first axis, of a NumPy array or of a `joined` result."""

    def share(self, array: np.ndarray) -> Any:
        """Give each device the whole array."""

    def fetch(self, array: Any) -> np.ndarray:
        """Bring a result home. No other process takes part."""

    def gradient(self, function: Function, weights: Any) -> Any: ...

    def summed(self, function: Function) -> Function:
        """The sum of the devices' results."""

    def joined(self, function: Function) -> Function:
        """The devices' results, one after another along the first axis."""

    def compile(self, function: Function) -> Function:
        """A function of device arrays, whose products keep their full precision."""


@cache
def backend(device: str) -> Backend:
    """One for each process and device, because compiled functions are kept by backend and a cluster is joined once."""
    module = _backend_module()
    if module is None:
        raise ZooError("The Keras engine runs on TensorFlow or JAX. Set KERAS_BACKEND to one, or use --device cpu.")
    return (module.JaxBackend if keras_backend() == "jax" else module.TensorFlowBackend)(device)


def may_have_gpu() -> bool:
    """Whether a GPU's driver and a backend's libraries for it are here, which is far quicker to see than to ask.

    A graphics card alone says nothing: nearly every laptop has one that no backend can use.
    """
    if sys.platform == "linux" and any(Path("/dev", name).exists() for name in ("nvidiactl", "dxg", "kfd")):
        return any(map(find_spec, ("nvidia", "jax_plugins"))) or any(map(find_library, ("cudnn", "MIOpen")))
    return sys.platform == "darwin" and find_spec("tensorflow-plugins") is not None


def has_gpu() -> bool:
    module = _backend_module() if may_have_gpu() or cluster() else None
    return module is not None and module.has_gpu()


def cluster() -> dict[str, Any] | None:
    """`TF_CONFIG`, if it describes a cluster."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        if not config.get("cluster"):
            return None
        role, index = config["task"]["type"], config["task"]["index"]
        if {role, *config["cluster"]} <= {"chief", "worker"} and index in range(len(config["cluster"][role])):
            return config
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise ZooError(
        "TF_CONFIG must list workers, with or without a chief, and say which of them this process is, as in "
        '{"cluster": {"worker": ["first:2222", "second:2222"]}, "task": {"type": "worker", "index": 0}}.'
    )


def is_chief() -> bool:
    """Whether this is the one process of its cluster that writes files."""
    config = cluster()
    if config is None:
        return True
    return config["task"]["index"] == 0 and config["task"]["type"] == min(config["cluster"])  # "chief" < "worker"


def workers_agree(value: Any) -> bool:
    """Whether every process of the cluster passed an equal JSON value. It waits for them all."""
    if not cluster():
        return True
    joined = backend("gpu" if has_gpu() else "cpu")
    digest = np.frombuffer(hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest(), np.int32)
    gather = joined.compile(joined.joined(lambda own, _: own))
    return bool((joined.fetch(gather(joined.shard(np.tile(digest, (joined.count, 1))), ())) == digest).all())


def _backend_module() -> ModuleType | None:
    name = keras_backend()
    if cluster() and name != "tensorflow":
        raise ZooError(f"TF_CONFIG is for TensorFlow, and the Keras backend is {name}. Unset it, or KERAS_BACKEND.")
    return import_module(f"zoo.engines.keras.{name}_backend") if name in ("tensorflow", "jax") else None
