"""Importing Keras, for the few jobs that need it."""

import os

from zoo.errors import ZooError

# TensorFlow and JAX read these when they first use a GPU. Without them, each reserves most of its memory.
_MEMORY_ON_DEMAND = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def keras_backend() -> str:
    """The name of Keras's backend. This imports both, which takes seconds."""
    for name, value in _MEMORY_ON_DEMAND.items():
        os.environ.setdefault(name, value)
    try:
        import keras
    except (ImportError, ValueError) as error:
        advice = "Install it (JAX is the extra `jax`), or set KERAS_BACKEND=tensorflow."
        raise ZooError(f"Keras cannot start its backend: {error}. {advice}") from error
    return keras.backend.backend()
