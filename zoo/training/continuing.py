"""What a continued model takes over from its parent: features, weights, and the rows that it has seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zoo.data.dataset import Dataset
from zoo.data.overlaps import row_hashes
from zoo.evaluation.scores import score
from zoo.model.record import TrainingRun
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.rules import RuleNetwork
from zoo.training.calibration.probabilities import calibrated_slope
from zoo.training.feature_fitting import held_within, most_indicators
from zoo.transforms.features import FeatureMap

FITTED, NEW = -1, -2
"""In place of a fold: for a row that no part of the parent left out, and for one that it never saw."""
_LEAST_CHECKED = 20
_TOO_WELL = 0.85


@dataclass(frozen=True)
class Inheritance:
    """`folds` has the fold of each row in the parent. If `flattered`, no rows are known that could check the child."""

    scaling: FeatureMap
    network: BlockSum
    folds: np.ndarray
    flattered: bool


def inherit(parent: TrainingRun, dataset: Dataset, dtype: str) -> Inheritance:
    scaling, network = _with_new_categories(parent, dataset)
    scaling = replace(scaling, feature_dtype=dtype)
    if len(scaling.latest):
        own = held_within(scaling, dataset.x, slice(None))
        earliest, latest = np.minimum(own.earliest, scaling.earliest), np.maximum(own.latest, scaling.latest)
        scaling = replace(scaling, earliest=earliest, latest=latest)
    folds = np.full(len(dataset.x), NEW)
    if parent.folds:
        hashes = row_hashes(dataset.x)
        places = np.searchsorted(parent.folds["rows"], hashes).clip(max=len(parent.folds["rows"]) - 1)
        folds = np.where(parent.folds["rows"][places] == hashes, parent.folds["folds"][places], NEW)
        flattered = int((folds != FITTED).sum()) < min(_LEAST_CHECKED, len(folds) / 10)
    else:
        flattered = _does_too_well(parent, dataset)
    return Inheritance(scaling, _in_precision(network, dtype), np.where(flattered, NEW, folds), flattered)


def fold_record(dataset: Dataset, folds: np.ndarray, members: np.ndarray, parent: TrainingRun | None) -> dict[str, Any]:
    """`TrainingRun.folds`, with the parent's rows too."""
    hashes, before = row_hashes(dataset.x), parent.folds if parent else {}
    hashes, first = np.unique(np.concatenate([hashes, before.get("rows", hashes[:0])]), return_index=True)
    folds = np.concatenate([folds, before.get("folds", folds[:0])])[first]
    return {"rows": hashes, "folds": folds.astype(np.int32), "members": members}


def _does_too_well(parent: TrainingRun, dataset: Dataset) -> bool:
    """For a parent that kept no record of its rows: whether it does clearly better on these than on held-out ones."""
    sample, before = (
        dataset.take(slice(None, None, len(dataset.x) // 5000 + 1)),
        parent.card["scores"].get("validation"),
    )
    if dataset.fingerprint() == parent.card["data"]["fingerprint"] or not before:
        return bool(before)
    outputs = parent.run(sample.x)
    if dataset.schema.classes:
        loss, error = _sharpened_log_loss(outputs["probabilities"], sample)
        usual = before["log_loss"]
        return loss < np.clip(usual - 2 * error, 0.7 * usual, _TOO_WELL * usual)
    now = score(dataset.schema, sample.y, outputs, sample.weights)
    ratios = [
        (now["targets"][name]["mae"] or np.inf) / (each["mae"] or 1e-300) for name, each in before["targets"].items()
    ]
    return bool(np.median(ratios) < _TOO_WELL)


def _sharpened_log_loss(chances: np.ndarray, rows: Dataset) -> tuple[float, float]:
    """At the best slope, and its standard error. A cautious classifier shows only then how well it knows its rows."""
    scores, truth = np.log(chances + 1e-300), np.where(rows.y[:, None] == np.arange(chances.shape[1]), 1.0, -1.0)
    weights = np.ones(len(scores)) if rows.weights is None else rows.weights
    losses = Loss("softmax").rows(truth, calibrated_slope("softmax", scores, truth, weights) * scores)
    return float(np.average(losses, weights=weights)), float(losses.std() / len(losses) ** 0.5)


def _with_new_categories(parent: TrainingRun, dataset: Dataset) -> tuple[FeatureMap, BlockSum]:
    """An indicator for each new category, with weights of 0. Not every network can take more inputs."""
    scaling, network, added = parent.fitted.scaling, parent.fitted.network, []
    for i, (old, new) in enumerate(zip(parent.schema.columns, dataset.schema.columns, strict=False)):
        room = most_indicators(dataset.schema, len(dataset.x))
        added += [(i, code) for code in range(len(old.categories), min(len(new.categories), room))]
    networks = [block.network for block in network.blocks if not isinstance(block.network, RuleNetwork)]
    if not added or not all(isinstance(each, ParallelNetwork) and not each.subsets for each in networks):
        return scaling, network
    at, (coded, codes) = len(scaling.coded), np.transpose(added)
    frequency = np.insert(scaling.frequency, at, np.zeros(len(added)))
    blocks = tuple(_with_inputs(block, scaling.num_numbers + at, len(added)) for block in network.blocks)
    coded, codes = np.append(scaling.coded, coded), np.append(scaling.codes, codes)
    return replace(scaling, coded=coded, codes=codes, frequency=frequency), replace(network, blocks=blocks)


def _with_inputs(block: Block, at: int, count: int) -> Block:
    network, ranks = block.network, block.ranks
    assert isinstance(network, ParallelNetwork | RuleNetwork)
    if ranks:
        others = np.append(ranks.others + count * (ranks.others >= at), at + np.arange(count))
        block, at = replace(block, ranks=replace(ranks, others=others)), ranks.outputs
    if block.projection is not None:
        return replace(block, projection=np.insert(block.projection, [at] * count, 0, axis=0))
    network, weights = network.with_inputs(block.weights, at, count)
    return replace(block, network=network, weights=weights)


def _in_precision(network: BlockSum, dtype: str) -> BlockSum:
    def cast(array: Any) -> Any:
        return None if array is None else array.astype(dtype)

    blocks = [replace(each, weights=cast(each.weights), projection=cast(each.projection)) for each in network.blocks]
    return replace(network, blocks=tuple(blocks), offset=cast(network.offset))
