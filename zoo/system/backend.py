"""Importing Keras, for the few jobs that need it."""

from zoo.errors import ZooError


def keras_backend() -> str:
    """The name of Keras's backend. This imports both, which takes seconds."""
    try:
        import keras
    except (ImportError, ValueError) as error:
        advice = "Install it (JAX is the extra `jax`), or set KERAS_BACKEND=tensorflow."
        raise ZooError(f"Keras cannot start its backend: {error}. {advice}") from error
    return keras.backend.backend()
