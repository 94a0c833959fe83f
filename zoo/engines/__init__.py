"""Engines compute gradients and run steps. `base` has the seam that both stand behind."""

from zoo.engines.base import Engine


def choose_engine(engine: str = "auto", device: str = "auto") -> Engine:
    from zoo.engines.fused.engine import FusedEngine

    return FusedEngine()
