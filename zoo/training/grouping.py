"""Looking, unasked, for a column of repeating labels by which the errors cluster: a patient, a machine, a batch."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from zoo.data.dataset import Dataset
from zoo.data.roles import label_codes
from zoo.evaluation.baselines import plain_features
from zoo.evaluation.clustering import variances

_SAMPLE_ROWS, _SAMPLE_NUMBERS = 20_000, 1_000_000
_MOST_FEATURES = 200
_FEWEST_GROUPS = 8
_EVIDENCE = 4.0
_CORRELATION = 0.1
_SMOOTH = 0.4
_LONE = 0.02
_FEWEST_PROPERTIES, _PROPERTY_VALUES = 3, 5  # two may be no more than the sine and cosine of a month
_FINALISTS = 3
_FOLDS = 4


@dataclass(frozen=True)
class Grouping:
    """A code for each row. `between` is the variance of the groups' own effects, as a share of the target's.

    Where the groups have properties among the inputs, any of that variance may be theirs, and it is 1.
    """

    name: str
    codes: np.ndarray
    is_input: bool
    between: float


def find_grouping(dataset: Dataset, random: np.random.Generator) -> Grouping | None:
    """The errors are those of a linear model that has neither the column nor any row of the group.

    A flexible model's shuffled errors would not do: it learns each group's effect, from the column or from others.
    A column that is no input comes first, since the user has shown that its labels will not recur.
    """
    schema, count = dataset.schema, int(np.clip(_SAMPLE_NUMBERS // dataset.x.shape[1], 1000, _SAMPLE_ROWS))
    rows = np.sort(random.permutation(len(dataset.x))[:count])
    places = (
        {} if schema.shape else {column.name: i for i, column in enumerate(schema.columns) if column.kind != "date"}
    )
    whole = ~(np.nan_to_num(dataset.x[rows[:50]]) % 1).any(axis=0)
    columns = {
        name: dataset.x[:, i]
        for name, i in places.items()
        if whole[i] and np.ptp([schema.columns[i].low, schema.columns[i].high]) >= _FEWEST_GROUPS - 1
    }
    candidates = {}
    for name, labels in (columns | dataset.groupings).items():
        sizes = np.bincount(codes := label_codes(labels[rows]))
        if (np.nan_to_num(labels[rows]) % 1).any() or np.count_nonzero(sizes > 1) < _FEWEST_GROUPS:
            continue
        # An area or a price also repeats, but many of its values come once.
        measure = name in places and schema.columns[places[name]].kind == "number"
        if not measure or np.count_nonzero(np.bincount(label_codes(labels)) == 1) <= _LONE * len(labels):
            candidates[name] = codes
    if not candidates:
        return None

    sample = dataset.take(rows)
    y = _targets(sample)
    numbers = np.array([column.kind != "category" for column in schema.columns])
    rough, found = _errors(sample, numbers, y, np.arange(len(y))), []
    described = {
        name
        for name, codes in candidates.items()
        if _is_described(sample.x[:, numbers & (np.arange(len(numbers)) != places.get(name))], codes)
    }
    for name, codes in candidates.items():
        ordered = numbers[places[name]] if name in places else dataset.groupings[name].dtype.kind == "f"
        spread = max((variances(each, codes) for each in rough.T), key=lambda each: each.between)
        likely = spread.evidence > _EVIDENCE or name in described
        if likely and not _is_a_measure(rough, y, codes, ordered, schema.task == "regression"):
            found.append((name not in places, spread.between, name))
    best = []
    for left_out, _, name in sorted(found, reverse=True)[:_FINALISTS]:
        errors = _errors(sample, np.arange(len(numbers)) != places.get(name), y, candidates[name])
        spread = max((variances(each, candidates[name]) for each in errors.T), key=lambda each: each.between)
        clustered = spread.evidence > _EVIDENCE and spread.correlation > _CORRELATION * (1 if left_out else 0.3)
        if clustered or name in described:
            best.append((left_out, spread.between, name))
    if not best:
        return None
    left_out, between, name = max(best)
    between = 1.0 if name in described else between
    return Grouping(name, label_codes((columns | dataset.groupings)[name]), not left_out, between)


def _targets(dataset: Dataset) -> np.ndarray:
    """Standardised: up to three targets with their extremes pulled in, and their ranks; or indicators of classes."""
    if dataset.schema.classes:
        y = 1.0 * (dataset.y[:, None] == np.argsort(-np.bincount(dataset.y))[: min(3, len(dataset.schema.classes) - 1)])
    else:
        y = np.ma.masked_invalid(dataset.y[:, :3])
        y = np.ma.filled(y - y.mean(axis=0), 0)
        y = np.hstack([np.clip(y, *np.quantile(y, [0.01, 0.99], axis=0)), _ranks(y)])
    return (y - y.mean(axis=0)) / (y.std(axis=0) + 1e-300)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Standardised, with blanks in the middle. They straighten a curve that would hide the groups' effects."""
    return np.sqrt(12) * (pd.DataFrame(values).rank(pct=True).fillna(0.5).to_numpy() - 0.5)


def _errors(sample: Dataset, columns: np.ndarray, y: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of ridge regression on those columns, for each row from the folds that lack its group."""
    if not columns.any():
        return y
    own = tuple(column for column, used in zip(sample.schema.columns, columns, strict=True) if used)
    sample = replace(sample, schema=replace(sample.schema, columns=own), x=sample.x[:, columns])
    numbers = [column.kind != "category" for column in own]
    x = np.hstack([plain_features(sample)(sample.x).clip(-5, 5), _ranks(sample.x[:, numbers])])
    x = x[:, np.argsort(-np.abs(x.T @ y).max(axis=1) / np.sqrt((x * x).sum(axis=0) + 1))[:_MOST_FEATURES]]
    x = np.column_stack([x, np.full(len(x), 100.0)])
    parts = [np.flatnonzero(groups % _FOLDS == fold) for fold in range(_FOLDS)]
    grams, products = np.array([x[p].T @ x[p] for p in parts]), np.array([x[p].T @ y[p] for p in parts])
    slopes = np.linalg.solve(grams.sum(axis=0) - grams + 10 * np.eye(x.shape[1]), products.sum(axis=0) - products)
    errors = np.empty_like(y)
    for part, own_slopes in zip(parts, slopes, strict=True):
        errors[part] = y[part] - x[part] @ own_slopes
    return errors


def _is_described(x: np.ndarray, codes: np.ndarray) -> bool:
    """Whether several of the numbers x are properties of the groups, as a hull's proportions are of the hull.

    A model can tell the groups apart by those, even where a linear one's errors show nothing.
    """
    _, first, own = np.unique(codes, return_index=True, return_inverse=True)
    x = np.nan_to_num(x[:, (np.nan_to_num(x[:200]) == np.nan_to_num(x[first[own[:200]]])).all(axis=0)])
    constant = (x == x[first[own]]).all(axis=0) & (2 * len(first) <= len(codes))
    return sum(len(np.unique(each)) >= _PROPERTY_VALUES for each in x[first].T[constant]) >= _FEWEST_PROPERTIES


def _is_a_measure(errors: np.ndarray, y: np.ndarray, codes: np.ndarray, ordered: bool, regression: bool) -> bool:
    """Whether neighbouring numbers have like effects, as ages do and labels do not; or the levels are bands of y."""
    sizes = np.bincount(codes)
    for column in np.hstack([errors, y]).T if ordered else ():
        effects = (np.bincount(codes, column) / np.sqrt(sizes))[sizes > 1]
        doubt = min(_SMOOTH, 3 / np.sqrt(len(effects)))
        if effects[1:] @ effects[:-1] > doubt * (effects @ effects):
            return True
    order = np.argsort(y[:, 0], kind="stable")
    runs = 1 + np.count_nonzero(np.diff(codes[order]))
    return bool(regression and runs <= len(sizes) + 0.02 * len(y) and len(np.unique(y[:, 0])) > 2 * len(sizes))
