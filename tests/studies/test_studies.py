"""The six studies on small grids, with the real recipes."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from zoo import studies
from zoo.cli import main
from zoo.studies import fitting


def run(name, folder, function=None, **settings):
    result = studies.run(name, folder, function=function, settings={"seeds": 1, "test_rows": 512, **settings})
    assert result.failures == []
    return {(line.series, line.measure): line for line in result.lines}


def test_the_command_gives_the_rate_as_json_and_then_as_text(tmp_path):
    arguments = ["study", "parallel-rate", "--out", str(tmp_path)]
    arguments += [f"--set={pair}" for pair in ("sizes=20,320", "seeds=2", "steps=256", "outer_subnetworks=30")]
    summary = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert (summary["theory"], summary["fits"], summary["failures"]) == (-0.8, 12, 0)
    assert summary["interval"][0] < summary["slope"] < summary["interval"][1] < 0
    assert [line["series"] for line in summary["lines"]] == ["parallel-gd", "parallel-outer", "Gaussian process"]
    assert all(line["means"][-1] < 0.02 for line in summary["lines"])  # the noise's variance is 0.09
    again = CliRunner().invoke(main, arguments)
    assert f"parallel-gd: slope {summary['slope']:.2f}" in again.stdout
    assert "already has 12 of the 12 fits" in " ".join(again.stderr.split())


@pytest.mark.parametrize("n", [9, 50, 102])
def test_n_is_the_rows_fitted(n):
    problem = fitting.problem_of(lambda x: x[:, 0], 1, noise=0.1)
    model = fitting.train("parallel-gd", problem, n, 0, {"num_subnetworks": 2, "steps": 0})
    assert model.card["data"]["fitted_rows"] == n < model.card["data"]["rows"]


def test_inner_weights_drift_less_than_outer_ones_as_k_grows(tmp_path):
    lines = run("overparametrization", tmp_path, sizes=[64, 512], steps=32)
    outer, inner = (lines["parallel-gd", measure] for measure in ("outer_drift", "inner_drift"))
    assert outer.slope == pytest.approx(-0.5, abs=0.2)
    assert inner.slope == pytest.approx(-1.5, abs=0.4)
    assert outer.theory is None


def test_an_additive_network_cannot_fit_a_users_product(tmp_path):
    lines = run("interaction-rate", tmp_path, lambda x: 3 * x[:, 0] * x[:, 1], sizes=[50, 200], d=2, steps=512)
    summed, plain = lines.values()
    assert (summed.theory, plain.theory) == pytest.approx((-4 / 5, -4 / 6))
    assert plain.means[-1] < 0.2 < 0.8 < summed.means[-1]


def test_a_cnn_matches_a_plane_in_value_and_derivative(tmp_path):
    settings = {"sizes": [1, 2], "filter_lengths": 8, "n": 200, "steps": 512, "smoothness": 3}
    value, derivative = run("toeplitz-approximation", tmp_path, lambda x: x @ [2.0, -1.0], **settings).values()
    assert (value.theory, derivative.theory) == (-3, -2)
    assert max(value.means) < 0.1 and max(derivative.means) < 0.5  # a constant scores 1.3 and 2.2


def test_each_loss_learns_a_users_probability(tmp_path):
    settings = {"sizes": [20, 1000], "losses": ["cross-entropy", "hinge"], "steps": 256}
    lines = run("toeplitz-rate", tmp_path, lambda x: 0.5 + 0.4 * np.tanh(3 * x[:, 0]), **settings)
    assert [line.theory for line in lines.values()] == pytest.approx([-1 / 6, -1 / 3, -1 / 12, -1 / 3])
    assert 0 < lines["cross-entropy", "excess_risk"].means[-1] < 0.03  # f = 0 scores 0.23
    assert lines["hinge", "excess_misclassification"].means[-1] < 0.03  # and 0.31


def test_both_recipes_learn_on_a_curve_among_many_dimensions(tmp_path):
    settings = {"sizes": [30, 600], "ambient_dimensions": 60, "intrinsic_dimension": 1, "steps": 256}
    lines = run("manifold", tmp_path, **settings)
    projected, plain = (lines[f"{recipe}, d = 60", "excess_risk"] for recipe in ("toeplitz-manifold", "toeplitz-gd"))
    assert (projected.theory, plain.theory) == pytest.approx((-2 / (2 * 16 + 8), -2 / (2 * 60 + 8)))
    assert max(projected.means[-1], plain.means[-1]) < 0.08


def test_help_and_mistakes_import_nothing_heavy(tmp_path):
    mistakes = {
        "parallel-rat": "Did you mean 'parallel-rate'?",
        "parallel-rate --set size=1": "Did you mean 'sizes'?",
        "overparametrization --set sizes=4": "at least two sizes",
        "interaction-rate --set order=5": "at most d",
        "toeplitz-approximation --set filter_lengths=2,2": "must not repeat",
        "toeplitz-rate --set losses=huber": "one of hinge",
        "manifold --set ambient_dimensions=4": "at least 16",
        "--help": "toeplitz-approximation",
    }
    script = (
        "import json, sys; from click.testing import CliRunner; from zoo.cli import main\n"
        "results = [CliRunner().invoke(main, ['study', '--out', 'out', *each.split()]) for each in sys.argv[1:]]\n"
        "heavy = {'keras', 'tensorflow', 'pandas', 'matplotlib', 'sklearn', 'numba'} & set(sys.modules)\n"
        "print(json.dumps([list(heavy), [each.output for each in results]]))"
    )
    done = subprocess.run([sys.executable, "-c", script, *mistakes], cwd=tmp_path, capture_output=True, check=True)
    heavy, outputs = json.loads(done.stdout)
    assert heavy == [] and list(tmp_path.iterdir()) == []
    for expected, output in zip(mistakes.values(), outputs, strict=True):
        assert expected in output
