"""The Keras engine: automatic gradients on TensorFlow or JAX, on any of their devices."""
