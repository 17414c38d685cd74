"""Compilation of hot loops, and the few vector instructions that LLVM does not find by itself."""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Rounding may be rearranged, but NaN and infinity keep their meaning: the guards rely on them.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_INT = ir.IntType(32)


def kernel(function: Function) -> Function:
    """Compile a function, keeping the machine code on disk if any cache directory is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    """A pointer of this kind to arguments[0][arguments[1]], for a flat contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), kind)


@intrinsic
def add_outer(
    _typing: Any, array: Any, index: Any, stencil: Any, taps: Any, values: Any, factor: Any
) -> Any:
    """From array[index] on, add factor * outer(taps[: len(stencil)], values) as one vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.FloatType(), len(stencil) * len(values))

        def vector(lanes: Any) -> Any:
            built = ir.Constant(kind, ir.Undefined)
            for lane, value in enumerate(lanes):
                built = builder.insert_element(built, value, _INT(lane))
            return built

        rows, columns = (cgutils.unpack_tuple(builder, each) for each in arguments[3:5])
        left, right = zip(*product(rows[: len(stencil)], columns), strict=True)
        outer = builder.fmul(vector(left), vector(right))
        target = _address(context, builder, signature, arguments, kind.as_pointer())
        scaled = builder.fmul(outer, vector([arguments[5]] * kind.count), flags=["contract"])
        total = builder.fadd(builder.load(target, align=4), scaled, flags=["contract"])
        builder.store(total, target, align=4)

    return numba.void(array, numba.intp, stencil, taps, values, numba.float32), generate


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _address(context, builder, signature, arguments, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [target, _INT(0), _INT(3), _INT(1)])

    return numba.void(array, numba.intp), generate


LANES = 8  # of doubles; twice as many singles


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(blank, value, _INT(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(_INT, lanes), None))


def _load(builder: Any, array: Any, index: Any, kind: Any, lanes: int) -> Any:
    pointer = builder.gep(array.data, [index])
    return builder.load(builder.bitcast(pointer, ir.VectorType(kind, lanes).as_pointer()), align=4)


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    places = ir.Constant(ir.VectorType(_INT, lanes), list(range(lanes)))
    return builder.icmp_signed("<", places, _splat(builder, builder.trunc(count, _INT), lanes))


def _squared_distances(
    builder: Any, xyz: Any, index: Any, centre: Any, lanes: int, box: Any = None
) -> Any:
    """From a centre to xyz[:, index : index + lanes]; given a `box`, to their nearest images."""
    _, stride = cgutils.unpack_tuple(builder, xyz.shape)
    squares = []
    for axis, coordinate in enumerate(cgutils.unpack_tuple(builder, centre)):
        at = builder.add(index, builder.mul(stride, stride.type(axis)))
        row = _load(builder, xyz, at, coordinate.type, lanes)
        offset = builder.fsub(row, _splat(builder, coordinate, lanes))
        if box is not None:
            back = builder.fneg(offset)
            offset = builder.select(builder.fcmp_ordered(">", offset, back), offset, back)
            around = builder.fsub(_splat(builder, box, lanes), offset)
            offset = builder.select(builder.fcmp_ordered("<", offset, around), offset, around)
        squares.append(builder.fmul(offset, offset))
    return builder.fadd(builder.fadd(squares[0], squares[1]), squares[2])


@intrinsic
def new_friends(
    _typing: Any,
    xyz: Any,
    groups: Any,
    index: Any,
    left: Any,
    centre: Any,
    box: Any,
    limit: Any,
    own: Any,
) -> Any:
    """A bit for each of 2 LANES points, from `index` on, that is nearer than a squared distance in
    a periodic box and whose entry in `groups` is not `own`. Only the first `left` count."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        points, labels = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1)
        )
        index, left, centre, box, limit, own = arguments[2:]
        lanes = 2 * LANES
        distances = _squared_distances(builder, points, index, centre, lanes, box)
        near = builder.fcmp_ordered("<", distances, _splat(builder, limit, lanes))
        apart = builder.icmp_unsigned(
            "!=", _load(builder, labels, index, _INT, lanes), _splat(builder, own, lanes)
        )
        chosen = builder.and_(builder.and_(near, apart), _first_lanes(builder, left, lanes))
        return builder.zext(builder.bitcast(chosen, ir.IntType(lanes)), index.type)

    whole, real = numba.intp, xyz.dtype
    return whole(xyz, groups, whole, whole, centre, real, real, numba.uint32), generate


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return bits(bits), lambda _c, builder, _s, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_within(
    _typing: Any, xyz: Any, index: Any, left: Any, centre: Any, limits: Any, totals: Any
) -> Any:
    """`totals`, plus how many of LANES points lie within each squared distance in `limits`.

    The points are xyz[:, index : index + LANES], which must exist; only the first `left` count.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        distances = _squared_distances(builder, array, arguments[1], arguments[3], LANES)
        valid = _first_lanes(builder, arguments[2], LANES)
        sums = []
        for limit, total in zip(
            *(cgutils.unpack_tuple(builder, a) for a in arguments[4:]), strict=True
        ):
            inside = builder.and_(
                valid, builder.fcmp_ordered("<=", distances, _splat(builder, limit, LANES))
            )
            bits = builder.zext(builder.bitcast(inside, ir.IntType(LANES)), total.type)
            sums.append(builder.add(total, builder.ctpop(bits)))
        return context.make_tuple(builder, signature.return_type, sums)

    return totals(xyz, numba.intp, numba.intp, centre, limits, totals), generate
