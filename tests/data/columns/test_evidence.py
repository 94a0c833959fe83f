import numpy as np
import pandas as pd
import pytest

from zoo.data.dataset import load_dataset
from zoo.data.options import ReadOptions

N = 200
A, B, NOISE = np.random.default_rng(0).random((3, N))
SCATTERED = np.random.default_rng(1).permutation(100_000)[:N]
SHARE = SCATTERED / 100_000


def left_out(values, y, heading="page", task="regression", **options):
    frame = pd.DataFrame({"a": A, heading: values, "b": B, "y": y})
    return load_dataset(frame, task=task, options=ReadOptions(**options)).schema.left_out.get(heading)


@pytest.mark.parametrize("heading", ["page", "day", "id", "NO"])
def test_the_heading_changes_nothing(heading):
    assert left_out(np.arange(N) + 1, A, heading) == left_out(SCATTERED, A, heading) == "an identifier"
    assert left_out(SCATTERED, SHARE + A, heading) is None


@pytest.mark.parametrize(
    "y",
    [np.sin(20 * SHARE) + NOISE, 30 * A + SHARE + NOISE / 10, (A - 0.5) * (SHARE - 0.5)],
    ids=["wavy", "beside a stronger input", "only with another input"],
)
def test_whole_numbers_that_never_repeat_stay_if_they_say_something(y):
    assert left_out(SCATTERED, y) is None


def test_random_identifiers_seldom_pass_for_inputs():
    draws = (np.random.default_rng(seed).permutation(10**4)[:N] for seed in range(40))
    assert sum(left_out(values, A + NOISE) is None for values in draws) <= 2


def test_a_count_does_not_give_away_a_sorted_target():
    order, classes = np.random.default_rng(2).permutation(N), np.repeat(["c", "a", "b", "d"], N // 4)
    assert left_out(np.arange(N) + 1001, np.sort(NOISE)) == "an identifier"
    assert left_out(order, classes[order], task="classification") == "an identifier"


STEP = np.arange(N) + 1
CURVES = {
    "straight": 3.0 * STEP,
    "falling": 1 / STEP,
    "rounded and levelling off": np.tanh((STEP - 100) / 20).round(3),
    "kinked": np.maximum(STEP - 120.0, 0),
    "rising despite noise": STEP + NOISE / 2,
    "noisy": STEP / N + NOISE,
    "peaked": np.sin(STEP / 60) + NOISE / 5,
    "fast wave": np.sin(STEP / 2),
    "beside a stronger input": 10 * A + STEP / N,
}


@pytest.mark.parametrize("curve", CURVES)
def test_a_count_that_the_target_depends_on_stays(curve):
    assert left_out(STEP, CURVES[curve]) is None


def test_a_count_may_run_down_and_a_class_may_hold_a_band_of_it():
    assert left_out(STEP[::-1], CURVES["peaked"]) is None
    assert left_out(STEP, np.abs(STEP - 90) < 30, task="classification") is None


@pytest.mark.parametrize("y", [A + NOISE, np.exp(9 * A), (5 * A).round(), (N * A).round()])
def test_the_counter_of_a_file_sorted_by_its_target_is_left_out(y):
    for order in (np.argsort(y), np.argsort(-y)):
        frame = pd.DataFrame({"page": STEP, "a": A[order], "other": B, "y": y[order]})
        for targets in (["y"], ["other", "y"]):
            assert load_dataset(frame, targets=targets, task="regression").schema.left_out == {"page": "an identifier"}


@pytest.mark.parametrize("rows", [12, 30, N])
def test_a_counter_seldom_stays_by_chance(rows):
    targets = np.random.default_rng(4).random((40, rows))
    frames = (pd.DataFrame({"page": STEP[:rows], "a": A[:rows], "y": y}) for y in targets)
    assert sum("page" in load_dataset(frame, task="regression").schema.left_out for frame in frames) >= 38


def test_of_a_counter_and_a_sweep_in_step_with_it_the_sweep_stays():
    frame = pd.DataFrame({"row": STEP - 1, "temperature": STEP, "a": A, "y": CURVES["peaked"]})
    assert load_dataset(frame, task="regression").schema.left_out == {"row": "an identifier"}


def test_years_and_shuffled_levels_that_predict_stay():
    levels = np.random.default_rng(2).permutation(N)
    assert left_out(np.arange(N) + 1820, np.arange(N) / N + NOISE / 5) is None
    assert left_out(levels, levels / N + NOISE / 5) is None


def test_many_columns_of_large_counts_are_measurements():
    counts = np.random.default_rng(3).integers(10**6, size=(N, 6))
    assert load_dataset(pd.DataFrame(counts).assign(y=A), task="regression").schema.left_out == {}


def test_addresses_are_identifiers_however_often_they_repeat():
    addresses = [f"Ann <user{row % 4}@mail.example>" for row in range(N)]
    assert left_out(addresses, A) == "an identifier"
    assert left_out(addresses, A, keep="page") is None
    assert left_out(["2@1.50", "3@2.25"] * (N // 2), A) is None


def test_a_declared_category_stays_and_is_a_date_if_its_values_are():
    days = pd.date_range("1970-01-01", periods=N).strftime("%Y-%m-%d")
    frame = pd.DataFrame({"shop": SCATTERED.astype(str), "day": days}).astype("category").assign(y=A)
    dataset = load_dataset(frame, task="regression")
    assert [column.kind for column in dataset.schema.columns] == ["category", "date"]
    assert dataset.x[:, 1].tolist() == list(range(0, 86_400 * N, 86_400))


def test_labels_that_repeat_are_kept_as_groupings():
    frame = pd.DataFrame({"mail": ["a@b.org", "c@d.org", None] * 2, "ward": [7, 7, 7, 9, 9, 9], "key": list("uvwxyz")})
    dataset = load_dataset(frame.assign(a=A[:6], y=B[:6]), drop=["ward"], task="regression").take([0, 2, 3, 4])
    assert {name: codes.tolist() for name, codes in dataset.groupings.items()} == {
        "mail": [0, -1, 0, 1],
        "ward": [7, 7, 9, 9],
    }
