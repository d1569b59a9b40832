"""Steps of the evaluator on 64 rows at once, as LLVM vectors.

A set of rows is one integer with a bit for each. Numba's own vectoriser cannot make those bits, and
sends every partial sum through memory. No operation here carries a fast-math flag.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its own annotations count the hidden first argument

BLOCK = 64
_REALS = ir.VectorType(ir.DoubleType(), BLOCK)
_BITS = ir.VectorType(ir.IntType(1), BLOCK)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _row(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    first = _pointer(context, builder, kind, array, builder.mul(row, row.type(BLOCK)))
    vector = ir.VectorType(context.get_value_type(kind.dtype), BLOCK)
    return builder.bitcast(first, vector.as_pointer())


def _spread(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, BLOCK), None)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), BLOCK)(None))


@intrinsic
def gather(_: Any, inputs: Any, row: Any, cells: Any, step: Any) -> Any:
    """Fill a row of `inputs` with 64 cells that lie `step` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.Constant(_REALS, None)
        for i in range(BLOCK):
            cell = _pointer(context, builder, cells, args[2], builder.mul(args[3], args[3].type(i)))
            vector = builder.insert_element(vector, builder.load(cell), ir.IntType(32)(i))
        builder.store(vector, _row(context, builder, inputs, args[0], args[1]), 8)

    return types.void(inputs, types.int64, cells, types.int64), emit


@intrinsic
def above(
    _: Any, inputs: Any, slots: Any, weights: Any, start: Any, end: Any, threshold: Any
) -> Any:
    """Return the rows whose sum of `weights[t] * inputs[slots[t]]` exceeds the threshold."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = cgutils.alloca_once(builder, _REALS)
        builder.store(ir.Constant(_REALS, None), total)
        with cgutils.for_range(builder, args[4], args[3]) as term:
            slot = builder.load(_pointer(context, builder, slots, args[1], term.index))
            weight = builder.load(_pointer(context, builder, weights, args[2], term.index))
            cells = builder.load(_row(context, builder, inputs, args[0], slot), align=8)
            product = builder.fmul(_spread(builder, weight), cells)
            builder.store(builder.fadd(builder.load(total), product), total)
        fires = builder.fcmp_ordered(">", builder.load(total), _spread(builder, args[5]))
        return builder.bitcast(fires, ir.IntType(BLOCK))

    return types.int64(inputs, slots, weights, types.int64, types.int64, types.float64), emit


@intrinsic
def add_where(_: Any, tally: Any, row: Any, bits: Any, amount: Any) -> Any:
    """Add an amount to some of the 64 whole numbers in a row of `tally`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = _row(context, builder, tally, args[0], args[1])
        before = builder.load(place, align=8)
        after = builder.add(before, _spread(builder, args[3]))
        builder.store(builder.select(builder.bitcast(args[2], _BITS), after, before), place, 8)

    return types.void(tally, types.int64, types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, cells: Any, offset: Any) -> Any:
    """Ask for a cell ahead of its use. An offset past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cell = _pointer(context, builder, cells, *args)
        address, word = builder.bitcast(cell, cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep, data

    return types.void(cells, types.int64), emit
