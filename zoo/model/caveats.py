"""What a card's scores do not show, in words. Imports nothing heavy."""

from zoo.data.schema import Schema
from zoo.model.card import Card, Scores

_FEW_ROWS = 100
_WORSE = 1.1


def caveats(card: Card, schema: Schema) -> list[str]:
    scores = card["scores"]
    if not (main := scores.get("test") or scores.get("validation")):
        return ["No rows were kept out of the fit, so nothing says how good the model is."]
    found, measure = [], "log loss" if schema.classes else "RMSE"
    for key, rows in {"later": "later rows", "new_groups": "new groups"}.items():
        if key in scores and (ratio := _error_ratio(scores[key], scores["validation"])) > _WORSE:
            found.append(
                f"On {rows} the {measure} is {ratio:.1f} times that of validation. For such rows, expect that."
            )
    if "later" not in scores and "new_groups" not in scores:
        found.append("The scores are for rows like those of the data. Later rows and new sources were not tried.")
    if beaten := [name for name, other in main.get("baselines", {}).items() if _error_ratio(main, other) >= 1]:
        found.append(f"Its {measure} is no better than that of the baseline {beaten[-1]!r}.")
    if "test" not in scores and main["description"].startswith("Validation"):
        found.append(
            "The validation rows also guided the fit, so their score may flatter it. --test gives one that cannot."
        )
    if main["rows"] < _FEW_ROWS:
        found.append(f"A score from {main['rows']} rows is rough.")
    return found


def _error_ratio(scores: Scores, other: Scores) -> float:
    """For the target where it is largest."""
    if "targets" not in scores:
        return scores["log_loss"] / (other["log_loss"] or 1e-300)
    pairs = [(each["rmse"], other["targets"][name]["rmse"]) for name, each in scores["targets"].items()]
    return max((ours / theirs for ours, theirs in pairs if ours and theirs), default=0.0)
