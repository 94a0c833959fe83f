from pathlib import Path

from zoo.api.loading import describe
from zoo.model.caveats import caveats
from zoo.model.summary import card_lines


def test_the_caveats_follow_the_scores_and_come_before_the_departures():
    card, schema = describe(Path(__file__).parents[1] / "fixtures" / "format-2" / "regression")
    own = card["scores"]["validation"]["targets"]["y"]
    card["scores"]["later"]["targets"]["y"]["rmse"] = 3 * own["rmse"]
    text = " ".join(caveats(card, schema))
    assert all(each in text for each in ("later rows the RMSE is 3.0 times", "may flatter", "from 60 rows is rough"))
    assert "baseline" not in text
    own["rmse"] *= 3
    text = " ".join(caveats(card, schema))
    assert "no better than that of the baseline 'linear'" in text and "times" not in text
    lines = card_lines(card, schema)
    assert lines.index("Caveats:") < lines.index("Departures from the paper:")
