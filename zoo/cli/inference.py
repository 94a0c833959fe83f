"""`zoo predict`, `zoo evaluate`, `zoo export` and `zoo publish`."""

from pathlib import Path
from typing import Any

import click

from zoo.api.loading import load, load_predictor
from zoo.cli.options import as_json, notify, print_json, print_lines, reading_options
from zoo.data.options import ReadOptions
from zoo.export import FORMATS
from zoo.model.summary import score_lines

_data = click.option("--data", required=True, metavar="SOURCE", help="A file, a built-in data set or tfds:NAME.")


@click.command()
@click.argument("model")
@_data
@click.option("--out", type=click.Path(path_type=Path), help="A .csv, .parquet or .xlsx file; else standard output.")
@reading_options
def predict(model: str, data: str, out: Path | None, read: ReadOptions) -> None:
    """Add predictions to the rows of a table. MODEL is as for `zoo export`, or an .onnx file."""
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
    """Score a model on labelled rows. MODEL is as for `zoo export`, or an .onnx file."""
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
@click.option(
    "--format", required=True, type=click.Choice(FORMATS), help="serving is a SavedModel in the next numbered folder."
)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The file, or the SavedModel's folder.")
@click.option("--gradient", is_flag=True, help="Add the derivative of each prediction by each numeric column.")
@click.option(
    "--inputs", type=click.Choice(["columns", "matrix"]), help="A named input for each column, or one tensor."
)
@click.option("--outputs", multiple=True, metavar="NAME", help="Export only this output. Repeat it, or use commas.")
@click.option("--portable", is_flag=True, help="ONNX in float32, with one matrix input and core operators only.")
def export(model: str, out: Path, outputs: tuple[str, ...], **options: Any) -> None:
    """Write a model to share or deploy, and check it. MODEL is a run folder, a .zoo file, a preset or hf://OWNER/NAME."""
    chosen = [name.strip() for each in outputs for name in each.split(",")]
    print_lines([f"Exported and checked: {load(model).export(out, outputs=chosen, **options)}"])


@click.command()
@click.argument("model")
@click.argument("address", metavar="hf://OWNER/NAME")
@click.option("--public", is_flag=True, help="Let anyone read it. Otherwise the repository is private.")
@click.option("--licence", "--license", metavar="ID", help="The Hub's identifier for the card, such as mit.")
def publish(model: str, address: str, public: bool, licence: str | None) -> None:
    """Upload a model, its ONNX file and a model card to the Hugging Face Hub. MODEL is as for `zoo export`."""
    print_lines([f"Published, {'public' if public else 'private'}: {load(model).publish(address, public, licence)}"])
