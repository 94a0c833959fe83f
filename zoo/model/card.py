"""The card: the record of what a run built, and of how well it does. It is plain JSON, so a dict."""

from typing import Any, NotRequired, TypedDict

from zoo.data.schema import Task

Scores = dict[str, Any]
"""What `zoo.evaluation.scores.score` gives. On a card it also has `description`, `rows` and perhaps `baselines`."""


class DataRecord(TypedDict):
    """`deviations` are those of a regression's targets, and `fingerprint` is that of the whole data set."""

    name: str
    built_in: bool
    credit: str
    weight: str | None
    fingerprint: str
    rows: int
    fitted_rows: int
    deviations: NotRequired[list[float]]


class Card(TypedDict):
    """`settings` describe the model as it was built, and `request` what was asked for.

    A preset's card has `preset`. One that was read from a run folder has its `format` and `checksums`.
    """

    recipe: str
    version: str
    task: Task
    seed: int
    settings: dict[str, Any]
    details: dict[str, Any]
    data: DataRecord
    weights: int
    engine: str
    seconds: float
    scores: dict[str, Scores]
    departures: list[str]
    notices: list[str]
    request: dict[str, Any]
    preset: NotRequired[dict[str, Any]]
    format: NotRequired[int]
    checksums: NotRequired[dict[str, str]]


def for_sharing(card: Card) -> Card:
    """The card without its notices, which may quote a cell or a path."""
    return {**card, "notices": []}
