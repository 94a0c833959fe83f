import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from zoo.export.onnx_model import OnnxModel
from zoo.export.serving import chunk_inputs
from zoo.training.progress import Reporter
from zoo.training.signals import read_out
from zoo.training.signals.features import without_read_outs


def train(x, y, effort=0.05, **arguments):
    settings = {"effort": effort, **arguments.pop("settings", {})}
    return zoo.train("signals", (x, y), settings=settings, **{"progress": Reporter(), **arguments})


def bursts(rows, seed=0, length=64):
    """Three classes: the frequency of a burst, which may come anywhere."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 3
    t = np.arange(length) - random.uniform(10, length - 10, (rows, 1))
    return np.exp(-((t / 8) ** 2)) * np.sin(t * (0.5 + 0.6 * y[:, None])) + 0.15 * random.normal(size=t.shape), y


def probabilities(model, x):
    return model.run(model.encode(x))["probabilities"]


def accuracy(model, x, y):
    return (probabilities(model, x).argmax(axis=1) == y).mean()


def network(model):
    return model.fitted.network.blocks[0]


@pytest.fixture(scope="module")
def model():
    return train(*bursts(60))


def test_it_finds_a_shape_wherever_it_is(model):
    x, y = bursts(300, seed=1)
    assert accuracy(model, x, y) > 0.95
    assert probabilities(model, x).max(axis=1).mean() > 0.9


def test_predict_is_the_keras_model(model):
    x = bursts(9, seed=1)[0]
    np.testing.assert_allclose(probabilities(model, x), model.keras(x)["probabilities"], atol=1e-5)


def test_it_finds_where_a_shape_is():
    random, y = np.random.default_rng(0), np.arange(260) % 2
    x = np.exp(-(((np.arange(200) - 90 - 20 * y[:, None]) / 3) ** 2)) + 0.2 * random.normal(size=(260, 200))
    assert accuracy(train(x[:60], y[:60]), x[60:], y[60:]) > 0.95


def test_it_sees_how_channels_relate():
    random, y = np.random.default_rng(0), np.arange(260) % 2
    x = random.normal(size=(260, 30, 2, 2))
    x[:, :, 1, 0] = x[:, :, 0, 1] * (2 * y[:, None] - 1)
    assert accuracy(train(x[:60], y[:60], effort=0.2), x[60:], y[60:]) > 0.95


def test_the_seed_fixes_the_model(model):
    np.testing.assert_array_equal(network(train(*bursts(60))).weights, network(model).weights)
    assert (network(train(*bursts(60), seed=1)).weights != network(model).weights).any()


def test_copies_of_a_row_do_not_vouch_for_each_other():
    random = np.random.default_rng(0)
    x, y = np.tile(random.normal(size=(80, 20)), (3, 1)), np.tile(random.integers(2, size=80), 3)
    assert train(x, y).card["scores"]["validation"]["accuracy"] < 0.7


@pytest.mark.parametrize("few_rows", [1200, 100])
def test_overlapping_windows_with_random_labels_score_near_chance(few_rows, monkeypatch):
    monkeypatch.setattr(read_out, "_FEW_ROWS", few_rows)
    random = np.random.default_rng(0)
    recordings, y = random.normal(size=(80, 40)).cumsum(axis=1), np.repeat(random.permutation(80) % 3, 4)
    x = np.stack([recording[start : start + 32] for recording in recordings for start in range(0, 8, 2)])
    assert train(x, y).card["scores"]["validation"]["accuracy"] < 0.5


@pytest.mark.parametrize(("few_rows", "groups"), [(1200, 30), (100, 30), (100, 60)])
def test_a_group_does_not_vouch_for_itself(few_rows, groups, monkeypatch):
    monkeypatch.setattr(read_out, "_FEW_ROWS", few_rows)
    random, group = np.random.default_rng(0), np.arange(300) % groups
    x, y = (random.normal(size=(groups, 24))[group] + 0.1 * random.normal(size=(300, 24))), group % 3
    assert train(x, y).card["scores"]["validation"]["accuracy"] > 0.9
    assert train(x, y, group=group).card["scores"]["new_groups"]["accuracy"] < 0.6


def test_a_group_column_is_no_part_of_the_signal():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 16))).add_prefix("t")
    table = table.assign(person=np.arange(40) // 4, y=np.arange(40) % 2)
    assert zoo.train("signals", table, group="person", settings={"effort": 0.05}).schema.shape == (16,)


def test_windows_are_scored_apart_from_their_neighbours_and_predicted_with_their_times():
    random, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=1600, freq="s")
    table = pd.DataFrame({"at": times, "x": random.normal(size=1600), "y": random.permutation(40).repeat(40) % 2})
    settings = {"effort": 0.05, "test_fraction": 0.2}
    model = zoo.train("signals", table, read={"window": 32, "stride": 2}, settings=settings, progress=Reporter())
    for scores in model.card["scores"].values():
        assert max(scores["accuracy"], scores["baselines"]["linear"]["accuracy"]) < 0.72
    assert model.card["data"]["rows"] + model.card["scores"]["test"]["rows"] < 785 - 15
    assert model.predict(table[["x", "at"]]).index.tolist() == times[:-31:2].tolist()


@pytest.fixture(scope="module")
def ragged():
    signals = [bursts(3, seed, 40 + seed)[0][seed % 3] for seed in range(45)]
    return zoo.ZooClassifier("signals", settings={"effort": 0.05}).fit(signals, np.arange(45) % 3)


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.integers(1, 200), min_size=2, max_size=20), st.integers(0, 40))
def test_an_answer_depends_neither_on_padding_nor_on_other_rows(ragged, lengths, padding):
    x = np.random.default_rng(0).normal(size=(len(lengths), 200 + padding))
    x[np.arange(200 + padding) >= np.array(lengths)[:, None]] = np.nan
    alone = ragged.model_.run(x[:1, : lengths[0]])["probabilities"]
    np.testing.assert_array_equal(ragged.model_.run(x)["probabilities"][:1], alone)


def test_other_lengths_are_classified_and_a_signal_of_blanks_is_flagged(model, ragged):
    x, y = bursts(60, seed=50, length=100)
    assert accuracy(model, x, y) > 0.8
    assert train(*bursts(30), test=(x, y)).card["scores"]["test"]["rows"] == 60
    assert ragged.score([*x, x[0, :90]], [*y, 0]) > 0.8
    x = bursts(4)[0]
    x[1], x[2, 5:], x[3, 50:] = np.nan, np.nan, np.nan
    assert model.predict(x).out_of_range.tolist() == [False, True, True, False]


def test_no_export_holds_the_end_of_the_longest_signal(ragged):
    assert len({(column.low, column.high) for column in ragged.model_.schema.columns}) == 1


def test_weighing_features_by_their_labels_does_not_flatter_the_score():
    x = np.random.default_rng(0).normal(size=(60, 100))
    assert train(x, np.arange(60) % 2, effort=0.5).card["scores"]["validation"]["accuracy"] < 0.7


@pytest.mark.parametrize(("classes", "rows", "kept"), [(3, 120, 200), (2, 90, 200), (2, 120, 100)])
def test_only_a_single_output_on_many_rows_loses_features(classes, rows, kept, monkeypatch):
    monkeypatch.setattr(read_out, "_KEPT_FEATURES", 200)
    monkeypatch.setattr(read_out, "_WEIGHED_ROWS", 60)
    x, y = bursts(rows, length=24)
    blocks = train(x, y % classes, effort=1, baseline=False).fitted.network.blocks
    assert sum(block.network.split(block.weights)[-2].any(axis=1).sum() for block in blocks) == kept


def test_row_weights_decide_between_contradicting_rows():
    x, y = bursts(60)
    table = pd.DataFrame(np.vstack([x, x + 1e-3])).add_prefix("t").assign(weight=np.repeat([1, 1e-4], 60))
    weighted = train(table, np.concatenate([y, (y + 1) % 3]), weight="weight")
    assert accuracy(weighted, table[:60], y) == 1


@pytest.mark.parametrize(("length", "y"), [(2, [0, 0, 1, 1]), (5, [0, 0, 1, 2]), (3000, [0, 1, 1, 1])])
def test_four_rows_of_any_length(length, y):
    x = np.random.default_rng(0).normal(size=(4, length)) + 5 * np.array(y)[:, None]
    assert accuracy(train(x, np.array(y), settings={"tune": False}), x, y) == 1


def test_a_table_with_text_is_one_signal():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(size=150), "kind": random.choice(["a", "b", "c"], 150)})
    y = ((table["size"] > 0) ^ (table["kind"] == "a")).astype(int)
    assert accuracy(train(table[:100], y[:100]), table[100:], y[100:]) > 0.85


def test_no_validation_means_no_score_and_the_same_fit(model):
    unchecked = train(*bursts(60), settings={"validation_fraction": 0})
    assert unchecked.card["scores"] == {}
    np.testing.assert_array_equal(network(unchecked).weights, network(model).weights)


def test_continuing_keeps_the_filters_and_refits_the_read_out(model):
    x, y = bursts(60, seed=2)
    continued = train(x, (y + 1) % 3, init=model)
    for before, after in zip(*(without_read_outs(each.fitted.network) for each in (model, continued)), strict=True):
        np.testing.assert_array_equal(before.weights, after.weights)
    x, y = bursts(90, seed=3)
    assert accuracy(continued, x, (y + 1) % 3) > 0.9


@pytest.mark.parametrize("stage", ["Filtering", "Outer weights"])
def test_many_rows_go_in_chunks_and_resume(stage, tmp_path, monkeypatch):
    monkeypatch.setattr(read_out, "_CHUNK_NUMBERS", 64)
    monkeypatch.setattr(read_out, "_FEW_ROWS", 100)
    monkeypatch.setattr(read_out, "_WEIGHED_ROWS", 100)
    monkeypatch.setattr(read_out, "_CHECKED_ROWS", 200)

    class Stopping(Reporter):
        def progress(self, label, fraction):
            if label == stage and fraction > 0.6:
                raise KeyboardInterrupt

    x, y = bursts(500)
    whole = train(x, y, effort=0.01)
    assert whole.card["scores"]["validation"]["rows"] == 200
    assert accuracy(whole, *bursts(90, seed=1)) > 0.95
    with pytest.raises(KeyboardInterrupt):
        train(x, y, effort=0.01, out=tmp_path / "run", progress=Stopping())
    resumed = train(x, y, effort=0.01, out=tmp_path / "run", resume=True)
    np.testing.assert_array_equal(network(resumed).weights, network(whole).weights)


def test_two_targets_are_learnt_and_exported_with_their_gradient(tmp_path):
    x = np.random.default_rng(0).normal(size=(145, 6))
    y = np.column_stack([1e4 + 50 * x[:, 2], 1e-3 * np.abs(np.diff(x)).mean(axis=1)])
    model = train(x[:45], y[:45])
    predicted = model.run(x[45:])["prediction"]
    assert ((predicted - y[45:]).std(axis=0) < 0.4 * y.std(axis=0)).all()
    exported = OnnxModel(model.export(tmp_path / "model.onnx", gradient=True)).run(x[45:])
    assert (np.abs(exported["prediction"] - predicted) < 1e-4 * y.std(axis=0)).all()
    assert exported["gradient"].shape == (100, 2, 6)


def test_the_loop_in_an_export_joins_uneven_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.export.serving._CHUNK_NUMBERS", 40_000)
    x = np.random.default_rng(0).normal(size=(31, 75))
    model = train(x[:, :12], x[:, 0] > 0)  # short signals make few scales, and so a small graph
    assert 1 < chunk_inputs(model.fitted) // 75 < 31
    loaded = tf.saved_model.load(model.export(tmp_path / "saved", "savedmodel"))
    served = loaded.signatures["serving_default"](features=tf.constant(x))
    np.testing.assert_allclose(served["probabilities"], probabilities(model, x), atol=1e-4)
