"""Compilation of hot loops, and the few vector instructions that LLVM does not find by itself."""

from collections.abc import Callable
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


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Pointer to arguments[0][arguments[1]], for a flat contiguous array."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic
def add_scaled(_typing: Any, array: Any, index: Any, values: Any, factor: Any) -> Any:
    """array[index : index + len(values)] += factor * values, as one float32 vector operation."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.VectorType(ir.FloatType(), len(values))
        vector = factors = ir.Constant(kind, ir.Undefined)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, arguments[2])):
            vector = builder.insert_element(vector, value, _INT(lane))
            factors = builder.insert_element(factors, arguments[3], _INT(lane))
        target = builder.bitcast(
            _address(context, builder, signature, arguments), kind.as_pointer()
        )
        product = builder.fmul(vector, factors, flags=["contract"])
        total = builder.fadd(builder.load(target, align=4), product, flags=["contract"])
        builder.store(total, target, align=4)

    single = numba.float32
    return numba.void(
        array, numba.intp, numba.types.UniTuple(single, len(values)), single
    ), generate


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start loading array[index] into the cache. An index out of range is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = builder.bitcast(
            _address(context, builder, signature, arguments), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [target, _INT(0), _INT(3), _INT(1)])

    return numba.void(array, numba.intp), generate


LANES = 8


@intrinsic
def count_within(
    _typing: Any, xyz: Any, index: Any, left: Any, centre: Any, limits: Any, totals: Any
) -> Any:
    """`totals`, plus how many of LANES points lie within each squared distance in `limits`.

    The points are xyz[:, index : index + LANES], which must exist; only the first `left` count.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        _, stride = cgutils.unpack_tuple(builder, array.shape)
        doubles, longs = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), stride.type))

        def splat(value: Any, kind: Any) -> Any:
            first = builder.insert_element(ir.Constant(kind, ir.Undefined), value, _INT(0))
            return builder.shuffle_vector(
                first, first, ir.Constant(ir.VectorType(_INT, LANES), None)
            )

        squares = []
        for axis, coordinate in enumerate(cgutils.unpack_tuple(builder, arguments[3])):
            at = builder.add(arguments[1], builder.mul(stride, stride.type(axis)))
            row = builder.load(
                builder.bitcast(builder.gep(array.data, [at]), doubles.as_pointer()), align=8
            )
            offset = builder.fsub(row, splat(coordinate, doubles))
            squares.append(builder.fmul(offset, offset))
        distances = builder.fadd(builder.fadd(squares[0], squares[1]), squares[2])
        valid = builder.icmp_signed(
            "<", ir.Constant(longs, list(range(LANES))), splat(arguments[2], longs)
        )
        sums = []
        for limit, total in zip(
            *(cgutils.unpack_tuple(builder, a) for a in arguments[4:]), strict=True
        ):
            inside = builder.and_(
                valid, builder.fcmp_ordered("<=", distances, splat(limit, doubles))
            )
            bits = builder.zext(builder.bitcast(inside, ir.IntType(LANES)), total.type)
            sums.append(builder.add(total, builder.ctpop(bits)))
        return context.make_tuple(builder, signature.return_type, sums)

    return totals(xyz, numba.intp, numba.intp, centre, limits, totals), generate
