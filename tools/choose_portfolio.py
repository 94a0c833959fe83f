"""Choose the table recipes' kinds of member, from inner splits of a folder of training tables.

    python tools/choose_portfolio.py FOLDER

Each file in FOLDER/regression and FOLDER/classification is a table of training rows, with its target last.
Every kind trains twice on each of a few folds.
The race's own selection then mixes them on two thirds of those rows, and is scored on the rest. The kinds are dropped
one at a time, the least missed first. To try a style, add it to `zoo.training.ensemble.portfolio` and run this again.
"""

import math
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo.data.dataset import load_dataset
from zoo.data.roles import Roles
from zoo.engines.base import Rows
from zoo.engines.fused.engine import FusedEngine
from zoo.model.card import DataRecord
from zoo.networks.losses import Loss
from zoo.recipes.regression import RECIPE, TableSettings, plan
from zoo.system.threads import single_threaded_blas
from zoo.training.bagging.members import Sides
from zoo.training.calibration.lines import calibrated_line
from zoo.training.ensemble.context import Context
from zoo.training.ensemble.kinds import all_kinds
from zoo.training.ensemble.portfolio import EMBEDDED_STYLES, MORE_STYLES, THRESHOLD_STYLES
from zoo.training.ensemble.selection import ensemble_shares
from zoo.training.job import Job
from zoo.training.preparation import prepare
from zoo.training.trainer import Phase, Trainer

ROWS, PARTS = 2500, 3
TOLERANCE = 0.001
"""A kind earns its place if the mean error is higher by this share without it."""


@dataclass(frozen=True)
class Table:
    """Each kind's out-of-bag `outputs` on the `rows`, and its `seconds`."""

    rows: Rows
    loss: Loss
    outputs: dict[str, np.ndarray]
    seconds: dict[str, float]

    def log_error(self, names: list[str]) -> float:
        """Of the RMSE or the log loss of their ensemble."""
        outputs = np.array([self.outputs[name] for name in names if name in self.outputs])
        parts = np.arange(len(self.rows)) % PARTS
        mixed = np.empty_like(outputs[0])
        for part in range(PARTS):
            own, random = np.flatnonzero(parts != part), np.random.default_rng(part)
            shares = ensemble_shares(outputs[:, own], np.zeros(len(outputs)), self.rows.take(own), self.loss, 1, random)
            mixed[parts == part] = np.tensordot(shares, outputs[:, parts == part], 1)
        power = 1 if self.loss.kind in ("logistic", "softmax") else 0.5
        return power * math.log(self.loss.risk(self.rows.y, mixed, self.rows.weights))


def train_kinds(path: Path, names: list[str], settings: TableSettings) -> Table:
    roles = Roles(False, False)
    dataset = load_dataset(path, task=path.parent.name, roles=roles)
    record = DataRecord(name="", built_in=False, credit="", weight=None, fingerprint="", rows=0, fitted_rows=0)
    problem = prepare(
        Job(RECIPE, settings, dataset, None, roles, None, {"seed": 0}, record, None, "cpu", False)
    ).problem
    context = Context(Trainer(FusedEngine()), problem, plan(problem, settings))
    folds = list(range(min(math.ceil(ROWS * context.plan.num_folds / len(problem.rows)), context.plan.num_folds)))
    sides = Sides.of(context.folds, 2 * folds, np.random.default_rng(0), most=ROWS)
    rows, outputs, seconds = problem.rows.take(np.concatenate(sides.outside[: len(folds)])), {}, {}
    for kind in (each for each in all_kinds(problem) if each.name in names):
        began = time.process_time()
        members, _ = context.train(kind.train, sides, Phase(kind.name, ""))
        seconds[kind.name] = (time.process_time() - began) / len(members)
        own = np.concatenate([member.outputs for member in members]).reshape(2, len(rows), -1).mean(axis=0)
        slope, intercept = (1, 0) if problem.regression else calibrated_line(own, rows, context.loss)
        outputs[kind.name] = slope * own + intercept
    return Table(rows, context.loss, outputs, seconds)


def choose(tables: list[Table], names: list[str]) -> list[str]:
    """Backward elimination."""
    while len(names) > 2:
        whole = np.mean([table.log_error(names) for table in tables])
        worth = {
            name: np.mean([t.log_error([n for n in names if n != name]) for t in tables]) - whole for name in names
        }
        print(f"\n{'kind':16}{'error without it':>18}{'CPU s a member':>16}")
        for name in (ranked := sorted(names, key=worth.__getitem__)):
            print(
                f"{name:16}{worth[name]:+18.2%}{np.mean([table.seconds.get(name, 0) for table in tables]):16.2f}",
                flush=True,
            )
        if worth[ranked[0]] >= TOLERANCE:
            break
        names = ranked[1:]
    return names


if __name__ == "__main__":
    styles = [*THRESHOLD_STYLES, *EMBEDDED_STYLES, *MORE_STYLES]
    with single_threaded_blas():
        trained = [train_kinds(path, styles, TableSettings()) for path in sorted(Path(sys.argv[1]).glob("*/*"))]
        print("\nKeep:", ", ".join(choose(trained, styles)))
