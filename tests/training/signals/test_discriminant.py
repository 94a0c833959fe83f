import numpy as np

from zoo.training.signals import ridge
from zoo.training.signals.discriminant import discriminant, suits_logistic
from zoo.training.signals.holdouts import Holdout

LABELS = np.arange(300) % 3
Y, WEIGHTS = np.where(LABELS[:, None] == np.arange(3), 1.0, -1.0), np.ones(300)


def accuracies(x, holdouts):
    """Of the left-out scores, before and after."""
    scores = np.empty_like(Y)
    scores[np.concatenate([h.rows for h in holdouts])] = ridge.solve_by_rows(x, Y, WEIGHTS, 1, holdouts).left_out
    matrix, offset = discriminant(scores, Y, WEIGHTS, holdouts)
    return [(each.argmax(axis=1) == LABELS).mean() for each in (scores, scores @ matrix + offset)]


def test_a_class_between_two_others_is_not_masked():
    x = LABELS[:, None] + 0.1 * np.random.default_rng(0).normal(size=(300, 1))
    before, after = accuracies(x, [Holdout(np.array([i]), 1) for i in range(300)])
    assert before < 0.75 < 0.99 < after


def test_it_does_not_read_a_label_from_the_dip_that_leaving_its_rows_out_causes():
    x = 1.0 * (LABELS[:, None] == 2)
    holdouts = [Holdout(rows, len(rows)) for rows in np.argsort(LABELS, kind="stable").reshape(15, 20)]
    assert accuracies(x, holdouts)[1] < 0.7


def test_logistic_regression_takes_over_where_many_rows_show_that_classes_scatter_unlike():
    y, weights, holdouts = np.tile(Y, (3, 1)), np.ones(900), [Holdout(np.array([i]), 1) for i in range(900)]
    labels = y.argmax(axis=1)
    scores = y + np.array([0.05, 1.5, 1.5])[labels, None] * np.random.default_rng(0).normal(size=y.shape)
    maps = [discriminant(scores, y, weights, holdouts, logistic) for logistic in (False, True)]
    fisher, logistic = (((scores @ matrix + offset).argmax(axis=1) == labels).mean() for matrix, offset in maps)
    assert logistic > fisher + 0.01
    assert suits_logistic(scores, y, holdouts) and not suits_logistic(scores, y, holdouts[:500])
    two_alike = ridge.solve_by_rows(y[:, 2:], y, weights, 1, holdouts).left_out
    assert not suits_logistic(two_alike, y, holdouts)
