"""Vector registers and raw pointers for Numba.

LLVM keeps sums in registers only when it knows a loop's length at compile time. Naming the registers ourselves
gives the same speed from one compiled kernel for every shape. LLVM lowers these vectors on any processor.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from zoo.engines.fused.cache import cached

VECTOR_BYTES = 64 if binding.get_host_cpu_features().get("avx512f") else 32

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_OPTIONS["fastmath"] = {"contract", "afn", "nsz"}
part = numba.njit(no_cpython_wrapper=True, **_OPTIONS)
"""Compiles a function that only kernels call."""


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a function that Python calls, and caches it on disk."""
    return cached(numba.njit(**_OPTIONS)(function))


def for_kernel(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Contiguous and writeable, since Numba would compile anew for any other array."""
    return np.array(array, dtype, order="C", copy=None if array.flags.writeable else True)


_INDEX = ir.IntType(32)
_FLAGS = ("contract", "nsz")


class Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _shuffle(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), _INDEX(0))
    return _shuffle(builder, first, empty, [0] * vector.lanes)


@intrinsic
def address(typing: Any, array: Any) -> Any:
    """A pointer to a contiguous array's first number."""
    return types.CPointer(array.dtype)(array), lambda c, b, _, args: c.make_array(array)(c, b, args[0]).data


@intrinsic
def at(typing: Any, pointer: Any, index: Any) -> Any:
    return pointer(pointer, types.intp), lambda c, b, _, args: b.gep(args[0], [args[1]])


@intrinsic
def lanes(typing: Any, pointer: Any) -> Any:
    return types.intp(pointer), lambda c, b, _, args: c.get_constant(types.intp, Vector(pointer.dtype).lanes)


@intrinsic
def load(typing: Any, pointer: Any, index: Any) -> Any:
    vector = Vector(pointer.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.bitcast(builder.gep(args[0], [args[1]]), context.get_value_type(vector).as_pointer())
        return builder.load(place, align=4)

    return vector(pointer, types.intp), build


@intrinsic
def store(typing: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], builder.bitcast(builder.gep(args[0], [args[1]]), args[2].type.as_pointer()), align=4)

    return types.void(pointer, types.intp, vector), build


@intrinsic
def zeros(typing: Any, pointer: Any) -> Any:
    """A vector of zeros, in the pointer's precision."""
    vector = Vector(pointer.dtype)
    return vector(pointer), lambda c, b, _, args: ir.Constant(c.get_value_type(vector), None)


@intrinsic
def spread(typing: Any, pointer: Any, index: Any) -> Any:
    """One number in every lane."""
    vector = Vector(pointer.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, builder.load(builder.gep(args[0], [args[1]])), vector.dtype, vector)

    return vector(pointer, types.intp), build


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two vectors, or on a vector and a number."""

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b

        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pairs = zip(args, signature.args, strict=True)
            return emit(builder, *(_as_vector(context, builder, value, kind, vector) for value, kind in pairs))

        return vector(a, b), build

    return operation


def _overload(symbols: tuple[Any, ...], instruction: str) -> None:
    operation = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))

    def choose(a: Any, b: Any) -> Any:
        def apply(a: Any, b: Any) -> Any:
            return operation(a, b)

        return apply if isinstance(a, Vector) or isinstance(b, Vector) else None

    for symbol in symbols:
        overload(symbol)(choose)


_overload((operator.add, operator.iadd), "fadd")
_overload((operator.sub,), "fsub")
_overload((operator.mul,), "fmul")
_overload((operator.truediv,), "fdiv")


def _larger(builder: Any, a: Any, floor: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", floor, a), floor, a)  # in this order a NaN survives


at_least = _lanewise(_larger)
where_positive = _lanewise(lambda b, test, a: b.select(b.fcmp_ordered(">", test, a.type(None)), a, a.type(None)))


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name, kind = f"llvm.sqrt.v{vector.lanes}f{vector.dtype.bitwidth}", ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), build


@intrinsic
def power_of_two(typing: Any, vector: Any) -> Any:
    """2ˣ to the precision's rounding error, with x clamped where a logistic function has long saturated."""
    bits = vector.dtype.bitwidth
    mantissa, degree, limit = (23, 5, 40.0) if bits == 32 else (52, 11, 200.0)
    series = np.polynomial.Chebyshev.interpolate(np.exp2, degree, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = args[0].type, ir.VectorType(ir.IntType(bits), vector.lanes)

        def constant(value: float) -> Any:
            return floats([float(value)] * vector.lanes)

        x = _larger(builder, args[0], constant(-limit))
        x = builder.select(builder.fcmp_ordered("<", constant(limit), x), constant(limit), x)
        # Adding this number rounds x to a whole number n and leaves the exponent field of 2ⁿ in the lowest bits.
        magic = constant(1.5 * 2**mantissa + 2 ** (bits - mantissa - 2) - 1)
        rounded = builder.fadd(x, magic)
        fraction = builder.fsub(x, builder.fsub(rounded, magic))
        value = constant(series.coef[-1])
        for coefficient in series.coef[-2::-1]:
            value = builder.fadd(builder.fmul(value, fraction, flags=_FLAGS), constant(coefficient), flags=_FLAGS)
        scale = builder.shl(builder.bitcast(rounded, integers), integers([mantissa] * vector.lanes))
        return builder.fmul(value, builder.bitcast(scale, floats), flags=_FLAGS)

    return vector(vector), build


@intrinsic
def sine(typing: Any, vector: Any) -> Any:
    """sin x, to the rounding error of x."""
    mantissa, degree = (23, 4) if vector.dtype.bitwidth == 32 else (52, 9)
    fitted = np.polynomial.Chebyshev.interpolate(lambda s: np.pi * np.sinc(np.sqrt(s)), degree, (0, 0.25))
    series = fitted.convert(kind=np.polynomial.Polynomial).coef

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = args[0].type, ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.lanes)

        def constant(value: float) -> Any:
            return floats([float(value)] * vector.lanes)

        # sin(π(n + r)) = ±sin(πr). Adding the magic number rounds to n, and leaves its parity in the lowest bit.
        x, magic = builder.fmul(args[0], constant(1 / np.pi)), constant(1.5 * 2**mantissa)
        rounded = builder.fadd(x, magic)
        rest = builder.fsub(x, builder.fsub(rounded, magic))
        square, value = builder.fmul(rest, rest), constant(series[-1])
        for coefficient in series[-2::-1]:
            value = builder.fadd(builder.fmul(value, square, flags=_FLAGS), constant(coefficient), flags=_FLAGS)
        sign = builder.shl(builder.bitcast(rounded, integers), integers([vector.dtype.bitwidth - 1] * vector.lanes))
        return builder.bitcast(builder.xor(builder.bitcast(builder.fmul(value, rest), integers), sign), floats)

    return vector(vector), build


def _halve(builder: Any, value: Any, count: int) -> Any:
    while value.type.count > count:
        half = value.type.count // 2
        halves = (_shuffle(builder, value, value, list(range(start, start + half))) for start in (0, half))
        value = builder.fadd(*halves)
    return value


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    return vector.dtype(vector), lambda c, b, _, args: b.extract_element(_halve(b, args[0], 1), _INDEX(0))


@intrinsic
def add_totals(typing: Any, pointer: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Add the totals of four vectors to four neighbouring numbers, far faster than four calls of `total`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def add_pairs(left: Any, right: Any) -> Any:
            evens = [i + j for i in range(0, a.lanes, 4) for j in (0, 2, a.lanes, a.lanes + 2)]
            odds = [i + 1 for i in evens]
            return builder.fadd(_shuffle(builder, left, right, evens), _shuffle(builder, left, right, odds))

        sums = _halve(builder, add_pairs(add_pairs(args[1], args[2]), add_pairs(args[3], args[4])), 4)
        place = builder.bitcast(args[0], sums.type.as_pointer())
        builder.store(builder.fadd(builder.load(place, align=4), sums), place, align=4)

    return types.void(pointer, a, b, c, d), build
