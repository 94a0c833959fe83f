"""Error and fit time on a folder of data sets, beside peers at their default settings.

    python benchmarks/accuracy.py TASK FOLDER MODEL... [--only NAME,NAME] [--python PEER=INTERPRETER]...

A data set is NAME.csv, or NAME_train.csv with NAME_test.csv, and its target is the last column. NAME.csv is split
90/10 at random: five times below 2,500 rows, twice below 15,000, and otherwise once.

A model is a recipe, with any settings after it (regression,compact=true), or one of catboost, conformal-catboost,
lightgbm, realmlp and minirocket. Each runs in a process of its own, after a small fit that is not timed. A peer that
cannot be installed beside this project can have another interpreter. Ratios are to the last model.
"""

import argparse
import json
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

COVERAGE = 0.9


def pairs(folder: Path, name: str) -> Iterator[list[pd.DataFrame]]:
    paths = sorted(folder.glob(f"{name}_t*.csv"), reverse=True) or [folder / f"{name}.csv"]
    tables = [pd.read_csv(path, keep_default_na=False, na_values="") for path in paths]
    if len(tables) == 2:
        yield tables
        return
    n, random = len(tables[0]), np.random.RandomState(1)
    for _ in range(1 + (n < 15_000) + 3 * (n < 2500)):
        yield [tables[0].iloc[part] for part in np.split(random.permutation(n), [round(0.9 * n)])]


class ConformalCatBoost:
    """Split conformal: a fifth of the rows calibrates one width."""

    def __init__(self, model: Any) -> None:
        self.model, self.predict = model, model.predict

    def fit(self, x: pd.DataFrame, y: np.ndarray) -> None:
        count = len(y) // 5
        errors = np.abs(self.model.fit(x[count:], y[count:]).predict(x[:count]) - y[:count])
        self.radius = np.sort(errors)[min(math.ceil((count + 1) * COVERAGE), count) - 1]


def make(model: str, regression: bool, text: list[str]) -> Any:
    name, *settings = model.split(",")
    kind = "Regressor" if regression else "Classifier"
    if name.endswith("catboost"):
        import catboost

        trees = getattr(catboost, f"CatBoost{kind}")(cat_features=text, silent=True, allow_writing_files=False)
        return trees if name == "catboost" else ConformalCatBoost(trees)
    if name == "lightgbm":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(verbose=-1)
    if name == "realmlp":
        import pytabkit

        options = {} if regression else {"val_metric_name": "cross_entropy", "use_ls": False}  # log loss is scored
        return getattr(pytabkit, f"RealMLP_TD_{kind}")(device="cpu", random_state=0, **options)
    if name == "minirocket":
        from aeon.classification.convolution_based import MiniRocketClassifier

        return MiniRocketClassifier(n_jobs=-1, random_state=0)
    import zoo
    from zoo.settings import parse_assignments

    return getattr(zoo, f"Zoo{kind}")(name, settings=parse_assignments(settings))


def prepared(model: str, train: pd.DataFrame, test: pd.DataFrame, text: list[str]) -> list[Any]:
    """The inputs of both tables, with whatever a peer expects its user to do first."""
    inputs = [table.iloc[:, :-1] for table in (train, test)]
    if model == "minirocket":
        return [x.to_numpy() for x in inputs]
    if model.endswith(("catboost", "lightgbm", "realmlp")):
        types = {name: pd.CategoricalDtype(sorted({"(blank)", *train[name].dropna()})) for name in text}
        medians = dict(inputs[0].median(numeric_only=True)) if model == "realmlp" else {}
        known = [
            x.assign(**{name: x[name].where(x[name].isin(types[name].categories)) for name in text}) for x in inputs
        ]
        return [x.fillna(dict.fromkeys(text, "(blank)") | medians).astype(types) for x in known]
    return inputs


def measure(task: str, model: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    text, y = list(train.iloc[:, :-1].select_dtypes(exclude="number")), test.iloc[:, -1].to_numpy()
    (x, new), estimator = prepared(model, train, test, text), make(model, task == "regression", text)
    began = time.perf_counter()
    estimator.fit(x, train.iloc[:, -1].to_numpy())
    found = {"seconds": time.perf_counter() - began}
    if task == "classification":
        return {**found, "error": metrics.log_loss(y, estimator.predict_proba(new), labels=estimator.classes_)}
    answers = np.ravel(estimator.predict(new))
    if task == "signals":
        return {**found, "error": np.mean(answers != y)}
    reach = getattr(estimator, "radius", math.nan)
    lower, upper = answers - reach, answers + reach
    if hasattr(estimator, "model_"):
        lower, upper = estimator.model_.predict(new).filter(regex="_(lower|upper)$").to_numpy().T
    if np.isfinite(upper).all():
        found |= {"coverage": np.mean((lower <= y) & (y <= upper)), "width": np.mean(upper - lower)}
    return {**found, "error": metrics.root_mean_squared_error(y, answers)}


def work(task: str, folder: Path, model: str, names: list[str]) -> None:
    few = next(pairs(folder, names[0]))[0].sample(frac=1, random_state=0)[:100]
    measure(task, model, few, few)
    for name in names:
        means = pd.DataFrame([measure(task, model, *pair) for pair in pairs(folder, name)]).mean()
        print("RESULT", json.dumps({"data": name, "model": model, **means}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "task", choices=["regression", "classification", "signals"], help="RMSE, log loss or error rate"
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--only")
    parser.add_argument("--python", action="append", default=[])
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    stems = {path.stem.removesuffix("_train") for path in given.folder.glob("*.csv") if not path.stem.endswith("_test")}
    names = given.only.split(",") if given.only else sorted(stems)
    if given.worker:
        work(given.task, given.folder, given.models[0], names)
        return

    results, interpreters = [], dict(each.split("=") for each in given.python)
    for model in given.models:
        command = [interpreters.get(model, sys.executable), __file__, given.task, given.folder, model, "--worker"]
        output = subprocess.run([*command, "--only", ",".join(names)], stdout=subprocess.PIPE, text=True, check=True)
        results += [json.loads(line[7:]) for line in output.stdout.splitlines() if line.startswith("RESULT ")]
    for figure, table in pd.DataFrame(results).pivot(index="data", columns="model").T.groupby(level=0):
        table = table.droplevel(0).T[given.models].dropna(axis=1)
        summary = {"total": table.sum()} if figure == "seconds" else {"mean": table.mean()}
        if figure == "width" or (figure == "error" and given.task != "signals"):
            summary = {"geometric mean ratio": np.exp(np.log(table.div(table.iloc[:, -1], axis=0)).mean())}
        print(f"\n{figure}\n{pd.concat([table, pd.DataFrame(summary).T]).to_string(float_format='{:.5g}'.format)}")


if __name__ == "__main__":
    main()
