"""The table recipes on TabArena's tables, beside its published errors and beside CatBoost's fit time here.

    python benchmarks/tabarena.py FOLDER [--effort 10] [--time-catboost]

FOLDER has NAME.parquet for each table, with the training rows first and the target last. Its index.csv gives each
`name` a `kind` (regression, binary or multiclass) and a count of `train_rows`. Its published.csv has a row for each
name and a column for each method: the RMSE, 1 - ROC AUC or log loss.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn import metrics

import zoo

PEERS = {"CAT (default)": "CatBoost", "REALMLP_GPU (tuned + ensemble)": "RealMLP", "TA-TABPFN-3 (default)": "TabPFN-3"}


def seconds_to_fit(model: Any, x: pd.DataFrame, y: pd.Series) -> float:
    began = time.perf_counter()
    model.fit(x, y.to_numpy())
    return time.perf_counter() - began


def catboost_seconds(x: pd.DataFrame, y: pd.Series, regression: bool) -> float:
    import catboost

    codes = {name: values.cat.codes for name, values in x.items() if values.dtype == "category"}
    trees = catboost.CatBoostRegressor if regression else catboost.CatBoostClassifier
    return seconds_to_fit(trees(cat_features=list(codes), silent=True, allow_writing_files=False), x.assign(**codes), y)


def error(model: Any, x: pd.DataFrame, y: pd.Series, kind: str) -> float:
    if kind == "regression":
        return metrics.root_mean_squared_error(y, model.predict(x))
    if kind == "binary":
        return 1 - metrics.roc_auc_score(y == model.classes_[0], model.predict_proba(x)[:, 0])
    return metrics.log_loss(y, model.predict_proba(x), labels=model.classes_)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--time-catboost", action="store_true")
    options = parser.parse_args()
    published, found = pd.read_csv(options.folder / "published.csv", index_col="name"), {}
    for entry in pd.read_csv(options.folder / "index.csv").itertuples():
        x = pd.read_parquet(options.folder / f"{entry.name}.parquet")
        y, cut, regression = x.pop(x.columns[-1]), entry.train_rows, entry.kind == "regression"
        model = (zoo.ZooRegressor if regression else zoo.ZooClassifier)(
            random_state=0, settings={"effort": options.effort}
        )
        line = found[entry.name] = {"seconds": seconds_to_fit(model, x[:cut], y[:cut])}
        line["error"] = error(model, x[cut:], y[cut:], entry.kind)
        line["CatBoost's seconds"] = catboost_seconds(x[:cut], y[:cut], regression) if options.time_catboost else np.nan
        print(entry.name, {key: float(f"{value:.4g}") for key, value in line.items()}, flush=True)
    results = pd.DataFrame(found).T
    ratios = (1 / published.loc[results.index]).mul(results.pop("error"), axis=0)
    means = ratios.apply(gmean, nan_policy="omit")
    table = results.join(ratios[list(PEERS)].rename(columns=PEERS))
    table.loc["Total, or geometric mean"] = [*results.sum(), *means[list(PEERS)]]
    print(table.round(3).to_string(), f"\n{(means > 1).sum()} of the {len(means)} published methods do better.")
