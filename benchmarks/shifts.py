"""Whether the printed scores and the 90% intervals stay true on later rows, on new groups and in held-out regions.

    python benchmarks/shifts.py FOLDER [later] [groups] [regions] [shuffled]

FOLDER holds the public tables that docs/benchmarks.md credits. The first two kinds also have simulations.
"""

import argparse
import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import zoo
from zoo.data.builtin.synthetic import friedman

Case = tuple[str, pd.DataFrame, pd.DataFrame, dict[str, Any]]
TABLES = ("auto_mpg", "concrete", "energy", "wine_red", "yacht", "ames", "power", "kin8nm")


def read(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(next(folder.rglob(f"{name}.csv")), keep_default_na=False, na_values=[""])


def later(folder: Path) -> Iterator[Case]:
    def cut(name: str, table: pd.DataFrame, column: str, share: float, **options: Any) -> Case:
        start, end = (table[column].sort_values().iloc[int(q * (len(table) - 1))] for q in (share, min(1.1 * share, 1)))
        end = max(end, table[column][table[column] > start].min())
        return name, table[table[column] <= start], table[(table[column] > start) & (table[column] <= end)], options

    bikes = read(folder, "bike_hourly")
    for share in (0.3, 0.6, 0.9):
        yield cut("bikes", bikes, "timestamp", share)
    houses = read(folder, "ames")
    houses.insert(0, "sold", pd.to_datetime({"year": houses.pop("yr_sold"), "month": houses.pop("mo_sold"), "day": 1}))
    for share in (0.6, 0.82):
        yield cut("ames", houses, "sold", share)
        yield cut("auto_mpg", read(folder, "auto_mpg"), "model_year", share, time="model_year")
        yield cut("parkinsons", read(folder, "parkinsons"), "test_time", share, time="test_time")
    for seed in range(20):
        random, rows = np.random.default_rng(seed), (330, 660, 1650, 880)[seed % 4]
        t, x = np.arange(rows), random.random((rows, 5))
        drift = [
            0.3 * np.cumsum(random.normal(size=rows)),
            12 * t / rows,
            4 * np.sin(2 * np.pi * t / 365) + 2 * (t % 7 > 4),
            10 * (x[:, 0] - 0.5) * np.cumsum(random.normal(size=rows)) / np.sqrt(rows),
            0 * t,
        ][seed % 5]
        table = pd.DataFrame(x).add_prefix("x").assign(date=pd.date_range("2021-03-01", periods=rows))
        yield cut("simulated", table.assign(y=friedman(x) + drift + random.normal(size=rows)), "date", 1 / 1.1)


def groups(folder: Path) -> Iterator[Case]:
    def cut(name: str, table: pd.DataFrame, column: str, seed: int, **options: Any) -> Case:
        new = table[column].isin(np.random.default_rng(seed).permutation(table[column].unique())[::3])
        return name, table[~new], table[new], options

    def with_label(table: pd.DataFrame, columns: int) -> pd.DataFrame:
        table.insert(0, "label", "g" + table.groupby(list(table.columns[:columns])).ngroup().astype(str))
        return table

    for seed, role in enumerate(({}, {"drop": "patient_id"}, {"group": "patient_id"})):
        yield cut("parkinsons", read(folder, "parkinsons"), "patient_id", seed, **role)
    roles = ({}, {"drop": "label"}, {"group": "label"})
    for seed, role in enumerate(roles):
        yield cut("concrete mixes", with_label(read(folder, "concrete"), 7), "label", seed, **role)
        yield cut("ames districts", read(folder, "ames"), "neighborhood", seed, group="neighborhood")
    for seed, role in enumerate(5 * roles):  # with so few groups, one split says little
        yield cut("building shapes", with_label(read(folder, "energy"), 5), "label", seed, **role)
        yield cut("yacht hulls", with_label(read(folder, "yacht"), 5), "label", seed, **role)
    for seed in range(16):
        random, count = np.random.default_rng(seed), (24, 45, 90, 300)[seed // 4]
        machine = random.integers(count, size=1800)
        x = np.column_stack([random.random((1800, 3)), random.random((count, 2))[machine]])
        effect = (1 + seed % 3) * (random.normal(size=count)[machine] + x[:, 0] * random.normal(size=count)[machine])
        table = pd.DataFrame(x).add_prefix("x").assign(machine=machine if seed % 4 == 3 else [f"m{m}" for m in machine])
        role = ({}, {"drop": "machine"}, {"group": "machine"}, {})[seed % 4]
        yield cut("simulated", table.assign(y=friedman(x) + effect + random.normal(size=1800)), "machine", seed, **role)


def regions(folder: Path) -> Iterator[Case]:
    """A band, an end, a corner and a disc, in the two columns that follow the target most."""
    for name in TABLES:
        table = read(folder, name).sample(frac=1, random_state=0)[:2000]
        ranks = table.select_dtypes("number").rank(pct=True)
        rich = ranks.loc[:, ranks.nunique() > 5]
        a, b = (ranks[each] for each in rich.corr().iloc[:-1, -1].abs().nlargest(2).index)
        shapes = {"band": a.between(0.55, 0.8), "end": a > 0.85, "corner": (a > 0.6) & (b > 0.6)}
        for shape, new in (shapes | {"disc": np.hypot(a - 0.5, b - 0.5) < 0.27}).items():
            if 15 < new.sum() < len(table) / 2:
                yield shape, table[~new], table[new], {}


def shuffled(folder: Path) -> Iterator[Case]:
    for name in TABLES:
        table = read(folder, name).sample(frac=1, random_state=0)[:5000]
        yield name, table[len(table) // 4 :], table[: len(table) // 4], {}


def measure(key: str, train: pd.DataFrame, new: pd.DataFrame, options: dict[str, Any]) -> dict[str, float]:
    began = time.perf_counter()
    model = zoo.train("regression", train, train.columns[-1], **options)
    seconds, scores, true = time.perf_counter() - began, model.card["scores"], model.evaluate(new)
    answers, y = model.run(model.encode(new)), new.iloc[:, [-1]].to_numpy()
    inside = ((answers["lower"] <= y) & (y <= answers["upper"]))[:, 0]
    return {
        "coverage": inside.mean(),
        "flagged": answers["out_of_range"].mean(),
        "either": (inside | answers["out_of_range"]).mean(),
        "printed/true": scores.get(key, scores["validation"])["rmse"] / true["rmse"],
        "rmse": true["rmse"],
        "width": true["width"],
        "seconds": seconds,
    }


def main() -> None:
    kinds = {"later": later, "groups": groups, "regions": regions, "shuffled": shuffled}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kinds", nargs="*", default=list(kinds))
    parser.add_argument("--each", action="store_true", help="print every case")
    given = parser.parse_args()
    logging.getLogger("zoo").disabled = True
    for kind in given.kinds:
        key = "new_groups" if kind == "groups" else kind
        found = pd.DataFrame({"name": name, **measure(key, *case)} for name, *case in kinds[kind](given.folder))
        summary = found.groupby("name", sort=False).agg(
            dict.fromkeys(found.columns[1:], "mean") | {"printed/true": "median"}
        )
        print(f"\n{kind}\n{(found if given.each else summary).to_string(float_format='{:.3g}'.format)}")
        for title, part in found.groupby(found.name.eq("simulated").map({True: "simulated", False: "real"})):
            coverage, ratio = part.coverage.mean(), part["printed/true"].median()
            print(f"{title}: mean coverage {coverage:.3f}, median printed/true {ratio:.2f}")


if __name__ == "__main__":
    main()
