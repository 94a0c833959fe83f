"""Scores and intervals for rows of groups that training never saw."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import zoo
from tests.tables import LEAST, QUICK
from zoo.data.dataset import load_dataset
from zoo.data.roles import Roles
from zoo.evaluation.clustering import variances
from zoo.export.onnx_model import OnnxModel
from zoo.training.grouping import find_grouping


def machines(count=90, rows=900, effect=2.0, seed=1):
    """`serial` gives each machine away, so a model can learn the machines without their names."""
    random = np.random.default_rng(seed)
    own, x = random.integers(count, size=rows), random.normal(size=rows)
    table = pd.DataFrame({"machine": [f"m{m}" for m in own], "serial": random.random(count)[own], "x": x})
    return table.assign(y=x + effect * random.normal(size=count)[own] + 0.2 * random.normal(size=rows)), own % 3 == 0


@pytest.mark.parametrize("role", [{}, {"drop": "machine"}, {"group": "machine"}], ids=["kept", "dropped", "named"])
def test_new_groups_get_a_true_score_and_interval(role):
    table, new = machines()
    model = zoo.train("regression", table[~new], settings={"effort": 0.05, "num_subnetworks": 16}, **role)
    true = model.evaluate(table[new])
    assert 0.75 < true["coverage"] < 0.995
    assert model.card["scores"]["new_groups"]["rmse"] == pytest.approx(true["rmse"], rel=0.35)


def test_a_known_group_keeps_its_narrow_interval():
    table, new = machines()
    answers = zoo.train("regression", table[~new], settings=QUICK["regression"]).predict(table)
    widths = answers.y_upper - answers.y_lower
    assert widths[new].mean() > 3 * widths[~new].mean()
    assert answers.out_of_range[new].all()


def test_a_classifier_is_less_sure_of_a_new_group(tmp_path):
    table, new = machines()
    table["y"] = table.y > 0
    model = zoo.train("classification", table[~new], settings=QUICK["classification"])
    true, known = model.evaluate(table[new]), model.predict(table[~new])
    assert true["log_loss"] < 0.75  # a coin has 0.69
    assert model.card["scores"]["new_groups"]["log_loss"] == pytest.approx(true["log_loss"], rel=0.2)
    assert known.filter(like="probability").max(axis=1).mean() > 0.85
    assert model.predict(table[new]).out_of_range.all()
    served = OnnxModel(model.export(tmp_path / "m.onnx"))
    pd.testing.assert_frame_equal(served.predict(table), model.predict(table), atol=1e-5)


def test_a_score_from_few_groups_says_so():
    models = [
        zoo.train("regression", machines(n, 200)[0], group="machine", settings=QUICK["regression"]) for n in (6, 30)
    ]
    assert [any("rests on only" in each for each in model.card["notices"]) for model in models] == [True, False]


def test_labels_with_no_effect_and_measures_that_repeat_are_no_groups():
    table, _ = machines(effect=0)
    area = np.where(np.arange(900) < 400, np.arange(900) % 10 * 977, 10_000 + np.arange(900) * 13 % 901)
    table = table.assign(age=np.arange(900) * 7 % 40, area=area)
    table["y"] += np.sin(table.age / 5) + np.sin(area) * (area < 10_000)
    table = table[[*table.columns.drop("y"), "y"]]
    assert "new_groups" not in zoo.train("regression", table, settings=LEAST["regression"]).card["scores"]


@pytest.mark.parametrize("properties", [2, 3])
def test_labels_with_properties_among_the_inputs_are_groups_even_if_a_line_explains_their_effects(properties):
    random = np.random.default_rng(0)
    hull, speed = np.repeat(np.arange(14), 14), random.random(196)
    table = pd.DataFrame(random.random((14, properties))[hull]).add_prefix("ratio").assign(speed=speed)
    table = table.assign(hull=[f"h{each}" for each in hull], y=table.ratio0 + speed + random.normal(size=196))
    found = find_grouping(load_dataset(table, task="regression"), random)
    assert (found and found.name) == (None, "hull")[properties - 2]


def test_a_named_group_lies_on_one_side_of_the_test_split():
    table, _ = machines(30, 300)
    model = zoo.train("regression", table, group="machine", settings={**QUICK["regression"], "test_fraction": 0.3})
    assert model.card["scores"]["test"]["r2"] < 0.6
    assert "of new groups" in model.card["scores"]["test"]["description"]


def test_one_group_is_refused():
    with pytest.raises(zoo.ZooError, match="same 'machine'"):
        zoo.train("regression", machines(1, 50)[0], group="machine")


@pytest.mark.parametrize("group", ["machine", [None] * 50])
def test_a_group_with_no_labels_is_refused(group):
    with pytest.raises(zoo.ZooError, match="every label is blank"):
        zoo.train("regression", machines(5, 50)[0].assign(machine=None), group=group)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.integers(5, 30), st.floats(0, 0.4))
def test_the_evidence_is_the_normal_score_of_the_f_test(seed, count, effect):
    random = np.random.default_rng(seed)
    groups = np.concatenate([np.arange(count), random.integers(count, size=150)])
    values = effect * random.normal(size=count)[groups] + random.normal(size=len(groups))
    chance = stats.f_oneway(*(values[groups == each] for each in range(count))).pvalue
    assert variances(values, groups).evidence == pytest.approx(stats.norm.isf(chance), rel=0.05, abs=0.1)


def test_spellings_of_a_label_are_one_group():
    table = machines(10, 100)[0].assign(machine=lambda rows: "é " + rows.machine)
    respelt = table.assign(
        machine=table.machine.where(table.index % 2 == 0, table.machine.str.replace("é", "E\u0301 "))
    )
    found = [load_dataset(each, task="regression", roles=Roles("machine")).groups for each in (table, respelt)]
    np.testing.assert_array_equal(*found)


def test_a_label_of_one_row_is_not_all_the_validation_rows():
    table = machines(4, 80)[0]
    table.loc[0, "machine"] = "a slip"
    for seed in range(4):
        model = zoo.train("parallel-outer", table, group="machine", seed=seed, settings=QUICK["parallel-outer"])
        assert model.card["scores"]["validation"]["rows"] > 10
