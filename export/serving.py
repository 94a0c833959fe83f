"""What the ONNX file and the SavedModel both compute."""

from zoo.evaluation.scores import decision_rule
from zoo.export.interface import Interface
from zoo.model.fitted import FittedModel
from zoo.networks.arrays import Array, Ops
from zoo.networks.filter_bank import BankNetwork

_CHUNK_NUMBERS = 1_000_000


def served_outputs(model: FittedModel, interface: Interface, columns: Array, ops: Ops) -> dict[str, Array]:
    """From the matrix of raw columns to the named outputs. `label` is an index into the classes."""
    outputs = model.outputs(columns, ops)
    if "probabilities" in outputs:
        outputs["label"] = decision_rule(model.schema)(outputs["probabilities"], ops)
    return interface.chosen({**outputs, "gradient": model.gradient(columns, ops)} if interface.gradient else outputs)


def chunk_inputs(model: FittedModel) -> int | None:
    """The most inputs to take at a time, if there is a limit. A filter bank's responses take megabytes for each row."""
    first = model.network.blocks[0].network
    return _CHUNK_NUMBERS * first.inputs // model.network.row_width if isinstance(first, BankNetwork) else None
