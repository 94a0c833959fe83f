import json

import keras
import numpy as np
import pandas as pd
import pytest

import zoo
from tools.build_presets import beats_baseline
from zoo import recipes
from zoo.api.loading import PRESETS, presets


def test_the_presets_are_listed_and_fit_in_10_megabytes(command):
    listed = json.loads(command("list", "presets", "--json").stdout)
    assert {each["recipe"] for each in listed} <= set(recipes.SUMMARIES)
    assert [each["name"] for each in listed] == sorted(folder.name for folder in PRESETS.iterdir())
    assert sum(path.stat().st_size for path in PRESETS.glob("*/*")) < 10**7


@pytest.mark.parametrize("name", presets())
def test_a_preset_reproduces_its_reference_outputs_and_has_a_whole_card(name, command):
    model, reference = zoo.load(name), json.loads((PRESETS / name / "reference.json").read_bytes())
    outputs = model.run(np.array(reference["inputs"], float))
    assert set(outputs) == set(reference["outputs"])
    for key, expected in reference["outputs"].items():
        tolerance = 1e-4 * min(model.card["data"].get("deviations", [1]))
        np.testing.assert_allclose(outputs[key] * 1.0, np.array(expected, float), atol=tolerance, rtol=0)
    shown = command("show", name).stdout
    assert all(each in shown for each in ("Credit:", "Licence:", "Units:", "Limits:", "Rebuild:", "Held-out", "linear"))
    scores = model.card["scores"]["test"]
    if name == "sonar-echoes":  # it falls short by one test row, as docs/presets.md says
        linear = scores["baselines"]["linear"]
        assert scores["log_loss"] < linear["log_loss"]
        assert round((linear["accuracy"] - scores["accuracy"]) * scores["rows"]) == 1
    else:
        assert beats_baseline(scores)
    assert not model.validation
    assert not model.folds
    assert model.source is None


def test_concrete_gains_strength_with_age_and_loses_it_with_water():
    mix = {"cement": 320, "blast_furnace_slag": 0, "fly_ash": 0, "superplasticizer": 0}
    mix |= {"coarse_aggregate": 1050, "fine_aggregate": 780, "age_days": [7, 28, 28], "water": [185, 185, 215]}
    young, usual, wet = zoo.load("concrete-strength").predict(pd.DataFrame(mix)).compressive_strength_prediction
    assert 20 < usual < 45
    assert max(young, wet) < usual


def test_bicycles_are_rented_in_the_rush_hours_of_a_weekday():
    hours = pd.to_datetime(["2012-08-21 03:00", "2012-08-21 08:00", "2012-08-19 08:00"])
    weather = {"holiday": 0, "weather": 1, "temperature": 0.64, "humidity": 0.7, "wind_speed": 0.1}
    night, tuesday, sunday = zoo.load("bike-rentals").predict(pd.DataFrame({"timestamp": hours, **weather})).iloc[:, 0]
    assert night < 30 < sunday < tuesday / 2


def test_digits_reads_an_image_or_its_flat_pixels():
    from sklearn.datasets import load_digits

    model, digits = zoo.load("digits"), load_digits()
    for images in (digits.images[:10], digits.data[:10]):
        assert model.predict(images).iloc[:, 0].tolist() == list(range(10))


@pytest.mark.parametrize("trainable", [False, True])
def test_a_backbone_is_a_trainable_or_frozen_part_of_a_users_model(trainable):
    preset = zoo.load("yacht-resistance")
    x = np.array(json.loads((PRESETS / "yacht-resistance" / "reference.json").read_bytes())["inputs"], float)
    backbone = preset.backbone(trainable)
    before = np.array(backbone(x))
    columns = keras.Input((6,), dtype="float64")
    model = keras.Model(columns, keras.layers.Dense(1)(backbone(columns)))
    model.compile("adam", "mse")
    model.fit(x, np.full(len(x), 5.0), verbose=0)
    assert np.array_equal(backbone(x), before) != trainable
    np.testing.assert_array_equal(preset.backbone()(x), before)
