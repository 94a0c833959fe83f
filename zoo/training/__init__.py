"""Training: everything that is decided between an engine's chunks of steps."""
