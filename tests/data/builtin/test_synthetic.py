import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression

from zoo.data.builtin import synthetic
from zoo.data.builtin.catalogue import BUILTIN
from zoo.data.dataset import load_dataset


@pytest.mark.parametrize("name", BUILTIN)
def test_a_built_in_set_is_what_its_summary_says(name):
    builtin = BUILTIN[name]
    dataset = load_dataset(name, task=builtin.task)
    assert builtin.summary.startswith(f"{len(dataset.x):,} ")
    assert (dataset.origin, dataset.credit, dataset.notices) == (name, builtin.credit, ())
    assert dataset.schema.shape == {"digits": (8, 8), "waveforms": (64,), "curve": (200,)}.get(name)
    if (problem := synthetic.PROBLEMS.get(name)) and builtin.task == "regression":
        assert np.std(dataset.y[:, 0] - problem.truth(dataset.x)) == pytest.approx(problem.noise, rel=0.15)


def test_listing_them_imports_nothing_heavy():
    code = "import sys, zoo.data.builtin.catalogue, zoo.data.options; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_friedman_agrees_with_scikit_learn():
    x, y = make_friedman1(20, random_state=0)
    np.testing.assert_allclose(synthetic.friedman(x), y)


@pytest.mark.parametrize(
    ("function", "x", "value"),
    [
        (synthetic.borehole, [0.1, 25_050, 89_335, 1050, 89.55, 760, 1400, 10_950], 70.8729),
        (synthetic.piston, [45, 0.0125, 0.006, 3000, 100_000, 293, 350], 0.464397),
        (synthetic.wing_weight, [175, 260, 8, 0, 30.5, 0.75, 0.13, 4.25, 2100, 0.0525], 267.6247),
    ],
)
def test_the_simulators_at_the_centre_of_their_ranges(function, x, value):
    assert function(np.array([x]))[0] == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize("name", ["waveforms", "curve"])
def test_the_true_probability_predicts_the_classes(name):
    problem = synthetic.PROBLEMS[name]
    x, y = problem.sample(2000, seed=1)
    assert 0.45 < y.mean() < 0.55
    assert ((problem.truth(x) > 0.5) == y).mean() > 0.95


def test_no_hyperplane_separates_the_waveforms():
    x, y = synthetic.PROBLEMS["waveforms"].sample(2000, seed=1)
    assert LogisticRegression().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) < 0.6
