import numpy as np

from zoo.training.signals import ridge
from zoo.training.signals.discriminant import discriminant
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
