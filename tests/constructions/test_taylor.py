import numpy as np
import pytest
from scipy.special import expit

from zoo.constructions import taylor_network
from zoo.errors import ZooError
from zoo.layers import ParallelLogistic
from zoo.theory import kohler


def wave(points, orders=0):
    """sin(Σx + 0.5), or its derivative."""
    return np.sin(points.sum(axis=1) + 0.5 + np.sum(orders) * np.pi / 2)


@pytest.mark.parametrize(
    ("function", "derivative", "d", "smoothness", "cells"),
    [
        (lambda x: np.abs(x[:, 0]) ** 0.5, None, 1, 0.5, (16, 64)),
        (wave, None, 1, 1, (16, 64)),
        (lambda x: np.abs(x[:, 0]) ** 1.5, lambda x, _: 1.5 * np.sign(x) * np.abs(x) ** 0.5, 1, 1.5, (16, 64)),
        (wave, wave, 1, 2, (16, 64)),
        (wave, wave, 1, 3, (16, 64)),
        (wave, None, 2, 1, (8, 16)),
        (wave, wave, 2, 2, (8, 16)),
    ],
)
def test_the_error_falls_as_the_theorem_says(function, derivative, d, smoothness, cells):
    coarse, fine = (taylor_network(function, d, smoothness, count, derivative) for count in cells)
    assert np.log(fine.error / coarse.error) / np.log(cells[1] / cells[0]) == pytest.approx(-smoothness, abs=0.2)
    (layer,) = fine.model.layers
    assert isinstance(layer, ParallelLogistic)
    assert layer.depth == kohler.depth(d, smoothness)
    assert max(hidden.units for hidden in layer.hidden) <= kohler.width(d, smoothness)


def test_it_is_the_papers_sum_of_gated_polynomials():
    x, corners, slope = np.linspace(-1, 1, 201), np.linspace(-1, 1, 17)[:-1], 16 * np.log(16) ** 2
    earlier, expected = 0, 0
    for k, u in enumerate(corners):
        piece = np.sin(u + 0.5) + np.cos(u + 0.5) * (x - u) - earlier
        expected = expected + piece * (expit(slope * (x - u)) if k else 1)
        earlier = earlier + piece
    np.testing.assert_allclose(np.ravel(taylor_network(wave, 1, 2, 16, wave).model(x[:, None])), expected, atol=1e-5)


def test_the_lower_faces_are_as_good_as_the_rest():
    model = taylor_network(lambda x: x[:, 1], 2, 1, 16).model
    assert float(model(np.array([[-1.0, 0.9]]))[0, 0]) == pytest.approx(0.9, abs=2 / 16)


def test_a_wider_cube_is_a_change_of_units():
    wide = taylor_network(lambda x: wave(x / 50), 1, 2, 16, lambda x, orders: wave(x / 50, orders) / 50, bound=50)
    assert wide.error == pytest.approx(taylor_network(wave, 1, 2, 16, wave).error)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((wave, 1, 2, 8), "Pass `derivative`"),
        ((lambda x: x, 2, 1, 8), "one finite number"),
        ((lambda x: x[:, 0] * np.nan, 1, 1, 8), "one finite number"),
        ((wave, 1, 1, 0), "num_cells"),
        ((wave, 1, 4, 1000, wave), "rounding errors"),
        ((wave, 9, 1, 2), "at most 8"),
        ((wave, 4, 1, 1000), "memory"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(ZooError, match=words):
        taylor_network(*arguments)
