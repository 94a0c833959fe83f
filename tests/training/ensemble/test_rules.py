"""Smooth rules: their forward pass, the search for the next rule, and classifiers that have such members."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import zoo
from zoo.api.loading import load_predictor
from zoo.engines.fused.engine import FusedEngine
from zoo.engines.fused.rules import add_rules
from zoo.networks.arrays import NUMPY
from zoo.networks.rules import RuleNetwork
from zoo.training.ensemble import kinds, race
from zoo.training.ensemble.boosting import candidate_gates


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 7, 1030]), st.sampled_from(["float32", "float64"]))
def test_the_network_is_a_sum_of_products_of_logistic_thresholds(seed, rows, dtype):
    random = np.random.default_rng(seed)
    reads = random.integers(5, size=6).tolist()
    rules = [tuple(range(6)), *(tuple(random.integers(6, size=n).tolist()) for n in random.integers(1, 4, 9))]
    network = RuleNetwork(5, 3, tuple(reads), tuple(rules))
    weights, x = random.normal(0, 3, network.size).astype(dtype), random.normal(size=(rows, 5)).astype(dtype)
    sharpness, threshold, outer = network.split(weights)
    expected = np.zeros((rows, 3))
    for rule, own in zip(rules, outer, strict=True):
        gates = [special.expit(sharpness[j] * (x[:, reads[j]] - threshold[j])) for j in rule]
        expected += np.outer(np.prod(gates, axis=0), own)
    for found in (network.forward(weights, x, NUMPY), FusedEngine().outputs(network, weights, x)):
        np.testing.assert_allclose(found, expected, atol=2e-5 if dtype == "float32" else 1e-11)


@pytest.mark.parametrize(
    ("reads", "rules"), [((0,), ()), ((0,), ((0,), ())), ((0,), ((0, -1),)), ((0,), ((0, 1),)), ((2,), ((0,),))]
)
def test_a_rule_that_would_make_a_kernel_read_out_of_bounds_is_refused(reads, rules):
    with pytest.raises(ValueError, match="gate"):
        RuleNetwork(2, 1, reads, rules)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-300, 300), min_size=1, max_size=200))
def test_thresholds_lie_between_the_values_and_part_all_of_a_few(values):
    thresholds, sharpness = candidate_gates(np.array([values], np.float32))
    used, distinct = thresholds[sharpness > 0], np.unique(values)
    assert set(used) <= set((distinct[1:] + distinct[:-1]) / 2)
    assert (np.diff(used) > 0).all()
    assert len(used) == len(distinct) - 1 or len(distinct) > thresholds.shape[1] + 1


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_rule_has_the_best_gates_in_turn_and_a_newton_step(outputs):
    random = np.random.default_rng(outputs)
    lines, weights = random.integers(5, size=(4, 300)).astype(np.float32), random.integers(3, size=300).astype("f4")
    label = np.where((lines[1] > 2) & (lines[3] < 3), 0, random.integers(1, 3, 300))
    label[:20] = random.integers(3, size=20)
    y, scores = label[:, None] == np.arange(outputs), random.normal(0, 0.3, (300, outputs)) - 2 * np.eye(outputs)[0]
    thresholds, sharpness = candidate_gates(lines)
    bins = np.array([np.searchsorted(*each) for each in zip(thresholds, lines, strict=True)], np.uint8)
    chances = special.expit(scores) if outputs == 1 else special.softmax(scores, axis=1)
    pulls, curvatures = weights[:, None] * (y - chances), weights[:, None] * chances * (1 - chances)

    def gain(inside):
        return (pulls[inside].sum(axis=0) ** 2).sum() / (curvatures[inside].mean(axis=1).sum() + 2)

    sides = {(i, cut, up): (lines[i] > cut + 0.5) == up for i, cut, up in product(range(4), range(4), (0, 1))}
    first = max(sides, key=lambda gate: gain(sides[gate]))
    second = max(sides, key=lambda gate: gain(sides[first] & sides[gate]))
    inside, moved = sides[first] & sides[second], scores.copy()
    data = lines, bins, thresholds, 100 * sharpness, y, weights
    (gates,), (outer,) = add_rules(data, moved, np.tile(np.arange(4), (1, 2, 1)), 0.5, 2.0, 1)
    assert [(*divmod(code // 2, thresholds.shape[1]), code % 2) for code in gates] == [first, second]
    np.testing.assert_allclose(outer, 0.5 * pulls[inside].sum(axis=0) / (curvatures[inside].sum(axis=0) + 2))
    np.testing.assert_allclose(moved, scores + np.outer(inside, outer))


def boxes(count, seed=0, shops="ab"):
    """A class that two boxes among 20 numbers decide, and that shop c always has."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(x := random.normal(size=(count, 20))).add_prefix("x")
    table["shop"] = random.choice(list(shops), count)
    inside = ((x[:, :3] > -0.4).all(axis=1) | (x[:, 3:5] < -0.5).all(axis=1)) | (table.shop == "c")
    return table.assign(y=np.where(inside ^ (random.random(count) < 0.02), "in", "out"))


@pytest.fixture(scope="module")
def model():
    return zoo.train("classification", boxes(700), target="y", baseline=False)


def test_rules_win_where_boxes_decide_and_their_score_holds_on_new_rows(model):
    members, found = model.card["details"]["subnetworks"], model.evaluate(boxes(3000, 1))
    assert members["rule"] >= 4
    assert model.settings["num_subnetworks"] == sum(members.values())
    assert found["accuracy"] > 0.95
    assert found["log_loss"] == pytest.approx(model.card["scores"]["validation"]["log_loss"], abs=0.05)


def test_a_model_with_rules_is_shared_and_exported(model, tmp_path):
    table = boxes(50, 2).drop(columns="y")
    loaded = zoo.load(model.save(tmp_path / "m.zoo"))
    path = loaded.export(tmp_path / "m.onnx")
    np.testing.assert_allclose(
        load_predictor(path).predict(table).iloc[:, 1:3], model.predict(table).iloc[:, 1:3], atol=1e-4
    )


def test_rules_alone_make_a_model_that_continues_and_learns_a_new_category(monkeypatch):
    monkeypatch.setattr(race, "all_kinds", lambda problem: [k for k in kinds.all_kinds(problem) if k.name == "rule"])
    parent = zoo.train("classification", boxes(500), target="y", baseline=False)
    child = zoo.train("classification", boxes(600, 1, "abc"), init=parent, baseline=False)
    new, old = boxes(1000, 2, "c"), boxes(1000, 3)
    assert parent.evaluate(new)["accuracy"] < 0.6
    assert child.evaluate(new)["accuracy"] > 0.95
    assert child.evaluate(old)["accuracy"] > 0.93


def test_with_no_gate_to_find_rules_predict_the_classes_shares(monkeypatch):
    monkeypatch.setattr(race, "all_kinds", lambda problem: [k for k in kinds.all_kinds(problem) if k.name == "rule"])
    x, y = np.r_[1.0, np.zeros(199)][:, None], np.arange(200) % 4 == 0
    model = zoo.train("classification", (x, y), baseline=False)
    np.testing.assert_allclose(model.run(x)["probabilities"][:, 1], 0.25, atol=0.02)
