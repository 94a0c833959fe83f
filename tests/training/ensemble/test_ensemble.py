"""The tuned table recipes: what they learn, and the parts that they are made of."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from tests.tables import QUICK, awkward, smooth
from zoo.data.builtin.synthetic import PROBLEMS
from zoo.engines.base import Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import SQUARED, Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging import backprop
from zoo.training.bagging.members import Member, combine
from zoo.training.calibration.lines import calibrated_line
from zoo.training.calibration.probabilities import calibrated_slope
from zoo.training.ensemble import race, selection, thresholds
from zoo.training.trainer import Phase


def relative_error(model, x, truth):
    return np.sqrt(np.mean((model.run(x)["prediction"][:, 0] - truth) ** 2)) / truth.std()


def rows_of(x, y):
    return Rows(x, y[:, None], np.ones(len(x)))


def test_pure_noise_gives_the_mean():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(300, 5)), 7 + random.normal(size=300)
    model = zoo.train("regression", (x, y), settings={"effort": 0.2})
    np.testing.assert_allclose(model.run(x)["prediction"], y.mean(), atol=0.05)


def test_a_noiseless_simulator_is_fitted_to_a_hundredth():
    borehole = PROBLEMS["borehole"]
    model = zoo.train("regression", borehole.sample(200), settings={"effort": 0.5})
    assert relative_error(model, *borehole.sample(1000, seed=1)) < 0.01


def test_three_useful_columns_are_found_among_forty():
    x = np.random.default_rng(0).normal(size=(1600, 40))
    y = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    assert relative_error(zoo.train("regression", (x[:800], y[:800])), x[800:], y[800:]) < 0.3


def test_intervals_cover_and_follow_the_noise():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (6000, 2))
    y = 3 * x[:, 1] + (0.1 + x[:, 0]) * random.standard_normal(6000)
    outputs = zoo.train("regression", (x[:2000], y[:2000]), settings={"effort": 0.2, "coverage": 0.8}).run(x[2000:])
    lower, upper, quiet = outputs["lower"][:, 0], outputs["upper"][:, 0], x[2000:, 0] < 0.3
    held = (lower <= y[2000:]) & (y[2000:] <= upper)
    assert held.mean() == pytest.approx(0.8, abs=0.03)
    assert held[quiet].mean() == pytest.approx(0.8, abs=0.07)
    assert (upper - lower)[~quiet].mean() > 2 * (upper - lower)[quiet].mean()


def test_probabilities_are_close_to_the_true_ones():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 3))
    odds = np.exp(np.column_stack([2 * x[:, 0], x[:, 1] ** 2 - 1, 0 * x[:, 2]]))
    chances = odds / odds.sum(axis=1, keepdims=True)
    labels = (random.random((1500, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    model = zoo.train("classification", (x, labels), settings={"effort": 0.2})
    assert np.abs(model.run(x)["probabilities"] - chances).mean() < 0.04


def test_row_weights_decide_between_conflicting_rows():
    x = np.tile(np.linspace(0, 1, 60), 2)
    table = pd.DataFrame({"x": x, "w": np.repeat([9.0, 1.0], 60), "y": 20 * x + np.repeat([0.0, 10.0], 60)})
    for recipe in ("regression", "parallel-gd", "parallel-outer"):
        model = zoo.train(recipe, table, weight="w", settings={**QUICK[recipe], "tune": False})
        assert np.mean(model.predict(table).y_prediction - 20 * x) == pytest.approx(1.0, abs=0.5), recipe


def test_one_wild_cell_in_a_feature_or_the_target_does_not_wreck_the_fit():
    (x, y), (new, truth) = smooth(300), smooth(500, seed=1, noise=0)
    x[3, 0], y[5] = 1e9, -99999
    model = zoo.train("regression", (x, y), settings={"effort": 0.2})
    assert relative_error(model, new, truth) < 0.2
    assert any("-99999" in notice for notice in model.card["notices"])


def test_the_weights_of_a_columns_indicators_do_not_drift_together():
    table, signal = awkward()
    for seed in range(3):
        model = zoo.train("regression", table.assign(y=signal), seed=seed, settings={"effort": 0.05, "tune": False})
        kernel = model.keras.get_layer("network").layers[0].hidden[0].kernel
        assert np.abs(kernel[:, model.fitted.scaling.num_numbers :]).max() < 10


def test_a_compact_model_is_one_subnetwork_and_nearly_as_good():
    data, new = smooth(400, noise=0.1), smooth(2000, seed=1, noise=0.1)
    large, small = (zoo.train("regression", data, settings={"effort": 0.2, "compact": each}) for each in (False, True))
    assert small.card["weights"] < large.card["weights"] / 10
    assert small.evaluate(new)["rmse"] < 1.05 * large.evaluate(new)["rmse"]
    assert 0.85 < small.evaluate(new)["coverage"] < 0.96
    assert any(notice.startswith("Distilled") and "RMSE by" in notice for notice in small.card["notices"])


@pytest.mark.parametrize("recipe", ["regression", "classification"])
@pytest.mark.parametrize(
    "changes",
    [
        {"validation_fraction": 0},
        {"validation_fraction": 0.5},
        {"tune": False},
        {"depth": 2, "width": 5},
        {"num_subnetworks": 1},
        {"dtype": "float64"},
        {"compact": True, "validation_fraction": 0},
        {"compact": True},
    ],
    ids=str,
)
def test_every_way_of_setting_it_up_learns(recipe, changes):
    x, y = smooth(150)
    y = y if recipe == "regression" else y > 0.3
    scores = zoo.train(recipe, (x, y), settings={**QUICK[recipe], "steps": 300, **changes}).evaluate((x, y))
    assert scores.get("r2", scores.get("accuracy")) > 0.85


def test_jumps_are_found_where_the_target_jumps_and_not_in_noise():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(0, 30, 3000), random.random(3000)])
    found = thresholds.jumps(rows_of(x, (x[:, 0] == 17) + 0.3 * random.standard_normal(3000)), 2)
    assert sorted(map(tuple, found.T[:2].round(6).tolist())) == [(0, 16.5, 4), (0, 17.5, 4)]
    assert thresholds.jumps(rows_of(x[:200], random.standard_normal(200)), 2).shape[1] <= 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(-20, 20), min_size=1, max_size=30))
def test_thresholds_lie_among_the_values_and_are_no_sharper_than_their_spacing(values):
    x = np.array(values, float)[:, None]
    _, positions, slopes = thresholds.Thresholds(rows_of(x, x[:, 0]), 1).spread(20, (1, 500), np.random.default_rng(0))
    assert len(positions) == 20 * (len(set(values)) > 1)
    assert ((min(values) <= positions) & (positions <= max(values)) & (slopes > 0) & (slopes <= 6)).all()


def test_effects_are_mean_absolute_derivatives():
    network, random = ParallelNetwork(3, 1, (5, 4, 1)), np.random.default_rng(0)
    block, x = random.normal(size=network.subnetwork_size), random.normal(size=(50, 3))

    def output(x):
        *layers, outer = network.split(block)
        for (layer,) in layers:
            x = np.tanh(x @ layer[:-1] + layer[-1])
        return x @ outer[0]

    expected = [np.abs(output(x + 1e-20j * unit).imag / 1e-20).mean() for unit in np.eye(3)]
    np.testing.assert_allclose(backprop.Activations(network, block, x).effects()[0], expected)


def test_selection_mixes_errors_that_cancel_and_leaves_out_a_bad_candidate():
    random = np.random.default_rng(0)
    y, error = random.normal(size=(2, 400))
    outputs = np.array([y + error, y - error, y + 3])[:, :, None]
    shares = selection.ensemble_shares(outputs, np.zeros(3), rows_of(y[:, None], y), SQUARED, 16, random)
    np.testing.assert_allclose(shares, [0.5, 0.5, 0])
    assert selection.apportion(np.array([0.62, 0.35, 0.03]), 8).tolist() == [5, 3, 0]


def test_the_averaging_gain_is_a_little_below_the_variance_between_replicates():
    random = np.random.default_rng(0)
    y, first, second = random.normal(size=(3, 20_000))
    gain = selection.averaging_gain(0.5 * first[:, None], 0.5 * second[:, None], rows_of(y[:, None], y), SQUARED)
    assert 0.75 * 0.25 < gain < 0.25


def test_calibration_undoes_a_known_stretch():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (20_000, 1))
    y = np.where(random.random((20_000, 1)) < 1 / (1 + np.exp(-logits)), 1, -1)
    assert calibrated_slope("softmax", 4 * logits, y, np.ones(20_000)) == pytest.approx(0.25, rel=0.05)


@pytest.mark.parametrize("shift", [[-2.5], [1.0, 0.0, -1.0]])
def test_a_line_undoes_a_known_stretch_and_shift_of_the_scores(shift):
    random = np.random.default_rng(0)
    logits = random.normal(shift, 1, (20_000, len(shift)))
    noisy = logits + (random.gumbel if shift[1:] else random.logistic)(size=logits.shape)
    y = np.where(noisy == noisy.max(axis=1, keepdims=True) if shift[1:] else noisy > 0, 1.0, -1.0)
    slope, intercept = calibrated_line(
        3 * (logits - shift), Rows(y, y, np.ones(len(y))), Loss("softmax" if shift[1:] else "logistic")
    )
    assert slope == pytest.approx(1 / 3, rel=0.05)
    np.testing.assert_allclose(intercept, shift, atol=0.06)


def test_scores_that_are_noise_shrink_to_a_rare_classes_share():
    """Left as large, they would seem to gain so much by averaging that they won the race."""
    random = np.random.default_rng(0)
    y, scores = np.where(random.random((5000, 1)) < 0.08, 1.0, -1.0), random.normal(-4, 3, (5000, 1))
    slope, intercept = calibrated_line(scores, Rows(y, y, np.ones(len(y))), Loss("logistic"))
    chances = 1 / (1 + np.exp(-slope * scores - intercept))
    assert (chances.mean(), chances.std()) == pytest.approx((0.08, 0), abs=0.01)


def test_the_huber_loss_is_squared_and_then_straight():
    assert Loss("huber", high=2).rows(np.array([[1.0], [-2], [5]]), np.zeros((3, 1))).tolist() == [1, 4, 16]


@pytest.fixture(scope="module")
def mixed():
    """A model with members of two shapes, and fewer of them than was asked for."""
    x, y = PROBLEMS["borehole"].sample(300)
    return zoo.train("regression", (x, y), settings={"effort": 0.1, "num_subnetworks": 12, "width": [24, 8, 8]})


def test_the_card_has_the_size_that_was_built_and_training_continues_with_it(mixed):
    layers = [each for each in mixed.keras.get_layer("network").layers if hasattr(each, "num_subnetworks")]
    count = sum(layer.num_subnetworks for layer in layers)
    assert count == mixed.settings["num_subnetworks"] == sum(mixed.card["details"]["subnetworks"].values())
    assert mixed.card["weights"] == sum(layer.count_params() for layer in layers) - 1
    assert {key for key, value in mixed.settings.items() if value is None} <= {"threshold", "positive"}
    data = PROBLEMS["borehole"].sample(100, seed=1)
    for asked in (count, 12):
        child = zoo.train("regression", data, init=mixed, settings={"effort": 0.02, "num_subnetworks": asked})
        assert child.card["weights"] == mixed.card["weights"]
    with pytest.raises(zoo.ZooError, match=f"num_subnetworks, which is {count}"):
        zoo.train("regression", data, init=mixed, settings={"num_subnetworks": 13})


def test_the_progress_text_does_not_seed_the_model(monkeypatch):
    def weights():
        return zoo.train("regression", smooth(), settings=QUICK["regression"]).fitted.network.blocks[0].weights

    before = weights()
    monkeypatch.setattr(race, "Phase", lambda stream, label: Phase(stream, label.upper()))
    np.testing.assert_array_equal(weights(), before)


def test_members_of_several_shapes_combine_into_their_weighted_mean():
    random, shares = np.random.default_rng(0), [1.0, 2.0, 5.0]
    networks = [ParallelNetwork(3, 1, widths) for widths in ((4, 1), (2, 2, 1), (4, 1))]
    blocks, offsets = [Block(each, random.normal(size=each.size)) for each in networks], random.normal(size=(3, 1))
    members = [
        Member(b, o, np.arange(0), np.zeros((0, 1)), 0, s) for b, o, s in zip(blocks, offsets, shares, strict=True)
    ]
    x, whole = random.normal(size=(5, 3)), combine(members)
    alone = [BlockSum((block,), offset)(x) for block, offset in zip(blocks, offsets, strict=True)]
    np.testing.assert_allclose(whole(x), np.average(alone, axis=0, weights=shares))
    assert [block.network.num_subnetworks for block in whole.blocks] == [2, 1]
