"""A repository's README.md: the Hub's metadata, and the card in Markdown."""

import re
from typing import Any

import jinja2

from zoo.data.schema import Schema
from zoo.errors import ZooError
from zoo.hub.repository import Repository
from zoo.model.card import Card
from zoo.model.caveats import caveats
from zoo.model.summary import FIGURES, distinct_scores, printable, schema_rows, score_table

_LISTED = 100
_MARKUP = re.compile(r"[\\`*{}\[\]<>#|!$&~@^]|_(?![^\W_])|(?<![^\W_])_|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def model_card(card: Card, schema: Schema, repository: Repository, licence: str | None) -> str:
    """`licence` is the Hub's identifier. A preset has that of its data."""
    if licence and not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", licence):
        raise ZooError(f"The licence must be one of the Hub's identifiers, such as mit or cc-by-4.0, not {licence!r}.")
    licence = licence or card.get("preset", {}).get("licence", "").lower().replace(" ", "-") or None
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.hub", "."), finalize=_as_text, trim_blocks=True, keep_trailing_newline=True
    )
    body = environment.get_template("model_card.md").render(
        card=card,
        schema=schema,
        name=repository.id.partition("/")[2],
        figures=FIGURES,
        scores=[score_table(schema, scores) for scores in distinct_scores(card)[::-1]],
        caveats=caveats(card, schema),
        columns=schema_rows(schema),
        listed=_LISTED,
        repository=repository,
    )
    return f"---\n{_metadata(card, schema, repository, licence)}\n---\n\n{body}"


def _metadata(card: Card, schema: Schema, repository: Repository, licence: str | None) -> str:
    from huggingface_hub import EvalResult, ModelCardData

    task, data = f"{'signal' if schema.shape else 'tabular'}-{schema.task}", printable(card["data"]["name"])
    split = next((key for key in ("test", "validation") if key in card["scores"]), "")
    scores = card["scores"].get(split, {})
    results = [
        EvalResult(
            task, "custom", data, key, figures[key], dataset_split=split, metric_name=printable(f"{words}, {target}")
        )
        for target, figures in scores.get("targets", {schema.targets[0]: scores}).items()
        for key, words in FIGURES.items()
        if figures.get(key) is not None
    ]
    return ModelCardData(
        library_name="descent-zoo",
        pipeline_tag=None if schema.shape else task,  # the Hub has no task for a signal
        tags=["descent-zoo", "onnx", task],
        license=licence,
        model_name=repository.id.partition("/")[2] if results else None,
        eval_results=results or None,
    ).to_yaml()


def _as_text(value: Any) -> str:
    """Whatever Markdown, HTML or TeX would act on becomes a character reference. An address has no such character."""
    text = printable(str(value))
    return text if isinstance(value, Repository) else _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text)
