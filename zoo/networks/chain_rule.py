"""The chain rule of any forward pass, in forward operations of the same namespace, so that it can be exported.

A `_Tape` is an array namespace that notes, for each operation, how the slopes by its result go back to its operands.
Arrays that depend on the input have their rows first, and the length of every other axis is known.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from zoo.networks.arrays import Array, Ops, indicator

Rule = Callable[[Array], Array]

_WITHOUT_SLOPES = ("isnan", "less_equal")


def pull_back(forward: Callable[[Array, Ops], Array], x: Array, slopes: Array, ops: Ops) -> Array:
    """From the `slopes` of a number by `forward(x, ops)` to its slopes by x."""
    tape = _Tape(ops)
    start = _Taped(tape, x, varies=True)
    totals = {forward(start, tape): slopes}
    for result, operand, rule in reversed(tape.steps):
        if result in totals:
            own = rule(totals[result])
            totals[operand] = totals[operand] + own if operand in totals else own
    return totals[start]


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    return lambda self, other: getattr(self.tape, name)(*((other, self) if reflected else (self, other)))


class _Taped:
    __array_ufunc__ = None  # so that NumPy leaves `array * taped` to us

    def __init__(self, tape: "_Tape", value: Array, varies: bool) -> None:
        self.tape, self.value, self.varies, self.shape = tape, value, varies, tuple(value.shape)

    __add__ = __radd__ = _method("add")
    __mul__ = __rmul__ = _method("multiply")
    __sub__, __rsub__ = _method("subtract"), _method("subtract", True)
    __truediv__, __getitem__ = _method("divide"), _method("sliced")

    def __neg__(self) -> "_Taped":
        return self * -1


def _value(x: Any) -> Any:
    return x.value if isinstance(x, _Taped) else x


class _Tape:
    def __init__(self, ops: Ops) -> None:
        self.ops = ops
        self.steps: list[tuple[_Taped, _Taped, Rule]] = []

    def __getattr__(self, name: str) -> Callable[..., _Taped]:
        def operation(*operands: Any, **options: Any) -> _Taped:
            assert name in _WITHOUT_SLOPES or not any(map(_varies, operands)), f"{name} has no chain rule"
            return self._note(getattr(self.ops, name)(*map(_value, operands), **options))

        return operation

    def constant(self, value: Any, like: Array) -> _Taped:
        return self._note(self.ops.constant(value, _value(like)))

    def dtype(self, x: Array) -> str:
        return self.ops.dtype(_value(x))

    def extent(self, x: Array, axis: int) -> np.int64:
        return np.int64(x.shape[axis])

    def add(self, a: Any, b: Any) -> _Taped:
        return self._elementwise(_value(a) + _value(b), (a, lambda s: s), (b, lambda s: s))

    def subtract(self, a: Any, b: Any) -> _Taped:
        return self._elementwise(_value(a) - _value(b), (a, lambda s: s), (b, lambda s: -s))

    def multiply(self, a: Any, b: Any) -> _Taped:
        return self._elementwise(_value(a) * _value(b), (a, lambda s: s * _value(b)), (b, lambda s: s * _value(a)))

    def divide(self, a: _Taped, b: _Taped) -> _Taped:
        ratio = a.value / b.value
        return self._elementwise(ratio, (a, lambda s: s / b.value), (b, lambda s: -s * ratio / b.value))

    def minimum(self, a: _Taped, b: _Taped) -> _Taped:
        return self._either(self.ops.minimum(a.value, b.value), a, b)

    def maximum(self, a: _Taped, b: _Taped) -> _Taped:
        return self._either(self.ops.maximum(a.value, b.value), a, b)

    def where(self, condition: _Taped, constant: _Taped, x: _Taped) -> _Taped:
        result = self.ops.where(condition.value, constant.value, x.value)
        return self._note(result, (x, lambda s: s * (1 - indicator(condition.value, s, self.ops))))

    def abs(self, x: _Taped) -> _Taped:
        return self._note(self.ops.abs(x.value), (x, lambda s: s * self.ops.sign(x.value)))

    def sqrt(self, x: _Taped) -> _Taped:
        return self._note(root := self.ops.sqrt(x.value), (x, lambda s: s / root * 0.5))

    def tanh(self, x: _Taped) -> _Taped:
        return self._note(result := self.ops.tanh(x.value), (x, lambda s: s * (1 - result * result)))

    def relu6(self, x: _Taped) -> _Taped:
        ops, ramp = self.ops, self.ops.relu6(x.value)
        return self._note(ramp, (x, lambda s: s * indicator(ops.greater(ramp * (6 - ramp), 0), s, ops)))

    def matmul(self, a: Array, b: Array) -> _Taped:
        def turned(x: Array) -> Array:
            last = len(x.shape) - 1
            return self.ops.transpose(_value(x), (*range(last - 1), last, last - 1))

        by_a, by_b = lambda s: self.ops.matmul(s, turned(b)), lambda s: self.ops.matmul(turned(a), s)
        return self._note(self.ops.matmul(_value(a), _value(b)), (a, by_a), (b, by_b))

    def sum(self, x: _Taped, axis: int, keepdims: bool = False) -> _Taped:
        def spread(slopes: Array) -> Array:
            return (slopes if keepdims else self.ops.expand_dims(slopes, axis)) + x.value * 0

        return self._note(self.ops.sum(x.value, axis=axis, keepdims=keepdims), (x, spread))

    def max(self, x: _Taped, axis: int, keepdims: bool = False) -> _Taped:
        def share(slopes: Array) -> Array:
            ops = self.ops
            highest = indicator(ops.equal(x.value, ops.max(x.value, axis=axis, keepdims=True)), slopes, ops)
            slopes = slopes if keepdims else ops.expand_dims(slopes, axis)
            return slopes / ops.sum(highest, axis=axis, keepdims=True) * highest

        return self._note(self.ops.max(x.value, axis=axis, keepdims=keepdims), (x, share))

    def reshape(self, x: _Taped, shape: Sequence[int]) -> _Taped:
        result = self.ops.reshape(x.value, tuple(map(int, shape)))
        return self._note(result, (x, lambda s: self.ops.reshape(s, (-1, *x.shape[1:]))))

    def transpose(self, x: _Taped, axes: Sequence[int]) -> _Taped:
        back = np.argsort(axes).tolist()
        return self._note(self.ops.transpose(x.value, axes), (x, lambda s: self.ops.transpose(s, back)))

    def concatenate(self, parts: Sequence[Array], axis: int) -> _Taped:
        def cut(end: int, size: int) -> Rule:
            return lambda s: s[(slice(None),) * axis + (slice(end - size, end),)]

        sizes = [part.shape[axis] for part in parts]
        rules = zip(parts, map(cut, accumulate(sizes), sizes), strict=True)
        return self._note(self.ops.concatenate(list(map(_value, parts)), axis=axis), *rules)

    def pad(self, x: _Taped, ends: Sequence[tuple[int, int]]) -> _Taped:
        inner = tuple(slice(before or None, -after or None) for before, after in ends)
        return self._note(self.ops.pad(x.value, ends), (x, lambda s: s[inner]))

    def take(self, x: _Taped, indices: _Taped, axis: int) -> _Taped:
        result = self.ops.take(x.value, indices.value, axis=axis)
        return self._note(result, (x, lambda s: self.ops.sums_at(s, indices.value, x.value)))

    def sliced(self, x: _Taped, key: tuple[Any, ...]) -> _Taped:
        """Only the key's last slice may leave out a part of an array that varies."""
        ops, axis = self.ops, len(x.shape) - 1 if key[0] is ... else len(key) - 1

        def put_back(slopes: Array) -> Array:
            start, _, step = key[-1].indices(size := x.shape[axis])
            if step > 1:
                spaced = ops.stack([slopes] + [slopes * 0] * (step - 1), axis=axis + 1)
                spaced = ops.reshape(spaced, (-1, *x.shape[1:axis], slopes.shape[axis] * step, *x.shape[axis + 1 :]))
                slopes = spaced[(slice(None),) * axis + (slice(size - start),)]
            ends = [(start, size - start - slopes.shape[axis]) if i == axis else (0, 0) for i in range(len(x.shape))]
            return ops.pad(slopes, ends)

        return self._note(x.value[key], (x, put_back))

    def _either(self, result: Array, a: _Taped, b: _Taped) -> _Taped:
        """For a result that is a or b. At a tie it counts as a."""

        def by_a(slopes: Array) -> Array:
            return slopes * indicator(self.ops.equal(result, a.value), slopes, self.ops)

        return self._note(result, (a, by_a), (b, lambda s: s - by_a(s)))

    def _elementwise(self, result: Array, *rules: tuple[Any, Rule]) -> _Taped:
        def summed(x: Any, rule: Rule) -> tuple[Any, Rule]:
            def over_broadcast_axes(slopes: Array) -> Array:
                slopes = rule(slopes)
                for axis in range(1, len(x.shape)):
                    if x.shape[axis] != result.shape[axis]:
                        slopes = self.ops.sum(slopes, axis=axis, keepdims=True)
                return slopes

            return x, over_broadcast_axes

        return self._note(result, *(summed(*each) for each in rules))

    def _note(self, result: Array, *rules: tuple[Any, Rule]) -> _Taped:
        taped = _Taped(self, result, any(_varies(x) for x, _ in rules))
        self.steps += [(taped, x, rule) for x, rule in rules if _varies(x)]
        return taped


def _varies(x: Any) -> bool:
    return isinstance(x, _Taped) and x.varies
