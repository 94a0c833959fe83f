"""The data sets that need no file. Listing them imports nothing heavy."""

from dataclasses import dataclass

from zoo.data.schema import Task


@dataclass(frozen=True)
class Builtin:
    """A real data set comes from the scikit-learn function `load_NAME`, and a synthetic one from `PROBLEMS`."""

    name: str
    task: Task
    summary: str
    credit: str = "Synthetic"


_BUNDLED = ", bundled with scikit-learn"
_ALL = (
    Builtin(
        "diabetes",
        "regression",
        "442 patients, 10 measurements: progress of the disease after a year",
        "Efron, Hastie, Johnstone and Tibshirani 2004" + _BUNDLED,
    ),
    Builtin(
        "breast-cancer",
        "classification",
        "569 biopsies, 30 measurements: benign or malignant",
        "Wolberg, Street and Mangasarian 1995" + _BUNDLED,
    ),
    Builtin("wine", "classification", "178 wines, 13 measurements: 3 cultivars", "Forina et al." + _BUNDLED),
    Builtin("iris", "classification", "150 flowers, 4 measurements: 3 species", "Fisher 1936" + _BUNDLED),
    Builtin(
        "digits",
        "classification",
        "1,797 images of 8 x 8 pixels: 10 handwritten digits",
        "Alpaydin and Kaynak 1998" + _BUNDLED,
    ),
    Builtin(
        "friedman", "regression", "1,000 noisy rows, 10 inputs of which 5 matter", "Synthetic, after Friedman 1991"
    ),
    Builtin("borehole", "regression", "400 noiseless runs, 8 inputs: flow of water through a borehole"),
    Builtin("piston", "regression", "400 noiseless runs, 7 inputs: cycle time of a piston"),
    Builtin("wing-weight", "regression", "400 noiseless runs, 10 inputs: weight of a light aircraft's wing"),
    Builtin("additive", "regression", "1,000 noisy rows: a sum of smooth functions of each of 10 inputs"),
    Builtin("wave", "regression", "250 noisy rows: a smooth function of 1 input"),
    Builtin("waveforms", "classification", "600 noisy signals of length 64: a slow or a fast burst"),
    Builtin("curve", "classification", "1,000 points near a curve in 200 dimensions: 2 alternating classes"),
)
BUILTIN = {builtin.name: builtin for builtin in _ALL}
