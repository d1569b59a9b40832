"""Arithmetic on 64 rows at once, for the training kernels.

A `Lanes` value is 64 float32 numbers that LLVM keeps in vector registers on any processor.
Numba's own vectoriser sends every intermediate result through memory and checks each pair of
arrays for overlap, which costs several times as much on loops this short.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import (
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)

intrinsic: Any = extending.intrinsic  # its own annotations count the hidden first argument

WIDTH = 64
FOLD = 16  # running sums keep this many lanes, which is one wide register

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_FUSE = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


Lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _pick(builder: Any, vector: Any, positions: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), positions)
    return builder.shuffle_vector(vector, vector, mask)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == Lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return _pick(builder, first, [0] * WIDTH)


def _row(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    rows = builder.bitcast(data, ir.VectorType(ir.FloatType(), width).as_pointer())
    return builder.gep(rows, [context.cast(builder, args[1], signature.args[1], types.intp)])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Return one row of a C-ordered float32 array of width 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row(context, builder, signature, args, WIDTH), align=4)

    return Lanes(array, row), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write lanes, or one number 64 times, to a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = _spread(context, builder, args[2], value)
        builder.store(lanes, _row(context, builder, signature, args, WIDTH), align=4)

    return types.void(array, row, value), emit


@intrinsic
def accumulate(_: Any, sums: Any, row: Any, a: Any, b: Any) -> Any:
    """Add the products of `a` and `b` to one row of an array of width `FOLD`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _row(context, builder, signature, args, FOLD)
        factors = args[2], _spread(context, builder, args[3], b)
        running = builder.load(place, align=4)
        for start in range(0, WIDTH, FOLD):
            parts = [_pick(builder, v, list(range(start, start + FOLD))) for v in factors]
            running = builder.fadd(running, builder.fmul(*parts, flags=_FUSE), flags=_FUSE)
        builder.store(running, place, align=4)

    return types.void(sums, row, a, b), emit


def _sum(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(_pick(builder, vector, low), _pick(builder, vector, high))
    return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes."""
    return types.float64(value), lambda context, builder, _, args: _sum(builder, args[0])


@intrinsic
def collect(_: Any, sums: Any, row: Any) -> Any:
    """Return what `accumulate` has added to a row, and clear the row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _row(context, builder, signature, args, FOLD)
        running = builder.load(place, align=4)
        builder.store(ir.Constant(running.type, None), place, align=4)
        return _sum(builder, running)

    return types.float64(sums, row), emit


@intrinsic
def any_above(_: Any, value: Any, floor: Any) -> Any:
    """Say whether some lane is greater than `floor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], _spread(context, builder, args[1], floor))
        bits = builder.bitcast(above, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(value, floor), emit


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left, right = (_spread(context, builder, args[i], signature.args[i]) for i in (0, 1))
            return operation(builder, left, right)

        return Lanes(a, b), emit

    return apply


def _define(symbol: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (_spread(context, builder, args[i], signature.args[i]) for i in (0, 1))
        return getattr(builder, instruction)(left, right, flags=_FUSE)

    @type_callable(symbol)
    def result_type(context: Any) -> Any:
        return lambda a, b: Lanes if Lanes in (a, b) else None

    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(symbol, *pair)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
exceeds = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _FLOATS))


def _floats(number: float) -> Any:
    return ir.Constant(_FLOATS, [float(np.float32(number))] * WIDTH)


def _ints(number: int) -> Any:
    return ir.Constant(_INTS, [number] * WIDTH)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    value = _floats(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = builder.fadd(builder.fmul(value, x, flags=_FUSE), _floats(coefficient), flags=_FUSE)
    return value


@intrinsic
def exp2(_: Any, value: Any) -> Any:
    """Return 2**x to six digits, for x between -126 and 126."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        magic = _floats(1.5 * 2**23)  # adding it leaves the nearest integer in the low bits
        shifted = builder.fadd(args[0], magic)
        rest = builder.fsub(args[0], builder.fsub(shifted, magic))
        power = _polynomial(builder, rest, [1.0, 0.6931210, 0.2402235, 0.05592198, 0.009666368])
        exponent = builder.shl(builder.bitcast(shifted, _INTS), _ints(23))
        return builder.bitcast(builder.add(builder.bitcast(power, _INTS), exponent), _FLOATS)

    return Lanes(value), emit


@intrinsic
def log(_: Any, value: Any) -> Any:
    """Return the natural logarithm of positive numbers, to six digits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTS)
        exponent = builder.ashr(builder.sub(bits, _ints(0x3F3504F3)), _ints(23))  # sqrt(1/2)
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _ints(23))), _FLOATS)
        t = builder.fdiv(builder.fsub(m, _floats(1)), builder.fadd(m, _floats(1)))
        series = _polynomial(builder, builder.fmul(t, t), [2, 2 / 3, 2 / 5, 2 / 7])
        whole = builder.fmul(builder.sitofp(exponent, _FLOATS), _floats(np.log(2)))
        return builder.fadd(whole, builder.fmul(t, series))

    return Lanes(value), emit


@register_jitable
def aligned(rows: int | np.integer, width: int) -> np.ndarray:
    """Return float32 zeros whose rows start on cache lines; a split load costs double."""
    spare = np.zeros(rows * width + 16, np.float32)
    skip = (16 - np.int64(spare.ctypes.data) // 4 % 16) % 16
    return spare[skip : skip + rows * width].reshape(rows, width)
