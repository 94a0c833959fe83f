"""Seeded synthetic problems that carry their true function, for any number of rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Draw = Callable[[np.random.Generator, int], np.ndarray]


@dataclass(frozen=True)
class SyntheticProblem:
    """`truth` maps inputs [n, d] to E[Y | x], which for two classes is P(Y = 1 | x).

    `noise` is the deviation of the Gaussian noise on a regression target, and None for classes.
    """

    columns: tuple[str, ...]
    target: str
    draw: Draw
    truth: Callable[[np.ndarray], np.ndarray]
    rows: int
    noise: float | None
    is_signal: bool = False

    def sample(self, n: int | None = None, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Inputs [n, d] and targets [n]."""
        random = np.random.default_rng(seed)
        x = self.draw(random, self.rows if n is None else n)
        if self.noise is None:
            return x, (random.random(len(x)) < self.truth(x)).astype(np.int64)
        return x, self.truth(x) + self.noise * random.standard_normal(len(x))


def friedman(x: np.ndarray) -> np.ndarray:
    """Friedman's first function, of the first five inputs."""
    return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def borehole(x: np.ndarray) -> np.ndarray:
    """The flow of water through a borehole between two aquifers, in cubic metres a year."""
    radius, influence, upper, upper_head, lower, lower_head, length, conductivity = x.T
    log_ratio = np.log(influence / radius)
    resistance = 1 + 2 * length * upper / (log_ratio * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log_ratio * resistance)


def piston(x: np.ndarray) -> np.ndarray:
    """The time of one cycle of a piston, in seconds."""
    mass, area, initial_volume, spring, pressure, ambient, gas_temperature = x.T
    force = pressure * area + 19.62 * mass - spring * initial_volume / area
    energy = pressure * initial_volume * ambient / gas_temperature
    volume = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * energy / volume**2))


def wing_weight(x: np.ndarray) -> np.ndarray:
    """The weight of a light aircraft's wing, in pounds."""
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x.T
    cosine = np.cos(np.radians(sweep))
    geometry = area**0.758 * (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return 0.036 * geometry * fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49 + area * paint


def additive(x: np.ndarray) -> np.ndarray:
    """A sum of one smooth function of each input: sin(f x + j) for input j, with f cycling through 2, 3.5 and 5."""
    position = np.arange(x.shape[1])
    return np.sin((2 + 1.5 * (position % 3)) * x + position).sum(axis=1)


def wave(x: np.ndarray) -> np.ndarray:
    """One period of a sine on [-1, 1], on a slope."""
    return np.sin(np.pi * x[:, 0]) + 0.5 * x[:, 0]


_OFFSETS = np.arange(64) - np.linspace(16, 48, 9)[:, None]
_BURSTS = np.exp(-0.5 * (_OFFSETS / 7) ** 2) * np.cos(2 * np.pi * _OFFSETS / np.array([16, 8])[:, None, None])
_PACKETS = np.concatenate([_BURSTS, -_BURSTS], axis=1)
"""[class, variant, 64]: a slow or a fast burst, at nine places and with either sign, so both classes average 0."""
_PACKET_NOISE = 0.3
_HELIX_AXES = np.cos(np.pi * np.array([3, 17, 58])[:, None] * (np.arange(200) + 0.5) / 200) / 10
"""[3, 200]: orthonormal cosines, which span the space that the curve winds through."""


def _draw_waveforms(random: np.random.Generator, n: int) -> np.ndarray:
    packets = _PACKETS.reshape(-1, 64)
    return packets[random.integers(len(packets), size=n)] + _PACKET_NOISE * random.standard_normal((n, 64))


def waveforms(x: np.ndarray) -> np.ndarray:
    """The chance that a noisy burst is a fast one, by Bayes' rule."""
    fits = x @ _PACKETS.mT - 0.5 * (_PACKETS**2).sum(axis=2)[:, None]
    slow, fast = np.logaddexp.reduce(fits / _PACKET_NOISE**2, axis=2)
    return 0.5 + 0.5 * np.tanh((fast - slow) / 2)


def _draw_curve(random: np.random.Generator, n: int) -> np.ndarray:
    along = random.uniform(-1, 1, n)
    helix = np.column_stack([np.cos(np.pi * along), np.sin(np.pi * along), along])
    return 5 * helix @ _HELIX_AXES + 0.02 * random.standard_normal((n, 200))


def curve(x: np.ndarray) -> np.ndarray:
    """The chance of class 1, which alternates with class 0 over four stretches of one turn of a helix."""
    along = x @ _HELIX_AXES[2] / 5
    return 0.5 - 0.5 * np.tanh(10 * np.sin(2 * np.pi * np.clip(along, -0.9, 0.9)))


def _on_box(
    truth: Callable[[np.ndarray], np.ndarray], target: str, rows: int, noise: float, **ranges: tuple[float, float]
) -> SyntheticProblem:
    low, high = np.array(list(ranges.values())).T
    return SyntheticProblem(tuple(ranges), target, lambda r, n: r.uniform(low, high, (n, len(low))), truth, rows, noise)


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{index}" for index in range(1, count + 1))


PROBLEMS = {
    "friedman": _on_box(friedman, "y", 1000, 1.0, **dict.fromkeys(_numbered("x", 10), (0, 1))),
    "borehole": _on_box(
        borehole,
        "flow_rate",
        400,
        0.0,
        borehole_radius=(0.05, 0.15),
        influence_radius=(100, 50_000),
        upper_transmissivity=(63_070, 115_600),
        upper_head=(990, 1110),
        lower_transmissivity=(63.1, 116),
        lower_head=(700, 820),
        borehole_length=(1120, 1680),
        conductivity=(9855, 12_045),
    ),
    "piston": _on_box(
        piston,
        "cycle_time",
        400,
        0.0,
        mass=(30, 60),
        surface_area=(0.005, 0.02),
        initial_volume=(0.002, 0.01),
        spring_coefficient=(1000, 5000),
        atmospheric_pressure=(90_000, 110_000),
        ambient_temperature=(290, 296),
        gas_temperature=(340, 360),
    ),
    "wing-weight": _on_box(
        wing_weight,
        "wing_weight",
        400,
        0.0,
        wing_area=(150, 200),
        fuel_weight=(220, 300),
        aspect_ratio=(6, 10),
        sweep_angle=(-10, 10),
        dynamic_pressure=(16, 45),
        taper_ratio=(0.5, 1),
        thickness_ratio=(0.08, 0.18),
        load_factor=(2.5, 6),
        gross_weight=(1700, 2500),
        paint_weight=(0.025, 0.08),
    ),
    "additive": _on_box(additive, "y", 1000, 0.3, **dict.fromkeys(_numbered("x", 10), (0, 1))),
    "wave": _on_box(wave, "y", 250, 0.1, x=(-1, 1)),
    "waveforms": SyntheticProblem(_numbered("t", 64), "label", _draw_waveforms, waveforms, 600, None, is_signal=True),
    "curve": SyntheticProblem(_numbered("x", 200), "label", _draw_curve, curve, 1000, None, is_signal=True),
}
