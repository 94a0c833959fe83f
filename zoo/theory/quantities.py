"""What the results of both theories are made of."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from zoo.settings import setting

LARGEST_CONSTANT = 1e100  # so that a product of a few constants is still a float


@dataclass(frozen=True)
class Magnitude:
    """A positive number of any size. `value` is None where a float cannot hold it; `log10` always can."""

    value: float | None
    log10: float

    @classmethod
    def of(cls, number: float) -> "Magnitude":
        """From a float, or from an integer of any size, which stays exact if it fits."""
        log10 = math.log10(number)
        return cls(number if abs(log10) < 300 else None, log10)

    @classmethod
    def from_log10(cls, log10: float) -> "Magnitude":
        return cls(10**log10 if abs(log10) < 300 else None, log10)

    def __mul__(self, other: "Magnitude | float") -> "Magnitude":
        return Magnitude.from_log10(self.log10 + _log10(other))

    __rmul__ = __mul__

    def __pow__(self, exponent: float) -> "Magnitude":
        return Magnitude.from_log10(self.log10 * exponent)

    def __add__(self, other: "Magnitude | float") -> "Magnitude":
        if other == 0:
            return self
        low, high = sorted([self.log10, _log10(other)])
        return Magnitude.from_log10(high + math.log10(1 + 10 ** (low - high)))

    def __str__(self) -> str:
        return f"10^{self.log10:,.1f}" if self.value is None else in_words(self.value)


def _log10(number: Magnitude | float) -> float:
    return number.log10 if isinstance(number, Magnitude) else math.log10(number)


def in_words(value: object) -> str:
    if isinstance(value, int) and value < 10**12:
        return f"{value:,}"
    return f"{value:.4g}" if isinstance(value, int | float) else str(value)


def quantity(help: str) -> Any:
    """Declare a field of a result, with the formula that `zoo theory` prints beside it."""
    return dataclasses.field(metadata={"help": help})


def open_constant(default: float, help: str) -> float:
    """Declare a constant that the paper does not fix, with the value that we assume."""
    return setting(default, f"Left open: {help}", minimum=1 / LARGEST_CONSTANT, maximum=LARGEST_CONSTANT)


@dataclass(frozen=True)
class Sample:
    """The three numbers that both theories start from. The defaults are never used."""

    n: int = setting(2, "rows fitted", minimum=2, maximum=1e40)
    d: int = setting(1, "inputs", minimum=1, maximum=10**9)
    smoothness: float = setting(1.0, "Kohler's p; β for Shen et al.", minimum=0.001, maximum=1000)


class TheoryResult:
    def to_dict(self) -> dict[str, Any]:
        """The result as plain values, fit for strict JSON."""
        return dataclasses.asdict(self)  # type: ignore[call-overload]
