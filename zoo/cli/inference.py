"""`zoo predict`, `zoo evaluate` and `zoo export`."""

from pathlib import Path
from typing import Any

import click

from zoo.api.loading import load, load_predictor
from zoo.cli.options import as_json, notify, print_json, print_lines, reading_options
from zoo.data.options import ReadOptions
from zoo.model import run_folder
from zoo.model.summary import score_lines

_data = click.option("--data", required=True, metavar="SOURCE", help="A file, a built-in data set or tfds:NAME.")


@click.command()
@click.argument("model")
@_data
@click.option("--out", type=click.Path(path_type=Path), help="A .csv, .parquet or .xlsx file; else standard output.")
@reading_options
def predict(model: str, data: str, out: Path | None, read: ReadOptions) -> None:
    """Add predictions to the rows of a table. MODEL is a run folder, a preset or an .onnx file."""
    predictor = load_predictor(model)

    from zoo.data.predictions import write_predictions

    count = write_predictions(data, predictor.schema, predictor.added_columns, out, read, notify)
    if out:
        notify(f"Wrote {count:,} rows to {out}.")


@click.command()
@click.argument("model")
@_data
@click.option("--target", multiple=True, metavar="COLUMN", help="A target's column, if its name is not the model's.")
@click.option("--weight", metavar="COLUMN", help="The column of row weights.")
@click.option("--baselines", is_flag=True, help="Also score a linear model, boosted trees and a Gaussian process.")
@click.option("--training-data", metavar="SOURCE", help="What to fit those on; by default the run's own data.")
@as_json
@reading_options
def evaluate(model: str, data: str, as_json: bool, **request: Any) -> None:
    """Score a model on labelled rows. MODEL is a run folder, a preset or an .onnx file."""
    predictor = load_predictor(model)
    scores = predictor.evaluate(data, **request)
    for notice in scores["notices"]:
        notify(notice)
    if as_json:
        print_json(scores)
    else:
        print_lines([f"On {scores['rows']:,} rows of {data}:", *score_lines(predictor.schema, scores)])


@click.command()
@click.argument("model")
@click.option("--format", required=True, type=click.Choice(list(run_folder.EXPORTS)))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The file, or the SavedModel's folder.")
@click.option("--gradient", is_flag=True, help="Add the derivative of each prediction by each numeric column.")
@click.option(
    "--inputs", type=click.Choice(["columns", "matrix"]), help="A named input for each column, or one tensor."
)
def export(model: str, format: str, out: Path, gradient: bool, inputs: str | None) -> None:
    """Write a model for deployment, and check that it gives the same answers. MODEL is a run folder or a preset."""
    print_lines([f"Exported and checked: {load(model).export(out, format, gradient, inputs)}"])
