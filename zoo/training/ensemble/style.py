"""The numbers that say how a subnetwork of a tuned table recipe starts, and how Adam trains it."""

from dataclasses import dataclass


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
        whiten, focus: see `zoo.training.bagging.whitening` and `zoo.training.bagging.relevance`.
        length: its steps, as a share of the longest course.
        grows: whether more effort lengthens it. A style that overfits unless it stops early gains nothing by that.
        robust: whether a regression takes the Huber loss, so that a few wild targets do not steer it.
        room: how far a regression's output can reach, as a multiple of the targets' own reach from their mean.
    """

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
    grows: bool = False
    robust: bool = False
    room: float = 1.6


@dataclass(frozen=True)
class EmbeddedStyle:
    """For an `EmbeddedNetwork` on the ranks of the numbers.

    Attributes:
        widths: those of the SiLU layers. With none, the model is additive.
        frequencies, lowest, highest: each number's sines, whose rates start spread log-uniformly over that range.
        mixing, tilt: the size of the sines' first weights, and the power of the rate by which that falls.
        axes: whether the principal axes of the ranks are inputs too, which shows up a small difference of two numbers.
        rate: Adam's step. The other rates are multiples of it.
        indicator_scale: the first scale of a category's or a blank's indicator. A number's is 1.
        decay: the share that a step takes from each weight. That of the inputs' scales is `scale_decay` times as much.
        dropout: the rate of dropout whose variance the noise on the SiLU neurons has.
        lasso: the L1 penalty on the first layer; see `zoo.training.bagging.lasso`.
        jitter, whiten, length, grows: as in `Style`.
    """

    widths: tuple[int, ...] = (64, 32)
    frequencies: int = 6
    lowest: float = 0.5
    highest: float = 20.0
    mixing: float = 0.3
    tilt: float = 0.5
    axes: bool = False
    rate: float = 0.07
    mixing_rate: float = 0.2
    scale_rate: float = 0.5
    wave_rate: float = 0.2
    bias_rate: float = 0.3
    indicator_scale: float = 0.65
    decay: float = 0.008
    scale_decay: float = 3.0
    dropout: float = 0.15
    jitter: float = 0.0
    whiten: bool = False
    length: float = 0.06
    grows: bool = False
    lasso: float = 0.0


@dataclass(frozen=True)
class RuleStyle:
    """For boosted smooth rules, at an effort of 1.

    Attributes:
        members, rounds: the most members, unless the race has already trained more; and the most rules in each.
        gates: the most in a rule. Each is the best on `tries`·√d random inputs, with up to `cuts` thresholds on each.
        softness: the scale of a gate's σ, as a share of the way to the next threshold.
        rate: the share of its Newton step that a rule gets. `penalty` is added to that step's curvature.
        fewest: the rows that a gate must leave on each side.
    """

    members: int = 4
    rounds: int = 600
    gates: int = 6
    tries: float = 1.5
    cuts: int = 63
    softness: float = 0.12
    rate: float = 0.2
    penalty: float = 1.5
    fewest: int = 3
