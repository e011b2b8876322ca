"""Short vectors of floats for compiled code.

LLVM vectorises neither an argmax nor `exp`, and keeps no tile of sums in registers unless told to.
The hot loops therefore work on explicit vectors: `load` makes one, the arithmetic and comparison
operators act on each lane (a scalar stands for every lane), and `store` writes one back. LLVM maps
them to whatever registers the processor has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES or binding.get_host_cpu_features().flatten()

PANEL_BYTES = 256 if "+avx512f" in _FEATURES else 64
"""The widest vector of which six, and one more as an operand, stay in registers."""


class Vector(types.Type):
    """Numba's type for `lanes` values of one scalar type."""

    def __init__(self, scalar: Any, lanes: int) -> None:
        self.scalar, self.lanes = scalar, lanes
        super().__init__(f"Vector({scalar}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.scalar).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """`value` as a vector: itself if it is one, else copied to every lane."""
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.scalar)
    first = builder.insert_element(blank, scalar, cgutils.int32_t(0))
    lane_zero = ir.Constant(ir.VectorType(cgutils.int32_t, vector.lanes), None)
    return builder.shuffle_vector(first, blank, lane_zero)


def _address(context: Any, builder: Any, kinds: Any, values: Any, vector: Vector) -> Any:
    """A pointer to the vector that starts at array[index]."""
    (array_kind, index_kind), (array, index) = kinds[:2], values[:2]
    if isinstance(index_kind, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, index), index_kind, strict=True))
    else:
        parts = [(index, index_kind)]
    indices = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    record = context.make_array(array_kind)(context, builder, array)
    pointer = cgutils.get_item_pointer(context, builder, array_kind, record, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _loader(vector: Vector) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature.args, values, vector)
        return builder.load(pointer, align=1, typ=context.get_value_type(vector))

    return emit


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call the LLVM intrinsic `name`, in its version for the last argument's type."""
    kind = values[-1].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    shape = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=("reassoc", "nnan", "nsz"))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` (a constant) values from array[index] on."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, index, lanes), _loader(vector)


@intrinsic
def load_panel(_: Any, array: Any, index: Any) -> Any:
    """The PANEL_BYTES from array[index] on."""
    vector = Vector(array.dtype, PANEL_BYTES * 8 // array.dtype.bitwidth)
    return vector(array, index), _loader(vector)


def _storer(array: Any, index: Any, vector: Any, past_cache: bool) -> Any:
    stored = Vector(array.dtype, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature.args, values, stored)
        value = _resize(context, builder, values[2], vector, stored)
        whole_lines = past_cache and stored.lanes * array.dtype.bitwidth >= 512
        instruction = builder.store(value, pointer, align=64 if whole_lines else 1)
        if whole_lines:
            hint = builder.module.add_metadata([cgutils.int32_t(1)])
            instruction.set_metadata("nontemporal", hint)
        return context.get_dummy_value()

    return types.none(array, index, vector), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from array[index] on, in the array's precision."""
    return _storer(array, index, vector, past_cache=False)


@intrinsic
def stream(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`store` at the start of a cache line, without first reading the line into the cache."""
    return _storer(array, index, vector, past_cache=True)


def _resize(context: Any, builder: Any, value: Any, old: Vector, new: Vector) -> Any:
    if old == new:
        return value
    convert = builder.fpext if new.scalar == types.float64 else builder.fptrunc
    return convert(value, context.get_value_type(new))


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line of array[index], which may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _address(context, builder, signature.args, values, Vector(array.dtype, 1))
        read, keep, data = map(cgutils.int32_t, (0, 2, 1))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(pointer, cgutils.voidptr_t), read, keep, data])
        return context.get_dummy_value()

    return types.none(array, index), emit


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """The same lanes as float64."""
    wide = Vector(types.float64, vector.lanes)
    return wide(vector), lambda context, builder, _, values: _resize(
        context, builder, values[0], vector, wide
    )


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """A vector of the type of `like`, with `value` in every lane."""
    return like(like, value), lambda context, builder, _, values: _spread(
        context, builder, values[1], value, like
    )


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Lane by lane, `chosen` (a vector) where the mask holds, else `other`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        otherwise = _spread(context, builder, values[2], other, chosen)
        return builder.select(values[0], values[1], otherwise)

    return chosen(mask, chosen, other), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An integer with bit k set where lane k of the mask holds."""
    return types.int64(mask), lambda context, builder, _, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64)
    )


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lane = values[0].type.element
        return _call(builder, "vector.reduce.fadd", lane, lane(0.0), values[0])

    return vector.scalar(vector), emit


@intrinsic(prefer_literal=True)
def fold(_: Any, vector: Any, lanes: Any) -> Any:
    """A vector of `lanes` (a constant) with the same sum."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        while (half := value.type.count // 2) >= lanes.literal_value:
            picks = ir.VectorType(cgutils.int32_t, half)
            low, high = (picks(list(range(first, first + half))) for first in (0, half))
            halves = (builder.shuffle_vector(value, value, each) for each in (low, high))
            value = builder.fadd(*halves, flags=("contract",))
        return value

    return Vector(vector.scalar, lanes.literal_value)(vector, lanes), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest lane."""
    return vector.scalar(vector), lambda context, builder, _, values: _call(
        builder, "vector.reduce.fmax", values[0].type.element, values[0]
    )


def _as_integers(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, ir.VectorType(cgutils.int32_t, value.type.count))


@intrinsic
def tagged(_: Any, vector: Any, first: Any, mask: Any) -> Any:
    """float32 lanes whose bits under `mask` are replaced by first, first + 1 and so on. The largest
    then brings its position along, at the price of its last digits."""
    integers = Vector(types.int32, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        start, low = (_spread(context, builder, *pair, integers) for pair in pairs)
        positions = builder.add(start, start.type(list(range(vector.lanes))))
        high = builder.and_(_as_integers(builder, values[0]), builder.not_(low))
        return builder.bitcast(builder.or_(high, positions), values[0].type)

    return vector(vector, first, mask), emit


@intrinsic
def rough_inverse(_: Any, vector: Any) -> Any:
    """1 / x within an eighth, for positive float32 lanes, by negating the exponent."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pattern = _as_integers(builder, values[0])
        return builder.bitcast(builder.sub(pattern.type(0x7EF311C7), pattern), values[0].type)

    return vector(vector), emit


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """eˣ where that is a normal number, as 2ⁿ eʳ with |r| ≤ ln(2) / 2 and eʳ a Taylor sum."""
    bits = vector.scalar.bitwidth
    mantissa, degree = (23, 7) if bits == 32 else (52, 11)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, floats = values[0], values[0].type
        integers = ir.VectorType(ir.IntType(bits), vector.lanes)

        def fused(a: Any, b: Any, c: Any) -> Any:
            product = builder.fmul(a, b, flags=("contract",))
            return builder.fadd(product, c, flags=("contract",))

        # Adding this constant rounds to an integer, which is left in the sum's lowest bits.
        rounder = floats(1.5 * 2.0**mantissa)
        rounded = fused(x, floats(1.4426950408889634), rounder)
        r = fused(builder.fsub(rounded, rounder), floats(-0.6931471805599453), x)
        series = floats(1 / math.factorial(degree))
        for power in reversed(range(degree)):
            series = fused(series, r, floats(1 / math.factorial(power)))
        exponent = builder.shl(builder.bitcast(rounded, integers), integers(mantissa))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), floats)

    return vector(vector), emit


def _define(symbol: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Give vectors a binary operator, with a scalar allowed on either side."""

    @type_callable(symbol)
    def typing(context: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            vectors = {kind for kind in (left, right) if isinstance(kind, Vector)}
            if len(vectors) != 1:
                return None
            vector = vectors.pop()
            return Vector(types.boolean, vector.lanes) if gives_mask else vector

        return result

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def lowering(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = next(kind for kind in signature.args if isinstance(kind, Vector))
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_spread(context, builder, *pair, vector) for pair in operands))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # "contract" lets a product and a sum fuse into one instruction.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",))


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def maximum(a: Any, b: Any) -> Any:
    """The larger of each pair of lanes."""
    raise TypeError("vectors exist only in compiled code")


def minimum(a: Any, b: Any) -> Any:
    """The smaller of each pair of lanes."""
    raise TypeError("vectors exist only in compiled code")


_define(operator.add, _arithmetic("fadd"))
_define(operator.iadd, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.isub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.lt, _comparison("<"), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)
_define(maximum, _extreme(">"))
_define(minimum, _extreme("<"))
