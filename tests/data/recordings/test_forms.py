"""Every form of the same recordings gives the same data set."""

import numpy as np
import pandas as pd
import pytest

from zoo.data.dataset import load_dataset, load_labelled
from zoo.data.options import ReadOptions
from zoo.data.predictions import read_inputs
from zoo.errors import ZooError

RANDOM = np.random.default_rng(0)
SIGNALS = [RANDOM.normal(size=(length, 2)).round(3) for length in (12, 9, 15, 10, 11, 14)]
LABELS = ["run"] * 3 + ["walk"] * 3
PADDED = np.array([np.append(signal, np.full(30 - signal.size, np.nan)) for signal in SIGNALS])
FRAMES = [pd.DataFrame(signal, columns=["ax", "ay"]) for signal in SIGNALS]
TIMED = [frame.assign(time=frame.index / 50)[["time", "ax", "ay"]] for frame in FRAMES]
LONG = pd.concat([frame.assign(id=i, label=LABELS[i]) for i, frame in enumerate(TIMED)], ignore_index=True)


def load(source, targets=(), **options):
    task = "classification-unless-fractional"
    return load_dataset(source, targets=targets, task=task, signal=True, strict=True, options=ReadOptions(**options))


def saved(frame, path, **style):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False, **style)
    return path


def long_table(folder):
    return saved(LONG, folder / "long.csv"), {"recording": "id"}


def shuffled_with_dates(folder):
    table = LONG.assign(time=pd.Timestamp("2024-03-01") + pd.to_timedelta(LONG.time * 50, "s"), who="Ann")
    firsts = table.drop_duplicates("id", keep="last")
    table = pd.concat([firsts, table.drop(firsts.index).sample(frac=1, random_state=0)])
    return saved(table[["who", *LONG]].rename(columns={"time": "at"}), folder / "l.csv", sep=";", decimal=","), {
        "recording": "id"
    }


def two_keys_and_a_nameless_clock(folder):
    table = LONG.assign(id=LONG.id % 3, person=LONG.id // 3, n=(LONG.time * 1000).round() + LONG.index % 2)
    return table[["person", "id", "n", "ax", "ay", "label"]], {"recording": ["person", "id"]}


def subfolders(folder):
    for i, frame in enumerate(TIMED):
        saved(frame[["time", "ay", "ax"]] if i == 4 else frame, folder / LABELS[i] / f"{i + 8}.csv")
    saved(TIMED[0].assign(note="ok"), folder / "run" / "8.csv", sep=";", decimal=",")
    (folder / "README.txt").write_text("Recorded on a Tuesday.")
    (folder / "run" / "._8.csv").write_bytes(b"\0\5")
    return folder, {}


def table_of_targets(folder):
    for i, frame in enumerate(FRAMES):
        saved(frame, folder / f"{i:03}.csv")
    saved(pd.DataFrame({"file": range(6), "label": LABELS})[::-1], folder / "labels.csv")
    return folder, {}


def labels_in_the_files(folder):
    for i, frame in enumerate(TIMED):
        frame.assign(label=LABELS[i]).to_excel(folder / f"take {i}.xlsx", index=False)
    return folder, {}


def ts_file(folder):
    lines = [":".join([*(",".join(map(str, line)) for line in x.T), y]) for x, y in zip(SIGNALS, LABELS, strict=True)]
    (folder / "a.ts").write_text("\r\n".join(["# two", "@classLabel true run walk", "", "@data", *lines]))
    return folder / "a.ts", {}


FORMS = [
    *(long_table, shuffled_with_dates, two_keys_and_a_nameless_clock),
    *(subfolders, table_of_targets, labels_in_the_files, ts_file),
    lambda folder: ((SIGNALS, LABELS), {}),
    lambda folder: ((TIMED, LABELS), {}),
    lambda folder: (([signal.T for signal in SIGNALS], LABELS), {"channels_first": True}),
    lambda folder: ((PADDED.reshape(6, 15, 2).mT, LABELS), {"channels_first": True}),
]


@pytest.mark.parametrize("form", FORMS)
def test_training_scoring_and_prediction_read_each_form_alike(form, tmp_path):
    source, options = form(tmp_path)
    data = load(source, **options)
    assert (data.schema.shape, data.schema.classes) == ((15, 2), ("run", "walk"))
    for rows in data, load_labelled(source, data.schema):
        np.testing.assert_array_equal(rows.x, PADDED)
        assert rows.y.tolist() == [0, 0, 0, 1, 1, 1]
    np.testing.assert_array_equal(read_inputs(source, data.schema)[0], PADDED)


@pytest.mark.parametrize("form", [long_table, subfolders, ts_file])
def test_one_recording_is_matched_by_its_channels_names_or_else_by_position(form, tmp_path):
    source, options = form(tmp_path / "training" if form is not ts_file else tmp_path)
    schema, path = load(source, **options).schema, tmp_path / "new.csv"
    for frame, style in (TIMED[2][::-1], {}), (FRAMES[2], {"header": False}):
        np.testing.assert_array_equal(read_inputs(saved(frame, path, **style), schema)[0], PADDED[2:3])
    if schema.channels:
        np.testing.assert_array_equal(read_inputs(FRAMES[2][["ay", "ax"]], schema)[0], PADDED[2:3])
        with pytest.raises(ZooError, match="channel 'ay'"):
            read_inputs(FRAMES[2].rename(columns={"ay": "az"}), schema)


def test_a_ts_file_may_have_stamps_blanks_and_a_measured_target(tmp_path):
    lines = ["@timeStamps true", "@targetLabel true", "@data", "(0,1),(1,?),(2,3):7", "(10:00:00,4),(10:00:01,5):9"]
    (path := tmp_path / "a.ts").write_text("\n".join(lines))
    data = load(path)
    np.testing.assert_array_equal(data.x, [[1, np.nan, 3], [4, 5, np.nan]])
    assert data.y.tolist() == [[7], [9]]


def test_a_bad_cell_is_traced_to_its_file(tmp_path):
    subfolders(tmp_path)
    saved(TIMED[3].astype(object).replace(SIGNALS[3][4, 0], "oops"), tmp_path / "walk" / "11.csv")
    with pytest.raises(ZooError, match=r"11\.csv, row 6, column 'ax'"):
        load(tmp_path)


WIDE = pd.DataFrame(RANDOM.normal(size=(6, 20)), columns=[f"{c}_{i}" for c in "xy" for i in range(10)]).assign(k=LABELS)
WALK = pd.DataFrame(RANDOM.normal(size=(200, 3)).cumsum(axis=0), columns=[*"abc"]).assign(k=np.arange(200) // 50 % 2)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (LONG, {}, "--recording id"),
        (LONG.drop(columns="id"), {}, "--recording"),
        (WALK, {}, "--window"),
        (WIDE, {}, "--channels-first"),
        ((RANDOM.normal(size=(6, 3, 40)), LABELS), {}, "--channels-first"),
        (([signal.T for signal in SIGNALS], LABELS), {}, "--channels-first"),
        (LONG.assign(id=LONG.id // 2, label=LONG.id // 4), {"recording": "id"}, "has twice"),
        (LONG.assign(label=LONG.index % 2), {"recording": "id"}, "changes within a recording"),
        (LONG, {"recording": "id", "window": 50}, "as long as a window"),
        (LONG, {"recording": "id", "stride": 2}, "needs --window"),
    ],
)
def test_an_unclear_layout_names_the_option(source, options, words):
    with pytest.raises(ZooError, match=words):
        load(source, **options)


def test_the_options_settle_it():
    data = load(WIDE, channels_first=True)
    assert data.schema.channels == ("x", "y")
    np.testing.assert_array_equal(data.x.reshape(6, 10, 2)[:, :, 1], WIDE.filter(like="y_"))
    np.testing.assert_array_equal(read_inputs(WIDE, data.schema)[0], data.x)
    sliding = np.lib.stride_tricks.sliding_window_view(WALK.a.to_numpy(), 9)
    assert load((sliding[:, :8], sliding[:, 8])).schema.shape == (8,)
    assert load(WALK, recording=False).schema.shape == (3,)
    assert load((RANDOM.normal(size=(6, 3, 40)), LABELS), channels_first=False).schema.shape == (3, 40)


def test_windows_of_a_file_leave_out_a_serial_number_and_have_their_start_times(tmp_path):
    times = pd.date_range("2024-03-15", periods=200, freq="20ms")
    path = saved(WALK.assign(person=WALK.index // 70, at=times), tmp_path / "walk.csv")
    schema = load(path, ["k"], window=20, stride=15).schema
    assert schema.channels == ("a", "b", "c")
    assert read_inputs(path, schema)[1].tolist() == times[:-19:15].tolist()


def test_a_dropped_clock_stays_dropped_at_prediction():
    table, options = LONG.assign(time=-(LONG.index % 3)), ReadOptions(recording="id")
    schema = load_dataset(table, drop=["time"], task="classification", signal=True, options=options).schema
    np.testing.assert_array_equal(read_inputs(table, schema)[0], PADDED)


def test_a_model_of_one_length_refuses_another():
    schema = load(WIDE.filter(regex="x_|k")).schema
    with pytest.raises(ZooError, match="12 samples"):
        read_inputs(WIDE.assign(x_10=0, x_11=0), schema)
    with pytest.raises(ZooError, match="one of 9"):
        read_inputs(FRAMES[1][["ax"]], schema)


def test_an_image_with_numbered_headings_keeps_its_own_shape_and_order():
    images = load_dataset("digits", task="classification", signal=True, strict=True).schema
    assert images.shape == (8, 8)
    assert [column.name for column in images.columns[:2]] == ["pixel_0_0", "pixel_0_1"]
