"""Which columns of the samples are a signal's channels: chosen in training, and matched by name afterwards."""

from collections.abc import Collection, Sequence

import numpy as np

from zoo.data.cells import is_empty
from zoo.data.columns.inputs import Inputs
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.recordings.cuts import Cuts
from zoo.data.schema import Column, Schema
from zoo.errors import ZooError, suggest


def choose_channels(reader: CellReader, cuts: Cuts, taken: Collection[str]) -> Inputs:
    """Every column of numbers that is not `taken` and that moves."""
    samples, kept = cuts.samples, {cuts.samples.locate(name, "--keep") for name in reader.options.keep}
    reasons = dict.fromkeys(cuts.keys, "the recording") | dict.fromkeys(cuts.clocks, "the clock")
    found = []
    for at, name in enumerate(samples.names[: samples.num_inputs]):
        if name in taken or name in reasons or samples.is_padding(at):
            continue
        if infer_kind(reader, samples, at, codes=False) not in ("number", "boolean"):
            reasons[name] = "not numbers"
        elif at not in kept and samples.header[at] and not _moves(cuts, reader.numbers(samples, at)):
            reasons[name] = "the same throughout each recording"
        elif at not in kept and cuts.window and _is_serial(reader.numbers(samples, at)[cuts.order], cuts.window):
            reasons[name] = "a label for long stretches, and perhaps meant for --recording"
        else:
            found.append(at)
    left_out = [
        f"Left out {name!r}: it is {why}." + " --keep makes it a channel." * (why != "not numbers")
        for name, why in reasons.items()
        if name not in cuts.keys
    ]
    if not found:
        raise ZooError(f"{cuts.origin} has no channel to learn from. {' '.join(left_out[:5])}".strip())
    reader.notices += left_out
    cuts.require_trainable(len(found))
    x = cuts.matrix(cuts.values(reader, found))
    names = tuple(samples.names[at] for at in found) if any(samples.header[at] for at in found) else ()
    shape = (x.shape[1] // len(found), len(found))[: 1 + (len(found) > 1)]
    return Inputs(signal_columns(x, len(found), names), x, shape, reasons, names)


def signal_columns(x: np.ndarray, channels: int, names: Sequence[str]) -> tuple[Column, ...]:
    """One for each position of the signals x."""
    ranges = np.nan_to_num([np.fmin.reduce(x), np.fmax.reduce(x)]).tolist()
    return tuple(
        Column(f"{names[i % channels]}[{i // channels}]" if names else f"column_{i + 1}", "number", *numbers)
        for i, numbers in enumerate(zip(*ranges, np.isnan(x).sum(axis=0).tolist(), strict=True))
    )


def match_channels(reader: CellReader, cuts: Cuts, schema: Schema) -> list[int]:
    """By name; or by position, where the model's channels or the samples' have none."""
    samples = cuts.samples
    skipped = {*cuts.keys, *cuts.clocks, *schema.targets, *schema.left_out}
    spare = [at for at in range(samples.num_inputs) if samples.names[at] not in skipped and not samples.is_padding(at)]
    unnamed = [at for at in range(samples.num_inputs) if not samples.header[at] and not samples.is_padding(at)]
    if not samples.named and len(unnamed) == schema.num_channels:
        return unnamed
    if schema.channels and len(unnamed) <= (len(spare) > 1) * bool(cuts.clocks):
        places = [samples.find(name) for name in schema.channels]
        if missing := [name for name, at in zip(schema.channels, places, strict=True) if at is None]:
            hint = suggest(missing[0], [samples.names[at] for at in spare]) if spare else ""
            hint = hint.replace("Choose from", "Its other columns are")
            raise ZooError(
                f"{cuts.origin} lacks the model's channel {', '.join(map(repr, missing[:10]))}. {hint}".strip()
            )
        return [at for at in places if at is not None]
    spare = [at for at in spare if infer_kind(reader, samples, at, codes=False) in ("number", "boolean")]
    if len(spare) != schema.num_channels:
        raise ZooError(
            f"The model takes {schema.num_channels} channels, by position, and {cuts.origin} has {len(spare)}: "
            f"{', '.join(samples.names[at] for at in spare[:20])}."
        )
    return spare


def require_one_label(reader: CellReader, cuts: Cuts, positions: Sequence[int]) -> None:
    """Unless it is cut into windows, a recording has one value in each of these columns."""
    for at in positions if not cuts.window and cuts.samples.header is cuts.header else ():
        texts, rows = reader.distinct(cuts.samples.columns[at], [""])
        codes = texts.dictionary_encode().indices.fill_null(-1).to_numpy()[rows].astype(float)
        codes[is_empty(cuts.samples.columns[at])] = np.nan
        if _moves(cuts, codes):
            raise ZooError(
                f"{cuts.origin}: {cuts.names[at]!r} changes within a recording, so it cannot label one. Name the "
                "column that does with --target, or cut the recordings up with --window."
            )


def _is_serial(values: np.ndarray, window: int) -> bool:
    """Whether whole numbers each last for several windows and never come back, as those of people or trials do."""
    firsts = values[np.append(True, values[1:] != values[:-1])]
    return 2 * window * len(firsts) <= len(values) and len(set(firsts)) == len(firsts) and not (firsts % 1).any()


def _moves(cuts: Cuts, values: np.ndarray) -> bool:
    """Whether the samples' values differ within any row of the cuts."""
    values, edges = (
        np.append(values[cuts.order], np.nan),
        np.column_stack([cuts.starts, cuts.starts + cuts.lengths]).ravel(),
    )
    return bool((np.fmin.reduceat(values, edges)[::2] < np.fmax.reduceat(values, edges)[::2]).any())
