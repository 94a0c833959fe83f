"""The cycles that a column of dates supports: the time of day, the day of the week and the season."""

import numpy as np

DAY = 86_400.0
YEAR = 365.2425 * DAY
# The period; when the first wave peaks; the most harmonics; and how many periods the dates must span.
# Unix time starts on a Thursday. The week's wave peaks as Saturday ends, so that a threshold on it is the weekend.
_CYCLES = ((DAY, 0.0, 3, 2), (7 * DAY, 3 * DAY, 3, 3), (YEAR, 0.0, 2, 1))
_ROWS_TO_A_HARMONIC = 100


def cycles(seconds: np.ndarray) -> list[tuple[float, float]]:
    """The period and the time of a peak of each wave. A harmonic needs two samples to a period, and rows enough."""
    moments = np.unique(seconds[~np.isnan(seconds)])
    if len(moments) < 8:
        return []
    resolution, span, waves = np.quantile(np.diff(moments), 0.05), moments[-1] - moments[0], []
    for period, peak, harmonics, repeats in _CYCLES:
        most = min(harmonics, 1 + len(seconds) // _ROWS_TO_A_HARMONIC) if span + resolution >= repeats * period else 0
        for own in (period / k for k in range(1, most + 1) if period / k >= 2 * resolution):
            pair = [(own, peak), (own, peak + own / 4)]
            waves += [(own, top) for own, top in pair if np.cos(2 * np.pi * (moments - top) / own).std() > 0.1]
    return waves
