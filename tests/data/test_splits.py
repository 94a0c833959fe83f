import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.dataset import Dataset, load_dataset
from zoo.data.schema import Column, Schema
from zoo.data.splits import assign_folds, hold_out
from zoo.errors import ZooError


def dataset(x, y=None):
    x = np.array(x, float).reshape(len(x), -1)
    schema = Schema((Column("x"),), ("y",), "regression" if y is None else "classification")
    return Dataset(schema, x, np.zeros((len(x), 1)) if y is None else np.array(y))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.integers(1, 40), min_size=2, max_size=6), st.integers(2, 10), st.floats(0.05, 0.9))
def test_every_class_is_shared_out_evenly(counts, num_folds, fraction):
    y = np.repeat(np.arange(len(counts)), counts)
    data, num_folds = dataset(range(len(y)), y), min(num_folds, len(y))
    folds = assign_folds(data, num_folds, seed=0)
    for rows in [folds, *(folds[y == label] for label in range(len(counts)))]:
        assert np.ptp(np.bincount(rows, minlength=num_folds)) <= 1
    fit, held = hold_out(data, fraction, seed=0)
    assert sorted([*fit, *held]) == list(range(len(y)))
    assert set(y[fit]) == set(y)
    assert len(held) or max(counts) == 1
    assert np.abs(np.bincount(y[held], minlength=len(counts)) - fraction * np.array(counts)).max() <= 1


def test_rows_with_the_same_inputs_stay_together():
    random = np.random.default_rng(0)
    group = random.integers(100, size=500)
    x = np.column_stack([group, np.where(group % 2, np.nan, random.choice([0.0, -0.0], 500))])
    data = dataset(x, random.integers(3, size=500))
    folds = assign_folds(data, 5, seed=1)
    assert len(set(zip(group, folds, strict=True))) == len(set(group))
    assert np.ptp(np.bincount(folds)) <= 10
    fit, held = hold_out(data, 0.2, seed=1)
    assert not set(group[fit]) & set(group[held])
    assert 90 <= len(held) <= 110


def test_replicates_of_a_small_design_are_split():
    folds = assign_folds(dataset([0, 1] * 50), 5, seed=0)
    assert np.bincount(folds).tolist() == [20] * 5
    assert len(set(folds[::2])) == 5


def test_splits_are_shuffled_by_the_seed():
    data = dataset(range(100))
    for split in (lambda seed: assign_folds(data, 5, seed), lambda seed: hold_out(data, 0.2, seed)[1]):
        assert split(0).tolist() == split(0).tolist() != split(1).tolist()


def test_the_edges():
    assert [rows.tolist() for rows in hold_out(dataset([1, 2]), 0, seed=0)] == [[0, 1], []]
    with pytest.raises(ZooError, match="2 rows into 3 folds"):
        assign_folds(dataset([1, 2]), 3, seed=0)


@pytest.mark.parametrize(
    ("draws", "noise", "together"), [("chance", 1, False), ("chance", 0, True), ("design", 1, True)]
)
def test_only_rows_that_repeat_by_chance_and_disagree_are_parted(draws, noise, together):
    random = np.random.default_rng(0)
    points = random.integers(400, size=400) if draws == "chance" else np.r_[np.arange(300), np.arange(100)]
    folds = assign_folds(
        load_dataset((points[:, None] / 7, points + noise * random.normal(size=400)), task="regression"), 8, 0
    )
    assert (pd.Series(folds).groupby(points).nunique() == 1).all() == together
