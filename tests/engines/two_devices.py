"""Run as a program by test_devices.py, since a backend's devices are fixed when a process first uses it."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import zoo
from tests.engines.problems import PARALLEL, draw, member_results
from zoo.engines import choose_engine
from zoo.networks.blocks import Block
from zoo.training.signals.ridge import moments

SETTINGS = {"num_subnetworks": 7, "width": 3, "depth": 2, "c1": 1.0, "c2": 0.3, "steps": 120, "tune": False}
SETTINGS |= {"validation_fraction": 0, "dtype": "float64"}


def table():
    """An odd number of rows, and a column that float32 would round to one or two values."""
    seconds = np.random.default_rng(0).uniform(0, 100, 101)
    return pd.DataFrame({"time": 1.7e9 + seconds, "y": np.sin(seconds / 30)})


def results(engine):
    """Of members, and of a sum over rows."""
    weights, rows = draw(PARALLEL, 101, "float32")
    sums = engine.summed(moments, np.zeros((5, 5), "float32"), [Block(PARALLEL, weights)], rows)
    return *member_results(engine, PARALLEL, "float32"), sums


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if os.environ["KERAS_BACKEND"] == "jax":
        sys.modules["tensorflow"] = None  # any import of it now fails
    else:
        import tensorflow as tf

        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
    from zoo.engines.keras import engine

    engine.HOST_WORK, engine.TILE_NUMBERS["cpu"] = 0, 1
    zoo.train("parallel-gd", table(), settings={**SETTINGS, "engine": "keras"}, device="cpu", out=folder / "run")
    np.save(folder / "predictions.npy", zoo.load(folder / "run").predict(table())["y_prediction"])
    np.savez(folder / "members.npz", *results(choose_engine("keras", "cpu")))
