import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.data.overlaps import Timeline, find_timeline


def sharing(timeline):
    return np.abs(timeline.starts[:, None] - timeline.starts) < timeline.length


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 30), st.sampled_from(["as is", "standardised", "whole"]))
def test_shuffled_windows_are_put_back_in_their_places(seed, channels, stride, form):
    random = np.random.default_rng(seed)
    recordings = random.normal(size=(3, 40 + 11 * stride, channels)).cumsum(axis=1)
    recordings = (20 * recordings).round() if form == "whole" else recordings
    which, start = np.divmod(random.permutation(36), 12)
    x = np.stack([recordings[i, stride * at :][:40] for i, at in zip(which, start, strict=True)])
    if form == "standardised":
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    expected = (which[:, None] == which) & (stride * np.abs(start[:, None] - start) < 40)
    np.testing.assert_array_equal(sharing(find_timeline(x.reshape(36, -1), channels)), expected)


def test_a_flat_start_neither_links_strangers_nor_hides_an_overlap():
    recording = np.random.default_rng(0).normal(size=1200) * (np.arange(1200) % 40 >= 20)
    apart = recording.reshape(30, 40)
    assert sharing(find_timeline(apart, 1)).sum() == 30
    assert sharing(find_timeline(np.stack([recording[i : i + 80] for i in range(0, 1120, 40)]), 1)).sum() == 28 + 2 * 27


@pytest.mark.parametrize(("distinct", "pairs"), [(30, 30 * 9), (4, 12)])
def test_copies_overlap_unless_they_are_replicates_of_a_few_rows(distinct, pairs):
    x = np.tile(np.random.default_rng(0).normal(size=(distinct, 5)), (3, 1))
    assert sharing(find_timeline(x, 1)).sum() == pairs


def test_phases_of_an_exactly_periodic_signal_are_no_recording():
    wave = np.tile(np.random.default_rng(0).normal(size=25), 4)
    assert sharing(find_timeline(np.stack([wave[i : i + 50] for i in range(25)]), 1)).sum() == 25


def test_stretches_and_their_neighbours():
    timeline = Timeline(np.array([100, 0, 5, 10, 15, 20, 105]), 10)
    assert np.bincount(Timeline(np.append(np.arange(31), [100, 105]), 10).stretches()).tolist() == [3] * 10 + [1, 2]
    recording = np.arange(6).repeat(300)
    six = Timeline(np.arange(1800) + 10 * recording, 10)
    np.testing.assert_array_equal(six.stretches(recording % 3), recording)
    assert np.bincount(six.stretches(np.minimum(recording, 1))).tolist() == [30] * 10 + [300] * 5
    assert sorted(timeline.overlapping(np.array([3, 2]))) == [1, 2, 3, 4]
