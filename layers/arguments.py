"""Checks on the arguments of layers."""

from numbers import Integral, Real


def count(name: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
        raise ValueError(f"`{name}` must be a whole number of at least 1. Received: {name}={value!r}")
    return int(value)


def positive(name: str, value: float) -> float:
    if not isinstance(value, Real) or not value > 0:
        raise ValueError(f"`{name}` must be a number above 0. Received: {name}={value!r}")
    return float(value)
