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
