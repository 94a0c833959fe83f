"""An ONNX graph as the array namespace that `zoo.networks.arrays` describes: each operation adds a node.

Every tensor carries the value that NumPy gives it for one sample row, and so knows its shape and its type.
An operation on constants alone is done at once, and one that was done before is not added again.

ONNX Runtime spends some nanoseconds on each run of a tensor's last axis, which is more than the arithmetic of a short
row. So a graph of such rows holds its tensors `turned`, with their axes reversed and the rows last. An operation that
has a mirror image stays in that layout, and any other has its operands turned back.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

from zoo.networks.arrays import NUMPY, Array, shifted_sum

_ELEMENTWISE = {
    **{name: name.capitalize() for name in ("abs", "equal", "exp", "less", "log", "relu", "sigmoid")},
    **{name: name.capitalize() for name in ("add", "cos", "floor", "sign", "sin", "sqrt", "tanh")},
    **{"subtract": "Sub", "multiply": "Mul", "divide": "Div", "floor_divide": "Div", "negative": "Neg"},
    **{
        "arcsinh": "Asinh",
        "minimum": "Min",
        "maximum": "Max",
        "less_equal": "LessOrEqual",
        "logical_not": "Not",
    },
}
_END = np.iinfo(np.int64).max
_WIDE = 32


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    return lambda self, *other: getattr(self.graph, name)(*((*other, self) if reflected else (self, *other)))


class Tensor:
    __array_ufunc__ = None  # so that NumPy leaves `array * tensor` to us

    def __init__(self, graph: "Graph", name: str, sample: np.ndarray, turned: bool = False) -> None:
        self.graph, self.name, self.sample, self.turned = graph, name, graph.stored(sample), turned
        self.shape, self.dtype = self.sample.shape, self.sample.dtype

    @property
    def T(self) -> "Tensor":
        """With the axes reversed, which takes no node."""
        return Tensor(self.graph, self.name, self.sample.T, not self.turned)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __neg__ = _operator("floor_divide"), _operator("negative")

    def __getitem__(self, key: Any) -> "Tensor":
        """Slices with positive steps, whole numbers and an ellipsis."""
        keys = key if isinstance(key, tuple) else (key,)
        gap = keys.index(...) if ... in keys else len(keys)
        by_axis = [(i if i < gap else i - len(keys), each) for i, each in enumerate(keys) if i != gap]
        result = self
        for axis, each in reversed(by_axis):
            if not isinstance(each, slice):
                result = self.graph.take(result, np.int64(each), axis)
            elif each != slice(None):
                result = self.graph.slice_along(result, each, axis)
        return result

    def value_info(self, name: str | None = None, rows: str | None = "N", open_length: bool = False) -> Any:
        element = helper.np_dtype_to_tensor_dtype(self.dtype)
        axes = [rows and "length", *self.shape[2:]] if open_length else self.shape[1:]
        return helper.make_tensor_value_info(name or self.name, element, [rows, *axes])


class Graph:
    """`prefix` starts every inner name, so that none can be a column's. With `any_length`, an `extent` is not fixed.

    With `single`, float32 stands wherever the arithmetic asks for float64. With `rows_last`, tensors are turned.
    """

    serving = True

    def __init__(
        self,
        prefix: str = "\N{SECTION SIGN}zoo/",
        any_length: bool = False,
        single: bool = False,
        rows_last: bool = False,
    ) -> None:
        self._prefix, self.any_length, self._single, self._rows_last = prefix, any_length, single, rows_last
        self._inputs: list[Any] = []
        self._nodes: list[NodeProto] = []
        self._constants: dict[Any, TensorProto] = {}
        self._done: dict[Any, Tensor] = {}
        self._transposed: set[str] = set()
        self._products: dict[Tensor, tuple[Tensor, np.ndarray]] = {}

    def stored(self, value: Any) -> np.ndarray:
        """An array in the type that the graph holds it in."""
        value = np.asarray(value)
        with np.errstate(over="ignore"):
            return value.astype(np.float32) if self._single and value.dtype == np.float64 else value

    def input(self, name: str, sample: np.ndarray, rows: str | None = "N", open_length: bool = False) -> Tensor:
        self._inputs.append((tensor := Tensor(self, name, sample)).value_info(None, rows, open_length))
        return tensor

    def node(self, operation: str, inputs: Sequence[Array], sample: Any, **attributes: Any) -> Any:
        """The output of a node, of which `sample` is NumPy's version."""
        if not any(isinstance(each, Tensor) for each in inputs):
            return sample
        names = [self._name(self._unturned(each)) for each in inputs]
        if (key := (operation, *names, repr(attributes))) not in self._done:
            self._done[key] = Tensor(self, f"{self._prefix}{len(self._nodes)}", sample)
            self._nodes.append(helper.make_node(operation, names, [self._done[key].name], **attributes))
        return self._done[key]

    def turned(self, x: Tensor) -> Tensor:
        """The same matrix, turned if this graph's are. ONNX Runtime would move a bare Transpose further down."""
        return self.reshape(x.T, (x.shape[1], -1)).T if self._rows_last else x

    def finish(self, outputs: dict[str, Tensor], rows: str | None = "N") -> GraphProto:
        """The graph of these outputs, with no node or constant that they do not need."""
        outputs = {name: self._unturned(tensor) for name, tensor in outputs.items()}
        nodes = [helper.make_node("Identity", [tensor.name], [name]) for name, tensor in reversed(outputs.items())]
        needed = {tensor.name for tensor in outputs.values()}
        for node in reversed(self._nodes):
            if not needed.isdisjoint(node.output):
                nodes.append(node)
                needed.update(node.input)
        results = [tensor.value_info(name, rows) for name, tensor in outputs.items()]
        constants = [each for each in self._constants.values() if each.name in needed]
        return helper.make_graph(nodes[::-1], "descent-zoo", self._inputs, results, constants)

    def in_chunks(self, function: Callable[[Tensor, "Graph"], dict[str, Tensor]], x: Tensor, most: int) -> Any:
        """`function(x, graph)` as a loop inside the graph, over equal chunks of rows with at most `most` numbers."""
        rows, width = self.node("Shape", [x], _integers([1]), end=1), self.reshape(self.extent(x, 1), (1,))
        some, fitting = self.maximum(rows, 1), self.maximum(self.floor_divide(_integers([most]), width), 1)
        chunks = (some + fitting - 1) // fitting
        size = (some + chunks - 1) // chunks
        pads = self.concatenate([_integers([0, 0]), chunks * size - rows, _integers([0])], 0)
        shape = self.concatenate([chunks, size, width], 0)
        stacked = self.node("Reshape", [self.node("Pad", [x, pads], x.sample), shape], x.sample[None])
        body = Graph(f"{self._prefix}chunk/", self.any_length, self._single)
        inner = function(body.input(f"{body._prefix}x", x.sample, None, self.any_length), body)
        results = {name: Tensor(self, f"{self._prefix}{name}", each.sample[None]) for name, each in inner.items()}
        loop = body.finish({f"{body._prefix}{name}": each for name, each in inner.items()}, None)
        names = [each.name for each in results.values()]
        self._nodes.append(helper.make_node("Scan", [stacked.name], names, body=loop, num_scan_inputs=1))
        joined = {name: self.reshape(each, (-1, *each.shape[2:])) for name, each in results.items()}
        return {name: self.node("Slice", [each, _integers([0]), rows], each.sample) for name, each in joined.items()}

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _ELEMENTWISE:
            raise AttributeError(f"The ONNX namespace has no operation {name!r}.")
        return partial(self._elementwise, name)

    dtype = NUMPY.dtype

    def constant(self, value: Any, like: Array) -> Array:
        with np.errstate(over="ignore"):  # a limit that stands for none becomes infinite in float32
            return NUMPY.constant(value, like)

    def cast(self, x: Array, dtype: Any) -> Array:
        sample = self.stored(_sample(x).astype(dtype))
        to = helper.np_dtype_to_tensor_dtype(sample.dtype)
        return x if x.dtype == sample.dtype else self._broadcast("Cast", [x], sample, to=to)

    def isnan(self, x: Array) -> Array:
        return self.logical_not(self.equal(x, x))  # old runtimes have no float64 IsNaN

    def greater(self, a: Array, b: Array) -> Array:
        return self.less(b, a)  # OpenVINO's Greater is true of a NaN

    def softmax(self, x: Tensor) -> Array:
        return self.node("Softmax", [x], NUMPY.softmax(x.sample))

    def relu6(self, x: Array) -> Array:
        return self.node("Clip", [x, self.constant(0, x), self.constant(6, x)], x.sample)

    def matmul(self, a: Array, b: Array) -> Array:
        if (
            self._rows_last
            and len(a.shape) == len(b.shape) == 2
            and isinstance(a, Tensor)
            and not isinstance(b, Tensor)
        ):
            return self._linear(a, self.constant(b, a))
        like = a if isinstance(a, Tensor) else b
        a, b = (self._unturned(x) if isinstance(x, Tensor) else self.constant(x, like) for x in (a, b))
        # Old runtimes fuse a Transpose into the product, and then find that they have no such kernel for float64.
        fused = [isinstance(x, Tensor) and x.name in self._transposed and x.dtype == np.float64 for x in (a, b)]
        operands = [self.negative(-x) if each else x for x, each in zip((a, b), fused, strict=True)]
        with np.errstate(all="ignore"):
            return self.node("MatMul", operands, _sample(a) @ _sample(b))

    def add(self, a: Array, b: Array) -> Array:
        if isinstance(a, Tensor) and a in self._products and isinstance(b, np.ndarray) and b.shape == a.shape[1:]:
            return self._linear(*self._products[a], self.constant(b, a)[None])
        return self._elementwise("add", a, b)

    def where(self, condition: Array, a: Array, b: Array) -> Array:
        return self._broadcast("Where", [condition, a, b], np.where(*map(_sample, (condition, a, b))))

    def extent(self, x: Tensor, axis: int) -> Array:
        known = np.int64(x.shape[axis])
        return self.node("Shape", [x], _integers([known]), start=axis, end=axis + 1) if self.any_length else known

    def reshape(self, x: Array, shape: Sequence[Array]) -> Array:
        if _is_turned(x) and x.shape[0] == 1 and [n for n in shape if n != 1] == [-1, *(n for n in x.shape if n != 1)]:
            return self.reshape(x.T, shape[::-1]).T  # only axes of length 1 come or go
        sizes = self.concatenate([size if isinstance(size, Tensor) else _integers([size]) for size in shape], 0)
        return self.node("Reshape", [x, sizes], _sample(x).reshape(_sample(sizes)))

    def transpose(self, x: Array, axes: Sequence[int]) -> Array:
        if _is_turned(x):
            return self.transpose(x.T, [len(axes) - 1 - axis for axis in axes])
        if self._rows_last and axes[0] == len(axes) - 1:
            return self._permuted(x, axes[::-1]).T
        return self._permuted(x, axes)

    def expand_dims(self, x: Array, axis: int) -> Array:
        if _is_turned(x):
            return self.expand_dims(x.T, ~axis % (len(x.shape) + 1)).T
        return self.node("Unsqueeze", [x, _integers([axis])], np.expand_dims(_sample(x), axis))

    def concatenate(self, parts: Sequence[Array], axis: int) -> Array:
        if not parts[1:]:
            return parts[0]
        if _is_turned(max(parts, key=lambda part: _sample(part).size)):
            return self.concatenate([part.T for part in parts], _mirrored(parts[0], axis)).T
        return self.node("Concat", parts, np.concatenate(list(map(_sample, parts)), axis), axis=axis)

    def stack(self, parts: Sequence[Array], axis: int) -> Array:
        if len(parts) <= 1000:  # not every runtime has sequences, but a node for each of very many is slow to open
            return self.concatenate([self.expand_dims(part, axis) for part in parts], axis)
        sample = np.stack(list(map(_sample, parts)), axis)
        sequence = self.node("SequenceConstruct", parts, sample)
        return self.node("ConcatFromSequence", [sequence], sample, axis=axis, new_axis=1)

    def take(self, x: Array, indices: Array, axis: int) -> Array:
        if _is_turned(x) or (_is_turned(indices) and not isinstance(x, Tensor)):
            return self.take(x.T, indices.T, _mirrored(x, axis)).T
        return self.node("Gather", [x, indices], np.take(_sample(x), _sample(indices), axis), axis=axis)

    def slice_along(self, x: Tensor, part: slice, axis: int) -> Tensor:
        if x.turned:
            return self.slice_along(x.T, part, _mirrored(x, axis)).T
        limits = [part.start or 0], [_END if part.stop is None else part.stop], [axis], [part.step or 1]
        sample = x.sample[(slice(None),) * (axis % len(x.shape)) + (part,)]
        return self.node("Slice", [x, *map(_integers, limits)], sample)

    def sums_at(self, values: Tensor, indices: Tensor, like: Tensor) -> Array:
        inputs = [like * 0, self.expand_dims(self.cast(indices, np.int64), 1), values]
        return self.node("ScatterND", inputs, like.sample, reduction="add")

    def cumsum(self, x: Tensor, axis: int) -> Array:
        return self.node("CumSum", [x, _integers(axis)], x.sample.cumsum(axis, x.dtype))

    def pad(self, x: Array, ends: Sequence[tuple[int, int]]) -> Array:
        return self.node("Pad", [x, _integers(np.transpose(ends).ravel())], np.pad(x.sample, ends))

    def sum(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        if x.turned:
            return self.sum(x.T, _mirrored(x, axis), keepdims).T
        sample = x.sample.sum(axis, keepdims=keepdims)
        if self._rows_last and not keepdims:  # OpenVINO takes the wrong axis of a factor that it fuses with such a sum
            return self.node("Squeeze", [self.sum(x, axis, True), _integers([axis])], sample)
        return self.node("ReduceSum", [x, _integers([axis])], sample, keepdims=int(keepdims))

    def max(self, x: Array, axis: int, keepdims: bool = False) -> Array:
        if x.turned:
            return self.max(x.T, _mirrored(x, axis), keepdims).T
        return self.node("ReduceMax", [x], x.sample.max(axis, keepdims=keepdims), axes=[axis], keepdims=int(keepdims))

    def argmax(self, x: Array, axis: int) -> Array:
        return self.node("ArgMax", [x], x.sample.argmax(axis).astype(np.int64), axis=axis, keepdims=0)

    def flip(self, constant: np.ndarray, axis: int) -> np.ndarray:
        return np.flip(constant, axis)

    def correlate(self, signals: Tensor, taps: np.ndarray) -> Array:
        if signals.dtype == np.float64:
            return shifted_sum(signals, taps)
        sample = shifted_sum(signals.sample, taps)
        filtered = self.node("Conv", [self.expand_dims(signals, 1), taps[None, None]], sample[:, None])
        return self.reshape(filtered, (-1, sample.shape[1]))

    def _elementwise(self, name: str, *operands: Array) -> Array:
        like = next((each for each in operands if isinstance(each, Tensor)), operands[0])
        operands = tuple(each if isinstance(each, Tensor) else self.constant(each, like) for each in operands)
        with np.errstate(all="ignore"):
            return self._broadcast(_ELEMENTWISE[name], operands, getattr(NUMPY, name)(*map(_sample, operands)))

    def _broadcast(self, operation: str, operands: Sequence[Array], sample: Any, **attributes: Any) -> Array:
        """Constants get every axis, or ONNX Runtime would take a last axis of length 1 a number at a time."""
        operands = [each if isinstance(each, Tensor) else np.array(each, ndmin=np.ndim(sample)) for each in operands]
        if any(map(_is_turned, operands)) and all(len(each.shape) == sample.ndim for each in operands):
            return self.node(operation, [each.T for each in operands], sample.T, **attributes).T
        return self.node(operation, operands, sample, **attributes)

    def _linear(self, x: Tensor, kernel: np.ndarray, *bias: np.ndarray) -> Tensor:
        """x @ kernel + bias. A wide result is not turned, since a runtime then packs the kernel ahead of time."""
        with np.errstate(all="ignore"):
            sample, held = sum(bias, x.sample @ kernel), x.T if x.turned else x
        if kernel.shape[1] >= _WIDE:
            result = self.node("Gemm", [held, kernel, *bias], sample, transA=int(x.turned))
        else:
            operands = [kernel.T, held, *(each.T for each in bias)]
            result = self.node("Gemm", operands, sample.T, transB=int(not x.turned)).T
        self._products |= {} if bias else {result: (x, kernel)}
        return result

    def _permuted(self, x: Array, axes: Sequence[int]) -> Array:
        if list(axes) == sorted(axes):
            return x
        result = self.node("Transpose", [x], _sample(x).transpose(axes), perm=list(axes))
        self._transposed |= {result.name} if isinstance(result, Tensor) else set()
        return result

    def _unturned(self, x: Array) -> Array:
        return self._permuted(x.T, range(len(x.shape))[::-1]) if _is_turned(x) else x

    def _name(self, value: Array) -> str:
        if isinstance(value, Tensor):
            return value.name
        value = np.array(self.stored(value), order="C")
        key = (value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest())
        if key not in self._constants:
            self._constants[key] = numpy_helper.from_array(value, f"{self._prefix}constant {len(self._constants)}")
        return self._constants[key].name


def _is_turned(value: Array) -> bool:
    return isinstance(value, Tensor) and value.turned


def _mirrored(x: Array, axis: int) -> int:
    """The place of an axis in `x.T`."""
    return ~axis % len(x.shape)


def _sample(value: Array) -> np.ndarray:
    return value.sample if isinstance(value, Tensor) else value


def _integers(values: Any) -> np.ndarray:
    return np.array(values, np.int64)
