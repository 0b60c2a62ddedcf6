"""A numba type for a SIMD vector of sixteen float32 lanes, so that a kernel processes sixteen cells at once.

An auto-vectorised loop over so few cells spends most of its time on loop overhead. These values are LLVM vectors,
which LLVM maps to the registers of the target CPU. They support + - * /, and scalar operands are broadcast. In memory,
the lanes are the last axis of a C-contiguous float32 array.

Each intrinsic takes numba types, and returns its signature and the function that generates its LLVM IR.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, lower_cast, models, register_jitable, register_model, type_callable

from copymix_cli.core.data import FloatArray
from copymix_cli.runtime.jit import jit_inline

LANE_COUNT = 16  # one 64-byte cache line of float32
type SimdVector = Any  # for annotations only
intrinsic: Any = extending.intrinsic  # numba's stubs count the typing context as an argument

_FLOAT32_BYTES = 4
_MANTISSA_BIT_COUNT = 23
_SQRT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))
_LOG_2 = np.log(2)
_LLVM_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_LLVM_INT_VECTOR = ir.VectorType(ir.IntType(32), LANE_COUNT)


class _SimdType(types.Type):
    """The numba type of a SIMD vector."""


_simd_type = _SimdType("simd_vector")
register_model(_SimdType)(lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _LLVM_FLOAT_VECTOR))


@register_jitable
def allocate_simd_array(shape: tuple[int, ...]) -> FloatArray:
    """Return an uninitialised [*shape, LANE_COUNT] array, aligned so that no vector spans two cache lines."""
    size = LANE_COUNT
    for length in shape:
        size *= length
    buffer = np.empty(size + LANE_COUNT, np.float32)
    offset = LANE_COUNT - np.intp(buffer.ctypes.data) // _FLOAT32_BYTES % LANE_COUNT
    return buffer[offset : offset + size].reshape(shape + (LANE_COUNT,))  # noqa: RUF005, since numba cannot unpack


@lower_cast(types.Number, _SimdType)
def _cast_scalar_to_vector(context: Any, builder: Any, scalar_type: Any, _: Any, scalar: Any) -> Any:
    """Generate the implicit cast that converts `scalar` to float32 and copies it to every lane."""
    lane_value = context.cast(builder, scalar, scalar_type, types.float32)
    vector = builder.insert_element(_LLVM_FLOAT_VECTOR(None), lane_value, _LLVM_INT_VECTOR.element(0))
    return builder.shuffle_vector(vector, vector, _LLVM_INT_VECTOR(None))  # an all-zero mask selects lane 0


def _register_binary_operators(operators: list[Any], instruction: str) -> None:
    """Implement `operators` with the LLVM `instruction`, for two vectors or for a vector and a scalar."""

    def infer_result_type(left: Any, right: Any) -> Any:
        return _simd_type if _simd_type in (left, right) else None

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (
            context.cast(builder, argument, argument_type, _simd_type)
            for argument, argument_type in zip(arguments, signature.args, strict=True)
        )
        return getattr(builder, instruction)(*operands, flags=["contract"])

    for binary_operator in operators:
        type_callable(binary_operator)(lambda context: infer_result_type)
        for operand_types in ((_SimdType, _SimdType), (_SimdType, types.Number), (types.Number, _SimdType)):
            lower_builtin(binary_operator, *operand_types)(generate_code)


_register_binary_operators([operator.add, operator.iadd], "fadd")
_register_binary_operators([operator.sub], "fsub")
_register_binary_operators([operator.mul, operator.imul], "fmul")
_register_binary_operators([operator.truediv], "fdiv")


def _get_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Generate a pointer to the vector `array[index]`, where `arguments` starts with (array, index)."""
    array_type = signature.args[0]
    indices = [*cgutils.unpack_tuple(builder, arguments[1]), context.get_constant(types.intp, 0)]
    array = context.make_array(array_type)(context, builder, arguments[0])
    first_lane_pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(first_lane_pointer, _LLVM_FLOAT_VECTOR.as_pointer())


def _get_index_type(array_type: Any) -> Any:
    """Return the numba type of a tuple that indexes all but the last axis of `array_type`."""
    assert array_type.dtype == types.float32 and array_type.layout == "C"
    return types.UniTuple(types.intp, array_type.ndim - 1)


@intrinsic
def load(_: Any, array: Any, index: Any) -> tuple[Any, Callable[..., Any]]:
    """Return the vector `array[index]`. `index` is a tuple over all but the last axis."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_vector_pointer(context, builder, signature, arguments), align=_FLOAT32_BYTES)

    return _simd_type(array, _get_index_type(array)), generate_code


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    """Set `array[index]` to the vector `value`. `index` is a tuple over all but the last axis."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _get_vector_pointer(context, builder, signature, arguments), align=_FLOAT32_BYTES)

    return types.none(array, _get_index_type(array), _simd_type), generate_code


@intrinsic
def broadcast(_: Any, scalar: Any) -> tuple[Any, Callable[..., Any]]:
    """Return a vector with `scalar` in every lane. The implicit cast of the argument does the conversion."""
    return _simd_type(_simd_type), lambda context, builder, signature, arguments: arguments[0]


@intrinsic
def select_greater(_: Any, value: Any, threshold: Any, if_true: Any, if_false: Any) -> tuple[Any, Callable[..., Any]]:
    """Return `np.where(value > threshold, if_true, if_false)`, lane by lane."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_greater = builder.fcmp_ordered(">", *arguments[:2])
        return builder.select(is_greater, *arguments[2:])

    return _simd_type(_simd_type, _simd_type, _simd_type, _simd_type), generate_code


@intrinsic
def reduce_sum(_: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    """Return the float32 sum of the lanes of `value`, by a butterfly reduction."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        partial_sums, stride = arguments[0], LANE_COUNT
        while stride := stride // 2:
            partner_lanes = _LLVM_INT_VECTOR([lane ^ stride for lane in range(LANE_COUNT)])
            partial_sums = builder.fadd(partial_sums, builder.shuffle_vector(partial_sums, partial_sums, partner_lanes))
        return builder.extract_element(partial_sums, _LLVM_INT_VECTOR.element(0))

    return types.float32(_simd_type), generate_code


@intrinsic
def _frexp(_: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    """Return (mantissa, exponent) with a positive `value` = mantissa * 2**exponent, and 1/2 <= mantissa**2 < 2."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _LLVM_INT_VECTOR)
        shift = _LLVM_INT_VECTOR([_MANTISSA_BIT_COUNT] * LANE_COUNT)
        exponent = builder.ashr(builder.sub(bits, _LLVM_INT_VECTOR([_SQRT_HALF_BITS] * LANE_COUNT)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), _LLVM_FLOAT_VECTOR)
        float_exponent = builder.sitofp(exponent, _LLVM_FLOAT_VECTOR)
        return context.make_tuple(builder, signature.return_type, [mantissa, float_exponent])

    return types.UniTuple(_simd_type, 2)(_simd_type), generate_code


@jit_inline
def log(value: SimdVector) -> SimdVector:
    """Return the natural logarithm of the positive lanes of `value`. LLVM's own would process one lane at a time.

    log(m) = 2 artanh(z) for z = (m - 1) / (m + 1), which is evaluated by its Taylor series up to z**7.
    """
    mantissa, exponent = _frexp(value)
    z = (mantissa - 1) / (mantissa + 1)
    z_squared = z * z
    return z * (2 + z_squared * (2 / 3 + z_squared * (2 / 5 + z_squared * (2 / 7)))) + exponent * _LOG_2
