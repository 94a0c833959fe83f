"""Small tables, and quick settings, that several test modules share."""

import numpy as np
import pandas as pd

QUICK = {
    "regression": {"effort": 0.05, "num_subnetworks": 4},
    "classification": {"effort": 0.05, "num_subnetworks": 4},
    "signals": {"effort": 0.05},
    "parallel-gd": {"num_subnetworks": 12, "steps": 128},
    "parallel-outer": {"num_subnetworks": 40},
    "parallel-interaction": {"num_subnetworks": 2, "steps": 128, "order": 1},
    "toeplitz-gd": {"steps": 128},
    "toeplitz-manifold": {"steps": 128},
}
LEAST = {recipe: each | {"effort": 0.01} if "effort" in each else each for recipe, each in QUICK.items()}
"""For a test that does not ask how good the fit is."""
GRADES = {"007": 0.0, "7": 1.0, "鉄": 2.0, "Émail": -1.0}


def awkward(rows=240, seed=0):
    """Names, values and blanks that break exports. `signal` is what a model can learn from the other columns."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "flow m³/h": random.lognormal(0, 1.2, rows),
            "class": random.choice(list(GRADES), rows),
            "lower": 1.7e9 + random.uniform(0, 100, rows),
            "open": random.random(rows) < 0.5,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    signal = np.log(table["flow m³/h"]) / 2 + table["class"].map(GRADES) + (table["lower"] - 1.7e9 - 50) / 25
    table.loc[::23, "flow m³/h"], table.loc[::29, "class"] = np.nan, None
    return table, signal.to_numpy()


def smooth(rows=120, inputs=2, seed=0, noise=0.05):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, inputs))
    return x, np.sin(2 * x[:, 0]) + x[:, -1] ** 2 + noise * random.standard_normal(rows)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
