"""Vectors that LLVM keeps in registers, as a type that Numba kernels can compute with.

Numba's own vectoriser sends every intermediate result through memory, checks each pair of arrays
for overlap, and cannot turn comparisons into bits. On short loops that costs several times as much.

The operators `+ - * /`, `maximum` and `minimum` work lane by lane, and spread a plain number over
all lanes. A set of lanes is an integer with a bit for each.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its own annotations count the hidden first argument
_INDEX = ir.IntType(32)
LINE = 8  # float64 numbers in a cache line


class Vector(types.Type):
    """So many float32 or float64 lanes. With `fused`, a product may be added unrounded."""

    def __init__(self, element: Any, width: int, fused: bool = False) -> None:
        self.element, self.width = element, width
        self.flags = ("contract",) if fused else ()
        number = ir.DoubleType() if element == types.float64 else ir.FloatType()
        self.llvm = ir.VectorType(number, width)
        super().__init__(f"Vector({element}, {width}, {fused})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _positions(lanes: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))


def pick(builder: Any, vector: Any, positions: Sequence[int]) -> Any:
    """Emit the vector of some lanes of another."""
    return builder.shuffle_vector(vector, vector, _positions(positions))


def spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Emit a value of the Numba type `kind` as a vector: itself, or one number in every lane."""
    if kind == vector:
        return value
    number = context.cast(builder, value, kind, vector.element)
    first = builder.insert_element(ir.Constant(vector.llvm, None), number, _INDEX(0))
    return pick(builder, first, [0] * vector.width)


def address(context: Any, builder: Any, signature: Any, args: Any, unit: Any) -> Any:
    """Emit the pointer into the array `args[0]` after `args[1]` items of the LLVM type `unit`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, unit.as_pointer()), [offset])


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    vector = _vector_among(*signature.args)
    return [
        spread(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True)
    ]


def _define(symbol: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = _operands(context, builder, signature, args)
        return getattr(builder, instruction)(*operands, flags=signature.return_type.flags)

    extending.type_callable(symbol)(lambda context: lambda a, b: _vector_among(a, b))
    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        extending.lower_builtin(symbol, *pair)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def lanewise(operation: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    """Return the kernel function for `operation(builder, a, b)`; by default it gives a vector."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return operation(builder, *_operands(context, builder, signature, args))

        return (result or _vector_among(a, b))(a, b), emit

    return apply


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), ir.IntType(64))


def _ones(builder: Any, truths: Any, like: Any) -> Any:
    return builder.select(truths, like.type([1.0] * like.type.count), like.type(None))


# Where `a` is NaN, these two give `b`.
maximum = lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# These give 1 where the comparison holds, and otherwise 0.
exceeds = lanewise(lambda builder, a, b: _ones(builder, builder.fcmp_ordered(">", a, b), a))
equals = lanewise(lambda builder, a, b: _ones(builder, builder.fcmp_ordered("==", a, b), a))
lanes_above = lanewise(
    lambda builder, a, b: _bits(builder, builder.fcmp_ordered(">", a, b)), types.int64
)


def _chooser(comparison: str) -> Any:
    @intrinsic
    def choose(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left, right, *choices = _operands(context, builder, signature, args)
            return builder.select(builder.fcmp_ordered(comparison, left, right), *choices)

        return a(a, b, yes, no), emit

    return choose


# `where_equal(a, b, yes, no)` gives `yes` where `a == b`, and otherwise `no`.
where_equal, where_above = _chooser("=="), _chooser(">")


@intrinsic
def only_in(_: Any, lanes: Any, value: Any) -> Any:
    """Return a vector with 0 outside a set of lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Each lane tests its own bit. A cast from bits to truths takes twice as long on AVX2.
        wholes = ir.VectorType(args[0].type, value.width)
        first = builder.insert_element(wholes(None), args[0], _INDEX(0))
        own = wholes([1 << lane for lane in range(value.width)])
        bits = builder.and_(pick(builder, first, [0] * value.width), own)
        return builder.select(builder.icmp_unsigned("==", bits, own), args[1], value.llvm(None))

    return value(types.int64, value), emit


def accessors(vector: Vector) -> tuple[Any, Any, Any]:
    """Return the kernel functions that make and store vectors of one type.

    `load(array, row)` and `store(array, row, value)` take a C-ordered array as rows of the vector's
    width. `filled(number)` has one number in every lane. None of them checks its bounds.
    """
    alignment = vector.element.bitwidth // 8

    @intrinsic
    def load(_: Any, array: Any, row: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            place = address(context, builder, signature, args, vector.llvm)
            return builder.load(place, align=alignment)

        return vector(array, row), emit

    @intrinsic
    def store(_: Any, array: Any, row: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            place = address(context, builder, signature, args, vector.llvm)
            builder.store(spread(context, builder, args[2], value, vector), place, align=alignment)

        return types.void(array, row, value), emit

    @intrinsic
    def filled(_: Any, number: Any) -> Any:
        return vector(number), lambda c, builder, _, args: spread(
            c, builder, args[0], number, vector
        )

    return load, store, filled


@intrinsic
def store_whole(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Store whole numbers from 0 to 2**52 in an int64 array, as a row of the vector's width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(ir.IntType(64), value.width)
        # AVX2 cannot convert to int64, but from 2**52 on a float's last bits count in ones.
        shift = value.llvm([2.0**52] * value.width)
        shifted = builder.bitcast(builder.fadd(args[2], shift), wide)
        wholes = builder.xor(shifted, builder.bitcast(shift, wide))
        builder.store(wholes, address(context, builder, signature, args, wide), align=8)

    return types.void(array, row, value), emit


@intrinsic
def unzip(_: Any, source: Any, start: Any, step: Any) -> Any:
    """Return two neighbouring columns of `LINE` rows, which lie `step` apart in a flat array.

    Loading pairs and shuffling them takes half as long as loading each number.
    """
    columns = types.UniTuple(Vector(types.float64, LINE), 2)
    pair = ir.VectorType(ir.DoubleType(), 2).as_pointer()

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = address(context, builder, signature, args, ir.DoubleType())

        def joined(rows: Sequence[int]) -> Any:
            if len(rows) == 1:
                item = builder.gep(first, [builder.mul(args[2], args[2].type(rows[0]))])
                return builder.load(builder.bitcast(item, pair), align=8)
            halves = joined(rows[: len(rows) // 2]), joined(rows[len(rows) // 2 :])
            return builder.shuffle_vector(*halves, _positions(range(2 * len(rows))))

        even, odd = joined(range(0, LINE, 2)), joined(range(1, LINE, 2))
        lanes = ([row % 2 * LINE + row // 2 * 2 + k for row in range(LINE)] for k in (0, 1))
        cells = [builder.shuffle_vector(even, odd, _positions(own)) for own in lanes]
        return context.make_tuple(builder, columns, cells)

    return columns(source, types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an item ahead of its use. An offset past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = address(context, builder, signature, args, context.get_value_type(array.dtype))
        place = builder.bitcast(item, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, _INDEX(0), _INDEX(3), _INDEX(1)])  # read, keep, data

    return types.void(array, offset), emit
