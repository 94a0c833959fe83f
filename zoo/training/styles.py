"""The ways in which a subnetwork of a tuned table recipe can start and train. No one way suits every table."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Style:
    """Some first-layer neurons start as soft thresholds on one number each, and the others along random directions.

    Attributes:
        thresholds: the share of first-layer neurons that start as thresholds.
        sharpness: the range of theirs, drawn log-uniformly.
        jumps: the share of them that may go where the target jumps.
        mixing: how freely a threshold learns to look at other numbers too.
        gain: the deviation of the input to each of the other first-layer neurons.
        rate, decay, input_decay: Adam's step, and the weight decay of the later layers and of the first.
        jitter: the deviation of the noise that is added to the inputs.
        whiten, focus: see `zoo.training.whitening` and `zoo.training.focusing`.
        length: its steps, as a share of the longest course.
        robust: whether a regression takes the Huber loss, so that a few wild targets do not steer it.
        newton: whether the network is a small one that ends with second-order steps.
    """

    name: str
    thresholds: float = 0.75
    sharpness: tuple[float, float] = (1.0, 20.0)
    jumps: float = 0.0
    mixing: float = 0.1
    gain: float = 1.0
    rate: float = 0.02
    decay: float = 1.0
    input_decay: float = 1.0
    jitter: float = 0.0
    whiten: bool = False
    focus: float = 0.5
    length: float = 0.25
    robust: bool = False
    newton: bool = False


SMOOTH = Style("smooth", thresholds=0, gain=0.7, rate=0.015, decay=0.5, focus=1.4, length=0.35)
BLURRED = Style("blurred", rate=0.04, jitter=0.35, focus=0)
HAZY = Style("hazy", thresholds=0, rate=0.01, decay=0.3, input_decay=0.3, jitter=0.45, focus=0)
ROBUST = Style("robust", input_decay=1, jitter=0.1, whiten=True, robust=True)
BRIEF = Style("brief", sharpness=(2, 60), jumps=0.4, decay=0.3, input_decay=0.3, whiten=True, focus=0.7, length=0.08)
FINE = Style("fine", 0.25, (1, 10), mixing=0.3, gain=2, decay=0.3, input_decay=0.15, whiten=True, length=0.6)
ROUGH = Style("rough", sharpness=(2, 60), decay=0.4, input_decay=0.2, whiten=True, length=0.6)
SHARP = Style("sharp", 1, (3, 150), 0.5, 0.03, rate=0.03, decay=0.12, input_decay=0.12, whiten=True, length=1)
PRECISE = Style("precise", thresholds=0, rate=0.01, decay=0.05, input_decay=0, focus=0, newton=True)

STYLES = (SMOOTH, BLURRED, HAZY, ROBUST, BRIEF, FINE, ROUGH, SHARP)
CLASS_STYLES = (*STYLES[:5], *(replace(style, jitter=0.05, rate=0.03) for style in (FINE, ROUGH)), SHARP)
"""Classes can be fitted exactly, and then only noise on the inputs keeps the boundary away from the rows."""

UNTRIED = {"rough": 0.4, "fine": 0.2, "robust": 0.2, "smooth": 0.2}
"""A mixture that is seldom far from the best, for when nothing may be tried."""
