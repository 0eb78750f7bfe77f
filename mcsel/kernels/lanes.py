"""A short vector of doubles as a numba type, with the arithmetic of a float.

Loops written with it keep their sums in registers across an inner loop of unknown length, which LLVM's own
vectoriser will not do. LLVM maps the vector to whatever registers the processor has.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_I32 = ir.IntType(32)


class LanesType(types.Type):
    pass


LANES = LanesType("Lanes")


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_I32, len(order)), order))


def _widened(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == LANES:
        return value
    number = context.cast(builder, value, kind, types.float64)
    return _shuffle(builder, builder.insert_element(_VECTOR(None), number, _I32(0)), [0] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = cgutils.unpack_tuple(builder, arguments[1]) if array_type.ndim > 1 else [arguments[1]]
    kinds = index_type if array_type.ndim > 1 else [index_type]
    index = [context.cast(builder, value, kind, types.intp) for value, kind in zip(index, kinds, strict=True)]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, array, index), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH values of a row that start at `index`. There is no bounds check and no negative index."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return LANES(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = _widened(context, builder, arguments[2], value)
        builder.store(vector, _address(context, builder, signature, arguments), align=8)

    return types.void(array, index, value), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return LANES(value), lambda context, builder, _, arguments: _widened(context, builder, arguments[0], value)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes, by halves."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, half = arguments[0], WIDTH // 2
        while half:
            halves = (_shuffle(builder, vector, list(range(first, first + half))) for first in (0, half))
            vector, half = builder.fadd(*halves), half // 2
        return builder.extract_element(vector, _I32(0))

    return types.float64(value), generate


@intrinsic
def clip(_: Any, value: Any, limit: Any) -> Any:
    """A float or lanes, held within ±limit. NaN passes through."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, bound = arguments
        if value == LANES:
            bound = _widened(context, builder, bound, limit)
        for beyond, edge in ((">", bound), ("<", builder.fneg(bound))):
            result = builder.select(builder.fcmp_ordered(beyond, result, edge), edge, result)
        return result

    return value(value, limit), generate


@intrinsic
def where_above(_: Any, value: Any, threshold: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if value > threshold, else `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, *choices = (
            _widened(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered(">", left, right), *choices)

    return LANES(value, threshold, then, otherwise), generate


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), vectors)


@intrinsic
def signed_root(_: Any, square: Any, sign: Any) -> Any:
    """The square root of `square`, with the sign of `sign`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "copysign", _call(builder, "sqrt", arguments[0]), arguments[1])

    return LANES(LANES, LANES), generate


@intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """The power of two whose biased exponent is in the low bits of a float or lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), WIDTH) if value == LANES else ir.IntType(64)
        return builder.bitcast(builder.shl(builder.bitcast(arguments[0], bits), bits(52)), arguments[0].type)

    return value(value), generate


def _define(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (_widened(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for symbol in operators:
        type_callable(symbol)(lambda _: lambda left, right: LANES if LANES in (left, right) else None)
        for pair in ((LANES, LANES), (LANES, types.Number), (types.Number, LANES)):
            lower_builtin(symbol, *pair)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


def _define_unary(symbol: Any, generate: Any) -> None:
    type_callable(symbol)(lambda _: lambda value: LANES if value == LANES else None)
    lower_builtin(symbol, LANES)(lambda context, builder, signature, arguments: generate(builder, arguments[0]))


_define_unary(operator.neg, lambda builder, value: builder.fneg(value))
_define_unary(abs, lambda builder, value: _call(builder, "fabs", value))
