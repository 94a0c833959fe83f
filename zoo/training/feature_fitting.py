"""Choosing, from the rows to be fitted, how columns become features."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from zoo.data.schema import Schema
from zoo.transforms.calendars import cycles
from zoo.transforms.features import FeatureMap
from zoo.transforms.parts import part_from_config

_INDICATOR_NUMBERS = 200_000_000
_SAMPLE_NUMBERS = 4_000_000
_STRAIGHT = 1e-4
UNLIMITED = 1e300
_LEVELS = (np.arange(200) + 0.5) / 200
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in _LEVELS])


def most_indicators(schema: Schema, num_rows: int) -> int:
    """How many of a column's categories get an indicator. The rarer ones share "none of these"."""
    coded = sum(len(column.categories) > 256 for column in schema.columns)
    return int(np.clip(_INDICATOR_NUMBERS // (num_rows * max(coded, 1)), 256, 1000))


def fit_features(schema: Schema, x: np.ndarray, rows: np.ndarray, mode: str, time: str | None = None) -> FeatureMap:
    """The feature map for these `rows` of x.

    The mode is `none`; `table`, for each column alone; `signal`, with one centre and scale to a channel; or
    `positions`, with one scale to a channel and a centre for each position. Dates, and the column `time`, are trends.
    """
    numeric = [i for i, column in enumerate(schema.columns) if column.kind != "category"]
    if mode == "none":
        numbers = {"centre": np.zeros(len(numeric)), "scale": np.ones(len(numeric)), "shift": np.zeros(len(numeric))}
    elif mode != "table" and schema.shape and is_signal(schema, x, rows):
        numbers = _by_channel(x, _sample(x, rows), schema.shape, mode == "positions")
    else:
        centre, bend, scale, shift = np.array([_by_column(x[rows, i]) for i in numeric]).reshape(-1, 4).T
        numbers = {"centre": centre, "scale": scale, "shift": shift}
        if bend.any():
            # All columns go through one asinh. Those that need none use only its straight middle.
            numbers["bend"] = np.where(bend == 0, _STRAIGHT * scale, bend)
            numbers["scale"] = np.where(bend == 0, 1 / _STRAIGHT, scale)

    if schema.any_length:
        first = {name: values[: schema.num_channels] for name, values in numbers.items()}
        return FeatureMap(np.arange(schema.num_channels), **first, any_length=True)  # type: ignore[arg-type]

    coded, codes, frequency = [], [], []
    for i, column in enumerate(schema.columns):
        if column.kind == "category":
            values = x[rows, i]
            counts = np.bincount(values[values >= 0].astype(int))
            frequent = np.argsort(-counts, kind="stable")[: most_indicators(schema, len(x))]
            present = frequent[counts[frequent] > 0]
            coded += [i] * len(present)
            codes += present.tolist()
            frequency += (counts[present] / len(rows)).tolist()
    flagged = [] if schema.shape else [i for i, column in enumerate(schema.columns) if column.blanks]
    frequency += [np.isnan(x[rows, i]).mean() for i in flagged]
    frequency = frequency if mode != "none" else [0.0] * len(frequency)
    marks = {"coded": coded, "codes": codes, "flagged": flagged, "frequency": frequency}
    scaling = part_from_config(FeatureMap, {"numeric": numeric, **numbers, **marks})
    trends = np.array([schema.columns[i].kind == "date" or schema.columns[i].name == time for i in numeric])
    if mode == "none" or not trends.any():
        return scaling
    waves = [(i, *wave) for i in numeric if schema.columns[i].kind == "date" for wave in cycles(x[rows, i])]
    cyclic, period, peak = np.reshape(waves, (-1, 3)).T
    limits = np.where(trends, 0, UNLIMITED)
    scaling = replace(scaling, earliest=-limits, latest=limits, cyclic=cyclic.astype(int), period=period, peak=peak)
    return held_within(scaling, x, rows)


def held_within(scaling: FeatureMap, x: np.ndarray, rows: np.ndarray | slice) -> FeatureMap:
    """With each trend in time held within its range on those rows of x."""
    earliest, latest = scaling.earliest.copy(), scaling.latest.copy()
    for i in np.flatnonzero(latest < UNLIMITED):
        values = x[rows, scaling.numeric[i]]
        if not np.isnan(values).all():
            earliest[i], latest[i] = np.nanmin(values), np.nanmax(values)
    return replace(scaling, earliest=earliest, latest=latest)


def is_signal(schema: Schema, x: np.ndarray, rows: np.ndarray) -> bool:
    """Neighbours in a signal have much the same spread. In a table of numbers they have units of their own.

    A signal may interleave a few quantities, so the neighbours may be a few places apart.
    """
    if not schema.shape or len(schema.shape) > 1 or schema.shape[0] < 2 or schema.any_length or schema.habits.recording:
        return bool(schema.shape)
    spreads = np.log([_standard(values)[1] for values in _sample(x, rows).T[:200]])
    lags = range(1, 2 + min(len(spreads) // 16, 7))
    return bool(min(np.median(np.abs(spreads[lag:] - spreads[:-lag])) for lag in lags) < 0.5)


def of_any_length(schema: Schema) -> Schema:
    """With its channel's range at each position, since the last positions may be those of a single row."""
    count, columns = schema.num_channels, list(schema.columns)
    for channel in range(count):
        own = columns[channel::count]
        seen = [each for each in own if each.low or each.high or not each.blanks] or own
        low, high = min(each.low for each in seen), max(each.high for each in seen)
        columns[channel::count] = [replace(each, low=low, high=high) for each in own]
    return replace(schema, columns=tuple(columns), any_length=True)


def _sample(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return x[rows[:: max(1, len(rows) * x.shape[1] // _SAMPLE_NUMBERS)]]


def _by_channel(x: np.ndarray, sample: np.ndarray, shape: tuple[int, ...], by_position: bool) -> dict[str, np.ndarray]:
    channels = shape[-1] if len(shape) > 1 else 1
    values = sample.reshape(len(sample), -1, channels).copy()
    centre, scale = np.empty((2, *values.shape[1:]))
    for c, own in enumerate(np.moveaxis(values, 2, 0)):
        known = own[~np.isnan(own)]
        low, high = np.quantile(known, [0.001, 0.999]) if known.size else (0, 0)
        if high > low:  # a stray value must not set the scale
            np.clip(own, 2 * low - high, 2 * high - low, out=own)
        mean = _standard(own.ravel())[0]
        centre[:, c] = np.where(np.isnan(own), mean, own).mean(axis=0) if by_position else mean
        scale[:, c] = _standard((own - centre[:, c]).ravel())[1]
    numbers = {"centre": centre.ravel(), "scale": scale.ravel(), "shift": np.zeros(centre.size)}
    extremes = np.array([np.fmin.reduce(x), np.fmax.reduce(x)])
    if (np.abs(extremes - numbers["centre"]) * numbers["scale"] > 100).any():
        numbers |= {"bend": numbers["scale"] / 4, "scale": np.full(centre.size, 4.0)}
    return numbers


def _standard(values: np.ndarray) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    if not values.size:
        return 0.0, 1.0
    return values.mean(), 1 / values.std() if values.max() > values.min() else 1.0


def _by_column(values: np.ndarray) -> tuple[float, float, float, float]:
    """Centre, bend, scale and shift. A column is bent only if that brings it much nearer to a bell shape."""
    values = values[~np.isnan(values)]
    mean, scale = _standard(values)
    sample = np.sort(values[:: max(1, len(values) // 20_000)])
    if len(sample) < 10 or np.count_nonzero(np.diff(sample)) < 2:
        return mean, 0.0, scale, 0.0
    quantiles = sample[(_LEVELS * len(sample)).astype(int)]
    quantiles[[0, -1]] = values.min(), values.max()  # one stray value is reason enough

    def misfit(shaped: np.ndarray) -> float:
        shaped = shaped - shaped.mean()
        return 1 - shaped @ _NORMAL_QUANTILES / np.sqrt(shaped @ shaped * (_NORMAL_QUANTILES @ _NORMAL_QUANTILES))

    best, least = None, 0.5 * misfit(quantiles - mean) - 0.015
    for centre in (quantiles[0], quantiles[100], quantiles[-1]) if least > 0 else ():
        away = np.abs(sample - centre)
        typical = np.median(away[away > 0])
        for width in typical * np.array([3, 1, 1 / 3, 1 / 10]):
            if (error := misfit(np.arcsinh((quantiles - centre) / width))) < least:
                best, least = (centre, 1 / width), 0.9 * error  # a sharper bend has to be clearly better
    if best is None and np.abs(values - mean).max() * scale > 12:
        away = np.abs(sample - quantiles[100])
        best = (quantiles[100], 1 / (3 * np.median(away[away > 0])))
    if best is None:
        return mean, 0.0, scale, 0.0
    mean, scale = _standard(np.arcsinh((values - best[0]) * best[1]))
    return best[0], best[1], scale, -mean * scale
