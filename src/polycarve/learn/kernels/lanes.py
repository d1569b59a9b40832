"""Arithmetic on a block of rows at once, for the training kernels.

A `Lanes` value is `WIDTH` float32 numbers in vector registers; see `simd`. This module adds running
sums, and a quick exponential and logarithm.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import register_jitable

from polycarve import simd
from polycarve.simd import address, intrinsic, pick

WIDTH = 64  # with AVX2 this spills registers, but 32 was measured to be no faster
FOLD = 16  # running sums keep this many lanes, which is one wide register

Lanes = simd.Vector(types.float32, WIDTH, fused=True)
load, store, _ = simd.accessors(Lanes)
maximum, minimum, exceeds = simd.maximum, simd.minimum, simd.exceeds

_FLOATS, _FUSE = Lanes.llvm, Lanes.flags
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_SUMS = ir.VectorType(ir.FloatType(), FOLD)


@intrinsic
def accumulate(_: Any, sums: Any, row: Any, a: Any, b: Any) -> Any:
    """Add the products of `a` and `b` to one row of an array of width `FOLD`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, signature, args, _SUMS)
        factors = args[2], simd.spread(context, builder, args[3], b, Lanes)
        running = builder.load(place, align=4)
        for start in range(0, WIDTH, FOLD):
            parts = [pick(builder, v, list(range(start, start + FOLD))) for v in factors]
            running = builder.fadd(running, builder.fmul(*parts, flags=_FUSE), flags=_FUSE)
        builder.store(running, place, align=4)

    return types.void(sums, row, a, b), emit


def _sum(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = builder.fadd(pick(builder, vector, low), pick(builder, vector, high))
    return builder.fpext(builder.extract_element(vector, ir.IntType(32)(0)), ir.DoubleType())


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of the lanes."""
    return types.float64(value), lambda context, builder, _, args: _sum(builder, args[0])


@intrinsic
def collect(_: Any, sums: Any, row: Any) -> Any:
    """Return what `accumulate` has added to a row, and clear the row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, signature, args, _SUMS)
        running = builder.load(place, align=4)
        builder.store(ir.Constant(running.type, None), place, align=4)
        return _sum(builder, running)

    return types.float64(sums, row), emit


@intrinsic
def any_above(_: Any, value: Any, floor: Any) -> Any:
    """Say whether some lane is greater than `floor`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floors = simd.spread(context, builder, args[1], floor, Lanes)
        above = builder.fcmp_ordered(">", args[0], floors)
        bits = builder.bitcast(above, ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(value, floor), emit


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
