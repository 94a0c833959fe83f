"""What every recipe must do, and what each paper recipe adds."""

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import QUICK, awkward, smooth
from zoo import recipes
from zoo.data.builtin.synthetic import PROBLEMS
from zoo.report import write_report

every_recipe = pytest.mark.parametrize("recipe", recipes.SUMMARIES)
LOSSES = ["hinge", "cross-entropy", "floored-cross-entropy", "logistic", "exponential", "least-squares"]


def signals(rows, seed=0, classes=2):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    return np.sin(np.outer(labels + 1, np.linspace(0, 6, 32))) + random.normal(0, 1, (rows, 32)), labels


def small_data(recipe, rows=120, seed=0):
    x, y = smooth(rows, seed=seed)
    return signals(rows, seed) if recipes.find(recipe).signal else (x, y > 0.3 if recipe == "classification" else y)


@every_recipe
def test_it_learns_and_the_seed_decides_the_model(recipe):
    first, again, other = (
        zoo.train(recipe, small_data(recipe), seed=seed, settings=QUICK[recipe]) for seed in (1, 1, 2)
    )
    scores = first.evaluate(small_data(recipe, 500, seed=9))
    assert scores.get("r2", scores.get("accuracy")) > 0.8
    x = small_data(recipe)[0]
    pd.testing.assert_frame_equal(first.predict(x), again.predict(x), check_exact=True)
    assert not first.predict(x).equals(other.predict(x))
    assert first.card["departures"]
    assert len(first.predict(x[:0])) == 0


@every_recipe
def test_its_docstring_gives_the_command_and_its_data(recipe, command):
    shown = command("show", recipe).stdout
    assert f"zoo train {recipe}\n" in shown
    assert recipes.find(recipe).data in shown.partition("Built-in data")[0]


@every_recipe
def test_tiny_tables_work_or_say_why_not(recipe):
    for rows in (4, 7):
        x, y = small_data(recipe, rows)
        assert zoo.train(recipe, (x, y), settings=QUICK[recipe]).predict(x).notna().all().all()
    with pytest.raises(zoo.ZooError, match="rows"):
        zoo.train(recipe, small_data(recipe, 3), settings=QUICK[recipe])


@pytest.mark.parametrize("recipe", ["classification", "signals", "toeplitz-gd"])
def test_a_class_with_one_row_keeps_its_column(recipe):
    x, labels = signals(40)
    labels[0] = 7
    assert zoo.train(recipe, (x, labels), settings=QUICK[recipe]).schema.classes == (0, 1, 7)


@every_recipe
def test_training_goes_on_from_a_model_with_its_columns_and_shape(recipe):
    parent = zoo.train(recipe, small_data(recipe, 30), settings=QUICK[recipe])
    more, new = small_data(recipe, 400, seed=1), small_data(recipe, 500, seed=2)
    child = zoo.train(recipe, more, init=parent, settings=QUICK[recipe])
    assert (child.card["weights"], child.schema.columns[0].name) == (
        parent.card["weights"],
        parent.schema.columns[0].name,
    )
    before, after = (each.evaluate(new) for each in (parent, child))
    assert after.get("rmse", after.get("log_loss")) < before.get("rmse", before.get("log_loss"))
    assert not child.predict(more[0]).out_of_range.any()


@pytest.mark.parametrize("recipe", ["regression", "parallel-gd", "parallel-outer", "toeplitz-gd"])
def test_text_dates_blanks_and_a_large_offset_are_learnt(recipe):
    (table, signal), (new, truth) = awkward(), awkward(seed=1)
    model = zoo.train(recipe, table.assign(constant=1, y=signal), settings={**QUICK[recipe], "steps": None})
    assert model.evaluate(new.assign(y=truth))["r2"] > 0.85
    assert "constant" in model.schema.left_out
    pd.testing.assert_frame_equal(model.predict(new.assign(extra=1).iloc[:, ::-1]), model.predict(new))
    np.testing.assert_allclose(
        model.keras.predict(model.encode(new), verbose=0)["prediction"][:, 0],
        model.predict(new).y_prediction,
        atol=1e-3,
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_classifies_and_returns_the_users_labels(loss, classes):
    names = np.array(["no", "oui", "007"])
    (x, labels), (new, truth) = signals(150, classes=classes), signals(300, 1, classes)
    model = zoo.train("toeplitz-gd", (x, names[labels]), settings={"loss": loss, "steps": 256})
    answers = model.predict(new)
    assert (answers.iloc[:, 0] == names[truth]).mean() > 0.9
    np.testing.assert_allclose(answers.filter(like="probability").sum(axis=1), 1)


@pytest.mark.parametrize("loss", ["cross-entropy", "logistic", "exponential", "least-squares", "hinge"])
def test_each_link_recovers_the_class_probability(loss):
    sides = np.repeat([0.0, 1.0], 500)
    labels = np.arange(1000) % 10 < np.where(sides, 8, 2)
    x = sides[:, None] + np.random.default_rng(0).normal(0, 0.01, (1000, 4))
    model = zoo.train("toeplitz-gd", (x, labels), settings={"loss": loss, "steps": 256, "validation_fraction": 0.4})
    np.testing.assert_allclose(model.run(x)["probabilities"][:, 1].reshape(2, -1).mean(axis=1), [0.2, 0.8], atol=0.06)


def test_a_few_rows_do_not_make_a_classifier_sure_of_itself():
    random = np.random.default_rng(0)
    x, labels = random.normal(size=(1060, 24)), random.random(1060) < 0.5
    model = zoo.train("toeplitz-gd", (x[:60], labels[:60]), settings={"loss": "exponential"})
    assert model.evaluate((x[60:], labels[60:]))["log_loss"] < 1


def test_no_net_of_depth_12_ends_at_chance():
    for seed in range(6):
        model = zoo.train("toeplitz-gd", signals(100), seed=seed, settings={"depth": 12, "steps": 128})
        assert model.evaluate(signals(200, 1))["accuracy"] > 0.9


def test_any_sequence_of_layers_is_built_as_given():
    model = zoo.train("toeplitz-gd", signals(40), settings={"layers": ["down2", "conv5", "conv2", "down3"], "steps": 8})
    layers = model.keras.get_layer("network").layers
    assert [layer.output.shape[1] for layer in layers] == [16, 21, 23, 7, 1, 1]


def test_a_fractional_target_makes_a_toeplitz_net_regress():
    x = signals(200)[0]
    model = zoo.train("toeplitz-gd", (x, x[:, 3] - x[:, 20]), settings={"steps": 256})
    assert model.card["task"] == "regression"
    assert model.card["scores"]["validation"]["r2"] > 0.9


def test_the_manifold_projection_is_orthonormal_and_inside_the_model():
    model = zoo.train("toeplitz-manifold", "curve", settings={"steps": 256})
    matrix = model.keras.get_layer("network").get_layer("projection").get_weights()[0]
    assert matrix.shape == (200, model.settings["dimension"])
    np.testing.assert_allclose(matrix.T @ matrix, np.eye(matrix.shape[1]), atol=1e-5)
    assert model.evaluate(PROBLEMS["curve"].sample(1000, seed=5))["accuracy"] > 0.9


def test_a_sum_over_single_inputs_is_additive():
    model = zoo.train("parallel-interaction", smooth(), settings=QUICK["parallel-interaction"])
    a, b, c, d = model.run(np.array([[0.1, 0.2], [0.1, -0.6], [-0.3, 0.2], [-0.3, -0.6]]))["prediction"][:, 0]
    assert a - b == pytest.approx(c - d, abs=1e-4)
    assert abs(a - b) > 0.05


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("parallel-interaction", {"order": 8}, "subsets"),
        ("parallel-gd", {"num_subnetworks": 10**9}, "GB"),
        ("regression", {"width": 10**6}, "GB"),
        ("toeplitz-gd", {"layers": ["down99"]}, "to nothing"),
        ("toeplitz-manifold", {"dimension": 33}, "at most"),
    ],
)
def test_an_impossible_size_is_refused(recipe, settings, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.train(recipe, signals(20), settings=settings)


def test_a_score_is_called_held_out_only_if_its_rows_chose_nothing():
    def descriptions(**settings):
        scores = zoo.train("parallel-gd", smooth(), settings={**QUICK["parallel-gd"], **settings}).card["scores"]
        return [each["description"].split()[0] for each in scores.values()]

    assert descriptions(test_fraction=0.2) == ["Validation", "Held-out"]
    assert descriptions(tune=False) == ["Held-out"]
    assert descriptions(validation_fraction=0) == []


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [(name, {}) for name in ("regression", "signals", "parallel-gd", "parallel-outer", "toeplitz-gd")]
    + [("parallel-gd", {"engine": "keras", "tune": False}), ("regression", {"compact": True})],
)
def test_a_row_that_lacks_one_target_trains_the_others(recipe, changes, tmp_path):
    x = np.random.default_rng(0).normal(size=(1400, 4))
    y = np.column_stack([x[:, 0] + x[:, 1], 500 + 20 * x[:, 2]]) + np.random.default_rng(1).normal(
        0, [0.1, 2], (1400, 2)
    )
    holed = y[:400].copy()
    holed[::2, 0] = holed[1::2, 1] = np.nan  # no row has both
    model = zoo.train(recipe, (x[:400], holed), settings={**QUICK[recipe], "task": "regression", **changes})
    assert model.card["data"]["rows"] == 400
    for scores in (model.card["scores"]["validation"], model.evaluate((x[400:], y[400:]))):
        assert all(each["r2"] > 0.9 and 0.78 < each.get("coverage", 0.9) <= 1 for each in scores["targets"].values())
    if recipe == "parallel-outer":  # the page does not depend on the recipe
        assert write_report(model, tmp_path / "report.html").exists()
